// Command lbaas-agent gives a Kubernetes cluster's Services load balancers from
// an lbaas server.
package main

import (
	"os"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/lbaas-project/lbaas/clients/agent"
)

func main() {
	// The heap is small and mostly still, so collecting early costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	if agent.Command().ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
