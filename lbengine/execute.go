package lbengine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/nodeaccess"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// warmUp is how long a newly registered instance is given to come into service.
// AWS takes up to half a minute before it even checks one.
const warmUp = 90 * time.Second

// execution is one plan being carried out.
type execution struct {
	*pass

	need nodeaccess.Need

	recording sync.Mutex // guards the rest, the pass and the LB's memory
	state     model.Observed
	learnt    bool
}

// execute runs each step as soon as those that it names have ended. It reports
// whether a failure has taught anything that would change the next plan.
func (p *pass) execute(ctx context.Context, d draft) (learnt bool) {
	x := &execution{pass: p, need: d.need, state: d.have}
	type result struct {
		ended chan struct{}
		done  model.Change
		err   error
	}
	results := model.Map(d.Steps, func(plan.Step) *result { return &result{ended: make(chan struct{}), err: errSkipped} })
	for i, step := range d.Steps {
		go func() {
			defer close(results[i].ended)
			for _, earlier := range slices.Concat(step.Needs, step.After) {
				<-results[earlier].ended
			}
			if !slices.ContainsFunc(step.Needs, func(earlier int) bool { return results[earlier].err != nil }) {
				results[i].done, results[i].err = x.run(ctx, step.Change)
			}
		}()
	}
	for _, r := range results {
		<-r.ended
	}
	for i, r := range results {
		if r.done != nil {
			p.changes = append(p.changes, r.done.Summary())
		}
		if r.err != nil && !errors.Is(r.err, errSkipped) {
			x.fail(d.Steps[i], r.err)
		}
	}
	return x.learnt
}

var errSkipped = errors.New("an earlier step failed")

func (x *execution) run(ctx context.Context, change model.Change) (model.Change, error) {
	x.recording.Lock()
	change = model.Bind(change, x.state)
	x.recording.Unlock()

	done, err := x.apply(audit.Because(ctx, audit.Cause{Changes: []string{change.Summary().String()}}), change)
	if done != nil {
		x.recording.Lock()
		defer x.recording.Unlock()
		done.Apply(&x.state)
		x.b.memory.wrote(done, !x.inbox.edited)
		if _, ok := done.(model.DeleteELB); ok {
			x.deleted = true
		}
	}
	return done, err
}

// apply hands a change to whichever part writes that kind of thing.
func (x *execution) apply(ctx context.Context, change model.Change) (model.Change, error) {
	var err error
	switch c := change.(type) {
	case model.SetAlias:
		return doneUnless(c, x.zones.Apply(ctx, c))
	case model.AdmitToNodes:
		return doneUnless(c, x.nodes.Admit(ctx, x.need, c))
	case model.CreateBackendGroup:
		c.ID, err = x.nodes.CreateBackendGroup(ctx)
		return doneUnless(c, err)
	case model.Deregister:
		err = x.awaitRelief(ctx, c)
	case model.DeleteELB:
		err = x.doom(ctx)
	}
	if err != nil {
		return nil, err
	}
	return x.cloud.Apply(ctx, x.need.LB, change)
}

func doneUnless(change model.Change, err error) (model.Change, error) {
	if err != nil {
		return nil, err
	}
	return change, nil
}

// fail records a failed step, and draws the lesson from it.
func (x *execution) fail(step plan.Step, err error) {
	problem := about(step.Change.Summary().Subject, err)
	if alias, ok := step.Change.(model.SetAlias); ok && alias.New != (model.Alias{}) {
		problem.Hostname = alias.Name
		if problem.Kind == model.Stale && slices.Contains(x.refusedAliases, alias) {
			problem.Kind = model.Conflict // reading the name again has shown nothing new
		}
		x.refusedAliases = append(x.refusedAliases, alias)
	}
	switch {
	case problem.Kind == model.Conflict && step.IfRefused != nil:
		// The next plan works around the listener, and reports it.
		for _, rejection := range step.IfRefused {
			rejection.Cause = problem.Message
			x.wishes.Rejections = slices.Concat(x.wishes.Rejections, []model.Rejection{rejection})
		}
		x.learnt = true
	case problem.Kind == model.Stale:
		x.b.memory.trusted, x.learnt = false, true
	case problem.Kind == model.Unavailable:
		x.b.memory.doubt() // the write may have worked
	}
	x.failures = append(x.failures, problem)
}

// awaitRelief keeps the only healthy instances in until a new one has passed its
// health check, or has had the time to.
func (x *execution) awaitRelief(ctx context.Context, c model.Deregister) error {
	x.recording.Lock()
	left := warmUp - time.Since(x.b.memory.registeredAt)
	x.recording.Unlock()
	if c.Relief == nil || left <= 0 {
		return nil
	}
	errNotYet := errors.New("no instance is ready to take over")
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		health, err := x.cloud.Health(ctx, x.need.LB)
		if err != nil && model.KindOf(err) != model.Stale {
			return none, backoff.Permanent(err)
		}
		healthy := model.Map(model.Filter(health, model.Health.InService), func(h model.Health) string { return h.InstanceID })
		if err != nil || model.Common(healthy, c.Relief) == nil && model.Common(healthy, c.Instances) != nil {
			return none, errNotYet
		}
		return none, nil
	}, backoff.WithMaxElapsedTime(left), backoff.WithBackOff(&backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: 4 * time.Second,
	}))
	if errors.Is(err, errNotYet) {
		return nil
	}
	return err
}

// doom is the point of no return for an LB. A claim that arrives before it
// cancels the deletion; one that arrives after gets a new LB.
func (x *execution) doom(ctx context.Context) error {
	joined := model.Problemf(model.Stale, "", "it has a new owner")
	if party := x.wishes.Party; party.Agreed.ShareTag != "" {
		// Another deployment may have joined since the last sweep.
		r := reading{Observed: x.b.memory.seen, began: time.Now()}
		tags, err := x.cloud.Tags(ctx, party.Name)
		if err != nil {
			return err
		}
		r.ELB.Tags = tags[party.Name]
		if party.ELB = x.b.memory.overlay(r).ELB; party.Guest() {
			return joined
		}
	}

	x.mu.Lock()
	next := x.b.Party
	if next.Doomed = next.Claims == nil && !next.Agreed.Retain; !next.Doomed {
		x.wishes = x.wishesOf(next)
	}
	x.ledger.save(x.b, next)
	if err := x.unlock().Wait(ctx); err != nil || next.Doomed {
		return err
	}
	return joined
}
