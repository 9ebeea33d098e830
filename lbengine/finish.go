package lbengine

import (
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// finish stores and reports the result.
func (p *pass) finish() {
	b, memory := p.b, &p.b.memory
	p.mu.Lock()
	before := b.snapshot
	next := b.Party
	next.ELB, b.front, b.problems = memory.seen.ELB, memory.seen.Front, p.failures
	if d := p.last; d != nil {
		b.problems = slices.Concat(p.failures, d.Problems)
		if p.deleted {
			b.hostnames = nil
		} else if !d.have.SlotsUnknown {
			b.hostnames = plan.Hostnames(d.have)
		}
		if memory.trusted && p.failures.Err() == nil {
			next.Footprint = p.latest(d.Footprint)
		}
		if p.deleted || memory.trusted && !d.Removes() && !d.have.SlotsUnknown {
			next.Leaving = model.Without(next.Leaving, p.wishes.Leaving)
		}
	}
	next = next.Agree()
	next.Rejections = p.lastingRejections()
	if p.last != nil {
		next.Settled = memory.trusted && p.last.Steps == nil && next.ELB.Exists() && (next.Settled || !b.inbox.edited)
	}
	b.pending = b.inbox.edited
	p.noteConvergence()
	p.ledger.save(b, next)

	waiters, changes := p.inbox.waiters, slices.Concat(p.inbox.changes, p.changes)
	if p.overtaken {
		b.inbox.waiters, b.inbox.changes, waiters = append(waiters, b.inbox.waiters...), changes, nil
	}
	// A reading that lags shows a deleted NLB with its last owner's tag, as if that were a stranger's.
	handedOver := b.Claims == nil && b.Leaving == nil && b.Guest() && (!b.Doomed || p.failures == nil)
	switch {
	case p.deleted && p.failures == nil, handedOver:
		b.Leaving, b.Doomed, waiters = nil, p.deleted, append(waiters, b.inbox.waiters...)
		p.retire(b)
	case b.problems != nil:
		p.queue.AddRateLimited(b.Name)
	default:
		p.queue.Forget(b.Name)
	}
	if b.Agreed.Internal {
		p.wakeDisplaced(model.Without(before.hostnames, b.hostnames))
	}
	if !before.looksLike(b.snapshot) {
		p.publish(before.Party)
	}
	events := p.events(before.problems, b.problems)
	b.note(events...)
	b.wasShared = b.wasShared || len(before.Claims)+len(before.Leaving) > 1 || before.Guest()
	result := outcome{b.snapshot, changes, p.last == nil || p.last.MovesInstances()}
	p.unlock() // not awaited: after a crash, the next pass finds all this out again

	p.logEvents(result.Name, events)
	for _, waiter := range waiters {
		waiter <- result
	}
}

// retire forgets an LB that has neither claims nor tombstones. It needs e.mu.
func (s *site) retire(b *balancer) {
	s.ledger.drop(b)
	s.queue.Forget(b.Name)
	s.nodes.Release(b.Name)
	s.inventory.add(b.ELB, b.ELB.Exists() && !b.External) // for its tag-only owners, should they come back
}
