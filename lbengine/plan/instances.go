package plan

import (
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// instances registers new instances once the listeners are wired for them, and
// only then lets the old ones go. It returns the step that does the latter.
func (p *planner) instances(wired, glued Steps) Steps {
	p.checkInstances()
	relieved := glued
	if missing := model.Without(p.want.InstanceIDs(), p.Result.ELB.Instances); missing != nil {
		// One group that cannot be edited must not keep all instances out.
		registered := p.addStep(Step{Change: model.Register{Instances: missing}, Needs: wired, After: glued})
		relieved = slices.Concat(registered, glued)
	}
	return p.deregister(p.want.InstanceIDs(), relieved)
}

// evict takes out at once the instances that would get another Service's traffic.
func (p *planner) evict() Steps {
	if evicted := model.Common(p.surplus(), p.want.Evicted); evicted != nil {
		return p.add(model.Deregister{Instances: evicted})
	}
	return nil
}

func (p *planner) surplus() []string {
	surplus := model.Without(p.Result.ELB.Instances, p.want.InstanceIDs())
	if p.want.Guest {
		return model.Without(model.Common(surplus, p.want.Footprint.Instances), model.InstancesOf(p.want.Spared))
	}
	return surplus
}

func (p *planner) deregister(relief []string, needs ...Steps) Steps {
	surplus := p.surplus()
	if surplus == nil {
		return nil
	}
	return p.add(model.Deregister{Instances: surplus, Relief: relief}, needs...)
}

// checkInstances warns of instances that register but may get no traffic.
func (p *planner) checkInstances() {
	zones := model.Map(p.Result.ELB.Subnets, p.zoneOf)
	var unguarded, unreached []string
	for _, instance := range p.want.Instances {
		if instance.State != model.Running {
			continue
		}
		if _, ok := instance.NodeGroup(); !ok {
			unguarded = append(unguarded, instance.ID)
		}
		if !slices.Contains(zones, instance.Zone) {
			unreached = append(unreached, instance.ID+" ("+instance.Zone+")")
		}
	}
	if unguarded != nil {
		p.Problems.Addf(model.Warning, "instances", "lbaas cannot tell which security group of %s should admit the load balancer; "+
			"tag one kubernetes.io/cluster/<name>", model.List(unguarded))
	}
	if unreached != nil {
		p.Problems.Addf(model.Warning, "instances", "%s get no traffic, since the load balancer has no subnet in their zone; "+
			"tag or name one there", model.List(unreached))
	}
}
