package plan

import (
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// records points the wanted names at the ELB, and returns the steps that remove
// the others. Anyone else's record is left alone.
func (p *planner) records() (removed Steps) {
	elb := p.Result.ELB
	target := model.Alias{DNSName: elb.DNSName, ZoneID: elb.ZoneID}
	for _, slot := range p.was.Slots {
		change := model.SetAlias{RecordName: slot.RecordName, Old: slot.Alias}
		switch vacant := (slot.Occupant == model.Occupant{}); {
		case !slot.Wanted:
			if p.ours(slot) && !p.want.Restored {
				removed = append(removed, p.add(change)...)
			}
		case !elb.Exists(), slot.PointsAt(elb):
		case vacant, p.ours(slot), slot.Yields && p.want.Internal:
			change.New = target
			p.add(change)
		case !slot.Copy:
			occupant := slot.Other
			if slot.Alias != (model.Alias{}) {
				occupant = "an alias to something else"
			}
			problem := model.Problemf(model.Conflict, model.HostnameSubject(slot.Name),
				"zone %s already has %s by that name, which lbaas leaves alone; remove it or choose another name", slot.ZoneID, occupant)
			problem.Hostname = slot.Name
			p.Problems = append(p.Problems, problem)
		}
	}
	return removed
}

// ours reports whether the slot has an alias to the ELB, or to an address that
// it had before it was lost and made again.
func (p *planner) ours(slot model.Slot) bool {
	address, footprint := slot.Alias.Address(), p.want.Footprint
	// A crash can come between making the ELB with its alias and noting the address,
	// which begins with the ELB's name.
	unnoted := slices.Contains(footprint.Records, slot.RecordName) && strings.HasPrefix(strings.TrimPrefix(address, "internal-"), p.want.Name+"-")
	return slot.PointsAt(p.was.ELB) || slices.Contains(footprint.Addresses, address) || unnoted && !p.want.Guest
}

// Hostnames returns the wanted names that point at the ELB.
func Hostnames(o model.Observed) []string {
	live := model.Filter(o.Slots, func(s model.Slot) bool { return s.Wanted && !s.Copy && s.PointsAt(o.ELB) })
	return model.Union(model.Map(live, func(s model.Slot) string { return s.Name }))
}
