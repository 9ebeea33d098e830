package lbengine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	// detailsPerSweep spreads out the reads that cost calls for each ELB and each
	// target group, by counting those.
	detailsPerSweep = 40
	// listingLag is how long a listing may still show a deleted ELB.
	listingLag = 10 * time.Minute
)

func (s *site) sweepRegularly(ctx context.Context) {
	var waiting []string // the LBs whose details are yet to be read this time round
	ticks := time.NewTicker(s.opts.SweepInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
		var turn []string
		turn, waiting = s.nextTurn(waiting)
		if err := s.sweep(ctx, turn); err != nil && ctx.Err() == nil {
			s.log.Warn("the sweep could not read AWS", "cause", err)
		}
	}
}

func (s *site) nextTurn(waiting []string) (turn, rest []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(waiting) == 0 {
		for name, b := range s.lbs {
			// A guest sets no attributes, but has targets.
			if b.ELB.Exists() && (!b.External || b.ELB.NLB) {
				waiting = append(waiting, name)
			}
		}
	}
	n := 0
	for parts := 0; n < len(waiting) && parts < detailsPerSweep; n++ {
		if b := s.lbs[waiting[n]]; b != nil {
			parts += 1 + len(b.ELB.TargetGroups)
		}
	}
	return waiting[:n], waiting[n:]
}

// sweep reads AWS in bulk and hands each worker its part. A worker whose LB has
// not drifted then plans nothing and makes no call.
func (s *site) sweep(ctx context.Context, turn []string) error {
	began := time.Now()
	held, instances := s.holdings()
	var refreshing sync.WaitGroup
	refreshing.Go(func() { s.refreshZones(ctx) })
	survey, err := s.cloud.Survey(ctx, held, instances)
	refreshing.Wait()
	if err != nil {
		return err
	}
	s.nodes.Observe(survey.Groups, began)
	s.nodes.Wake()

	fronts := map[string]model.Group{}
	for _, group := range survey.Groups {
		if s.cloud.Deployment.Made(group.Tags) {
			fronts[group.Name] = group
		}
	}
	outline := func(name string) reading {
		elb := cmp.Or(survey.ELBs[name], &model.ELB{})
		return reading{model.Observed{ELB: *elb, Front: fronts[s.cloud.Deployment.FrontGroup(name)]}, began, true}
	}
	turn = model.Filter(turn, func(name string) bool { return outline(name).ELB.Exists() })

	s.mu.Lock()
	first := s.inventory.byOwner == nil
	s.ledger.expire(s, began.Add(-listingLag))
	s.takeInventory(survey)
	s.swept = began
	for _, name := range model.Without(slices.Collect(maps.Keys(held)), turn) {
		s.handOut(name, outline(name), first)
	}
	s.unlock()

	for _, name := range turn {
		r := outline(name)
		if elb, err := s.cloud.Details(ctx, r.ELB); err == nil {
			r.ELB, r.outline = elb, false
		} else if model.KindOf(err) != model.Stale && ctx.Err() == nil {
			// One LB that cannot be read must not hide the drift of all.
			s.log.Warn("the sweep could not read all of an ELB", "lb", name, "cause", err)
		}
		s.mu.Lock()
		s.handOut(name, r, false)
		s.unlock()
	}
	return nil
}

// handOut needs s.mu.
func (s *site) handOut(name string, r reading, first bool) {
	b := s.lbs[name]
	if b == nil {
		return
	}
	if r.ELB = b.Recognise(r.ELB); first {
		b.resume(r)
		s.forgetDeparted(b)
	} else {
		b.inbox.reading = &r
	}
	// One that AWS refuses to create is backing off, and must not use up the creates.
	if r.ELB.Exists() || b.ELB.Exists() || b.problems.Err() == nil {
		s.queue.Add(name)
	}
}

// holdings returns the LBs and instances that the store has to do with.
func (s *site) holdings() (lbs map[string]model.Locator, instances []string) {
	lbs = map[string]model.Locator{}
	ids := map[string]bool{}
	note := func(list []string) {
		for _, id := range list {
			ids[id] = true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cluster := range s.clusters() {
		note(cluster.Select(nil))
	}
	for name, b := range s.lbs {
		lbs[name] = b.Locator()
		for _, claim := range b.Claims {
			note(claim.Spec.InstanceIDs)
		}
	}
	return lbs, slices.Sorted(maps.Keys(ids))
}

// refreshZones reads the records of all sites that use these zones, unless one of
// them has done so in this interval.
func (s *site) refreshZones(ctx context.Context) {
	zones := s.zones.Load()
	var records []model.RecordName
	s.mu.Lock()
	if time.Since(zones.refreshed) < s.opts.SweepInterval*9/10 {
		s.mu.Unlock()
		return
	}
	zones.refreshed = time.Now()
	for b := range s.ledger.balancers {
		if b.site.zones.Load() == zones {
			records = append(records, b.Footprint.Records...)
		}
	}
	s.mu.Unlock()
	if err := zones.Refresh(ctx, records); err != nil && ctx.Err() == nil {
		s.log.Warn("the sweep could not read Route 53", "cause", err)
	}
}
