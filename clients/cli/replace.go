package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// The commands by which one cluster makes way for another.

func drainCommand() *cobra.Command {
	return clusterEdit("drain", "Take a cluster's nodes out of the load balancers that it shares", func(ctx context.Context, s *session, cluster string) error {
		resp, err := s.DrainCluster(ctx, &lbaasv1.DrainClusterRequest{Cluster: cluster})
		err = s.show(resp, err, func(p *page) {
			p.linef("%s: %s drained", cluster, count(len(resp.GetDrained()), "claim"))
			for _, skipped := range resp.GetSkipped() {
				p.linef("  skipped %s: %s", skipped.GetClaim(), skipped.GetReason())
			}
		})
		if n := len(resp.GetSkipped()); err == nil && n > 0 {
			// A script that tears the cluster down next must stop here.
			return exitError{exitUnfinished, fmt.Errorf("%s still gets the traffic of %s", cluster, count(n, "claim"))}
		}
		return err
	})
}

func undrainCommand() *cobra.Command {
	return clusterEdit("undrain", "Put a drained cluster's nodes back", func(ctx context.Context, s *session, cluster string) error {
		resp, err := s.UndrainCluster(ctx, &lbaasv1.UndrainClusterRequest{Cluster: cluster})
		return s.show(resp, err, func(p *page) { p.linef("%s: %s undrained", cluster, count(len(resp.GetUndrained()), "claim")) })
	})
}

func rebindCommand() *cobra.Command {
	var uid string
	cmd := clusterEdit("rebind", "Free a cluster's name for a rebuilt cluster", func(ctx context.Context, s *session, cluster string) error {
		resp, err := s.RebindCluster(ctx, &lbaasv1.RebindClusterRequest{Cluster: cluster, Uid: uid})
		return s.show(resp, err, func(p *page) {
			p.linef("%s: %s", cluster, either(uid == "", "free for the next agent that is not the old one", "bound to "+uid))
		})
	})
	cmd.Flags().StringVar(&uid, "uid", "", "the `UID` of the new cluster's kube-system namespace (default: the next one sent)")
	envflag.Scope(cmd, "uid")
	return cmd
}

func releaseCommand() *cobra.Command {
	var force bool
	cmd := clusterEdit("release", "Forget a cluster", func(ctx context.Context, s *session, cluster string) error {
		resp, err := s.ReleaseCluster(ctx, &lbaasv1.ReleaseClusterRequest{Cluster: cluster, Force: force})
		return s.show(resp, err, func(p *page) {
			p.linef("%s: %s", cluster, either(resp.GetFound(),
				"released, "+count(resp.GetDeletedClaims(), "claim")+" deleted", "no such cluster; nothing to release"))
		})
	})
	cmd.Flags().BoolVar(&force, "force", false, "delete its claims too, and the load balancers that have no other owner")
	envflag.Scope(cmd, "force")
	return cmd
}
