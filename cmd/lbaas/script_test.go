package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lbaas-project/lbaas/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lbaas": main})
}

// TestScripts runs the command line as a user would. Each script has its own
// home directory, with a copy of examples/, and starts its own sandbox.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup:               setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":   scriptAwait,
			"capture": scriptCapture,
			"exits":   scriptExits,
			"json":    scriptJSON,
			"readme":  scriptReadme,
		},
	})
}

func setUpScript(env *testscript.Env) error {
	env.Setenv("HOME", env.WorkDir)
	env.Setenv("LBAAS_GRPC_ADDR", "127.0.0.1:0")
	env.Setenv("LBAAS_HTTP_ADDR", "127.0.0.1:0")
	env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	env.Setenv("GORACE", "atexit_sleep_ms=0") // else each command lingers for a second under -race
	for i, id := range sandbox.Nodes("blue") {
		env.Setenv("BLUE"+strconv.Itoa(i+1), id)
	}
	return os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS("../../examples"))
}

// scriptAwait is "await FILE PATTERN": wait for a background command to write
// something.
func scriptAwait(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: await FILE PATTERN")
	}
	pattern := regexp.MustCompile("(?m)" + args[1])
	giveUp := time.After(time.Minute)
	for poll := time.Tick(10 * time.Millisecond); ; {
		text, _ := os.ReadFile(ts.MkAbs(args[0]))
		if pattern.Match(text) {
			return
		}
		select {
		case <-poll:
		case <-giveUp:
			ts.Fatalf("%s never matched %s:\n%s", args[0], args[1], text)
		}
	}
}

// scriptCapture is "capture NAME PATTERN": set a variable from stdout.
func scriptCapture(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: capture NAME PATTERN")
	}
	ts.Setenv(args[0], regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout")))
}

// scriptExits is "exits CODE COMMAND...": exec, with the exit code checked.
func scriptExits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE COMMAND...")
	}
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", cmp.Or(err, errors.New("success")), args[0])
	}
}

// scriptJSON is "json PATH WANT": all of stdout is one JSON value, which has
// WANT at a path such as results.0.claim.
func scriptJSON(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: json PATH WANT")
	}
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		if i, err := strconv.Atoi(step); err == nil {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(value, &list))
			if i >= len(list) {
				ts.Fatalf("%s: the list has %d items", args[0], len(list))
			}
			value = list[i]
		} else {
			var object map[string]json.RawMessage
			ts.Check(json.Unmarshal(value, &object))
			value = object[step]
		}
	}
	if got := strings.Trim(string(value), `"`); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// scriptReadme is "readme HEADING FILE": copy the README's first sh block under
// a heading to a file.
func scriptReadme(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: readme HEADING FILE")
	}
	readme, err := os.ReadFile("../../README.md")
	ts.Check(err)
	_, section, _ := strings.Cut(string(readme), args[0]+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, block, _ := strings.Cut(section, "```sh\n")
	block, _, found := strings.Cut(block, "```")
	if !found {
		ts.Fatalf("README.md has no sh block under %q", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(block), 0o600))
}
