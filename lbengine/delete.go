package lbengine

import (
	"context"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Deletion asks for a claim to be dropped.
type Deletion struct {
	Key       model.ClaimKey
	UID, Etag string // either, if set, must be the claim's
	DryRun    bool
}

// Delete drops a claim and waits until AWS has nothing of it left but, for the
// last owner, security groups. With an error and a response too, the claim is
// dropped and its removal goes on.
func (e *Engine) Delete(ctx context.Context, req Deletion) (*lbaasv1.DeleteLBResponse, error) {
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	e.mu.Lock()
	b, next, err := e.withoutClaim(req)
	if b == nil || err != nil {
		durable := e.ledger.commit() // of an earlier delete, perhaps
		e.mu.Unlock()
		if err != nil {
			return nil, err
		}
		return &lbaasv1.DeleteLBResponse{}, durable.Wait(ctx)
	}

	var result outcome
	if req.DryRun {
		current := b.snapshot
		e.mu.Unlock()
		result, err = e.preview(cloud.OnBehalfOf(ctx, req.Key.Cluster), current, next)
	} else {
		e.edit(b, next.Party)
		e.ledger.commit()
		done := e.submit(b, req.Key.Cluster)
		e.mu.Unlock()
		result, err = await(ctx, e, done)
	}
	if err != nil {
		return nil, err
	}
	return &lbaasv1.DeleteLBResponse{Found: true, Changes: changeProtos(result.changes)}, result.stillLeaving(req.Key)
}

// withoutClaim returns the LB that a deletion concerns, if any, and what that
// should then be. It needs e.mu.
func (e *Engine) withoutClaim(req Deletion) (*balancer, wishes, error) {
	claim, b := e.ledger.claim(req.Key)
	switch {
	case b == nil:
		if b = e.ledger.tombstone(req.Key, nil); b == nil {
			return nil, wishes{}, nil
		}
		return b, e.wishesOf(b.Party), nil
	case req.UID != "" && claim.UID != "" && req.UID != claim.UID:
		return nil, wishes{}, nil
	}
	return b, e.wishesOf(b.Without(req.Key)), checkEtag(req.Etag, claim)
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
