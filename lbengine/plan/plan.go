// Package plan works out the writes that take a load balancer from what AWS has
// to what its owners want. It is pure, so a dry run shows the very plan that a
// real one carries out, and creating, editing, repairing and deleting are one
// path.
//
// Steps are ordered so that traffic keeps flowing and nothing is exposed early.
// Steps that do not name each other may run at once.
package plan

import (
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Plan is the way from one observed state to the desired one.
type Plan struct {
	Steps []Step
	// Problems are the wishes that no step can fulfil.
	Problems model.Problems
	// Footprint must be stored before the steps run.
	Footprint model.Footprint
	// Result is the state once every step has run.
	Result model.Observed
}

// Step is one change, and its place among the others.
type Step struct {
	Change model.Change
	// Needs are earlier steps that must succeed first.
	Needs Steps
	// After are earlier steps that must end first, however they end.
	After Steps
	// IfRefused is what to plan with next if AWS refuses the change.
	IfRefused []model.Rejection
}

// Steps are positions in a Plan.
type Steps []int

// Removes reports whether a step takes away something that an owner added.
func (p Plan) Removes() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		switch c := s.Change.(type) {
		case model.Deregister, model.DeregisterTargets, model.CloseNodes, model.RemoveTags, model.DeleteELB:
			return true
		case model.SetRoute:
			return c.WarmUp // the old target group may have a leaver's targets
		case model.SetAlias:
			return c.New == model.Alias{}
		}
		return false
	})
}

// MovesInstances reports whether a step registers or deregisters instances.
func (p Plan) MovesInstances() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		switch s.Change.(type) {
		case model.Register, model.Deregister, model.RegisterTargets, model.DeregisterTargets, model.AdmitToNodes, model.OpenNodes:
			return true
		}
		return false
	})
}

// Make returns the plan for one LB. It has no steps if AWS already matches.
func Make(want model.Desired, have model.Observed) Plan {
	have.ELB.NLB = want.NLB // also while there is none
	p := &planner{want: want, was: have, Plan: Plan{Result: have}}
	switch {
	case want.Guest:
		p.visit()
	case len(want.Owners) == 0 && !want.Retain:
		p.destroy()
	default:
		p.manage()
	}
	p.Footprint = p.footprint()
	return p.Plan
}

// planner builds a Plan. Result shows every step added so far, so each part
// compares against the state that its own steps will meet.
type planner struct {
	Plan

	want model.Desired
	was  model.Observed
	// created is the step that makes the ELB, which later ones need.
	created Steps
}

func (p *planner) manage() {
	front, restricted := p.frontGroup()
	groups, glued := p.groups(front)
	subnets := p.chooseSubnets()
	listeners := p.acceptedListeners()
	if p.want.Listeners == nil && p.want.Owners != nil {
		p.Problems.Addf(model.Conflict, "ports", "the Service has none left of those that were accepted, so nothing is served; ensure it again")
	}
	if !p.was.ELB.Exists() {
		first, needs := groups, slices.Concat(restricted, glued.group)
		if front != nil && p.takesPolicies(listeners) && slices.Contains(groups, p.Result.BackendGroup) {
			// Policies take two round trips, in which the front group can be made.
			first, needs = model.Without(groups, []string{model.NewFrontGroup}), glued.group
		}
		if !p.create(listeners, subnets, first, needs) {
			p.records()
			return
		}
		restricted = slices.Concat(restricted, p.attach(groups, restricted))
	}
	guarded := slices.Concat(restricted, p.attach(groups, slices.Concat(restricted, glued.all(), p.adoptGroup())))
	p.attributes()
	wire := p.wireClassic
	if p.want.NLB {
		wire = p.wireNLB
	}
	left := wire(listeners, subnets, guarded, glued.all())
	p.tags(slices.Concat(left, p.records()))
}

// wireClassic plans what is a Classic ELB's own. New ports wait for guarded, and
// new instances for glued. It returns the steps that take instances out.
func (p *planner) wireClassic(listeners []model.Listener, subnets []model.Subnet, guarded, glued Steps) Steps {
	p.moveSubnets(subnetIDs(subnets))
	if p.Result.ELB.HealthCheck != p.want.HealthCheck {
		p.add(model.SetHealthCheck{Check: p.want.HealthCheck})
	}
	// Instances of another owner must never see the new node ports.
	evicted := p.evict()
	if (p.want.Evicted != nil || p.want.Leaving != nil) && p.rewires(listeners) {
		evicted = slices.Concat(evicted, p.deregister(nil))
	}
	wired := p.listeners(listeners, guarded, evicted)
	return slices.Concat(evicted, p.instances(wired, glued))
}

// visit plans for an ELB that has an owner whose wishes are unknown.
func (p *planner) visit() {
	if !p.invited() {
		if p.want.Owners != nil {
			p.Problems.Addf(model.Conflict, "load balancer",
				"%s is gone or has lost its tags, and has other owners; restore it, or delete the claim and ensure it again", p.want.Name)
		}
		if p.want.Owners == nil || !p.was.ELB.Exists() {
			p.closeNodes(nil, nil)
		}
		p.was.ELB, p.Result.ELB = model.ELB{}, model.ELB{}
		p.records()
		return
	}
	elb := p.was.ELB
	var glued Steps
	if p.want.Owners != nil && !elb.Groupless() {
		glued = p.glueAsGuest()
	}
	var left Steps
	if elb.NLB {
		left = p.visitTargets(glued)
	} else {
		left = slices.Concat(p.evict(), p.instances(nil, glued))
	}
	left = slices.Concat(left, p.records())
	if p.want.Owners == nil && p.want.External && !p.want.Restored {
		// Other tag-only owners are lbaas's own, and still need the group.
		if rest := model.Without(elb.Groups, []string{p.was.BackendGroup}); rest != nil {
			left = slices.Concat(left, p.attach(rest, left))
		}
	}
	p.tags(left)
}

// invited reports whether the ELB is still the one that the claims joined, and
// not another that has been given its name.
func (p *planner) invited() bool {
	tags := p.was.ELB.Tags
	ours := model.Map(slices.Concat(p.want.Owners, p.want.Leaving), p.want.Deployment.OwnerTag)
	return p.was.ELB.Exists() && !p.want.External || model.Common(ours, tags.Owners()) != nil || p.want.ShareTag != "" && tags[model.ShareTag] == p.want.ShareTag
}

// destroy deletes the ELB even if it was not seen, since a read can lag behind
// a create. Records go first, so that no alias dangles.
func (p *planner) destroy() {
	if unlinked := p.records(); !p.was.SlotsUnknown {
		deleted := p.add(model.DeleteELB{Name: p.want.Name}, unlinked, p.adoptGroup(), p.closeNodes(nil, unlinked))
		p.pruneTargetGroups(nil, deleted)
	}
}

func (p *planner) create(listeners []model.Listener, subnets []model.Subnet, groups []string, needs Steps) bool {
	if listeners == nil || subnets == nil {
		return false
	}
	elb := model.ELB{
		Name:     p.want.Name,
		DNSName:  model.NewAddress,
		Internal: p.want.Internal,
		Subnets:  subnetIDs(subnets),
		Groups:   groups,
		Tags:     p.elbTags(),
	}
	if p.want.NLB {
		elb.NLB, elb.Addresses = true, addresses(p.want, subnets)
		p.created = p.add(model.CreateELB{ELB: elb}, needs)
		return true
	}
	elb.Attributes.IdleTimeout = 60 // AWS's default
	// With one certificate in the call, a refusal can only be about that one.
	secure := model.Filter(listeners, func(l model.Listener) bool { return l.Protocol.Secure() })
	later := model.Filter(secure, func(l model.Listener) bool { return l.Certificate != secure[0].Certificate })
	secure = model.Without(secure, later)
	elb.SetListeners(model.Without(listeners, later))
	p.created = p.addStep(Step{
		Change:    model.CreateELB{ELB: elb},
		Needs:     needs,
		IfRefused: model.Map(secure, func(l model.Listener) model.Rejection { return model.Rejection{Wanted: l} }),
	})
	return true
}

func (p *planner) attributes() {
	want := p.want.Attributes
	if p.want.NLB {
		want.DrainTimeout = 0 // its target groups have that
	}
	if p.Result.ELB.Attributes != want {
		p.add(model.SetAttributes{Attributes: want})
	}
}

func (p *planner) add(change model.Change, needs ...Steps) Steps {
	return p.addStep(Step{Change: change, Needs: slices.Concat(needs...)})
}

func (p *planner) addStep(step Step) Steps {
	switch step.Change.(type) {
	case model.CreateTargetGroup, model.SetTargetAttributes, model.RegisterTargets: // these need no NLB
	default:
		step.Needs = model.Union(step.Needs, p.created)
	}
	step.Change.Apply(&p.Result)
	p.Steps = append(p.Steps, step)
	return Steps{len(p.Steps) - 1}
}
