package lbengine

import (
	"context"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// needsCertainty reports whether a plan must not rest on a reading that may lag.
// One that recovers from a failure goes ahead, but cannot be called done. One that
// finds a settled LB otherwise than it was left may undo or repeat a write.
func (p *pass) needsCertainty(d draft) bool {
	now := p.wishes.Party
	if now.ELB, now.External = d.have.ELB, false; now.TagOnly() != nil {
		return true // or an owner that has just left would keep the ELB for good
	}
	// Mostly a pass forgets just what it has removed, but not if a write is in doubt.
	if (p.changes == nil || p.b.memory.unsure) && p.forgetsUnseen(d) {
		return true
	}
	if p.wishes.Agreed.NLB && !d.have.ELB.Exists() {
		return true // one that is not seen cannot be deleted, and its name may have had another
	}
	if p.wishes.Agreed.NLB && p.changes == nil && p.wishes.Footprint.Addresses == nil {
		return true // one that is seen for the first time may be that other, deleted since
	}
	if p.b.memory.unsure {
		return d.Steps == nil
	}
	return p.wishes.Settled && !p.inbox.edited && p.changes == nil && d.Steps != nil
}

// forgetsUnseen reports whether a plan takes something that lbaas wrote for gone
// already. Should it show up later, nothing would say that it is ours to remove.
func (p *pass) forgetsUnseen(d draft) bool {
	noted, leavers := p.wishes.Footprint, model.Map(p.wishes.Leaving, p.wishes.Deployment.OwnerTag)
	return model.Without(leavers, d.have.ELB.Tags.Keys()) != nil ||
		model.Without(noted.TagKeys, d.Footprint.TagKeys) != nil ||
		model.Without(noted.TargetGroups, d.Footprint.TargetGroups) != nil ||
		p.wishes.Guest() && (model.Without(noted.Instances, d.Footprint.Instances) != nil || model.Without(noted.Targets, d.Footprint.Targets) != nil)
}

func (p *pass) outwaitLag(ctx context.Context) error {
	memory := &p.b.memory
	memory.trusted = false
	_, err := await(ctx, p.Engine, time.After(model.ReadLag-time.Since(memory.blindAt)))
	return err
}
