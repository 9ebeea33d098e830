package lbengine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// RegisterCluster adds a cluster or replaces its settings. Its nodes stay.
func (e *Engine) RegisterCluster(ctx context.Context, cluster model.Cluster) (*lbaasv1.Cluster, error) {
	if id := cluster.ELBSecurityGroup; id != "" {
		if err := e.verifyGroups(cloud.OnBehalfOf(ctx, cluster.Name), "elbSecurityGroup", []string{id}); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	cluster.Nodes = e.ledger.cluster(cluster.Name).Nodes
	e.ledger.saveCluster(cluster)
	durable, view := e.ledger.commit(), e.clusterView(cluster, len(e.claimsOf(cluster.Name)))
	e.mu.Unlock()
	return view, durable.Wait(ctx)
}

// Clusters returns all clusters, by name.
func (e *Engine) Clusters() []*lbaasv1.Cluster {
	e.mu.Lock()
	defer e.mu.Unlock()
	claims := map[string]int{}
	for key := range e.ledger.homes {
		claims[key.Cluster]++
	}
	return model.Map(slices.Sorted(maps.Keys(e.ledger.clusters)), func(name string) *lbaasv1.Cluster {
		return e.clusterView(e.ledger.clusters[name], claims[name])
	})
}

// SetNodes replaces a cluster's nodes and waits for its LBs to follow. With an
// error and a response too, the list is stored but some LB lags behind it.
func (e *Engine) SetNodes(ctx context.Context, name string, nodes []model.Node) (*lbaasv1.SetNodesResponse, error) {
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	e.cloud.RecheckInstances()
	response := &lbaasv1.SetNodesResponse{}

	e.mu.Lock()
	cluster, keys := e.ledger.cluster(name), e.claimsOf(name)
	if nodes != nil {
		cluster.Nodes = nodes
	} else if cluster.Nodes != nil {
		// A control plane that is starting up can report no nodes for a moment.
		response.Warnings = []string{"the node list is empty, so the last one is kept"}
	}
	changed := e.ledger.saveCluster(cluster)
	waits := map[*balancer]<-chan outcome{}
	for _, key := range keys {
		if claim, b := e.ledger.claim(key); claim.Spec.InstanceIDs == nil && waits[b] == nil {
			if changed {
				e.edit(b, b.Party)
			}
			waits[b] = e.submit(b, name)
		}
	}
	durable := e.ledger.commit()
	response.Cluster = e.clusterView(cluster, len(keys))
	e.mu.Unlock()

	if err := durable.Wait(ctx); err != nil {
		return nil, err
	}
	// This also warms the cache for the cluster's first LB.
	ids := cluster.Select(nil)
	instances, err := e.cloud.Instances(cloud.OnBehalfOf(ctx, name), ids)
	if err != nil {
		return response, err
	}
	var problems model.Problems
	for _, done := range waits {
		result, err := await(ctx, e, done)
		if err != nil {
			return nil, err
		}
		if result.changes != nil {
			response.UpdatedLbs++
		}
		if result.instancesLeft {
			problems = append(problems, result.failures()...)
		}
	}
	if unusable := model.Unusable(ids, instances); unusable != nil {
		response.Warnings = append(response.Warnings, "skipped "+model.ListStates(unusable, instances))
	}
	slices.SortFunc(problems, func(a, b model.Problem) int { return cmp.Compare(a.Subject, b.Subject) })
	return response, problems.Err()
}

// ReleaseCluster forgets a cluster and, with force, deletes its claims.
func (e *Engine) ReleaseCluster(ctx context.Context, name string, force bool) (*lbaasv1.ReleaseClusterResponse, error) {
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	e.mu.Lock()
	keys := e.claimsOf(name)
	if keys != nil && !force {
		e.mu.Unlock()
		return nil, model.Problemf(model.Conflict, "cluster", "%s still has claims (%s); delete them, or release it with force", name, model.List(keys))
	}
	_, found := e.ledger.clusters[name]
	if found {
		e.ledger.dropCluster(name)
	}
	waits := model.Map(keys, func(key model.ClaimKey) <-chan outcome {
		b := e.ledger.homes[key]
		e.edit(b, b.Without(key))
		return e.submit(b, name)
	})
	durable := e.ledger.commit()
	e.mu.Unlock()

	if err := durable.Wait(ctx); err != nil {
		return nil, err
	}
	var problems model.Problems
	for i, done := range waits {
		result, err := await(ctx, e, done)
		if err != nil {
			return nil, err
		}
		if err := result.stillLeaving(keys[i]); err != nil {
			problems = append(problems, about(keys[i].String(), err))
		}
	}
	return &lbaasv1.ReleaseClusterResponse{Found: found, DeletedClaims: int32(len(keys))}, problems.Err()
}

// failures returns what went wrong in a pass, each naming the LB.
func (o outcome) failures() model.Problems {
	return model.Map(o.problems, func(p model.Problem) model.Problem {
		p.Subject = o.Name + ", " + p.Subject
		return p
	})
}

// claimsOf needs e.mu.
func (e *Engine) claimsOf(cluster string) []model.ClaimKey {
	var keys []model.ClaimKey
	for key := range e.ledger.homes {
		if key.Cluster == cluster {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, model.ClaimKey.Compare)
	return keys
}

func (e *Engine) clusterView(c model.Cluster, claims int) *lbaasv1.Cluster {
	return &lbaasv1.Cluster{
		Name:             c.Name,
		Scope:            scopeProto(e.cloud.Scope),
		DnsSuffixes:      c.DNSSuffixes,
		ElbSecurityGroup: c.ELBSecurityGroup,
		NodeCount:        int32(len(c.Nodes)),
		ClaimCount:       int32(claims),
	}
}
