package lbengine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// ELBRef is how an admin names an ELB.
type ELBRef struct {
	Name string
	VPC  string // needed unless just one scope holds the name, or it is in the server's own
}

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
		kind := lbaasv1.LBType_LB_TYPE_CLASSIC
		if elb.NLB {
			kind = lbaasv1.LBType_LB_TYPE_NLB
		}
		elbs = append(elbs, &lbaasv1.UnclaimedELB{
			Type:          kind,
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

// applyDirectly makes a change that an admin asks for, outside any plan.
func (s *site) applyDirectly(ctx context.Context, elb model.ELB, change model.Change) error {
	_, err := s.cloud.Apply(audit.Because(ctx, audit.Cause{LBs: []string{elb.Name}, Changes: []string{change.Summary().String()}}), elb, change)
	return err
}

// siteFor returns the site that an admin means, and keeps it from being forgotten
// during the call.
func (e *Engine) siteFor(ref ELBRef) (*site, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	sites := e.sitesIn(ref.VPC)
	if holders := model.Filter(sites, func(s *site) bool { return s.lbs[ref.Name] != nil || s.inventory.orphans[ref.Name].Exists() }); holders != nil {
		sites = holders
	} else if ref.VPC == "" {
		sites = []*site{e.home}
	}
	switch {
	case len(sites) == 0:
		return nil, model.Problemf(model.NotFound, "vpc", "no cluster is registered in %s; `lbaas cluster list` shows the scopes", ref.VPC)
	case len(sites) > 1 && ref.VPC == "":
		return nil, model.Problemf(model.Invalid, "vpc", "is missing, and %s each have an ELB named %s; give one", scopesOf(sites), ref.Name)
	case len(sites) > 1:
		return nil, model.Problemf(model.Conflict, "vpc", "accounts share it, so it could mean any of %s; leave it out for the server's own, or use AWS's own tools", scopesOf(sites))
	}
	sites[0].idle = false
	return sites[0], nil
}

// lockELB returns the LB of an ELB with e.mu held, or else an error. If the store
// does not hold one, it is read from AWS and is not in the ledger.
func (e *Engine) lockELB(ctx context.Context, ref ELBRef) (b *balancer, held bool, err error) {
	s, err := e.siteFor(ref)
	if err == nil {
		err = s.ready(ctx)
	}
	var named []model.ELB
	if err == nil && s.lacks(ref.Name) {
		named, err = s.cloud.Named(ctx, ref.Name)
	}
	var r reading
	if len(named) > 1 {
		err = model.Problemf(model.Conflict, "awsName", "%s has a Classic ELB and an NLB named %s, and lbaas tells them apart by name alone; use AWS's own tools", s.scope.VPC, ref.Name)
	} else if named != nil {
		r, err = s.read(ctx, named[0].Locator())
	}
	if err != nil {
		return nil, false, err
	}
	e.mu.Lock()
	if b := s.lbs[ref.Name]; b != nil {
		return b, true, nil
	}
	if !r.ELB.Exists() || !s.isStranger(ref.Name) {
		e.mu.Unlock()
		return nil, false, model.Problemf(model.NotFound, "awsName", "%s has no ELB named %s; check the name, and give the VPC if it is another", s.scope.VPC, ref.Name)
	}
	return s.newBalancer(share.Found(s.scope, s.cloud.Deployment, r.ELB, model.Request{}), r), false, nil
}
