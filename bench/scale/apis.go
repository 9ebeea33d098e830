package scale

import (
	"context"
	"io"
	"iter"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// api is one of the ways in which users call the server. Each decodes its replies.
type api interface {
	ensure(context.Context, rig.Service) (*lbaasv1.EnsureLBResponse, error)
	describe(context.Context, rig.Service) (*lbaasv1.DescribeLBResponse, error)
	remove(context.Context, rig.Service) (*lbaasv1.DeleteLBResponse, error)
	// list returns the number of a cluster's claims or, with no name, of all.
	list(ctx context.Context, cluster string) (int, error)
	watch(ctx context.Context, cluster string) events
	setNodes(ctx context.Context, cluster string, instances []string) (*lbaasv1.SetNodesResponse, error)
	drain(ctx context.Context, cluster string) (*lbaasv1.DrainClusterResponse, error)
}

type events = iter.Seq2[*lbaasv1.WatchLBsResponse, error]

// countUntilSynced returns how many claims a watch begins with.
func countUntilSynced(watch events) (n int, err error) {
	for event, err := range watch {
		if err != nil || event.GetType() == lbaasv1.WatchLBsResponse_TYPE_SYNCED {
			return n, err
		}
		n++
	}
	return n, io.ErrUnexpectedEOF
}

type grpcAPI struct{ *clients.Client }

func (g grpcAPI) ensure(ctx context.Context, s rig.Service) (*lbaasv1.EnsureLBResponse, error) {
	return g.EnsureLB(ctx, s.Request())
}

func (g grpcAPI) describe(ctx context.Context, s rig.Service) (*lbaasv1.DescribeLBResponse, error) {
	return g.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: s.Cluster, Namespace: rig.Namespace, Name: s.Name})
}

func (g grpcAPI) remove(ctx context.Context, s rig.Service) (*lbaasv1.DeleteLBResponse, error) {
	return g.DeleteLB(ctx, s.Deletion())
}

func (g grpcAPI) list(ctx context.Context, cluster string) (n int, err error) {
	for _, err := range g.LBs(ctx, cluster) {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func (g grpcAPI) watch(ctx context.Context, cluster string) events {
	return g.Watch(ctx, &lbaasv1.WatchLBsRequest{Cluster: cluster})
}

func (g grpcAPI) setNodes(ctx context.Context, cluster string, instances []string) (*lbaasv1.SetNodesResponse, error) {
	return g.SetNodes(ctx, rig.NodeList(cluster, instances))
}

func (g grpcAPI) drain(ctx context.Context, cluster string) (*lbaasv1.DrainClusterResponse, error) {
	return g.DrainCluster(ctx, &lbaasv1.DrainClusterRequest{Cluster: cluster})
}
