package kube

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// Values that the charts require, and that are the same in every test.
const (
	agentValues  = "image=lbaas:test"
	serverValues = "image=lbaas:test,keysSecret=keys,region=" + sandbox.Region + ",vpc=" + sandbox.VPC
)

// helm returns a command that runs in deploy/.
func helm(t testing.TB, kubeconfig string, values []string, args ...string) *exec.Cmd {
	for _, value := range values {
		args = append(args, "--set", value)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(kubeBin(t), "helm"), args...)
	cmd.Dir, cmd.Env = filepath.Join(rig.Root(), "deploy"), []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()}
	return cmd
}

func TestChartsLintAndRefuseBadValues(t *testing.T) {
	for chart, c := range map[string]struct {
		good     string
		refusals map[string]string // by what is changed
	}{
		"lbaas": {serverValues + ",tls.secret=tls", map[string]string{
			"image=":                    "image is missing",
			"region=":                   "region is missing",
			"region=eu-west-1a":         "/region",
			"vpc=":                      "vpc is missing",
			"vpc=subnet-1":              "/vpc",
			"keysSecret=":               "keysSecret is missing",
			"tls.secret=":               "plaintext",
			"tls.behindProxy=true":      "exclude each other",
			"tls.secretName=tls":        "'secretName' not allowed",
			"replicas=2":                "give etcd.urls",
			"volume.persistent=false":   "the store would go with the pod",
			"etcd.caSecret=etcd":        "etcd.urls is missing",
			"etcd.urls={etcd:2379}":     "/etcd/urls/0",
			"etcd.urls={http://e:2379}": "set etcd.plaintext",
			"etcd.user=lbaas":           "go together",
			"service.type=LoadBalancer": "open to the internet",
		}},
		"lbaas-agent": {agentValues + ",cluster=blue,server=lbaas.test:7070,tls.caSecret=ca", map[string]string{
			"image=":                         "image is missing",
			"cluster=":                       "cluster is missing",
			"server=":                        "server is missing",
			"server=https://lbaas.test:7070": "/server",
			"tls.plaintext=true":             "exclude each other",
			"defaultclass=true":              "'defaultclass' not allowed",
		}},
	} {
		output(t, helm(t, os.DevNull, []string{c.good}, "lint", "--strict", chart), "")
		output(t, helm(t, os.DevNull, []string{c.good}, "template", chart), "")
		for change, want := range c.refusals {
			wantRefusal(t, helm(t, os.DevNull, []string{c.good, change}, "template", chart), want)
		}
	}
}

func TestValuesInTheManualAreAccepted(t *testing.T) {
	manual := rig.Must(os.ReadFile(filepath.Join(rig.Root(), "docs", "install.md")))(t)
	args, rendered := []string{"template", "lbaas", "lbaas", "--namespace", "lbaas-system"}, ""
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		file := filepath.Join(t.TempDir(), "values.yaml")
		rig.Check(t, os.WriteFile(file, block[1], 0o600))
		args = append(args, "--values", file) // each adds to the last
		rendered = output(t, helm(t, os.DevNull, nil, args...), "")
	}
	if peers := ".lbaas-peers.lbaas-system.svc"; !strings.Contains(rendered, peers) || !strings.Contains(string(manual), peers) {
		t.Errorf("the chart and the manual should both put the replicas under %s:\n%s", peers, rendered)
	}
}

// To RBAC, no names means all names.
func TestAgentIsNeverGivenEverySecret(t *testing.T) {
	values := []string{agentValues, "cluster=blue,server=lbaas.test:7070"}
	wantRefusal(t, helm(t, os.DevNull, values, "template", "lbaas-agent", "--set-json", `readableSecrets={"shop":[]}`), "/readableSecrets/shop")
}

func wantRefusal(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		t.Errorf("%s: got %v, want a refusal that says %q:\n%s", cmd, err, want, out)
	}
}
