// Package kube drives the built lbaas-agent and lbaas binaries between real
// Kubernetes API servers and the sandbox; docs/testing.md has the commands.
//
// There is no kubelet and no controller manager: Nodes are objects that name the
// sandbox's instances, and those answer on every node port.
package kube

import (
	"os"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

const binVariable = "LBAAS_TEST_KUBE_BIN"

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	rig.Main(m)
}

// kubeBin returns the folder with the Kubernetes binaries, or skips the test.
func kubeBin(t testing.TB) string {
	t.Helper()
	dir := os.Getenv(binVariable)
	if dir == "" {
		t.Skipf("set %s to a folder with kube-apiserver, etcd, kubectl and helm, such as the one that .ci/tools prints", binVariable)
	}
	return dir
}
