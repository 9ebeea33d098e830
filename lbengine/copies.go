package lbengine

import (
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// rank settles a name in a private zone among our LBs: the copies of public ones
// give way to an internal one.
func (e *Engine) rank(slot model.Slot, elb model.ELB) model.Slot {
	if slot.Private {
		others := model.Filter(slot.Aliases(), func(a model.Alias) bool { return !model.Occupant{Alias: a}.PointsAt(elb) })
		slot.Copies = e.leadingTo(others, false)
		slot.Occupant = slot.Without(slot.Copies)
	}
	slot.Displaced = slot.Copy && e.leadingTo(slot.Sets, true) != nil
	return slot
}

// leadingTo returns the aliases that lead to our LBs of one scheme.
func (e *Engine) leadingTo(aliases []model.Alias, internal bool) []model.Alias {
	e.mu.Lock()
	defer e.mu.Unlock()
	return model.Filter(aliases, func(alias model.Alias) bool {
		address := alias.Address()
		for b := range e.ledger.balancers {
			if b.Agreed.Internal == internal && (strings.EqualFold(b.ELB.DNSName, address) || slices.Contains(b.Footprint.Addresses, address)) {
				return true
			}
		}
		return false
	})
}

// wakeDisplaced lets public LBs put back the private copies of their names that
// an internal one has stopped using. It needs e.mu.
func (e *Engine) wakeDisplaced(hostnames []string) {
	if hostnames == nil {
		return
	}
	for b := range e.ledger.balancers {
		if model.Common(b.hostnames, hostnames) != nil {
			b.site.queue.Add(b.Name)
		}
	}
}
