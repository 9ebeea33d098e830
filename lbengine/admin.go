package lbengine

import (
	"context"
	"errors"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// ShareELB puts a secret's tag on an ELB that the store does not hold, and
// returns the tag once AWS shows it.
func (e *Engine) ShareELB(ctx context.Context, ref ELBRef, text model.Secret) (string, error) {
	s, err := e.siteFor(ref)
	if err != nil {
		return "", err
	}
	derived, err := s.resolve(ctx, model.Request{Secret: text})
	if err != nil {
		return "", err
	}
	tag := derived.tag
	tagged, err := s.search(ctx, tag)
	if err != nil {
		return "", err
	}
	b, held, err := e.lockELB(ctx, ref)
	if err != nil {
		return "", err
	}
	rivals, elb := namesAt(tagged), b.Handle()
	if rival := e.ledger.holder(model.Config{ShareTag: tag}); rival != nil {
		rivals = append(rivals, rival.Name)
	}
	e.mu.Unlock()
	switch rivals = model.Without(rivals, []string{ref.Name}); {
	case elb.Tags[model.ShareTag] == tag:
		return tag, nil
	case rivals != nil:
		return "", model.Problemf(model.Conflict, "secret", "it already belongs to load balancer %s; use another", rivals[0])
	case held || elb.Tags[model.ShareTag] != "" && elb.Tags.Owners() != nil:
		return "", model.Problemf(model.Conflict, "awsName", "%s has owners, who decide on its secret; change it in their claims", ref.Name)
	}
	if err := s.applyDirectly(ctx, elb, model.AddTags{Tags: model.Tags{model.ShareTag: tag}}); err != nil {
		return "", err
	}
	// A claim that came before the tag is visible would make a second ELB.
	return backoff.Retry(ctx, func() (string, error) {
		read, err := s.cloud.WithTags(ctx, elb)
		if err == nil && (read == nil || read[0].Tags[model.ShareTag] != tag) {
			err = errors.New("AWS has accepted the tag but does not show it yet; try again before you use the secret")
		}
		return tag, err
	}, backoff.WithMaxElapsedTime(3*model.ReadLag))
}

// RemoveOwner removes an owner that is known only from a tag.
func (e *Engine) RemoveOwner(ctx context.Context, ref ELBRef, owner string, dryRun bool) (*lbaasv1.RemoveOwnerResponse, error) {
	b, held, err := e.lockELB(ctx, ref)
	if err != nil {
		return nil, err
	}
	s, name := b.site, ref.Name
	next, untag, err := b.Dismiss(owner)
	switch {
	case err != nil:
	case b.Paused:
		err = model.Problemf(model.Conflict, "awsName", "%s is paused; resume it first", name)
	case !held && untag.Keys == nil:
		err = model.Problemf(model.Conflict, "owner", "no claim uses %s, so there is nobody to hand it to; ensure one with its secret first", name)
	case next.Claims != nil && !next.Guest():
		err = checkTakeOver(next)
	}
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}

	var changes []model.Summary
	if untag.Keys != nil {
		changes = []model.Summary{untag.Summary()}
	}
	if untag.Keys != nil && !dryRun {
		e.mu.Unlock()
		if err := s.applyDirectly(ctx, next.Handle(), untag); err != nil {
			return nil, err
		}
		e.mu.Lock()
		if b, held = s.lbs[name], s.lbs[name] != nil; held {
			b.inbox.written = append(b.inbox.written, untag)
			next = b.Party
		} else {
			s.inventory.add(next.ELB, !next.External)
		}
	}
	if !held {
		e.mu.Unlock()
		return &lbaasv1.RemoveOwnerResponse{Changes: changeProtos(changes)}, nil
	}
	result, err := e.carryOut(ctx, b, next, "", dryRun)
	if err != nil {
		return nil, err
	}
	return &lbaasv1.RemoveOwnerResponse{Changes: changeProtos(append(changes, result.changes...))}, result.problems.Err()
}

// applyDirectly makes a change that an admin asks for, outside any plan.
func (s *site) applyDirectly(ctx context.Context, elb model.ELB, change model.Change) error {
	_, err := s.cloud.Apply(audit.Because(ctx, audit.Cause{LBs: []string{elb.Name}, Changes: []string{change.Summary().String()}}), elb, change)
	return err
}
