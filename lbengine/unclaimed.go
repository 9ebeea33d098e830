package lbengine

import (
	"cmp"
	"context"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// Unclaimed returns the retained ELBs, and the orphans as of the last sweep. It
// does not wait for a scope that has yet to be read, unless that is all of them.
func (e *Engine) Unclaimed(ctx context.Context) ([]*lbaasv1.UnclaimedELB, error) {
	select {
	case <-e.started:
	default:
		if err := e.home.ready(ctx); err != nil {
			return nil, err
		}
	}
	var elbs []*lbaasv1.UnclaimedELB
	add := func(s *site, name string, elb model.ELB, retained bool) {
		elbs = append(elbs, &lbaasv1.UnclaimedELB{
			Type:          model.TypeOf(elb.NLB),
			AwsName:       name,
			Scope:         scopeProto(s.scope),
			DnsName:       elb.DNSName,
			Retained:      retained,
			ShareTag:      elb.Tags[model.ShareTag],
			Owners:        share.Party{ELB: elb}.TagOnly(),
			InstanceCount: int32(len(elb.Instances)),
		})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.ledger.sites {
		for name, b := range s.lbs {
			if b.Claims == nil && b.Agreed.Retain && !b.External {
				add(s, name, b.ELB, true)
			}
		}
		for name, elb := range s.inventory.orphans {
			if s.isStranger(name) {
				add(s, name, elb, false)
			}
		}
	}
	slices.SortFunc(elbs, func(a, b *lbaasv1.UnclaimedELB) int {
		return cmp.Or(cmp.Compare(a.AwsName, b.AwsName), cmp.Compare(a.Scope.Vpc, b.Scope.Vpc))
	})
	return elbs, nil
}

// DeleteUnclaimed deletes a retained or orphaned ELB.
func (e *Engine) DeleteUnclaimed(ctx context.Context, ref ELBRef, dryRun bool) (*lbaasv1.DeleteUnclaimedELBResponse, error) {
	b, held, err := e.lockELB(ctx, ref)
	if err != nil {
		return nil, err
	}
	s, name := b.site, ref.Name
	claimed := model.Problemf(model.Conflict, "awsName", "%s has just been claimed, so it stays", name)
	next, err := b.Abandon()
	if err == nil && !held {
		// Its records were lost with its claims, and must not be left dangling.
		e.mu.Unlock()
		next.Footprint.Records, err = s.zones.Load().AliasesTo(ctx, next.ELB)
		if e.mu.Lock(); err == nil && !s.isStranger(name) {
			err = claimed
		}
	}
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}
	result, err := e.carryOut(ctx, b, next, "", dryRun)
	if err != nil {
		return nil, err
	}
	if result.ELB.Exists() && !result.Ownerless() {
		return nil, claimed
	}
	return &lbaasv1.DeleteUnclaimedELBResponse{Changes: changeProtos(result.changes)}, result.problems.Err()
}
