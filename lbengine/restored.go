package lbengine

import (
	"context"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// forgetDeparted drops an LB's restored claims that AWS's tags show to have left
// it since the backup, and with the last of them the LB, whose ELB stays. It
// needs e.mu, and the first sweep's inventory.
func (s *site) forgetDeparted(b *balancer) {
	next := b.Party
	for _, claim := range model.Filter(b.Claims, func(c model.Claim) bool { return c.Restored }) {
		tag := s.cloud.Deployment.OwnerTag(claim.Key)
		if _, tagged := b.ELB.Tags[tag]; !tagged && (b.ELB.Exists() || s.inventory.byOwner[tag].Name != "") {
			next = next.Forgetting(claim.Key)
		}
	}
	if len(next.Claims) == len(b.Claims) {
		return
	}
	s.publish(b.Party)
	if s.ledger.save(b, next); next.Claims == nil {
		s.retire(b)
	}
}

// confirm lets an LB from a backup carry on if AWS is just as its claims say, as
// it is after a move to another store. Otherwise the backup is behind, and each
// claim waits for its owner's word.
func (p *pass) confirm(ctx context.Context) error {
	trial := p.wishes
	trial.ELB = p.b.memory.seen.ELB
	if trial.Party = trial.Confirmed(); trial.Guest() && !trial.External {
		return nil // an owner has joined since, and a guest's plan compares no settings
	}
	d, err := p.draft(ctx, trial, p.b.memory.seen, false)
	if err != nil || d.Steps != nil || d.have.SlotsUnknown {
		return err
	}
	p.mu.Lock()
	p.ledger.save(p.b, p.b.Confirmed())
	p.wishes = p.wishesOf(p.b.Party)
	p.publish(p.b.Party)
	return p.unlock().Wait(ctx)
}
