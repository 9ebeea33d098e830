package lbengine

import (
	"context"
	"sync"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// ready waits for the first attempt to read AWS, and returns an error for as
// long as none has succeeded. Until then a claim could miss its own ELB.
func (s *site) ready(ctx context.Context) error {
	if _, err := await(ctx, s.Engine, s.surveyed); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inventory.blind
}

// firstSweep tries until it succeeds or ctx ends.
func (s *site) firstSweep(ctx context.Context) error {
	tried := sync.OnceFunc(func() { close(s.surveyed) })
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		defer tried()
		err = s.sweep(ctx, nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.inventory.blind = nil; err != nil {
			s.inventory.blind = model.Problemf(model.Unavailable, "", "the server has not been able to read AWS yet, in %s: %v", s.scope, err)
			s.log.Error("cannot read AWS; will try again", "cause", err)
		}
		return none, err
	}, backoff.WithMaxElapsedTime(0))
	return err
}

// resume gives an LB from the store its first reading, before any worker runs.
// What the outline lacks is taken to be as agreed, until it is read.
func (b *balancer) resume(r reading) {
	if r.ELB.Attributes = b.Agreed.Attributes; b.Agreed.NLB && r.ELB.Exists() {
		r.ELB.Listeners = b.Agreed.Listeners
	}
	b.memory.see(r)
	b.ELB, b.front = r.ELB, r.Front
	b.roster = rosterOf(b.Party)
	b.memory.trusted, b.memory.unsure, b.memory.blindAt = b.Settled && !b.Guest(), !b.Settled, r.began
	b.memory.outline = b.Agreed.NLB
	b.memory.registeredAt = r.began // new instances may still be warming up
}
