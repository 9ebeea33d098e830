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
	return e.setNodes(ctx, caller, nodes, true)
}

// StoreNodes is SetNodes that does not wait for the LBs.
func (e *Engine) StoreNodes(ctx context.Context, caller model.Caller, nodes []model.Node) (*lbaasv1.SetNodesResponse, error) {
	return e.setNodes(ctx, caller, nodes, false)
}

func (e *Engine) setNodes(ctx context.Context, caller model.Caller, nodes []model.Node, wait bool) (*lbaasv1.SetNodesResponse, error) {
	name := caller.Key.Cluster
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	e.cloud.RecheckInstances()
	e.mu.Lock()
	cluster, err := e.ledger.clusterOf(caller)
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}
	claims := e.claimsOf(name)
	response := &lbaasv1.SetNodesResponse{}
	if nodes != nil {
		cluster.Nodes, cluster.Confined = nodes, caller.Confined
	} else if cluster.Nodes != nil {
		// A control plane that is starting up can report no nodes for a moment.
		response.Warnings = []string{"the node list is empty, so the last one is kept"}
	}
	cluster.Restored = cluster.Restored && nodes == nil
	response.Cluster = e.clusterView(cluster, len(claims))
	changed := e.ledger.saveCluster(cluster)
	audit.CallOf(ctx).Unchanged = !changed
	waits, err := e.submitEach(ctx, model.Filter(claims, model.Claim.FollowsNodes), func(b *balancer, _ model.Claim) {
		if changed {
			e.edit(b, b.Party)
		}
	})
	var outcomes []outcome
	if wait && err == nil {
		outcomes, err = e.awaitAll(ctx, waits)
	}
	if err != nil {
		return nil, err
	}
	response.UpdatedLbs = int32(len(model.Filter(outcomes, func(o outcome) bool { return o.changes != nil })))

	// This also warms the cache for the cluster's first LB.
	ids := cluster.Select(nil)
	instances, err := e.cloud.Instances(cloud.OnBehalfOf(ctx, name), ids)
	if foreign := model.Foreign(ids, instances, name); cluster.Confined && foreign != nil && err == nil {
		response.Warnings, ids = append(response.Warnings, "skipped some: "+model.NotOwn(foreign, name)), model.Without(ids, foreign)
	}
	if unusable := model.Unusable(ids, instances); unusable != nil && err == nil {
		response.Warnings = append(response.Warnings, "skipped "+model.ListStates(unusable, instances))
	}
	return response, cmp.Or(instancesLeft(outcomes), err)
}
