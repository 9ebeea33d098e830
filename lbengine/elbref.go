package lbengine

import (
	"context"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// ELBRef is how an admin names an ELB.
type ELBRef struct {
	Name string
	VPC  string // needed unless just one scope holds the name, or it is in the server's own
}

// siteFor returns the site that an admin means, and keeps it from being forgotten
// during the call.
func (e *Engine) siteFor(ref ELBRef) (*site, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	sites := e.sitesIn(ref.VPC)
	if holders := model.Filter(sites, func(s *site) bool { return s.lbs[ref.Name] != nil || s.inventory.orphans[ref.Name].Exists() }); holders != nil {
		sites = holders
	} else if ref.VPC == "" {
		sites = []*site{e.home}
	}
	switch {
	case len(sites) == 0:
		return nil, model.Problemf(model.NotFound, "vpc", "no cluster is registered in %s; `lbaas cluster list` shows the scopes", ref.VPC)
	case len(sites) > 1 && ref.VPC == "":
		return nil, model.Problemf(model.Invalid, "vpc", "is missing, and %s each have an ELB named %s; give one", scopesOf(sites), ref.Name)
	case len(sites) > 1:
		return nil, model.Problemf(model.Conflict, "vpc", "accounts share it, so it could mean any of %s; leave it out for the server's own, or use AWS's own tools", scopesOf(sites))
	}
	sites[0].idle = false
	return sites[0], nil
}

// lockELB returns the LB of an ELB with e.mu held, or else an error. If the store
// does not hold one, it is read from AWS and is not in the ledger.
func (e *Engine) lockELB(ctx context.Context, ref ELBRef) (b *balancer, held bool, err error) {
	s, err := e.siteFor(ref)
	if err == nil {
		err = s.ready(ctx)
	}
	var named []model.ELB
	if err == nil && s.lacks(ref.Name) {
		named, err = s.cloud.Named(ctx, ref.Name)
	}
	var r reading
	if len(named) > 1 {
		err = model.Problemf(model.Conflict, "awsName", "%s has a Classic ELB and an NLB named %s, and lbaas tells them apart by name alone; use AWS's own tools", s.scope.VPC, ref.Name)
	} else if named != nil {
		r, err = s.read(ctx, named[0].Locator())
	}
	if err != nil {
		return nil, false, err
	}
	e.mu.Lock()
	if b := s.lbs[ref.Name]; b != nil {
		return b, true, nil
	}
	if !r.ELB.Exists() || !s.isStranger(ref.Name) {
		e.mu.Unlock()
		return nil, false, model.Problemf(model.NotFound, "awsName", "%s has no ELB named %s; check the name, and give the VPC if it is another", s.scope.VPC, ref.Name)
	}
	return s.newBalancer(share.Found(s.scope, s.cloud.Deployment, r.ELB, model.Request{}), r), false, nil
}
