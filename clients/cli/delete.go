package cli

import (
	"context"

	"github.com/spf13/cobra"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete (NAMESPACE/NAME | -f FILE) --cluster NAME",
		Short: "Drop claims; a load balancer goes with its last owner",
		Example: `  lbaas delete shop/web --cluster blue --dry-run
  lbaas delete -f web.yaml --cluster blue`,
		Args: someArgs(0, 1, "one claim, as in blue/shop/web, or -f before each file"),
	}
	s := newSession(cmd)
	flags, paths, dryRun := claimFlags(cmd, s), fileFlag(cmd), dryRunFlag(cmd)
	cmd.ValidArgsFunction = s.completeClaims(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		requests, err := deleteRequests(cmd, *flags, args, *paths)
		if err != nil {
			return err
		}
		return s.run(cmd, func(ctx context.Context) error {
			return s.report(inOrder(requests, func(req *lbaasv1.DeleteLBRequest) outcome {
				req.DryRun = *dryRun
				resp, err := s.DeleteLB(ctx, req)
				return &deleted{newResult(req, *dryRun, err), resp.GetFound(), messages(resp.GetChanges()), req.GetUid(), resp}
			}))
		})
	}
	return cmd
}

func deleteRequests(cmd *cobra.Command, flags claim, args, paths []string) ([]*lbaasv1.DeleteLBRequest, error) {
	if (len(args) == 0) == (len(paths) == 0) {
		return nil, usagef("give either NAMESPACE/NAME or -f FILE")
	}
	if len(args) > 0 {
		c, err := flags.exactly(cmd, args[0])
		return []*lbaasv1.DeleteLBRequest{{Cluster: c.cluster, Namespace: c.namespace, Name: c.name}}, err
	}
	if err := flags.needCluster(); err != nil {
		return nil, err
	}
	services, err := readServices(cmd, paths)
	var requests []*lbaasv1.DeleteLBRequest
	for _, svc := range services {
		c := claimOf(svc.Request(flags.cluster))
		requests = append(requests, &lbaasv1.DeleteLBRequest{Cluster: c.cluster, Namespace: c.namespace, Name: c.name, Uid: svc.UID})
	}
	return requests, err
}

// deleted is the outcome of one DeleteLB.
type deleted struct {
	result
	Found   bool      `json:"found"`
	Changes []message `json:"changes"`

	uid  string
	resp *lbaasv1.DeleteLBResponse
}

func (d *deleted) write(p *page) {
	changes := d.resp.GetChanges()
	switch {
	case d.err != nil:
	case !d.Found && d.uid != "":
		p.linef("%s: no such claim with uid %s; nothing to delete", d.Claim, d.uid)
	case !d.Found:
		p.linef("%s: no such claim; nothing to delete", d.Claim)
	case d.DryRun:
		p.linef("%s: %s", d.Claim, changeCount(changes, true))
	default:
		p.linef("%s: deleted, %s", d.Claim, changeCount(changes, false))
	}
	writeChanges(p, changes)
}
