// Package manual checks the documentation: it runs the examples, and follows the links.
package manual

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

var needTools = flag.Bool("need-tools", false, "fail, rather than skip, if an example needs a program that is not on PATH")

func TestMain(m *testing.M) { rig.Main(m) }

// pages returns the text of each page, by its path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		for _, path := range rig.Must(filepath.Glob(filepath.Join(rig.Root(), pattern)))(t) {
			all[path] = strings.ReplaceAll(string(rig.Must(os.ReadFile(path))(t)), "\r\n", "\n")
		}
	}
	return all
}

// example is a block marked "sh tested", and any "text" block right after it.
var example = regexp.MustCompile("(?s)```sh tested\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// A page's examples run in order against a fresh sandbox. Each
// line of the text after one must be in its output, where … stands for anything.
func TestExamples(t *testing.T) {
	var found int
	for path, text := range pages(t) {
		examples := example.FindAllStringSubmatch(text, -1)
		if found += len(examples); examples == nil {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			run := startSandbox(t)
			for _, e := range examples {
				t.Run(strings.Fields(e[1])[0], func(t *testing.T) {
					output := run(t, e[1])
					for line := range strings.Lines(e[2]) {
						pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), "…", ".*")
						if !regexp.MustCompile(pattern).MatchString(squeeze(output)) {
							t.Errorf("%s\ndoes not print %q, but\n%s", e[1], line, output)
						}
					}
				})
			}
		})
	}
	if found == 0 {
		t.Error("no page has an example to run")
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// startSandbox returns a function that runs commands as if the server had its
// default addresses and data directory.
func startSandbox(t *testing.T) func(t *testing.T, commands string) string {
	binary, data, work := rig.Must(rig.Lbaas())(t), t.TempDir(), t.TempDir()
	serve := exec.Command(binary, "serve", "--sandbox", "--data-dir", data, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0")
	serve.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	server := rig.Serve(t.Context(), t, serve, data)
	t.Cleanup(func() { _ = server.End(os.Kill) }) // the error only names the signal
	for _, folder := range []string{"examples", "deploy"} {
		rig.Check(t, os.CopyFS(filepath.Join(work, folder), os.DirFS(filepath.Join(rig.Root(), folder))))
	}

	here := strings.NewReplacer("127.0.0.1:7070", server.Endpoints.GRPC, "127.0.0.1:7071", server.Endpoints.HTTP, "~/.lbaas", data, "go run ", "go -C "+rig.Root()+" run ")
	return func(t *testing.T, commands string) string {
		for _, tool := range []string{"bash", "curl", "grpcurl"} {
			if _, err := exec.LookPath(tool); err != nil && !*needTools && (tool == "bash" || strings.Contains(commands, tool+" ")) {
				t.Skip(tool, "is not on PATH")
			}
		}
		shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", here.Replace(commands))
		shell.Dir = work
		shell.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH"), "LBAAS_DATA_DIR="+data, "no_proxy=*")
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v:\n%s", commands, err, output)
		}
		return string(output)
	}
}

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	dropped = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	all, anchors := pages(t), map[string]bool{}
	for path, text := range all {
		for _, h := range heading.FindAllStringSubmatch(text, -1) {
			anchors[path+"#"+strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")] = true
		}
	}
	for path, text := range all {
		for _, l := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(path), l[1])
			}
			if _, err := os.Stat(target); err != nil || l[2] != "" && !anchors[target+"#"+l[2]] {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(path), l[0][1:])
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	all, readme := pages(t), filepath.Join(rig.Root(), "README.md")
	_, table, _ := strings.Cut(all[readme], "\n## Documentation\n")
	for path := range all {
		if page := filepath.ToSlash(rig.Must(filepath.Rel(rig.Root(), path))(t)); path != readme && !strings.Contains(table, "]("+page+")") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}
