package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/bench/rig"
)

// The commands check their own results, so it is enough that they succeed.
func TestEveryBenchmarkRuns(t *testing.T) {
	binary, err := rig.Build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for args, lastRow := range map[string]string{
		"--latency 0 --bulk 3 --rates on --workers 2 --limit 1m":  "| Add a node, behind",
		"server --claims 100 --nodes 10 --repeats 1 --window 1ms": "| Peak RSS after all",
	} {
		t.Run(args, func(t *testing.T) {
			var out bytes.Buffer
			cmd := command()
			cmd.SetOut(&out)
			cmd.SetErr(t.Output())
			cmd.SetArgs(append(strings.Fields(args), "--lbaas", binary))
			if err := cmd.ExecuteContext(t.Context()); err != nil || !strings.Contains(out.String(), lastRow) {
				t.Errorf("got %v, and want a table with %q:\n%s", err, lastRow, &out)
			}
		})
	}
}
