package scale

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/bench/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// feature is one thing that a user does. It fails unless the reply shows it done.
type feature struct {
	title string
	do    func() error
	// undo, if set, follows with the clock stopped.
	undo func() error
}

// tour returns every feature, in an order that leaves the fleet as it was.
func (f *fleet) tour(ctx context.Context, via api, c *cluster, spare string) []feature {
	s := withHostname(rig.Full(c.name, 1001))
	edited := s
	edited.Certificate = sandbox.SecondCertificate
	ensure := func(s rig.Service, changes bool) func() error {
		return func() error {
			reply, err := via.ensure(ctx, s)
			if err == nil && changes != (len(reply.GetChanges()) > 0) {
				err = fmt.Errorf("the changes were %v", reply.GetChanges())
			}
			return expect("instances", len(reply.GetLb().GetInstanceIds()), len(c.nodes), ready(reply, err))
		}
	}
	list := func(cluster string, want int) func() error {
		return func() error { n, err := via.list(ctx, cluster); return expect("claims", n, want, err) }
	}
	watch := func(cluster string, want int) func() error {
		return func() error {
			n, err := countUntilSynced(via.watch(ctx, cluster))
			return expect("claims", n, want, err)
		}
	}
	tour := []feature{
		{title: "Create", do: ensure(s, true)},
		{title: "Unchanged", do: ensure(s, false)},
		{title: "Edit", do: ensure(edited, true)},
		{title: "Describe", do: func() error { return ready(via.describe(ctx, s)) }},
		{title: "Delete", do: func() error {
			reply, err := via.remove(ctx, s)
			if err == nil && len(reply.GetChanges()) == 0 {
				return fmt.Errorf("the reply was %v", reply)
			}
			return err
		}},
		{title: "List the cluster", do: list(c.name, len(c.services()))},
		{title: "Watch the cluster, until synced", do: watch(c.name, len(c.services()))},
		{
			title: "Set nodes",
			do:    func() error { return setNodes(ctx, via, c, slices.Concat(c.nodes, []string{spare})) },
			undo:  func() error { return setNodes(ctx, grpcAPI{f.admin}, c, c.nodes) },
		},
		{
			title: "Drain",
			do: func() error {
				reply, err := via.drain(ctx, c.name)
				return expect("drained claims", len(reply.GetDrained()), 1, err)
			},
			undo: func() error {
				_, err := f.admin.UndrainCluster(ctx, &lbaasv1.UndrainClusterRequest{Cluster: c.name})
				return err
			},
		},
	}
	if c == f.small() {
		return tour
	}
	all := len(f.services())
	return append(tour, feature{title: "List all", do: list("", all)}, feature{title: "Watch all, until synced", do: watch("", all)})
}

// features times every feature through every interface, for a small cluster and
// for the large one.
func (f *fleet) features(ctx context.Context, repeats int) (sheets []*sheet, err error) {
	for _, c := range []*cluster{f.small(), f.large()} {
		spare := f.account.AddInstances(c.name, 1)[0]
		for _, via := range []struct {
			name string
			api
		}{{"gRPC", grpcAPI{f.admin}}, {"REST", restAPI{f.server}}, {"CLI", cliAPI{f.server}}} {
			out := &sheet{heading: fmt.Sprintf("%s, %d nodes", via.name, len(c.nodes))}
			if err := timeTour(f.tour(ctx, via.api, c, spare), repeats, out); err != nil {
				return nil, fmt.Errorf("%s: %w", out.heading, err)
			}
			sheets = append(sheets, out)
		}
	}
	return sheets, f.checkAccount()
}

func timeTour(tour []feature, repeats int, out *sheet) error {
	times := make([][]time.Duration, len(tour))
	for range repeats {
		for i, feature := range tour {
			start := time.Now()
			err := feature.do()
			if times[i] = append(times[i], time.Since(start)); err == nil && feature.undo != nil {
				err = feature.undo()
			}
			if err != nil {
				return fmt.Errorf("%s: %w", feature.title, err)
			}
		}
	}
	for i, feature := range tour {
		out.note(feature.title, rig.Time(median(times[i])))
	}
	return nil
}
