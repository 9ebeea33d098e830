package lbengine

import (
	"context"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// lead is what AWS's tags say about where a claim belongs.
type lead struct {
	own      string   // the ELB that was made for the claim, by lbaas or cloud-provider-aws
	tagged   []string // ELBs outside the store with the claim's share tag
	searched bool     // for those
	readings map[string]reading
}

// trace looks in AWS for what the store does not know about a request. It makes
// no call unless the secret is new, or the claim is and may have an ELB already.
func (s *site) trace(ctx context.Context, req model.Request) (l lead, err error) {
	tag := req.Spec.ShareTag
	s.mu.Lock()
	isNew := s.ledger.homes[req.Key] == nil
	own := s.inventory.byOwner[s.cloud.Deployment.OwnerTag(req.Key)]
	l.searched = tag != "" && s.ledger.holder(req.Spec.Config) == nil
	s.mu.Unlock()

	var tagged []model.Locator
	if l.searched {
		tagged, err = once(ctx, s.Engine, &s.searches, tag, func() ([]model.Locator, error) {
			return s.search(cloud.OnBehalfOf(audit.Because(s.work, audit.CauseOf(ctx)), req.Key.Cluster), tag)
		})
	}
	// As with the LBs in the store: see ledger.holder.
	if sameKind := model.Filter(tagged, func(at model.Locator) bool { return at.NLB == req.Spec.NLB }); sameKind != nil || req.Spec.Routing.Shared() {
		tagged = sameKind
	}
	if l.own, l.tagged = own.Name, namesAt(tagged); err != nil || !isNew {
		return l, err
	}
	if name := model.AdoptableName(req.UID); name != "" && req.Adoption != lbaasv1.Adoption_ADOPTION_SKIPPED {
		named, err := s.cloud.Named(ctx, name)
		if err != nil {
			return l, err
		}
		if elb, ok := model.Find(named, func(elb model.ELB) bool { return elb.Tags.Name(req.Key) }); ok {
			own, l.own = elb.Locator(), name
		}
	}
	l.readings = map[string]reading{}
	for _, at := range append(tagged, own) {
		if _, read := l.readings[at.Name]; at.Name != "" && !read && s.lacks(at.Name) {
			if l.readings[at.Name], err = s.read(ctx, at); err != nil {
				return l, err
			}
		}
	}
	return l, nil
}

// search reads afresh the tags of the ELBs that the store does not hold.
func (s *site) search(ctx context.Context, shareTag string) ([]model.Locator, error) {
	elbs, err := s.cloud.ListELBs(ctx)
	if err != nil {
		return nil, err
	}
	elbs, err = s.cloud.WithTags(ctx, model.Filter(elbs, func(elb model.ELB) bool { return s.lacks(elb.Name) })...)
	return model.Map(model.Filter(elbs, func(elb model.ELB) bool { return elb.Tags[model.ShareTag] == shareTag }), model.ELB.Locator), err
}

func namesAt(locators []model.Locator) []string {
	return model.Union(model.Map(locators, func(at model.Locator) string { return at.Name }))
}

// lacks is isStranger for a caller that does not hold s.mu.
func (s *site) lacks(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isStranger(name)
}
