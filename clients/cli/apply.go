package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	"github.com/lbaas-project/lbaas/clients/manifest"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE --cluster NAME",
		Short: "Give the LoadBalancer Services in manifests their load balancers",
		Long: `Give the LoadBalancer Services in manifests their load balancers, and wait
until AWS has accepted every change. Nothing is sent unless every file reads well.`,
		Example: `  lbaas apply -f web.yaml --cluster blue --dry-run
  lbaas apply -f ingress.yaml --cluster blue --node-port 80=30080 --node-port 443=30443
  kubectl get services -A -o yaml | lbaas apply -f - --cluster blue`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("apply takes no arguments; put -f before each file, as in -f %s", args[0])
			}
			return nil
		},
	}
	s := newSession(cmd)
	flags, paths, dryRun := claimFlags(cmd, s), fileFlag(cmd), dryRunFlag(cmd)
	var nodePorts nodePortFlags
	cmd.Flags().StringSliceVar(&nodePorts.ports, "node-port", nil, "a port's nodePort, as `[SERVICE:]PORT[/PROTOCOL]=NODEPORT`; repeatable")
	cmd.Flags().StringSliceVar(&nodePorts.healthPorts, "health-check-node-port", nil, "the `[SERVICE:]NODEPORT` to check under externalTrafficPolicy: Local")
	instances := cmd.Flags().StringSlice("instance-id", nil, "send traffic to this `INSTANCE`, not to the cluster's nodes; repeatable")
	envflag.Scope(cmd, "node-port", "health-check-node-port", "instance-id")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*paths) == 0 {
			return usagef("which manifest? Give -f FILE, or -f - for stdin")
		}
		if err := flags.needCluster(); err != nil {
			return err
		}
		services, err := readServices(cmd, *paths)
		if err != nil {
			return err
		}
		if err := nodePorts.fill(services); err != nil {
			return err
		}
		return s.run(cmd, func(ctx context.Context) error {
			return s.report(inOrder(services, func(svc manifest.Entry) outcome {
				req := svc.Request(flags.cluster)
				req.InstanceIds, req.DryRun = *instances, *dryRun
				return s.ensure(ctx, req)
			}))
		})
	}
	return cmd
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "show the changes, and make none")
}

// applied is the outcome of one EnsureLB.
type applied struct {
	result
	LB       message   `json:"lb"`
	Changes  []message `json:"changes"`
	Warnings []string  `json:"warnings"`

	resp *lbaasv1.EnsureLBResponse
}

func (s *session) ensure(ctx context.Context, req *lbaasv1.EnsureLBRequest) *applied {
	resp, err := s.EnsureLB(ctx, req)
	if partial := clients.Outcome(err); partial != nil {
		resp = partial
	}
	r := newResult(req, req.GetDryRun(), err)
	r.warnings = resp.GetWarnings()
	return &applied{r, message{resp.GetLb()}, messages(resp.GetChanges()), orEmpty(resp.GetWarnings()), resp}
}

func (a *applied) write(p *page) {
	if a.resp == nil {
		return
	}
	lb, changes := a.resp.GetLb(), a.resp.GetChanges()
	state := stateName(lb) + ", "
	if a.DryRun && lb.GetState() != lbaasv1.State_STATE_HELD {
		state = ""
	}
	p.linef("%s: %s%s", a.Claim, state, changeCount(changes, a.DryRun))
	writeChanges(p, changes)
	p.field("  Address:", lb.GetDnsName())
	p.field("  Hostnames:", lb.GetHostnames()...)
	p.field("  Listeners:", listenerLines(lb)...)
	if lb.GetOwnerCount() > 1 {
		p.field("  Owners:", ownerLines(lb)...)
	}
	p.field("  Held:", heldLines(lb)...)
}
