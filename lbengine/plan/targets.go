package plan

import (
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// targetQuota is the lowest of AWS's default limits on an NLB's targets.
const targetQuota = 500

// targetGroup makes a listener's target group right. It returns the steps after
// which the group may get traffic, has its new targets, and has lost its old ones.
func (p *planner) targetGroup(name string, l model.Listener, glued Steps) (ready, filled, emptied Steps) {
	check := p.checkOf(l)
	if _, exists := p.was.ELB.TargetGroup(name); !exists {
		ready = p.add(model.CreateTargetGroup{Group: model.TargetGroup{
			Name: name, Protocol: l.BackendProtocol, Port: l.Port, HealthCheck: check, Attributes: model.NewTargetAttributes, Tags: p.groupTags(),
		}})
	}
	group, _ := p.Result.ELB.TargetGroup(name)
	p.tagTargetGroup(group)
	evicted := p.evictTargets(group)
	if p.want.Leaving != nil && group.Attributes.Proxy != l.Proxy {
		// An owner that leaves never asked for the change, so it waits for no relief.
		rest, _ := p.Result.ELB.TargetGroup(name)
		evicted = slices.Concat(evicted, p.deregisterTargets(name, model.Without(rest.Targets, p.want.Targets[l.Port]), nil, Step{}))
	}
	if group.HealthCheck != check {
		p.addStep(Step{Change: model.SetTargetCheck{Group: name, Check: check}, After: glued})
	}
	if want := (model.TargetAttributes{Proxy: l.Proxy, HideClient: l.HideClient, DrainTimeout: p.want.Attributes.DrainTimeout}); group.Attributes != want {
		ready = p.add(model.SetTargetAttributes{Group: name, Attributes: want}, ready, evicted)
	}
	filled, emptied = p.targets(name, l.Port, ready, glued)
	return ready, filled, slices.Concat(evicted, emptied)
}

// visitTargets keeps a guest's targets in the groups that the NLB has.
func (p *planner) visitTargets(glued Steps) (left Steps) {
	p.checkInstances()
	rules := p.nodeRules(p.was.ELB.Listeners)
	glued = slices.Concat(glued, p.openNodes(rules))
	for _, l := range p.was.ELB.Listeners {
		if group, _ := p.Result.ELB.TargetGroup(p.was.ELB.Routes[l.Port].TargetGroup); group.Protocol != "" {
			evicted := p.evictTargets(group)
			_, emptied := p.targets(group.Name, l.Port, nil, glued)
			left = slices.Concat(left, evicted, emptied)
		}
	}
	return slices.Concat(left, p.closeNodes(rules, slices.Concat(glued, left)))
}

// targets is instances for a target group.
func (p *planner) targets(name string, port int32, ready, glued Steps) (filled, emptied Steps) {
	group, _ := p.Result.ELB.TargetGroup(name)
	want := p.want.Targets[port]
	surplus := p.removable(model.Without(group.Targets, want))
	stopped := model.Filter(p.want.Instances, func(i model.Instance) bool { return i.State != model.Running })
	missing := model.Without(want, group.Targets)
	missing = model.Without(missing, on(missing, model.Map(stopped, func(i model.Instance) string { return i.ID })))

	// Near the quota, some make room first; at least half keep serving.
	if excess := min(len(group.Targets)+len(missing)-targetQuota, len(missing), len(surplus), len(group.Targets)/2); excess > 0 {
		emptied, surplus = p.deregisterTargets(name, surplus[:excess], nil, Step{Needs: glued}), surplus[excess:]
	}
	if missing != nil {
		filled = p.addStep(Step{Change: model.RegisterTargets{Group: name, Targets: missing}, Needs: ready, After: slices.Concat(glued, emptied)})
	}
	// A port that an instance has given up may be another Service's, so it waits for no relief.
	moved := on(surplus, model.InstancesOf(want))
	return filled, slices.Concat(emptied,
		p.deregisterTargets(name, moved, nil, Step{After: filled}),
		p.deregisterTargets(name, model.Without(surplus, moved), model.InstancesOf(want), Step{Needs: slices.Concat(filled, glued)}))
}

// phaseOut takes from a group that is being replaced what must get no traffic
// meanwhile: node ports that were given up, and instances that were evicted.
func (p *planner) phaseOut(old model.TargetGroup, port int32) Steps {
	if !p.owns(old) || old.Port != port && !old.CameWith(p.was.ELB) {
		return nil // someone has pointed the listener at a group that has another use
	}
	want := p.want.Targets[port]
	return p.deregisterTargets(old.Name, on(model.Without(old.Targets, want), slices.Concat(model.InstancesOf(want), p.want.Evicted)), nil, Step{})
}

func (p *planner) evictTargets(group model.TargetGroup) Steps {
	return p.deregisterTargets(group.Name, p.removable(on(group.Targets, p.want.Evicted)), nil, Step{})
}

func (p *planner) deregisterTargets(group string, targets []model.Target, relief []string, step Step) Steps {
	if len(targets) == 0 {
		return nil
	}
	step.Change = model.DeregisterTargets{Group: group, Targets: targets, Relief: relief}
	return p.addStep(step)
}

// removable leaves out the targets that are not a guest's own.
func (p *planner) removable(targets []model.Target) []model.Target {
	switch targets = model.Without(targets, p.want.Spared); {
	case p.want.Crowded:
		return model.Common(targets, p.want.Footprint.Targets)
	case p.want.Guest:
		return on(targets, p.want.Footprint.Instances)
	}
	return targets
}

// on returns the targets that are on any of the instances.
func on(targets []model.Target, instances []string) []model.Target {
	if targets == nil || instances == nil {
		return nil
	}
	instances = model.Union(instances)
	return model.Filter(targets, func(t model.Target) bool { _, ok := slices.BinarySearch(instances, t.Instance); return ok })
}

// pruneTargetGroups deletes the LB's own groups, but for those in use.
func (p *planner) pruneTargetGroups(used []string, released Steps) {
	for _, group := range p.was.ELB.TargetGroups {
		if p.owns(group) && !slices.Contains(used, group.Name) {
			p.add(model.DeleteTargetGroup{Group: group.Name}, released)
		}
	}
}

// owns tells the LB's target groups from one that someone has pointed a listener at.
func (p *planner) owns(group model.TargetGroup) bool {
	return slices.Contains(p.want.Footprint.TargetGroups, group.Name) || !p.want.Guest &&
		(group.CameWith(p.was.ELB) || group.Name == p.want.Deployment.TargetGroup(p.want.Name, group.Port, group.Protocol))
}
