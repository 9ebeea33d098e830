package lbengine

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/nodeaccess"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// execution is one plan being carried out.
type execution struct {
	*pass

	need nodeaccess.Need
	nlb  bool

	recording sync.Mutex // guards the rest, the pass and the LB's memory
	state     model.Observed
	learnt    bool
}

// execute runs each step as soon as those that it names have ended. It reports
// whether a failure has taught anything that would change the next plan.
func (p *pass) execute(ctx context.Context, d draft) (learnt bool) {
	x := &execution{pass: p, need: d.need, nlb: p.wishes.Agreed.NLB, state: d.have}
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
		if errors.Is(r.err, errOvertaken) {
			p.overtaken = true
		} else if r.err != nil && !errors.Is(r.err, errSkipped) {
			x.fail(d.Steps[i], r.err)
		}
	}
	return x.learnt
}

var errSkipped = errors.New("an earlier step failed")

func (x *execution) run(ctx context.Context, change model.Change) (model.Change, error) {
	x.recording.Lock()
	change = model.Bind(change, x.state)
	elb, registeredAt := x.state.ELB, x.b.memory.registeredAt
	x.recording.Unlock()
	elb.Name, elb.NLB = x.need.LB, x.nlb

	if err := x.awaitRelief(ctx, elb, change, registeredAt); err != nil {
		return nil, err
	}

	done, err := x.apply(audit.Because(ctx, audit.Cause{Changes: []string{change.Summary().String()}}), elb, change)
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
func (x *execution) apply(ctx context.Context, elb model.ELB, change model.Change) (model.Change, error) {
	var err error
	switch c := change.(type) {
	case model.SetAlias:
		return model.Whole(c, x.zones.Load().Apply(ctx, c))
	case model.AdmitToNodes:
		return model.Whole(c, x.nodes.Admit(ctx, x.need, c))
	case model.CreateBackendGroup:
		c.ID, err = x.nodes.CreateBackendGroup(ctx)
		return model.Whole(c, err)
	case model.CreateELB:
		wanted, abandon := context.WithCancel(ctx)
		defer x.offer(nil)
		defer abandon()
		x.offer(abandon)
		ctx = cloud.While(ctx, wanted)
	case model.DeleteELB:
		err = x.doom(ctx, elb)
	}
	if err != nil {
		return nil, err
	}
	return x.cloud.Apply(ctx, elb, change)
}

// offer lets a delete call off the creation of the ELB.
func (x *execution) offer(abandon context.CancelFunc) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.b.abandon = abandon
}

// fail records a failed step, and draws the lesson from it.
func (x *execution) fail(step plan.Step, err error) {
	problem := about(step.Change.Summary().Subject, err)
	if alias, ok := step.Change.(model.SetAlias); ok && alias.New != (model.Alias{}) {
		problem.Hostname = alias.Name
		if problem.Kind == model.Stale && slices.ContainsFunc(x.refusedAliases, func(a model.SetAlias) bool { return reflect.DeepEqual(a, alias) }) {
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

// doom is the point of no return for an LB. A claim that arrives before it
// cancels the deletion; one that arrives after gets a new LB.
func (x *execution) doom(ctx context.Context, elb model.ELB) error {
	joined := model.Problemf(model.Stale, "", "it has a new owner")
	if party := x.wishes.Party; party.Agreed.ShareTag != "" {
		// Another deployment may have joined since the last sweep.
		r := reading{Observed: model.Observed{ELB: elb}, began: time.Now()}
		r.ELB.Tags, r.ELB.TargetGroups = nil, nil
		tagged, err := x.cloud.WithTags(ctx, r.ELB)
		if err != nil {
			return err
		} else if tagged != nil {
			r.ELB = tagged[0]
		}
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
