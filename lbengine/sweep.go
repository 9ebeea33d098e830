package lbengine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// attributesPerSweep spreads out the one read that costs a call per LB.
const attributesPerSweep = 40

// ready waits for the first attempt to read AWS, and returns an error for as
// long as none has succeeded. Until then a claim could miss its own ELB.
func (e *Engine) ready(ctx context.Context) error {
	if _, err := await(ctx, e, e.surveyed); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.inventory.blind
}

// firstSweep tries until it succeeds or ctx ends.
func (e *Engine) firstSweep(ctx context.Context) error {
	tried := sync.OnceFunc(func() { close(e.surveyed) })
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		defer tried()
		err = e.sweep(ctx, nil)
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.inventory.blind = nil; err != nil {
			e.inventory.blind = model.Problemf(model.Unavailable, "", "the server has not been able to read AWS yet: %v", err)
			e.opts.Log.Error("cannot read AWS; will try again", "cause", err)
		}
		return none, err
	}, backoff.WithMaxElapsedTime(0))
	return err
}

func (e *Engine) sweepRegularly(ctx context.Context) {
	var turn []string // the LBs whose attributes are yet to be read this time round
	for {
		select {
		case <-time.After(e.opts.SweepInterval):
		case <-ctx.Done():
			return
		}
		if len(turn) == 0 {
			turn = e.managedELBs()
		}
		n := min(len(turn), attributesPerSweep)
		if err := e.sweep(ctx, turn[:n]); err != nil && ctx.Err() == nil {
			e.opts.Log.Warn("the sweep could not read AWS", "cause", err)
		}
		turn = turn[n:]
	}
}

func (e *Engine) managedELBs() (names []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, b := range e.ledger.lbs {
		if b.ELB.Exists() && !b.External {
			names = append(names, name)
		}
	}
	return names
}

// sweep reads AWS in bulk and hands each worker its part. A worker whose LB has
// not drifted then plans nothing and makes no call.
func (e *Engine) sweep(ctx context.Context, withAttributes []string) error {
	began := time.Now()
	attributes := map[string]model.Attributes{}
	for _, name := range withAttributes {
		if read, err := e.cloud.Attributes(ctx, name); err == nil {
			attributes[name] = read
		} else if model.KindOf(err) != model.Stale && ctx.Err() == nil {
			// One LB that cannot be read must not hide the drift of all.
			e.opts.Log.Warn("the sweep could not read an ELB's attributes", "lb", name, "cause", err)
		}
	}

	held, instances, records := e.holdings()
	var refreshing sync.WaitGroup
	refreshing.Go(func() {
		if err := e.zones.Refresh(ctx, records); err != nil && ctx.Err() == nil {
			e.opts.Log.Warn("the sweep could not read Route 53", "cause", err)
		}
	})
	survey, err := e.cloud.Survey(ctx, func(name string) bool { return held[name] }, instances)
	refreshing.Wait()
	if err != nil {
		return err
	}
	e.nodes.Observe(survey.Groups, began)
	e.nodes.Wake()

	fronts := map[string]model.Group{}
	for _, group := range survey.Groups {
		if e.cloud.Deployment.Made(group.Tags) {
			fronts[group.Name] = group
		}
	}
	e.mu.Lock()
	defer e.unlock()
	first := e.inventory.byOwner == nil
	e.ledger.expire()
	e.takeInventory(survey)
	for name := range held {
		b := e.ledger.lbs[name]
		if b == nil {
			continue
		}
		r := reading{Observed: model.Observed{ELB: survey.ELBs[name], Front: fronts[e.cloud.Deployment.FrontGroup(name)]}, began: began}
		r.ELB.Attributes, r.hasAttributes = attributes[name]
		if first {
			b.resume(r)
			e.forgetDeparted(b)
		} else {
			b.inbox.reading = &r
		}
		// One that AWS refuses to create is backing off, and must not use up the creates.
		if r.ELB.Exists() || b.ELB.Exists() || b.problems.Err() == nil {
			e.queue.Add(name)
		}
	}
	return nil
}

// resume gives an LB from the store its first reading, before any worker runs.
func (b *balancer) resume(r reading) {
	r.ELB.Attributes = b.Agreed.Attributes
	b.memory.see(r)
	b.ELB, b.front = r.ELB, r.Front
	b.memory.trusted, b.memory.unsure, b.memory.blindAt = b.Settled && !b.Guest(), !b.Settled, r.began
}

// holdings returns the LBs, instances and records that the store has to do with.
func (e *Engine) holdings() (lbs map[string]bool, instances []string, records []model.RecordName) {
	lbs = map[string]bool{}
	ids := map[string]bool{}
	note := func(list []string) {
		for _, id := range list {
			ids[id] = true
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, cluster := range e.ledger.clusters {
		note(cluster.Select(nil))
	}
	for name, b := range e.ledger.lbs {
		lbs[name], records = true, append(records, b.Footprint.Records...)
		for _, claim := range b.Claims {
			note(claim.Spec.InstanceIDs)
		}
	}
	return lbs, slices.Sorted(maps.Keys(ids)), records
}

// takeInventory needs e.mu.
func (e *Engine) takeInventory(survey cloud.Survey) {
	known := e.inventory.orphans
	e.inventory.byOwner, e.inventory.orphans = map[string]string{}, map[string]model.ELB{}
	for name, elb := range survey.ELBs {
		orphan := e.ledger.isStranger(name) && e.cloud.Deployment.Made(elb.Tags)
		e.inventory.add(elb, orphan)
		if orphan && !known[name].Exists() {
			e.opts.Log.Warn("an ELB of this deployment has no claim; it is kept, and an owner that ensures it again gets it back", "lb", name)
		}
	}
}
