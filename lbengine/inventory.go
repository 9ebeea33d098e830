package lbengine

import (
	"context"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// inventory is what the sweep knows of the VPC's ELBs, in the store or not. With
// it, a claim whose record was lost finds its ELB instead of making a second.
type inventory struct {
	byOwner map[string]string    // ELB names by owner tag
	orphans map[string]model.ELB // ours by their tags, but not in the store
	blind   error                // why no sweep has succeeded yet
}

func (v *inventory) add(elb model.ELB, orphan bool) {
	if orphan {
		v.orphans[elb.Name] = elb
	}
	for _, tag := range elb.Tags.Owners() {
		v.byOwner[tag] = elb.Name
	}
}

// lead is what AWS's tags say about where a claim belongs.
type lead struct {
	own      string   // the ELB that was made for the claim, by lbaas or cloud-provider-aws
	tagged   []string // ELBs outside the store with the claim's share tag
	searched bool     // for those
	readings map[string]reading
}

// trace looks in AWS for what the store does not know about a request. It makes
// no call unless the secret is new, or the claim is and may have an ELB already.
func (e *Engine) trace(ctx context.Context, req model.Request) (l lead, err error) {
	tag := req.Spec.ShareTag
	e.mu.Lock()
	isNew := e.ledger.homes[req.Key] == nil
	l.own = e.inventory.byOwner[e.cloud.Deployment.OwnerTag(req.Key)]
	l.searched = tag != "" && e.ledger.byTag[tag] == nil
	e.mu.Unlock()

	if l.searched {
		l.tagged, err = once(ctx, e, &e.searches, tag, func() ([]string, error) {
			return e.search(cloud.OnBehalfOf(e.work, req.Key.Cluster), tag)
		})
	}
	if err != nil || !isNew {
		return l, err
	}
	if name := model.AdoptableName(req.UID); name != "" && req.Adoption != lbaasv1.Adoption_ADOPTION_SKIPPED {
		tags, err := e.cloud.Tags(ctx, name)
		if err != nil {
			return l, err
		}
		if tags[name].Name(req.Key) {
			l.own = name
		}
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
