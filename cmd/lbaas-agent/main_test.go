package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAgentLinksNothingOfTheServer(t *testing.T) {
	const module = "github.com/lbaas-project/lbaas/"
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(string(out))
	if !slices.Contains(linked, module+"clients/agent") {
		t.Fatalf("go list does not show the agent itself:\n%s", out)
	}
	for _, banned := range []string{
		"github.com/aws/", "go.etcd.io/", module + "lbengine", module + "server", module + "store", module + "gen/lbaas/store", module + "sandbox",
		module + "telemetry", module + "doctor", "go.opentelemetry.io/otel/sdk", "go.opentelemetry.io/otel/exporters",
	} {
		if i := slices.IndexFunc(linked, func(pkg string) bool { return strings.HasPrefix(pkg, banned) }); i >= 0 {
			t.Errorf("the agent links %s", linked[i])
		}
	}
}
