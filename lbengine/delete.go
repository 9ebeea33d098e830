package lbengine

import (
	"context"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// Deletion asks for a claim to be dropped.
type Deletion struct {
	model.Caller // its UID, if set, must be the claim's

	Etag   string
	DryRun bool
	// Unclaimed has the ELB looked for in AWS if the store has no such claim.
	Unclaimed bool
}

// Delete drops a claim and waits until AWS has nothing of it left but, for the
// last owner, security groups. With an error and a response too, the claim is
// dropped and its removal goes on.
func (e *Engine) Delete(ctx context.Context, req Deletion) (*lbaasv1.DeleteLBResponse, error) {
	s := e.siteOf(req.Key.Cluster)
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	e.mu.Lock()
	b, next, err := s.withoutClaim(req)
	if b == nil && err == nil && req.Unclaimed && e.ledger.homes[req.Key] == nil {
		e.mu.Unlock()
		if b, next, err = s.lockUnclaimed(cloud.OnBehalfOf(ctx, req.Key.Cluster), req.Caller); err != nil {
			return nil, err
		}
	}
	if b == nil || err != nil {
		durable := e.unlock() // an earlier delete may not be yet
		if err != nil {
			return nil, err
		}
		return &lbaasv1.DeleteLBResponse{}, durable.Wait(ctx)
	}
	result, err := e.carryOut(ctx, b, next, req.Key.Cluster, req.DryRun)
	if err != nil {
		return nil, err
	}
	return &lbaasv1.DeleteLBResponse{Found: true, Changes: changeProtos(result.changes)}, result.stillLeaving(req.Key)
}

// withoutClaim returns the LB that a deletion concerns, if any, and what that
// should then be. It needs e.mu.
func (s *site) withoutClaim(req Deletion) (*balancer, share.Party, error) {
	claim, b := s.ledger.claim(req.Key)
	switch _, err := s.clusterOf(req.Caller); {
	case err != nil:
		return nil, share.Party{}, err
	case b == nil:
		if b = s.ledger.tombstone(req.Key, nil); b == nil {
			return nil, share.Party{}, nil
		}
		return b, b.Party, nil
	case req.UID != "" && claim.UID != "" && req.UID != claim.UID:
		return nil, share.Party{}, nil
	}
	next := b.Without(req.Key)
	if claim.Restored {
		// No pass has noted its instances as lbaas's to remove.
		next.Footprint.Instances = model.Union(next.Footprint.Instances, claim.Instances(s.ledger.cluster(req.Key.Cluster)))
	}
	return b, next, checkEtag(req.Etag, claim)
}

// lockUnclaimed is withoutClaim for a claim that only AWS's tags tell of. Unless it
// fails, it returns with e.mu held.
func (s *site) lockUnclaimed(ctx context.Context, caller model.Caller) (*balancer, share.Party, error) {
	req := petition{Request: model.Request{Caller: caller}}
	var err error
	if req.lead, err = s.trace(ctx, req.Request); err != nil {
		return nil, share.Party{}, err
	}
	s.mu.Lock()
	b := s.ownLB(req)
	if b == nil {
		return nil, share.Party{}, nil
	}
	left := b.Without(caller.Key)
	s.mu.Unlock()

	// What the claim had added is known only from AWS as well.
	var aliases []model.RecordName
	instances, err := s.cloud.Instances(ctx, left.ELB.Instances)
	if err == nil && left.Ownerless() && !adopting(left) {
		aliases, err = s.zones.Load().AliasesTo(ctx, left.ELB)
	}
	if err != nil {
		return nil, share.Party{}, err
	}
	own := model.Without(left.ELB.Instances, model.Foreign(left.ELB.Instances, instances, caller.Key.Cluster))

	s.mu.Lock()
	if b = s.ownLB(req); b == nil || s.ledger.homes[caller.Key] != nil {
		return nil, share.Party{}, nil
	}
	next := b.Without(caller.Key)
	next.Footprint.Instances = model.Union(next.Footprint.Instances, own)
	next.Footprint.Records = slices.Concat(next.Footprint.Records, model.Without(aliases, next.Footprint.Records))
	return b, next, nil
}

// stillLeaving returns why a deleted claim is not gone yet, if it is not.
func (o outcome) stillLeaving(key model.ClaimKey) error {
	if !slices.Contains(o.Leaving, key) {
		return nil
	}
	if err := o.problems.Err(); err != nil {
		return err
	}
	return model.Problemf(model.Unavailable, "", "AWS still has part of claim %s", key)
}
