package share

import (
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Dismiss returns the party without a tag-only owner, and the write that this
// takes, which has no keys for the external owner.
func (p Party) Dismiss(owner string) (Party, model.RemoveTags, error) {
	if !slices.Contains(p.TagOnly(), owner) {
		return p, model.RemoveTags{}, model.Problemf(model.Conflict, "owner",
			"%s has no such tag-only owner, only [%s]; a claim in the store is removed by deleting it", p.Name, model.List(p.TagOnly()))
	}
	untag := model.RemoveTags{Keys: model.Filter(p.strangeTags(), func(key string) bool { return p.ELB.Tags[key] == owner })}
	observed := model.Observed{ELB: p.ELB}
	untag.Apply(&observed)
	p.ELB, p.External = observed.ELB, p.External && owner != ExternalOwner
	return p.Agree(), untag, nil
}

// Abandon returns the party of an LB with no claims once it is to be deleted. The
// deployment's own tag-only owners leave; any others stand in the way.
func (p Party) Abandon() (Party, error) {
	if p.Claims != nil {
		return p, model.Problemf(model.Conflict, "awsName", "%s has claims (%s); delete those instead", p.Name, model.List(p.Keys()))
	}
	for _, tag := range p.strangeTags() {
		if parts := strings.Split(p.ELB.Tags[tag], "/"); len(parts) == 3 {
			if key := (model.ClaimKey{Cluster: parts[0], Namespace: parts[1], Name: parts[2]}); p.Deployment.OwnerTag(key) == tag {
				p.Leaving = slices.Concat(p.Leaving, []model.ClaimKey{key})
			}
		}
	}
	switch {
	case p.External:
		return p, model.Problemf(model.Conflict, "awsName", "%s was not made by this deployment, which will not delete it; use the tool that made it", p.Name)
	case p.Guest():
		return p, model.Problemf(model.Conflict, "awsName", "%s is also used by another deployment (%s); remove those owners first", p.Name, model.List(p.TagOnly()))
	}
	p.Agreed.Retain, p.Settled = false, false
	return p, nil
}
