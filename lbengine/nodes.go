package lbengine

import (
	"cmp"
	"context"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// SetNodes replaces a cluster's nodes and waits for its LBs to follow. With an
// error and a response too, the list is stored but some LB lags behind it.
func (e *Engine) SetNodes(ctx context.Context, caller model.Caller, nodes []model.Node) (*lbaasv1.SetNodesResponse, error) {
	return e.siteOf(caller.Key.Cluster).setNodes(ctx, caller, nodes, true)
}

// StoreNodes is SetNodes that does not wait for the LBs.
func (e *Engine) StoreNodes(ctx context.Context, caller model.Caller, nodes []model.Node) (*lbaasv1.SetNodesResponse, error) {
	return e.siteOf(caller.Key.Cluster).setNodes(ctx, caller, nodes, false)
}

func (s *site) setNodes(ctx context.Context, caller model.Caller, nodes []model.Node, wait bool) (*lbaasv1.SetNodesResponse, error) {
	name := caller.Key.Cluster
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	s.cloud.RecheckInstances()
	s.mu.Lock()
	cluster, err := s.clusterOf(caller)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	claims := s.claimsOf(name)
	response := &lbaasv1.SetNodesResponse{}
	if nodes != nil {
		cluster.Nodes, cluster.Confined = nodes, caller.Confined
	} else if cluster.Nodes != nil {
		// A control plane that is starting up can report no nodes for a moment.
		response.Warnings = []string{"the node list is empty, so the last one is kept"}
	}
	cluster.Restored = cluster.Restored && nodes == nil
	response.Cluster = s.clusterView(cluster, len(claims))
	changed := s.ledger.saveCluster(cluster)
	audit.CallOf(ctx).Unchanged = !changed
	waits, err := s.submitEach(ctx, model.Filter(claims, model.Claim.FollowsNodes), func(b *balancer, _ model.Claim) {
		if changed {
			s.edit(b, b.Party)
		}
	})
	var outcomes []outcome
	if wait && err == nil {
		outcomes, err = s.awaitAll(ctx, waits)
	}
	if err != nil {
		return nil, err
	}
	response.UpdatedLbs = int32(len(model.Filter(outcomes, func(o outcome) bool { return o.changes != nil })))

	// This also warms the cache for the cluster's first LB.
	ids := cluster.Select(nil)
	instances, err := s.cloud.Instances(cloud.OnBehalfOf(ctx, name), ids)
	if foreign := model.Foreign(ids, instances, name); cluster.Confined && foreign != nil && err == nil {
		response.Warnings, ids = append(response.Warnings, "skipped some: "+model.NotOwn(foreign, name)), model.Without(ids, foreign)
	}
	if unusable := model.Unusable(ids, instances); unusable != nil && err == nil {
		response.Warnings = append(response.Warnings, "skipped "+model.ListStates(unusable, instances))
	}
	return response, cmp.Or(instancesLeft(outcomes), err)
}
