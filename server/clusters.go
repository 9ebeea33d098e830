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
	cluster, err := spec.ClusterName(req.GetCluster())
	if err != nil {
		return nil, err
	}
	nodes, err := spec.Nodes(req.GetNodes())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.SetNodes(ctx, cluster, nodes)
	if err != nil && reply != nil {
		return nil, unfinished{err, "the node list is stored and lbaas keeps trying, but not every load balancer has it", reply}
	}
	return reply, err
}

func (s *service) ReleaseCluster(ctx context.Context, req *lbaasv1.ReleaseClusterRequest) (*lbaasv1.ReleaseClusterResponse, error) {
	cluster, err := spec.ClusterName(req.GetCluster())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.ReleaseCluster(ctx, cluster, req.GetForce())
	if err != nil && reply != nil {
		return nil, unfinished{err, "the cluster is released and lbaas keeps trying, but AWS still has part of its claims", reply}
	}
	return reply, err
}
