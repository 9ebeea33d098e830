package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// records points the wanted names at the ELB, and returns the steps that remove
// the others. Anyone else's record is left alone.
func (p *planner) records() (removed Steps) {
	elb := p.Result.ELB
	for _, slot := range p.was.Slots {
		change := model.SetAlias{RecordName: slot.RecordName, Old: slot.Alias}
		alias := p.alias(slot)
		switch {
		case !slot.Wanted:
			if p.ours(slot) && !p.want.Restored {
				removed = append(removed, p.add(change)...)
			}
		case !elb.Exists(), slot.Displaced, p.settled(slot, alias):
		case p.obstacle(slot, alias) == "":
			change.New, change.Copies = alias, slot.Copies
			p.add(change)
		case !slot.Copy:
			problem := model.Problemf(model.Conflict, model.HostnameSubject(slot.Name), "zone %s %s", slot.ZoneID, p.obstacle(slot, alias))
			problem.Hostname = slot.Name
			p.Problems = append(p.Problems, problem)
		}
	}
	return removed
}

// settled reports whether the slot has the alias, or one that a guest must not change.
func (p *planner) settled(slot model.Slot, alias model.Alias) bool {
	fixed := p.want.Guest && (!p.want.Reroutes || !slices.Contains(p.want.Footprint.Records, slot.RecordName))
	return slot.PointsAt(p.Result.ELB) && (fixed || slot.Alias.Set == alias.Set && slot.Alias.Routing == alias.Routing && slot.Copies == nil)
}

// alias returns the record that the LB should have in a slot.
func (p *planner) alias(slot model.Slot) model.Alias {
	alias := model.Alias{DNSName: p.Result.ELB.DNSName, ZoneID: p.Result.ELB.ZoneID}
	if routing := p.want.Routing; routing.Shared() {
		alias.Routing, alias.EvaluateHealth, alias.HealthCheck = routing, true, slot.Alias.HealthCheck
		alias.Set = model.NewSetID(cmp.Or(p.want.DNSTag, slot.Alias.Set.DNSTag()), p.want.Scope, p.want.Name)
		if routing.Policy == model.Latency {
			alias.Region = p.want.Scope.Region
		}
	}
	return alias
}

// obstacle returns why the alias may not be written, or "". An LB that is among
// several at a name stays when its secret changes; only joining takes the secret.
func (p *planner) obstacle(slot model.Slot, alias model.Alias) string {
	const taken, routed = "already has %s by that name, which lbaas leaves alone; remove it or choose another name",
		"; to share a name, give every claim on it the same secret and lbaas/dns-routing"
	switch present := p.ours(slot); {
	case alias.Set != "" && alias.Set.DNSTag() == "":
		return "cannot be given the alias until the owners agree on one secret"
	case !present && slot.Alias != model.Alias{}:
		return fmt.Sprintf(taken, "an alias to something else") + routed
	case !present && slot.Sets == nil && !slot.Vacant():
		return fmt.Sprintf(taken, slot.Other)
	case !present && slot.Sets != nil && !slot.Welcomes(alias):
		return fmt.Sprintf(taken, "weighted or latency records") + routed
	}
	for _, peer := range slot.Sets {
		switch {
		case peer.Routing.Policy != alias.Routing.Policy:
			return "has other load balancers at that name with another lbaas/dns-routing, and Route 53 cannot mix them; match them, or take them off the name first"
		case alias.Region != "" && peer.Region == alias.Region:
			return "already has a latency record for " + alias.Region + " at that name, and Route 53 allows one; use weights within a region"
		}
	}
	return ""
}

// ours reports whether the slot has an alias to the ELB, or to an address that
// it had before it was lost and made again.
func (p *planner) ours(slot model.Slot) bool {
	address, footprint := slot.Alias.Address(), p.want.Footprint
	label, _, _ := strings.Cut(strings.TrimPrefix(address, "internal-"), ".")
	id, named := strings.CutPrefix(label, p.want.Name+"-")
	// A crash can come between making the ELB with its alias and noting the address,
	// which begins with the ELB's name and an id.
	unnoted := slices.Contains(footprint.Records, slot.RecordName) && named && !strings.Contains(id, "-")
	return slot.PointsAt(p.was.ELB) || slices.Contains(footprint.Addresses, address) || unnoted && !p.want.Guest
}

// Hostnames returns the wanted names that point at the ELB.
func Hostnames(o model.Observed) []string {
	live := model.Filter(o.Slots, func(s model.Slot) bool { return s.Wanted && !s.Copy && s.PointsAt(o.ELB) })
	return model.Union(model.Map(live, func(s model.Slot) string { return s.Name }))
}
