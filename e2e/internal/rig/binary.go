package rig

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var binDir string

// Lbaas and Agent build their command, once, and return its path.
var (
	Lbaas = builder("lbaas")
	Agent = builder("lbaas-agent")
)

// Main runs the tests, and then removes the binaries that they built.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "lbaas-e2e"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Race reports whether the tests were built with the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// builder builds with the race detector if the tests have it.
func builder(command string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(binDir, command)
		args := []string{"build", "-C", Root(), "-o", path, "-buildvcs=false", "-ldflags=-w"}
		if Race() {
			args = append(args, "-race")
		}
		if out, err := exec.Command("go", append(args, "./cmd/"+command)...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", command, err, out)
		}
		return path, dependOnSources()
	})
}

// Root returns the module's folder.
var Root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		log.Fatalf("go env GOMOD: %v", err)
	}
	return filepath.Dir(string(goMod))
})

// dependOnSources lists the module's folders. go test reuses a pass until
// something that the test itself read has changed, and does not see what
// go build reads.
func dependOnSources() error {
	return fs.WalkDir(os.DirFS(Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
