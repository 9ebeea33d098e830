package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get [NAMESPACE/NAME]",
		Aliases: []string{"list"},
		Short:   "List claims and their load balancers",
		Long:    "List claims and their load balancers. A cluster, namespace or name that is left out matches all.",
		Args:    someArgs(0, 1, "at most one claim, as in blue/shop/web"),
	}
	s := newSession(cmd)
	flags := claimFlags(cmd, s)
	watch := cmd.Flags().BoolP("watch", "w", false, "go on to print every change, until interrupted")
	cmd.ValidArgsFunction = s.completeClaims(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		filter := *flags
		if len(args) > 0 {
			if filter, err = flags.with(cmd, args[0]); err != nil {
				return err
			}
		}
		return s.run(cmd, func(ctx context.Context) error {
			if *watch {
				return s.watch(ctx, filter)
			}
			return s.list(ctx, filter)
		})
	}
	return cmd
}

func (s *session) list(ctx context.Context, filter claim) error {
	var lbs []*lbaasv1.LB
	for lb, err := range s.LBs(ctx, filter.cluster) {
		if err != nil {
			return err
		}
		if filter.selects(lb) {
			lbs = append(lbs, lb)
		}
	}
	if len(lbs) == 0 {
		if filter.name != "" {
			return fmt.Errorf("no claim matches %s; 'lbaas get' lists them all", filter)
		}
		s.notef("no claims")
	}
	return s.print(struct {
		LBs []message `json:"lbs"`
	}{messages(lbs)}, func(p *page) {
		for i, lb := range lbs {
			if i == 0 {
				p.row(lbColumns...)
			}
			p.row(lbRow(lb)...)
		}
	})
}

var lbColumns = []string{"CLUSTER", "NAMESPACE", "NAME", "STATE", "OWNERS", "INSTANCES", "KIND", "REGION", "ADDRESS", "HOSTNAMES"}

func lbRow(lb *lbaasv1.LB) []string {
	return []string{
		lb.GetCluster(), lb.GetNamespace(), lb.GetName(), stateName(lb),
		fmt.Sprint(lb.GetOwnerCount()), fmt.Sprint(len(lb.GetInstanceIds())),
		kindName(lb.GetSettings().GetType()), cmp.Or(lb.GetScope().GetRegion(), "-"),
		cmp.Or(lb.GetDnsName(), "-"), cmp.Or(strings.Join(lb.GetHostnames(), ","), "-"),
	}
}

func (s *session) watch(ctx context.Context, filter claim) error {
	// A stream has no timeout, so a unary call first finds a missing server,
	// and labels a sandbox.
	if _, err := s.ListLBs(ctx, &lbaasv1.ListLBsRequest{Cluster: filter.cluster, PageSize: 1}); err != nil {
		return err
	}
	for event, err := range s.Watch(ctx, &lbaasv1.WatchLBsRequest{Cluster: filter.cluster}) {
		switch {
		case ctx.Err() != nil:
			return nil // an interrupt is how a watch ends
		case err != nil:
			return exitError{exitNoServer, fmt.Errorf("the watch on %s ended: %s", s.server, status.Convert(err).Message())}
		case event.GetLb() == nil || filter.selects(event.GetLb()):
			if err := s.printEvent(event); err != nil {
				return err
			}
		}
	}
	return nil
}

// printEvent writes a line of text or of JSON, or a YAML document. Columns
// cannot line up with rows that are yet to come, so the text has none.
func (s *session) printEvent(event *lbaasv1.WatchLBsResponse) error {
	var p page
	switch lb := event.GetLb(); {
	case s.format == formatYAML:
		printLine(s.stdout, "---")
		return s.print(message{event}, nil)
	case s.format == formatJSON:
		data, err := json.Marshal(message{event})
		if err != nil {
			return err
		}
		p.linef("%s", data)
	case event.GetType() == lbaasv1.WatchLBsResponse_TYPE_SYNCED:
		s.notef("watching for changes")
	case event.GetType() == lbaasv1.WatchLBsResponse_TYPE_DELETED:
		p.linef("%s: deleted", claimOf(lb))
	default:
		p.linef("%s: %s, %s, %s, %s", claimOf(lb), stateName(lb), count(lb.GetOwnerCount(), "owner"),
			count(len(lb.GetInstanceIds()), "instance"), cmp.Or(lb.GetDnsName(), "no address"))
	}
	return p.writeTo(s.stdout)
}
