package lbengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// errRetrace means that a secret's LB went away while a claim was being checked.
var errRetrace = errors.New("the secret must be looked for again")

// Ensure stores a claim and waits until AWS has accepted every change. With an
// error alone, the claim was refused and nothing changed. With a response as
// well, the claim is stored and pursued, but is not fulfilled yet.
func (e *Engine) Ensure(ctx context.Context, req model.Request) (*lbaasv1.EnsureLBResponse, error) {
	ctx = cloud.OnBehalfOf(ctx, req.Key.Cluster)
	claim, secret, err := e.claimFor(ctx, req)
	if err != nil {
		return nil, err
	}
	if current, ok := e.fulfilled(claim, req.Etag, secret); ok {
		return respond(claim.Key, outcome{snapshot: current})
	}
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	for {
		if response, err := e.admit(ctx, req, claim, secret); !errors.Is(err, errRetrace) {
			return response, err
		}
	}
}

func (e *Engine) claimFor(ctx context.Context, req model.Request) (model.Claim, secret, error) {
	e.mu.Lock()
	cluster := e.ledger.cluster(req.Key.Cluster)
	e.mu.Unlock()
	cluster.ELBSecurityGroup = cmp.Or(cluster.ELBSecurityGroup, e.opts.ELBSecurityGroup)
	restricted, err := spec.Restrict(req.Spec, cluster)
	if err != nil {
		return model.Claim{}, secret{}, err
	}
	s, err := e.resolve(ctx, req.Secret)
	restricted.ShareTag = s.tag
	return model.Claim{Key: req.Key, UID: req.UID, Spec: restricted}, s, err
}

// fulfilled returns the claim's LB if nothing is left to store or to do.
func (e *Engine) fulfilled(claim model.Claim, etag string, s secret) (snapshot, bool) {
	e.mu.Lock()
	stored, b := e.ledger.claim(claim.Key)
	if b == nil || e.ledger.digests[s.tag] != s.digest {
		e.mu.Unlock()
		return snapshot{}, false
	}
	current := b.snapshot
	e.mu.Unlock()
	return current, !current.pending && same(claim, stored) && checkEtag(etag, stored) == nil && current.problemsOf(stored).Err() == nil
}

// admit places the claim twice: once to learn what to check in AWS, which takes
// too long to hold the lock for, and once for good.
func (e *Engine) admit(ctx context.Context, req model.Request, claim model.Claim, s secret) (*lbaasv1.EnsureLBResponse, error) {
	l, err := e.trace(ctx, claim)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	p, err := e.placeTraced(claim, req.Etag, l)
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}
	current, w := p.b.snapshot, e.wishesOf(p.next)
	e.mu.Unlock()

	e.cloud.RecheckInstances()
	e.zones.Recheck(model.Without(claim.Spec.Hostnames, current.hostnames))
	if p.changed && !w.Guest() {
		if err := e.verify(ctx, claim, w); err != nil {
			return nil, err
		}
	}
	if req.DryRun {
		w.Rejections = nil
		result, err := e.preview(ctx, current, w)
		if err != nil {
			return nil, err
		}
		return respond(claim.Key, result)
	}

	done, err := e.accept(claim, req.Etag, s, l)
	if err != nil {
		return nil, err
	}
	result, err := await(ctx, e, done)
	if err != nil {
		return nil, err
	}
	return respond(claim.Key, result)
}

func (e *Engine) placeTraced(claim model.Claim, etag string, l lead) (placement, error) {
	if tag := claim.Spec.ShareTag; tag != "" && e.ledger.byTag[tag] == nil && !l.searched {
		return placement{}, errRetrace
	}
	return e.place(claim, etag, l)
}

// accept stores the claim, with its cluster and its secret, in one transaction.
func (e *Engine) accept(claim model.Claim, etag string, s secret, l lead) (<-chan outcome, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p, err := e.placeTraced(claim, etag, l)
	if err != nil {
		return nil, err
	}
	if rival := e.ledger.byTag[s.tag]; rival != nil && rival != p.b && rival.Ownerless() {
		doomed := rival.Party
		doomed.Doomed = true
		e.ledger.save(rival, doomed)
	}
	if stored, home := e.ledger.claim(claim.Key); home != nil && home.problemsOf(stored).Err() != nil {
		home.inbox.asked = true
	}
	if p.changed {
		e.ledger.saveCluster(e.ledger.cluster(claim.Key.Cluster))
		e.edit(p.b, p.next)
	}
	e.ledger.saveSecret(s)
	e.ledger.commit()
	return e.submit(p.b, claim.Key.Cluster), nil
}

func respond(key model.ClaimKey, result outcome) (*lbaasv1.EnsureLBResponse, error) {
	claim, ok := result.Claim(key)
	if !ok {
		return nil, model.Problemf(model.Outdated, "", "claim %s was deleted while this call was waiting; ensure it again if it is still wanted", key)
	}
	// A later edit by another owner does not make this claim's outcome pending.
	result.pending = false
	problems := result.problemsOf(claim)
	response := &lbaasv1.EnsureLBResponse{
		Lb:       result.view(key),
		Changes:  changeProtos(result.changes),
		Warnings: model.Map(problems.Warnings(), model.Problem.Error),
	}
	if result.Guest() {
		response.Warnings = append(response.Warnings, fmt.Sprintf(
			"the ELB has owners known only from its tags (%s), so lbaas changes only this claim's instances and hostnames", model.List(result.TagOnly())))
	}
	return response, problems.Err()
}
