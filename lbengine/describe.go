package lbengine

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Describe returns a claim's LB from memory or, with live, as AWS has it now.
func (e *Engine) Describe(ctx context.Context, key model.ClaimKey, live bool) (*lbaasv1.LB, error) {
	e.mu.Lock()
	b := e.ledger.lbOf(key)
	if b == nil {
		e.mu.Unlock()
		return nil, noSuchClaim(key)
	}
	current := b.snapshot
	if !live {
		e.mu.Unlock()
		return current.view(key), nil
	}
	w := e.wishesOf(b.Party)
	e.mu.Unlock()

	var health []model.Health
	g, ctx := errgroup.WithContext(cloud.OnBehalfOf(ctx, key.Cluster))
	g.Go(func() (err error) {
		if health, err = b.site.cloud.Health(ctx, w.Handle()); err != nil && model.KindOf(err) == model.Stale {
			return nil // there is no ELB, which the other read will show
		}
		return err
	})
	var now reading
	g.Go(func() (err error) { now, err = b.site.readLB(ctx, w.Party); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	if current.ELB.Exists() && !now.ELB.Exists() {
		current.problems = slices.Concat(current.problems, model.Problems{
			model.Problemf(model.Unavailable, "load balancer", "AWS does not show it; if that lasts, the next sweep deals with it"),
		})
	}
	current.ELB = now.ELB
	current.roster = rosterOf(current.Party)
	clusters := map[string]string{} // by instance
	for _, claim := range w.Claims {
		for _, id := range claim.Instances(w.clusters[claim.Key.Cluster]) {
			clusters[id] = claim.Key.Cluster
		}
	}
	lb := current.view(key)
	lb.InstanceHealth = model.Map(health, func(h model.Health) *lbaasv1.InstanceHealth {
		return &lbaasv1.InstanceHealth{InstanceId: h.InstanceID, State: h.State, Reason: h.Reason, Cluster: clusters[h.InstanceID]}
	})
	return lb, nil
}

func noSuchClaim(key model.ClaimKey) error {
	return model.Problemf(model.NotFound, "", "there is no claim %s; check the cluster, namespace and name, or ensure it", key)
}

// List returns up to limit claims of a cluster, or of all, that sort after a
// key, and whether there are more.
func (e *Engine) List(cluster string, after model.ClaimKey, limit int) (lbs []*lbaasv1.LB, more bool) {
	e.mu.Lock()
	keys := e.keys(cluster)
	e.mu.Unlock()
	keys = slices.DeleteFunc(keys, func(key model.ClaimKey) bool { return key.Compare(after) <= 0 })
	slices.SortFunc(keys, model.ClaimKey.Compare)
	for _, key := range slices.Compact(keys) {
		if len(lbs) == limit {
			return lbs, true
		}
		if s, ok := e.snapshotOf(key); ok {
			lbs = append(lbs, s.view(key))
		}
	}
	return lbs, false
}

// keys returns the claims and tombstones of a cluster, or of all. It needs e.mu.
func (e *Engine) keys(cluster string) []model.ClaimKey {
	keys := slices.Collect(maps.Keys(e.ledger.byCluster[cluster]))
	if cluster == "" {
		keys = slices.AppendSeq(make([]model.ClaimKey, 0, len(e.ledger.homes)), maps.Keys(e.ledger.homes))
	}
	for b := range e.ledger.departing {
		keys = append(keys, b.Leaving...)
	}
	return slices.DeleteFunc(keys, func(key model.ClaimKey) bool { return cluster != "" && key.Cluster != cluster })
}

func (e *Engine) snapshotOf(key model.ClaimKey) (snapshot, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b := e.ledger.lbOf(key); b != nil {
		return b.snapshot, true
	}
	return snapshot{}, false
}
