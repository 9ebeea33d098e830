package lbengine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// ShareELB puts a secret's tag on an ELB that the store does not hold, and
// returns the tag once AWS shows it.
func (e *Engine) ShareELB(ctx context.Context, name string, s model.Secret) (string, error) {
	tag, err := e.ShareTag(ctx, s)
	if err != nil {
		return "", err
	}
	rivals, err := e.search(ctx, tag)
	if err != nil {
		return "", err
	}
	b, held, err := e.lockELB(ctx, name)
	if err != nil {
		return "", err
	}
	if rival := e.ledger.byTag[tag]; rival != nil {
		rivals = append(rivals, rival.Name)
	}
	tags := b.ELB.Tags
	e.mu.Unlock()
	switch rivals = model.Without(rivals, []string{name}); {
	case tags[model.ShareTag] == tag:
		return tag, nil
	case rivals != nil:
		return "", model.Problemf(model.Conflict, "secret", "it already belongs to load balancer %s; use another", rivals[0])
	case held || tags[model.ShareTag] != "" && tags.Owners() != nil:
		return "", model.Problemf(model.Conflict, "awsName", "%s has owners, who decide on its secret; change it in their claims", name)
	}
	if err := e.applyDirectly(ctx, name, model.AddTags{Tags: model.Tags{model.ShareTag: tag}}); err != nil {
		return "", err
	}
	// A claim that came before the tag is visible would make a second ELB.
	return backoff.Retry(ctx, func() (string, error) {
		read, err := e.cloud.Tags(ctx, name)
		if err == nil && read[name][model.ShareTag] != tag {
			err = errors.New("AWS has accepted the tag but does not show it yet; try again before you use the secret")
		}
		return tag, err
	}, backoff.WithMaxElapsedTime(3*model.ReadLag))
}

// RemoveOwner removes an owner that is known only from a tag.
func (e *Engine) RemoveOwner(ctx context.Context, name, owner string, dryRun bool) (*lbaasv1.RemoveOwnerResponse, error) {
	b, held, err := e.lockELB(ctx, name)
	if err != nil {
		return nil, err
	}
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
		if err := e.applyDirectly(ctx, name, untag); err != nil {
			return nil, err
		}
		e.mu.Lock()
		if b, held = e.ledger.lbs[name], e.ledger.lbs[name] != nil; held {
			b.inbox.written = append(b.inbox.written, untag)
			next = b.Party
		} else {
			e.inventory.add(next.ELB, !next.External)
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

// Unclaimed returns the retained ELBs, and the orphans as of the last sweep.
func (e *Engine) Unclaimed(ctx context.Context) ([]*lbaasv1.UnclaimedELB, error) {
	if err := e.ready(ctx); err != nil {
		return nil, err
	}
	var elbs []*lbaasv1.UnclaimedELB
	add := func(name string, elb model.ELB, retained bool) {
		elbs = append(elbs, &lbaasv1.UnclaimedELB{
			AwsName:       name,
			DnsName:       elb.DNSName,
			Retained:      retained,
			ShareTag:      elb.Tags[model.ShareTag],
			Owners:        share.Party{ELB: elb}.TagOnly(),
			InstanceCount: int32(len(elb.Instances)),
		})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, b := range e.ledger.lbs {
		if b.Claims == nil && b.Agreed.Retain && !b.External {
			add(name, b.ELB, true)
		}
	}
	for name, elb := range e.inventory.orphans {
		if e.ledger.isStranger(name) {
			add(name, elb, false)
		}
	}
	slices.SortFunc(elbs, func(a, b *lbaasv1.UnclaimedELB) int { return strings.Compare(a.AwsName, b.AwsName) })
	return elbs, nil
}

// DeleteUnclaimed deletes a retained or orphaned ELB.
func (e *Engine) DeleteUnclaimed(ctx context.Context, name string, dryRun bool) (*lbaasv1.DeleteUnclaimedELBResponse, error) {
	b, held, err := e.lockELB(ctx, name)
	if err != nil {
		return nil, err
	}
	claimed := model.Problemf(model.Conflict, "awsName", "%s has just been claimed, so it stays", name)
	next, err := b.Abandon()
	if err == nil && !held {
		// Its records were lost with its claims, and must not be left dangling.
		e.mu.Unlock()
		next.Footprint.Records, err = e.cloud.AliasesTo(ctx, next.ELB)
		if e.mu.Lock(); err == nil && !e.ledger.isStranger(name) {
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

// applyDirectly makes a change that an admin asks for, outside any plan.
func (e *Engine) applyDirectly(ctx context.Context, name string, change model.Change) error {
	_, err := e.cloud.Apply(audit.Because(ctx, audit.Cause{LBs: []string{name}, Changes: []string{change.Summary().String()}}), name, change)
	return err
}

// lockELB returns the LB of an ELB with e.mu held, or else an error. If the store
// does not hold one, it is read from AWS and is not in the ledger.
func (e *Engine) lockELB(ctx context.Context, name string) (b *balancer, held bool, err error) {
	if err := e.ready(ctx); err != nil {
		return nil, false, err
	}
	var r reading
	if len(e.strangers([]string{name})) > 0 {
		if r, err = e.read(ctx, name); err != nil {
			return nil, false, err
		}
	}
	e.mu.Lock()
	if b := e.ledger.lbs[name]; b != nil {
		return b, true, nil
	}
	if !r.ELB.Exists() || !e.ledger.isStranger(name) {
		e.mu.Unlock()
		return nil, false, model.Problemf(model.NotFound, "awsName", "%s has no Classic ELB named %s; check the name", e.cloud.Scope.VPC, name)
	}
	return newBalancer(share.Found(e.cloud.Deployment, r.ELB, model.Request{}), r), false, nil
}
