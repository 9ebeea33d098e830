package lbengine

import (
	"cmp"
	"context"
	"time"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// balancer is one LB in memory.
type balancer struct {
	site *site

	// Guarded by Engine.mu.
	snapshot
	inbox    inbox
	editedAt time.Time // of the first edit that AWS has yet to accept
	// abandon, if set, takes the ELB's creation out of the line, where it may wait for minutes.
	abandon context.CancelFunc

	// Only the LB's worker uses this, and the queue runs one at a time.
	memory memory
}

func (s *site) newBalancer(party share.Party, r reading) *balancer {
	b := &balancer{site: s, snapshot: snapshot{Party: party, front: r.Front}}
	b.memory.see(r)
	return b
}

// snapshot is an LB's stored state with the result of its last pass. What it
// refers to is never written to, so a copy can be read without a lock.
type snapshot struct {
	share.Party

	roster    roster // of Party
	front     model.Group
	hostnames []string // those that point at the ELB
	problems  model.Problems
	events    []event
	wasShared bool // by several claims, of which its events may still tell
	pending   bool // an edit has yet to go through a pass
}

// inbox is what has happened to an LB since its worker last looked. Any number
// of requests are served by one pass.
type inbox struct {
	edited  bool
	asked   bool   // an owner asked again: read afresh, and retry what was refused
	cluster string // who pays for the calls
	reading *reading
	written []model.Change // by an admin, past the worker
	causes  []audit.Cause  // the calls, for the audit log and traces
	waiters []chan<- outcome
	changes []model.Summary // made for them by a pass that was overtaken
}

// outcome is the result of a pass.
type outcome struct {
	snapshot

	changes []model.Summary
	// instancesLeft is set if instances could not all be put in or taken out.
	instancesLeft bool
}

// submit wakes an LB's worker for a caller, and returns where the outcome will
// arrive. It needs e.mu.
func (e *Engine) submit(ctx context.Context, b *balancer, cluster string) <-chan outcome {
	done := make(chan outcome, 1)
	b.inbox.waiters = append(b.inbox.waiters, done)
	b.inbox.cluster, b.inbox.causes = cluster, append(b.inbox.causes, audit.CauseOf(ctx))
	b.site.queue.Add(b.Name)
	return done
}

// edit stores an LB's next state, and tells its worker and the watchers. It
// needs e.mu, released with unlock.
func (e *Engine) edit(b *balancer, next share.Party) {
	e.ledger.save(b, next)
	b.inbox.edited, b.pending, b.editedAt = true, true, cmp.Or(b.editedAt, time.Now())
	if next.Claims == nil && b.abandon != nil {
		b.abandon()
	}
	b.site.queue.Forget(b.Name)
	e.publish(b.Party)
}

// carryOut makes next the state of an LB and waits for the outcome or, in a dry
// run, foresees it. It is called with e.mu held, and releases it.
func (e *Engine) carryOut(ctx context.Context, b *balancer, next share.Party, cluster string, dryRun bool) (outcome, error) {
	if dryRun {
		current, w := b.snapshot, e.wishesOf(next)
		e.mu.Unlock()
		return b.site.preview(cloud.OnBehalfOf(ctx, cluster), current, w)
	}
	e.edit(b, next)
	done := e.submit(ctx, b, cluster)
	e.unlock()
	return await(ctx, e, done)
}
