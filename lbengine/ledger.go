package lbengine

import (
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
	clusters  map[string]model.Cluster
	lbs       map[string]*balancer
	homes     map[model.ClaimKey]*balancer
	departing map[*balancer]bool   // those with tombstones
	byTag     map[string]*balancer // by agreed and by held share tags
	tags      map[share.Digest]string
	digests   map[string]share.Digest
	revision  int64
	// deleted holds when ELBs were deleted. A listing that lags behind would offer
	// them for reuse, so their records outlast them for a while.
	deleted map[string]time.Time

	staged  []store.Write
	journal batch.Queue[[]store.Write]
	last    *batch.Ticket // once it is done, all of the above is durable
}

// newLedger returns a ledger that commits until ctx ends. It ends ctx with fail
// at the first error, so that no later transaction lands without an earlier one.
func newLedger(ctx context.Context, fail context.CancelCauseFunc, s store.Store) *ledger {
	l := &ledger{
		clusters:  map[string]model.Cluster{},
		lbs:       map[string]*balancer{},
		homes:     map[model.ClaimKey]*balancer{},
		departing: map[*balancer]bool{},
		byTag:     map[string]*balancer{},
		tags:      map[share.Digest]string{},
		digests:   map[string]share.Digest{},
		deleted:   map[string]time.Time{},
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

// countLBs returns what counts against a cluster's quota.
func (l *ledger) countLBs(cluster string) (n int) {
	for _, b := range l.lbs {
		if b.Claims == nil && b.LastCluster == cluster {
			n++
		}
		for _, claim := range b.Claims {
			if claim.Key.Cluster == cluster {
				n++
			}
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

// clusterOf returns a caller's cluster, bound to its UID. Only an admin's call may
// register one: a cluster's own may have been under way when it was released.
func (l *ledger) clusterOf(caller model.Caller) (model.Cluster, error) {
	if _, registered := l.clusters[caller.Key.Cluster]; caller.Confined && !registered {
		return model.Cluster{}, model.Problemf(model.Forbidden, "cluster", "%s has been released; have an admin register it again", caller.Key.Cluster)
	}
	return l.cluster(caller.Key.Cluster).Bound(caller.ClusterUID)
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
	l.staged = append(l.staged, store.Write{Record: clusterRecord(model.Cluster{Name: name}), Delete: true})
}

// save makes next the state of an LB, which may be new. Its claims and its owner
// count therefore change together.
func (l *ledger) save(b *balancer, next share.Party) {
	old := b.Party
	for _, key := range model.Without(old.Keys(), next.Keys()) {
		delete(l.homes, key)
		l.staged = append(l.staged, store.Write{Record: claimRecord(model.Claim{Caller: model.Caller{Key: key}}), Delete: true})
	}
	for _, claim := range next.Claims {
		if was, _ := old.Claim(claim.Key); !was.SameVersion(claim) {
			l.staged = append(l.staged, store.Write{Record: claimRecord(claim)})
		}
	}
	if l.lbs[b.Name] == nil || len(old.Claims) != len(next.Claims) || !reflect.DeepEqual(old.LB, next.LB) {
		l.staged = append(l.staged, store.Write{Record: lbRecord(next)})
	}
	l.unindexTags(b, model.Without(old.ShareTags(), next.ShareTags()))
	b.Party = next
	l.index(b)
}

func (l *ledger) index(b *balancer) {
	l.lbs[b.Name] = b
	for _, claim := range b.Claims {
		l.homes[claim.Key] = b
	}
	for _, tag := range b.ShareTags() {
		l.byTag[tag] = b
	}
	if l.departing[b] = true; b.Leaving == nil {
		delete(l.departing, b)
	}
}

// drop forgets an LB that has neither claims nor tombstones.
func (l *ledger) drop(b *balancer) {
	l.unindexTags(b, b.ShareTags())
	delete(l.lbs, b.Name)
	delete(l.departing, b)
	l.staged = append(l.staged, store.Write{Record: goneRecord(b.Name), Delete: !b.Doomed})
	if b.Doomed {
		l.deleted[b.Name] = time.Now()
	}
}

// expire forgets the ELBs that no listing can still show.
func (l *ledger) expire() {
	const listingLag = 10 * time.Minute
	for name, at := range l.deleted {
		if time.Since(at) > listingLag {
			delete(l.deleted, name)
			l.staged = append(l.staged, store.Write{Record: goneRecord(name), Delete: true})
		}
	}
}

// isStranger reports whether an ELB is neither held nor just deleted.
func (l *ledger) isStranger(name string) bool { return l.lbs[name] == nil && l.deleted[name].IsZero() }

func (l *ledger) unindexTags(b *balancer, tags []string) {
	for _, tag := range tags {
		if l.byTag[tag] == b {
			l.staged = append(l.staged, store.Write{Record: secretRecord(secret{tag: tag}), Delete: true})
			delete(l.tags, l.digests[tag])
			delete(l.digests, tag)
			delete(l.byTag, tag)
		}
	}
}

// saveSecret remembers a secret's tag for as long as an LB uses it.
func (l *ledger) saveSecret(s secret) {
	if s.tag != "" && l.digests[s.tag] != s.digest {
		l.indexSecret(s)
		l.staged = append(l.staged, store.Write{Record: secretRecord(s)})
	}
}

func (l *ledger) indexSecret(s secret) {
	delete(l.tags, l.digests[s.tag])
	l.tags[s.digest], l.digests[s.tag] = s.tag, s.digest
}
