package lbengine

import (
	"cmp"
	"context"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// RegisterCluster adds a cluster or replaces its settings. Without a scope it stays
// where it is, and without access that scope is reached as it was before.
func (e *Engine) RegisterCluster(ctx context.Context, settings model.Cluster, given *model.Access) (*lbaasv1.Cluster, error) {
	scope, access, known, err := e.whereTo(settings, given)
	if err != nil {
		return nil, err
	}
	ctx = cloud.OnBehalfOf(ctx, settings.Name)
	c := known
	if c == nil {
		if c, err = e.connect(ctx, scope, access); err != nil {
			return nil, err
		}
	}
	if id := settings.ELBSecurityGroup; id != "" {
		if err := verifyGroups(ctx, c, "elbSecurityGroup", []string{id}); err != nil {
			return nil, err
		}
	}

	e.mu.Lock()
	if err := e.checkMove(settings.Name, scope, access); err != nil {
		e.mu.Unlock()
		return nil, err
	}
	s := e.ledger.sites[scope]
	if isNew := s == nil; isNew {
		s = e.newSite(c)
		s.use(access)
		e.ledger.saveSite(s)
		s.launch()
	} else if s.access != access {
		s.use(access)
		e.ledger.saveSite(s)
	}
	cluster := e.ledger.cluster(settings.Name)
	if e.ledger.site(cluster.Scope) != s {
		cluster.Scope, cluster.Nodes = e.ledger.stored(scope), nil // they are in the other VPC
	}
	cluster.DNSSuffixes, cluster.ELBSecurityGroup = settings.DNSSuffixes, settings.ELBSecurityGroup
	cluster.Allowance, cluster.ServiceAccount = settings.Allowance, settings.ServiceAccount
	e.ledger.saveCluster(cluster)
	view := e.clusterView(cluster, len(e.claimsOf(cluster.Name)))
	return view, e.unlock().Wait(ctx)
}

// whereTo fills in what a registration leaves out. If a site has just that access
// already, it returns its Cloud too.
func (e *Engine) whereTo(settings model.Cluster, given *model.Access) (scope model.Scope, access model.Access, known *cloud.Cloud, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	asked, base := settings.Scope, e.ledger.site(e.ledger.cluster(settings.Name).Scope).scope
	if asked.VPC != "" {
		base = cmp.Or(e.siteIn(asked.VPC), e.home).scope
	}
	scope = model.Scope{Account: cmp.Or(asked.Account, base.Account), Region: cmp.Or(asked.Region, base.Region), VPC: cmp.Or(asked.VPC, base.VPC)}
	if asked.VPC == "" && scope != base {
		return scope, access, nil, model.Problemf(model.Invalid, "scope.vpc", "is missing, and %s is in another account or region; give the cluster's VPC", base.VPC)
	}
	s := e.ledger.sites[scope]
	if given != nil {
		access = *given
	} else if s != nil {
		access = s.access
	}
	if e.accountOf(access.Role) != scope.Account {
		return scope, access, nil, model.Problemf(model.Conflict, "access.roleArn",
			"is missing, and the server's credentials are for account %s; give a role in %s that it may assume", e.home.scope.Account, scope.Account)
	}
	if s != nil && s.access == access {
		known = s.cloud
	}
	return scope, access, known, nil
}

// siteIn returns the site of a VPC, or nil. It needs e.mu.
func (e *Engine) siteIn(vpc string) *site {
	for scope, s := range e.ledger.sites {
		if scope.VPC == vpc {
			return s
		}
	}
	return nil
}

// connect tries a way into a scope before any work depends on it.
func (e *Engine) connect(ctx context.Context, scope model.Scope, access model.Access) (*cloud.Cloud, error) {
	c, subject := e.home.cloud.In(scope, access.Role), "scope"
	err := c.CheckVPC(ctx)
	if err == nil && access.DNSRole.ARN != "" {
		subject = "access.dnsRoleArn"
		_, err = e.dnsCloud(access.DNSRole).Zones(ctx)
	}
	if err != nil && ctx.Err() == nil {
		err = model.Problemf(model.Conflict, subject, "%v", err)
	}
	return c, err
}

// checkMove refuses what would strand load balancers or their records. It needs e.mu.
func (e *Engine) checkMove(cluster string, scope model.Scope, access model.Access) error {
	if now := e.ledger.site(e.ledger.cluster(cluster).Scope).scope; now != scope && e.claimsOf(cluster) != nil {
		return model.Problemf(model.Conflict, "scope", "cluster %s has claims in %s, and load balancers cannot move; delete them, or register another name", cluster, now)
	}
	s := e.ledger.sites[scope]
	if s == nil || e.accountOf(s.access.ForDNS()) == e.accountOf(access.ForDNS()) {
		return nil
	}
	for name, b := range s.lbs {
		if b.Footprint.Records != nil {
			return model.Problemf(model.Conflict, "access.dnsRoleArn", "load balancer %s of %s has records in account %s, which would be left behind; "+
				"give a role in that account, or remove the scope's hostnames first", name, scope, e.accountOf(s.access.ForDNS()))
		}
	}
	return nil
}
