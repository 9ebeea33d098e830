package lbengine

import (
	"context"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// maxRounds bounds how often one pass plans again with what it has learnt.
const maxRounds = 4

// maxWaits bounds how often it starts over after waiting for reads to catch up.
const maxWaits = 2

var errUnsteady = model.Problemf(model.Unavailable, "", "AWS keeps changing under lbaas, which will try again")

// pass is one run of an LB's worker: rounds of observing, planning and applying,
// until AWS matches or a round fails and teaches nothing.
type pass struct {
	*site

	b      *balancer
	inbox  inbox
	wishes wishes

	last      *draft // made after the last round, so its steps are what is left
	changes   []model.Summary
	failures  model.Problems // of the last round
	deleted   bool
	overtaken bool // by an edit, whose pass takes up what is left

	refusedAliases []model.SetAlias
}

func (s *site) reconcile(name string) {
	s.mu.Lock()
	b := s.lbs[name]
	if b == nil {
		s.mu.Unlock()
		return
	}
	p := &pass{site: s, b: b, inbox: b.inbox}
	b.inbox = inbox{cluster: b.inbox.cluster}
	if p.inbox.asked {
		next := b.Party
		next.Rejections = nil
		s.ledger.save(b, next)
	}
	p.wishes = s.wishesOf(b.Party)
	durable := s.unlock()

	ctx := audit.Because(cloud.OnBehalfOf(s.work, p.inbox.cluster), append(p.inbox.causes, audit.Cause{LBs: []string{name}})...)
	ctx, span := traced(ctx, name)
	defer span.End()
	if durable.Wait(ctx) != nil {
		return // the engine is stopping
	}
	if err := p.run(ctx); err != nil {
		p.failures = append(p.failures, about("load balancer", err))
	}
	p.finish()
}

func (p *pass) run(ctx context.Context) error {
	memory := &p.b.memory
	for _, change := range p.inbox.written {
		memory.wrote(change, false)
	}
	if p.inbox.asked {
		memory.trusted = false
	} else if p.inbox.reading != nil {
		memory.glimpse(*p.inbox.reading)
	}
	waits := 0
	for round, again := 1, true; !p.deleted && !p.overtaken; round++ {
		if again {
			if err := p.observe(ctx); err != nil {
				return err
			}
		}
		if round == 1 && p.wishes.Restored() {
			if err := p.confirm(ctx); err != nil {
				return err
			}
		}
		d, err := p.draft(ctx, p.wishes, memory.seen, true)
		if err != nil {
			return err
		}
		if again && memory.mayLag() && p.needsCertainty(d) {
			if waits++; waits > maxWaits {
				memory.trusted = false
				return errUnsteady
			}
			if err := p.outwaitLag(ctx); err != nil {
				return err
			}
			round, again = 0, true // start over
			continue
		}
		p.last = &d
		switch {
		case p.wishes.Paused && d.Steps != nil:
			p.failures.Addf(model.Conflict, "load balancer", "an admin has paused it, so changes wait; `lbaas elb resume %s` makes them", p.wishes.Name)
			return nil
		case !again:
			if p.failures == nil && d.Steps != nil {
				return errUnsteady
			}
			return nil
		case round == 1 && !p.inbox.edited && memory.futile(d.Steps):
			for _, s := range summaries(d.Steps) {
				p.failures.Addf(model.Warning, s.Subject, "AWS accepts this change (%s %s) but does not keep it, so lbaas now tries it only every %.0f minutes; "+
					"look for another program that manages the same ELB", s.Action, s.Detail, repairPause.Minutes())
			}
			return nil
		}
		if p.failures = nil; d.Steps == nil {
			return nil
		}
		if err := p.remember(ctx, d.Footprint); err != nil {
			return err
		}
		learnt := p.execute(ctx, d)
		again = round < maxRounds && (p.failures == nil || learnt)
	}
	return nil
}

// observe reads as much as the memory cannot be trusted for, which is mostly nothing.
func (p *pass) observe(ctx context.Context) error {
	memory := &p.b.memory
	if memory.trusted && memory.outline {
		if elb, err := p.cloud.Details(ctx, memory.seen.ELB); err == nil {
			memory.see(reading{Observed: model.Observed{ELB: elb, Front: memory.seen.Front}, began: memory.readAt})
		}
	}
	if memory.trusted = memory.trusted && !memory.outline; memory.trusted {
		return nil
	}
	r, err := p.readLB(ctx, p.wishes.Party)
	if err == nil {
		memory.see(r)
	}
	return err
}

func (s *site) read(ctx context.Context, at model.Locator) (reading, error) {
	began := time.Now()
	observed, err := s.cloud.Read(ctx, at)
	return reading{Observed: observed, began: began}, err
}

func (s *site) readLB(ctx context.Context, party share.Party) (reading, error) {
	r, err := s.read(ctx, party.Locator())
	r.ELB = party.Recognise(r.ELB)
	return r, err
}

// remember stores what a plan is about to write, and the rejections so far.
func (p *pass) remember(ctx context.Context, footprint model.Footprint) error {
	p.wishes.Footprint = footprint
	p.mu.Lock()
	next := p.b.Party
	next.Footprint, next.Rejections = p.latest(footprint), p.lastingRejections()
	// A node change or a repair is no edit of the record. But an NLB's targets are seldom
	// read, so one that a lagging read missed after a crash would keep its port for minutes.
	next.Settled = next.Settled && !next.Agreed.NLB
	p.ledger.save(p.b, next)
	return p.unlock().Wait(ctx)
}

// latest adds to a plan's footprint the instances that an edit has noted since
// the pass began. It needs p.mu.
func (p *pass) latest(footprint model.Footprint) model.Footprint {
	if p.b.inbox.edited {
		footprint.Instances = model.Union(footprint.Instances, p.b.Footprint.Instances)
	}
	return footprint
}

// lastingRejections returns those to keep beyond the pass. It needs p.mu.
func (p *pass) lastingRejections() []model.Rejection {
	if !slices.Equal(p.wishes.Agreed.Listeners, p.b.Agreed.Listeners) {
		return nil // they are about listeners that are no longer wanted
	}
	return model.Filter(p.wishes.Rejections, func(r model.Rejection) bool { return r.Lasting })
}
