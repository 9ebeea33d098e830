package server

import (
	"cmp"
	"context"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func (s *service) RegisterCluster(ctx context.Context, req *lbaasv1.RegisterClusterRequest) (*lbaasv1.RegisterClusterResponse, error) {
	cluster, access, err := spec.Cluster(req)
	if err != nil {
		return nil, err
	}
	// Outside the lock, so that a scope that does not answer holds up no other.
	registration, err := s.engine.Vet(ctx, cluster, access)
	if err != nil {
		return nil, err
	}
	s.registering.Lock()
	defer s.registering.Unlock()
	if err := s.accounts.Check(cluster.Name, cluster.ServiceAccount); err != nil {
		return nil, err
	}
	// Tokens of a released cluster must not come back with its name.
	if _, registered := s.engine.Cluster(cluster.Name); !registered {
		if err := s.keyring.RevokeCluster(ctx, cluster.Name); err != nil {
			return nil, err
		}
	}
	reply := &lbaasv1.RegisterClusterResponse{}
	reply.Cluster, err = s.engine.RegisterCluster(ctx, registration)
	if err = cmp.Or(err, s.syncCredentials(ctx, cluster.Name)); err == nil && cluster.ServiceAccount == (model.ServiceAccount{}) {
		reply.Token, err = s.keyring.CreateFirst(ctx, cluster.Name)
	}
	return reply, err
}

// syncCredentials makes what stands for a cluster follow its registration.
func (s *service) syncCredentials(ctx context.Context, name string) error {
	cluster, registered := s.engine.Cluster(name)
	if s.accounts.Set(name, cluster.ServiceAccount); registered {
		return nil
	}
	return s.keyring.RevokeCluster(ctx, name)
}

func (s *service) ListClusters(ctx context.Context, _ *lbaasv1.ListClustersRequest) (*lbaasv1.ListClustersResponse, error) {
	visible := func(c *lbaasv1.Cluster) bool { return !confined(ctx) || c.GetName() == identityOf(ctx).Cluster }
	clusters := model.Filter(s.engine.Clusters(), visible)
	hideAccess(ctx, clusters...)
	return &lbaasv1.ListClustersResponse{Clusters: clusters}, nil
}

// hideAccess keeps the server's roles from a cluster's own token.
func hideAccess(ctx context.Context, clusters ...*lbaasv1.Cluster) {
	for _, cluster := range clusters {
		if confined(ctx) {
			cluster.Access = nil
		}
	}
}

func (s *service) SetNodes(ctx context.Context, req *lbaasv1.SetNodesRequest) (*lbaasv1.SetNodesResponse, error) {
	cluster, badName := spec.ClusterName(req.GetCluster())
	uid, badUID := spec.Token("clusterUid", req.GetClusterUid())
	nodes, badNodes := spec.Nodes(req.GetNodes())
	if err := model.Join(badName, badUID, badNodes); err != nil {
		return nil, err
	}
	caller := model.Caller{Key: model.ClaimKey{Cluster: cluster}, ClusterUID: uid, Confined: confined(ctx)}
	set := s.engine.SetNodes
	if req.GetNoWait() {
		set = s.engine.StoreNodes
	}
	reply, err := set(ctx, caller, nodes)
	if reply != nil {
		hideAccess(ctx, reply.Cluster)
		err = s.engine.Lens(caller, nil).Error(err)
	}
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
	s.registering.Lock()
	defer s.registering.Unlock()
	if err := s.syncCredentials(ctx, cluster); err != nil {
		return nil, err
	}
	return soFar(reply, err, "the cluster is released"+keepsTrying)
}
