// Command lbaas-agent gives a Kubernetes cluster's Services load balancers from
// an lbaas server.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/lbaas-project/lbaas/clients/agent"
)

func main() {
	if agent.Command().ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
