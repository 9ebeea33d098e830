package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// footprint returns what AWS may hold of ours at any point in the plan. A plan
// made after this one has run therefore forgets what this one removed.
func (p *planner) footprint() model.Footprint {
	old, elb := p.want.Footprint, p.was.ELB
	next := model.Footprint{Subnets: old.Subnets}
	tagged := slices.Concat(elb.Tags.Keys(), p.was.Front.Tags.Keys())
	for _, group := range model.Filter(slices.Concat(elb.TargetGroups, p.Result.ELB.TargetGroups), p.owns) {
		next.TargetGroups, tagged = model.Union(next.TargetGroups, []string{group.Name}), append(tagged, group.Tags.Keys()...)
	}
	next.TagKeys = model.Union(model.Common(old.TagKeys, tagged), p.leftoverKeys())
	switch {
	case p.want.Guest:
		next.Instances = model.Union(p.want.InstanceIDs(), model.Common(old.Instances, elb.Instances))
		next.Targets = model.SortTargets(append(slices.Collect(maps.Values(p.want.Targets)), model.Common(old.Targets, elb.Targets()))...)
	case p.want.Subnets != nil:
		next.Subnets = nil
	case elb.Exists():
		next.Subnets = p.Result.ELB.Subnets
	}
	if !p.want.Guest {
		next.TagKeys = model.Union(next.TagKeys, p.want.Tags.Keys())
	}

	for _, l := range p.want.Listeners {
		if live, ok := model.ListenerOn(elb.Listeners, l.Port); ok && !elb.NLB && needsReplacing(live, l) && p.Steps != nil {
			next.Replaced = append(next.Replaced, live)
		} else if was, replaced := model.ListenerOn(old.Replaced, l.Port); replaced && !ok {
			next.Replaced = append(next.Replaced, was)
		}
	}

	if p.was.SlotsUnknown {
		next.Records, next.Addresses = old.Records, old.Addresses
	}
	for i, slot := range p.was.Slots {
		// An alias that a guest finds in place belongs to the other owners.
		kept := p.ours(slot) && (!p.want.Guest || slices.Contains(old.Records, slot.RecordName))
		if kept || slot.Alias != p.Result.Slots[i].Alias {
			next.Records = append(next.Records, slot.RecordName)
		}
		if kept {
			next.Addresses = append(next.Addresses, slot.Alias.Address())
		}
	}
	if elb.Exists() {
		next.Addresses = slices.Concat(next.Addresses, []string{strings.ToLower(elb.DNSName)})
	}
	next.Addresses = model.Union(next.Addresses)
	return next
}
