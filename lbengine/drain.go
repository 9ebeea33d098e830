package lbengine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// DrainCluster takes a cluster's instances out of each LB where another owner has
// a healthy one. With an error and a response too, the drain is stored but some
// LB lags behind it.
func (e *Engine) DrainCluster(ctx context.Context, name string) (*lbaasv1.DrainClusterResponse, error) {
	if _, err := e.lockCluster(ctx, name); err != nil {
		return nil, err
	}
	claims := e.claimsOf(name)
	parties := model.Map(claims, func(c model.Claim) wishes { return e.wishesOf(e.ledger.homes[c.Key].Party) })
	e.mu.Unlock()

	s, obstacles := e.siteOf(name), make([]string, len(claims))
	g, checking := errgroup.WithContext(cloud.OnBehalfOf(ctx, name))
	for i, claim := range claims {
		g.Go(func() (err error) { obstacles[i], err = s.obstacleToDrain(checking, claim, parties[i]); return err })
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}

	cluster, err := e.lockCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	cluster.Drained = true
	e.ledger.saveCluster(cluster)
	response := &lbaasv1.DrainClusterResponse{Cluster: e.clusterView(cluster, len(claims))}
	var draining []model.Claim
	for i, checked := range claims {
		if obstacles[i] != "" {
			response.Skipped = append(response.Skipped, &lbaasv1.DrainClusterResponse_Skipped{Claim: checked.Key.String(), Reason: obstacles[i]})
		} else if claim, _ := e.ledger.claim(checked.Key); claim.LB == checked.LB {
			draining = append(draining, claim)
		}
	}
	response.Drained = namesOf(draining)
	outcomes, err := e.forEachLB(ctx, draining, e.editClaim(func(c *model.Claim) { c.Drained = true }))
	if err != nil {
		return nil, err
	}
	return response, instancesLeft(outcomes)
}

// obstacleToDrain returns why a claim's instances must stay in, or "".
func (s *site) obstacleToDrain(ctx context.Context, claim model.Claim, w wishes) (string, error) {
	if claim.Drained {
		return "", nil
	} else if claim.Restored {
		return "the claim is from a backup, so its instances are not known; ensure it again, or delete it", nil
	}
	// Instances that are on their way out still read as healthy, so only those
	// that are to stay count.
	var own, relief []string
	shared := w.TagOnly() != nil
	for _, owner := range w.Standings() {
		instances := owner.Instances(w.clusters[owner.Key.Cluster])
		if owner.Key.Cluster == claim.Key.Cluster {
			own = model.Union(own, instances)
		} else if shared = true; owner.Fits && !owner.Drained {
			relief = model.Union(relief, instances)
		}
	}
	if !shared {
		return "no other cluster shares its load balancer", nil
	}
	if w.TagOnly() != nil {
		relief = w.ELB.Instances
	}
	if relief = model.Without(model.Common(relief, w.ELB.Instances), own); relief != nil {
		health, err := s.cloud.Health(ctx, w.Handle())
		if err != nil || slices.ContainsFunc(health, func(h model.Health) bool { return h.InService() && slices.Contains(relief, h.InstanceID) }) {
			return "", err
		}
	}
	return "no other owner has a healthy instance; drain again once one has", nil
}

// UndrainCluster puts a cluster's instances back. It returns as DrainCluster does.
func (e *Engine) UndrainCluster(ctx context.Context, name string) (*lbaasv1.UndrainClusterResponse, error) {
	cluster, err := e.lockCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	cluster.Drained = false
	e.ledger.saveCluster(cluster)
	claims := e.claimsOf(name)
	view := e.clusterView(cluster, len(claims))
	drained := model.Filter(claims, func(c model.Claim) bool { return c.Drained })
	outcomes, err := e.forEachLB(ctx, drained, e.editClaim(func(c *model.Claim) { c.Drained = false }))
	if err != nil {
		return nil, err
	}
	return &lbaasv1.UndrainClusterResponse{Cluster: view, Undrained: namesOf(drained)}, instancesLeft(outcomes)
}
