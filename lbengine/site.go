package lbengine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/util/workqueue"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/dns"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/nodeaccess"
)

// vacancy is how long a scope is still swept after its last cluster and LB have
// gone, so that their groups and rules are cleaned up.
const vacancy = time.Hour

// site is the engine's work in one scope. Sites wait for each other only under
// Engine.mu, which no call to AWS is made with, so a broken one holds up no other.
type site struct {
	*Engine

	scope model.Scope
	log   *slog.Logger
	cloud *cloud.Cloud
	zones atomic.Pointer[zoneSet]
	nodes *nodeaccess.Keeper
	queue workqueue.TypedRateLimitingInterface[string] // of LB names

	searches singleflight.Group // by share tag
	surveyed chan struct{}      // closed once the first sweep has been tried

	// Guarded by Engine.mu.
	access    model.Access
	inventory inventory
	swept     time.Time // when the last good sweep began
	idle      bool      // it has been vacant, and no admin has named it, since the last look
	lbs       map[string]*balancer
	// deleted holds when ELBs were deleted. A listing that lags behind would offer
	// them for reuse, so their records outlast them for a while.
	deleted map[string]time.Time
}

// zoneSet is the hosted zones that one role reaches, for all sites that use it.
type zoneSet struct {
	*dns.Zones

	refreshed time.Time // guarded by Engine.mu
}

// newSite adds a site to the ledger's index. It needs e.mu.
func (e *Engine) newSite(c *cloud.Cloud) *site {
	log := e.opts.Log.With("scope", c.Scope.String())
	s := &site{
		Engine:   e,
		scope:    c.Scope,
		log:      log,
		cloud:    c,
		nodes:    nodeaccess.New(c, log),
		surveyed: make(chan struct{}),
		lbs:      map[string]*balancer{},
		deleted:  map[string]time.Time{},
	}
	e.ledger.sites[c.Scope] = s
	countFromZero(c.Scope)
	return s
}

// use has the site reach AWS in another way from now on. It needs s.mu.
func (s *site) use(access model.Access) {
	s.access = access
	s.cloud.Assume(access.Role)
	role := access.ForDNS()
	if s.zoneSets[role] == nil {
		s.zoneSets[role] = &zoneSet{Zones: s.zoneSets[model.Role{}].Through(s.dnsCloud(role))}
	}
	s.zones.Store(s.zoneSets[role])
}

func (e *Engine) dnsCloud(role model.Role) *cloud.Cloud {
	return e.home.cloud.In(model.Scope{Account: e.accountOf(role), Region: e.home.scope.Region}, role)
}

func (e *Engine) accountOf(role model.Role) string {
	return cmp.Or(role.Account(), e.home.scope.Account)
}

// siteOf returns the site of a cluster, which for an unknown one is the server's own.
func (e *Engine) siteOf(cluster string) *site {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.ledger.site(e.ledger.clusters[cluster].Scope)
}

// launch starts the site's work, if the engine runs. It needs s.mu.
func (s *site) launch() {
	if s.serving == nil {
		return
	}
	ctx, cancel := context.WithCancel(s.serving)
	s.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, 5*time.Minute))
	context.AfterFunc(ctx, s.queue.ShutDown)
	s.running.Go(func() { s.run(ctx) })
	s.running.Go(func() { defer cancel(); s.closeWhenVacant(ctx) })
}

func (s *site) run(ctx context.Context) {
	if s.firstSweep(ctx) != nil {
		return
	}
	s.start()
	s.running.Go(func() { s.sweepRegularly(cloud.InBackground(ctx)) })
	s.running.Go(func() { s.nodes.Run(cloud.InBackground(ctx)) })
	// Most of a worker's time goes on waiting for AWS, so each LB gets its own. But a
	// sweep wakes them all, and their stacks would be most of the server's memory, so
	// only a few start at a time. One that is not soon done is waiting, and makes room.
	const startingAtOnce, soon = 64, 20 * time.Millisecond
	starting := make(chan struct{}, startingAtOnce)
	for name, closed := s.queue.Get(); !closed && ctx.Err() == nil; name, closed = s.queue.Get() {
		starting <- struct{}{}
		makeRoom := sync.OnceFunc(func() { <-starting })
		s.running.Go(func() {
			defer makeRoom()
			defer time.AfterFunc(soon, makeRoom).Stop()
			defer s.queue.Done(name)
			s.reconcile(name)
		})
	}
}

// closeWhenVacant returns once the site is forgotten, or ctx ends.
func (s *site) closeWhenVacant(ctx context.Context) {
	for {
		select {
		case <-time.After(vacancy):
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		vacant := s != s.home && len(s.lbs) == 0 && s.clusters() == nil
		if vacant && s.idle {
			s.ledger.dropSite(s)
			s.unlock()
			s.log.Info("the scope has no cluster and no load balancer left, and is forgotten")
			return
		}
		s.idle = vacant
		s.mu.Unlock()
	}
}

// clusters needs s.mu.
func (s *site) clusters() (clusters []model.Cluster) {
	for _, cluster := range s.ledger.clusters {
		if s.ledger.site(cluster.Scope) == s {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// clusterOf returns a caller's cluster, bound to its UID. Only an admin's call may
// register one: a cluster's own may have been under way when it was released. It
// needs s.mu.
func (s *site) clusterOf(caller model.Caller) (model.Cluster, error) {
	name := caller.Key.Cluster
	cluster, registered := s.ledger.clusters[name]
	switch {
	case caller.Confined && !registered:
		return model.Cluster{}, model.Problemf(model.Forbidden, "cluster", "%s has been released; have an admin register it again", name)
	case s.ledger.site(cluster.Scope) != s:
		return model.Cluster{}, model.Problemf(model.Unavailable, "cluster", "%s has just changed its scope; try again", name)
	}
	return s.ledger.cluster(name).Bound(caller.ClusterUID)
}

// isStranger reports whether an ELB is neither held nor just deleted. It needs s.mu.
func (s *site) isStranger(name string) bool { return s.lbs[name] == nil && s.deleted[name].IsZero() }
