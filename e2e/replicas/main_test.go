// Package replicas breaks what keeps a deployment's state: it kills and freezes
// the built binary, and takes away its disk and members of its etcd. AWS is a
// sandbox in the test process, which outlives them all.
package replicas

import (
	"flag"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

var (
	kills      = flag.Int("kills", 3, "how many times to kill a server under load")
	etcdBinary = flag.String("etcd", "", "`path` of an etcd, to run three members of")
)

func TestMain(m *testing.M) { rig.Main(m) }
