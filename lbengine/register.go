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

// Registration is a cluster's settings, checked in AWS but not stored yet.
type Registration struct {
	settings model.Cluster
	given    *model.Access
	cloud    *cloud.Cloud // of its scope
	access   model.Access // with which that was reached
}

// Vet makes all the calls to AWS that a registration takes, and changes nothing.
// Without a scope the cluster stays where it is, and without access that scope is
// reached as it was before.
func (e *Engine) Vet(ctx context.Context, settings model.Cluster, given *model.Access) (Registration, error) {
	scope, access, c, err := e.whereTo(settings, given)
	ctx = cloud.OnBehalfOf(ctx, settings.Name)
	if err == nil && c == nil {
		c, err = e.connect(ctx, scope, access)
	}
	if id := settings.ELBSecurityGroup; err == nil && id != "" {
		err = verifyGroups(ctx, c, "elbSecurityGroup", []string{id})
	}
	return Registration{settings, given, c, access}, err
}

// RegisterCluster adds a cluster or replaces its settings.
func (e *Engine) RegisterCluster(ctx context.Context, r Registration) (*lbaasv1.Cluster, error) {
	settings, scope, access := r.settings, r.cloud.Scope, r.access
	e.mu.Lock()
	s := e.ledger.sites[scope]
	if s != nil && r.given == nil {
		access = s.access // another registration may just have replaced it
	}
	if err := e.checkMove(settings.Name, scope, access); err != nil {
		e.mu.Unlock()
		return nil, err
	}
	if s == nil {
		s = e.newSite(r.cloud)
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
	cluster, registered := e.ledger.clusters[settings.Name]
	asked, base := settings.Scope, e.ledger.site(cluster.Scope).scope
	if asked.VPC != "" && (asked.VPC != base.VPC || !registered) {
		sites := e.sitesIn(asked.VPC)
		if len(sites) > 1 && asked.Account == "" {
			return scope, access, nil, model.Problemf(model.Invalid, "scope.account", "is missing, and %s share the VPC; give the cluster's account", scopesOf(sites))
		}
		base = append(sites, e.home)[0].scope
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

// sitesIn returns the sites of a VPC, which accounts can share, or of all. It needs e.mu.
func (e *Engine) sitesIn(vpc string) []*site {
	return model.Filter(slices.Collect(maps.Values(e.ledger.sites)), func(s *site) bool { return vpc == "" || s.scope.VPC == vpc })
}

func scopesOf(sites []*site) string {
	return model.List(model.Union(model.Map(sites, func(s *site) string { return s.scope.String() })))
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
