package lbengine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
	"github.com/lbaas-project/lbaas/store"
)

// ledger is the stored state, indexed in memory. An edit shows at once and is
// staged for the store; commit sends what is staged as one transaction. Nothing
// waits for the disk under Engine.mu, which guards it, so edits share fsyncs.
type ledger struct {
	own       model.Scope // the server's
	sites     map[model.Scope]*site
	clusters  map[string]model.Cluster
	homes     map[model.ClaimKey]*balancer
	byCluster map[string]map[model.ClaimKey]bool // the keys of homes
	departing map[*balancer]bool                 // those with tombstones
	unclaimed map[*balancer]bool
	byTag     map[kindTag]*balancer // by agreed and by held share tags
	secrets   map[string]secret     // by share tag
	tags      map[share.Digest]string
	revision  int64

	staged  []store.Write
	journal batch.Queue[[]store.Write]
	last    *batch.Ticket // once it is done, all of the above is durable
}

// newLedger returns a ledger that commits until ctx ends. It ends ctx with fail
// at the first error, so that no later transaction lands without an earlier one.
func newLedger(ctx context.Context, fail context.CancelCauseFunc, s store.Store, own model.Scope) *ledger {
	l := &ledger{
		own:       own,
		sites:     map[model.Scope]*site{},
		clusters:  map[string]model.Cluster{},
		homes:     map[model.ClaimKey]*balancer{},
		byCluster: map[string]map[model.ClaimKey]bool{},
		departing: map[*balancer]bool{},
		unclaimed: map[*balancer]bool{},
		byTag:     map[kindTag]*balancer{},
		secrets:   map[string]secret{},
		tags:      map[share.Digest]string{},
	}
	l.journal.Flush = func(transactions [][]store.Write) []error {
		err := context.Cause(ctx)
		if writes := slices.Concat(transactions...); err == nil && len(writes) > 0 {
			if err = s.Commit(ctx, writes); err != nil {
				err = fmt.Errorf("writing to the store: %w", err)
				fail(err)
			}
		}
		return slices.Repeat([]error{err}, len(transactions))
	}
	l.last = l.journal.Submit(nil)
	return l
}

// commit returns a ticket that is done once every edit so far is durable.
func (l *ledger) commit() *batch.Ticket {
	if l.staged != nil {
		l.last, l.staged = l.journal.Submit(l.staged), nil
	}
	return l.last
}

// nextRevision follows the clock, so that an etag is not reused even after the
// claim with the highest one has been deleted.
func (l *ledger) nextRevision() int64 {
	l.revision = max(l.revision+1, time.Now().UnixMicro())
	return l.revision
}

func (l *ledger) claim(key model.ClaimKey) (model.Claim, *balancer) {
	b := l.homes[key]
	if b == nil {
		return model.Claim{}, nil
	}
	claim, _ := b.Claim(key)
	return claim, b
}

// tombstone returns an LB that a deleted claim has yet to be removed from.
func (l *ledger) tombstone(key model.ClaimKey, suits func(*balancer) bool) *balancer {
	for b := range l.departing {
		if slices.Contains(b.Leaving, key) && (suits == nil || suits(b)) {
			return b
		}
	}
	return nil
}

// lbOf returns the LB of a claim or of its tombstone.
func (l *ledger) lbOf(key model.ClaimKey) *balancer {
	if b := l.homes[key]; b != nil {
		return b
	}
	return l.tombstone(key, nil)
}

// countLBs returns what counts against a cluster's quota.
func (l *ledger) countLBs(cluster string) int {
	n := len(l.byCluster[cluster])
	for b := range l.unclaimed {
		if b.LastCluster == cluster {
			n++
		}
	}
	return n
}

// cluster returns the defaults for a cluster that is not registered.
func (l *ledger) cluster(name string) model.Cluster {
	cluster := l.clusters[name]
	cluster.Name = name
	return cluster
}

func (l *ledger) saveCluster(cluster model.Cluster) (changed bool) {
	if old, ok := l.clusters[cluster.Name]; ok && reflect.DeepEqual(old, cluster) {
		return false
	}
	l.clusters[cluster.Name] = cluster
	l.staged = append(l.staged, store.Write{Record: clusterRecord(cluster)})
	return true
}

func (l *ledger) dropCluster(name string) {
	delete(l.clusters, name)
	delete(l.byCluster, name)
	l.staged = append(l.staged, store.Write{Record: clusterRecord(model.Cluster{Name: name}), Delete: true})
}

// save makes next the state of an LB, which may be new. Its claims and its owner
// count therefore change together.
func (l *ledger) save(b *balancer, next share.Party) {
	old := b.Party
	for _, key := range model.Without(old.Keys(), next.Keys()) {
		delete(l.homes, key)
		delete(l.byCluster[key.Cluster], key)
		l.staged = append(l.staged, store.Write{Record: claimRecord(model.Claim{Caller: model.Caller{Key: key}}), Delete: true})
	}
	for _, claim := range next.Claims {
		if was, _ := old.Claim(claim.Key); !was.SameVersion(claim) {
			l.staged = append(l.staged, store.Write{Record: claimRecord(claim)})
		}
	}
	if b.site.lbs[b.Name] == nil || len(old.Claims) != len(next.Claims) || !reflect.DeepEqual(old.LB, next.LB) {
		l.staged = append(l.staged, store.Write{Record: lbRecord(l.stored(next.Scope), next)})
	}
	l.unindexTags(b, model.Without(old.ShareTags(), next.ShareTags()))
	b.Party = next
	l.index(b)
}

func (l *ledger) index(b *balancer) {
	b.site.lbs[b.Name] = b
	delete(b.site.deleted, b.Name) // a chosen name can come back
	for _, claim := range b.Claims {
		if l.byCluster[claim.Key.Cluster] == nil {
			l.byCluster[claim.Key.Cluster] = map[model.ClaimKey]bool{}
		}
		l.homes[claim.Key], l.byCluster[claim.Key.Cluster][claim.Key] = b, true
	}
	for _, tag := range b.ShareTags() {
		l.byTag[kindTag{tag, b.Agreed.NLB}] = b
	}
	if l.departing[b] = true; b.Leaving == nil {
		delete(l.departing, b)
	}
	if l.unclaimed[b] = true; b.Claims != nil {
		delete(l.unclaimed, b)
	}
	b.roster = rosterOf(b.Party)
}

// drop forgets an LB that has neither claims nor tombstones.
func (l *ledger) drop(b *balancer) {
	l.unindexTags(b, b.ShareTags())
	delete(b.site.lbs, b.Name)
	b.site.idle = false // its groups are yet to go
	delete(l.departing, b)
	delete(l.unclaimed, b)
	l.staged = append(l.staged, store.Write{Record: goneRecord(l.stored(b.Scope), b.Name), Delete: !b.Doomed})
	if b.Doomed {
		b.site.deleted[b.Name] = time.Now()
	}
}

// expire forgets the ELBs that were deleted before a time.
func (l *ledger) expire(s *site, before time.Time) {
	for name, at := range s.deleted {
		if !at.After(before) {
			delete(s.deleted, name)
			l.staged = append(l.staged, store.Write{Record: goneRecord(l.stored(s.scope), name), Delete: true})
		}
	}
}

// site returns the site of a scope as it is stored.
func (l *ledger) site(stored model.Scope) *site { return l.sites[cmp.Or(stored, l.own)] }

// stored returns a scope as records have it: the server's own is left out.
func (l *ledger) stored(scope model.Scope) model.Scope {
	if scope == l.own {
		return model.Scope{}
	}
	return scope
}

func (l *ledger) saveSite(s *site) {
	l.staged = append(l.staged, store.Write{Record: siteRecord(s.scope, s.access)})
}

func (l *ledger) dropSite(s *site) {
	l.expire(s, time.Now())
	delete(l.sites, s.scope)
	l.staged = append(l.staged, store.Write{Record: siteRecord(s.scope, s.access), Delete: true})
}

// balancers yields the LBs of all scopes.
func (l *ledger) balancers(yield func(*balancer) bool) {
	for _, s := range l.sites {
		for _, b := range s.lbs {
			if !yield(b) {
				return
			}
		}
	}
}
