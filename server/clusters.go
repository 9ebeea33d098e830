package server

import (
	"context"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func (s *service) RegisterCluster(ctx context.Context, req *lbaasv1.RegisterClusterRequest) (*lbaasv1.RegisterClusterResponse, error) {
	cluster, err := spec.Cluster(req)
	if err != nil {
		return nil, err
	}
	if err := checkScope(req.GetScope(), s.engine.Scope()); err != nil {
		return nil, err
	}
	stored, err := s.engine.RegisterCluster(ctx, cluster)
	return &lbaasv1.RegisterClusterResponse{Cluster: stored}, err
}

func checkScope(asked *lbaasv1.Scope, served model.Scope) error {
	var problems model.Problems
	check := func(field, asked, served string) {
		if asked = strings.TrimSpace(asked); asked != "" && !strings.EqualFold(asked, served) {
			problems.Addf(model.Conflict, "scope."+field, "this server works only in %s; leave it out, or run a server for %.40q", served, asked)
		}
	}
	check("account", asked.GetAccount(), served.Account)
	check("region", asked.GetRegion(), served.Region)
	check("vpc", asked.GetVpc(), served.VPC)
	return problems.Err()
}

func (s *service) ListClusters(context.Context, *lbaasv1.ListClustersRequest) (*lbaasv1.ListClustersResponse, error) {
	return &lbaasv1.ListClustersResponse{Clusters: s.engine.Clusters()}, nil
}

func (s *service) SetNodes(ctx context.Context, req *lbaasv1.SetNodesRequest) (*lbaasv1.SetNodesResponse, error) {
	cluster, badName := spec.ClusterName(req.GetCluster())
	uid, badUID := spec.Token("clusterUid", req.GetClusterUid())
	nodes, badNodes := spec.Nodes(req.GetNodes())
	if err := model.Join(badName, badUID, badNodes); err != nil {
		return nil, err
	}
	reply, err := s.engine.SetNodes(ctx, cluster, uid, nodes)
	return soFar(reply, err, "the node list is stored"+keepsTrying)
}

func (s *service) DrainCluster(ctx context.Context, req *lbaasv1.DrainClusterRequest) (*lbaasv1.DrainClusterResponse, error) {
	cluster, err := spec.ClusterName(req.GetCluster())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.DrainCluster(ctx, cluster)
	return soFar(reply, err, "the cluster is marked as drained"+keepsTrying)
}

func (s *service) UndrainCluster(ctx context.Context, req *lbaasv1.UndrainClusterRequest) (*lbaasv1.UndrainClusterResponse, error) {
	cluster, err := spec.ClusterName(req.GetCluster())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.UndrainCluster(ctx, cluster)
	return soFar(reply, err, "the cluster is no longer marked as drained"+keepsTrying)
}

func (s *service) RebindCluster(ctx context.Context, req *lbaasv1.RebindClusterRequest) (*lbaasv1.RebindClusterResponse, error) {
	name, badName := spec.ClusterName(req.GetCluster())
	uid, badUID := spec.Token("uid", req.GetUid())
	if err := model.Join(badName, badUID); err != nil {
		return nil, err
	}
	cluster, err := s.engine.RebindCluster(ctx, name, uid)
	return &lbaasv1.RebindClusterResponse{Cluster: cluster}, err
}

func (s *service) ReleaseCluster(ctx context.Context, req *lbaasv1.ReleaseClusterRequest) (*lbaasv1.ReleaseClusterResponse, error) {
	cluster, err := spec.ClusterName(req.GetCluster())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.ReleaseCluster(ctx, cluster, req.GetForce())
	return soFar(reply, err, "the cluster is released"+keepsTrying)
}
