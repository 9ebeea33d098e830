package lbengine

import (
	"context"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// inventory is what the sweep knows of the VPC's ELBs, in the store or not. With
// it, a claim whose record was lost finds its ELB instead of making a second.
type inventory struct {
	byOwner map[string]string // ELB names by owner tag
	orphans []string          // ours by their tags, with no claim in the store
	blind   error             // why no sweep has succeeded yet
}

func (v *inventory) add(elb model.ELB) {
	for _, tag := range elb.Tags.Owners() {
		v.byOwner[tag] = elb.Name
	}
}

// lead is what AWS's tags say about where a claim belongs.
type lead struct {
	own      string   // the ELB with the claim's owner tag
	tagged   []string // ELBs outside the store with the claim's share tag
	searched bool     // for those
	readings map[string]reading
}

// trace looks in AWS for what the store does not know about a claim. It makes no
// call for a known claim with a known secret, or a new one with no secret.
func (e *Engine) trace(ctx context.Context, claim model.Claim) (l lead, err error) {
	tag := claim.Spec.ShareTag
	e.mu.Lock()
	isNew := e.ledger.homes[claim.Key] == nil
	l.own = e.inventory.byOwner[e.cloud.Deployment.OwnerTag(claim.Key)]
	l.searched = tag != "" && e.ledger.byTag[tag] == nil
	e.mu.Unlock()

	if l.searched {
		l.tagged, err = once(ctx, e, &e.searches, tag, func() ([]string, error) {
			return e.search(cloud.OnBehalfOf(e.work, claim.Key.Cluster), tag)
		})
	}
	if err != nil || !isNew {
		return l, err
	}
	l.readings = map[string]reading{}
	for _, name := range e.strangers(model.Without(model.Union(l.tagged, []string{l.own}), []string{""})) {
		if l.readings[name], err = e.read(ctx, name); err != nil {
			return l, err
		}
	}
	return l, nil
}

// search reads afresh the tags of the ELBs that the store does not hold.
func (e *Engine) search(ctx context.Context, shareTag string) ([]string, error) {
	elbs, err := e.cloud.ListELBs(ctx)
	if err != nil {
		return nil, err
	}
	names := e.strangers(model.Map(elbs, func(elb model.ELB) string { return elb.Name }))
	tags, err := e.cloud.Tags(ctx, names...)
	return model.Union(model.Filter(names, func(name string) bool { return tags[name][model.ShareTag] == shareTag })), err
}

// strangers returns the ELBs that the store neither holds nor has just deleted.
func (e *Engine) strangers(names []string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(names, func(name string) bool { return !e.ledger.isStranger(name) })
}
