package share

import (
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// ExternalOwner stands for whoever put a share tag on an ELB of their own.
const ExternalOwner = "external"

// Party is an LB with its owners, and its ELB as last seen.
type Party struct {
	model.LB

	Scope      model.Scope
	Deployment model.Deployment
	Claims     []model.Claim // by key
	ELB        model.ELB
}

// Handle returns the ELB with its name and kind, even if there is none.
func (p Party) Handle() model.ELB {
	p.ELB.Name, p.ELB.NLB = p.Name, p.Agreed.NLB
	return p.ELB
}

// Keys returns the keys of the party's claims.
func (p Party) Keys() []model.ClaimKey {
	return model.Map(p.Claims, func(c model.Claim) model.ClaimKey { return c.Key })
}

// Claim returns the claim with the key.
func (p Party) Claim(key model.ClaimKey) (model.Claim, bool) {
	i := slices.IndexFunc(p.Claims, func(c model.Claim) bool { return c.Key == key })
	if i < 0 {
		return model.Claim{}, false
	}
	return p.Claims[i], true
}

// ShareTags returns the tags that lead to the LB: the agreed one, and held ones.
func (p Party) ShareTags() []string {
	if p.Doomed {
		return nil
	}
	tags := append(model.Map(p.Claims, func(c model.Claim) string { return c.Spec.ShareTag }), p.Agreed.ShareTag)
	return model.Without(model.Union(tags), []string{""})
}

// TagOnly returns the owners that are known only from the ELB's tags.
func (p Party) TagOnly() []string {
	owners := model.Map(p.strangeTags(), func(key string) string { return p.ELB.Tags[key] })
	if p.External {
		owners = append(owners, ExternalOwner)
	}
	slices.Sort(owners)
	return owners
}

// strangeTags returns the keys of the owner tags that the store cannot explain.
func (p Party) strangeTags() []string {
	return model.Without(p.ELB.Tags.Owners(), model.Map(slices.Concat(p.Keys(), p.Leaving), p.Deployment.OwnerTag))
}

// Guest reports whether lbaas does not know what all the owners have agreed on.
func (p Party) Guest() bool { return p.Unagreed && p.Claims != nil || p.hasAbsentees() }

// hasAbsentees reports whether some owner cannot be asked.
func (p Party) hasAbsentees() bool { return p.External || p.Restored() || p.strangeTags() != nil }

// crowded reports whether an owner that cannot be asked may use the same nodes as
// one that can. On an NLB, two Services of a cluster can.
func (p Party) crowded() bool {
	absent := model.Map(p.TagOnly(), func(owner string) string { cluster, _, _ := strings.Cut(owner, "/"); return cluster })
	present := model.Map(p.Leaving, func(key model.ClaimKey) string { return key.Cluster })
	for _, claim := range p.Claims {
		if claim.Restored {
			absent = append(absent, claim.Key.Cluster)
		} else {
			present = append(present, claim.Key.Cluster)
		}
	}
	return p.External || model.Common(absent, present) != nil
}

// Restored reports whether any claim is from a backup, and not yet confirmed.
func (p Party) Restored() bool {
	return slices.ContainsFunc(p.Claims, func(c model.Claim) bool { return c.Restored })
}

// Confirmed returns the party with its restored claims taken at their word.
func (p Party) Confirmed() Party {
	p.Claims = model.Map(p.Claims, func(c model.Claim) model.Claim {
		c.Restored = false
		return c
	})
	p.Unagreed = p.External
	return p.Agree()
}

// Ownerless reports whether the LB is only waiting to be deleted.
func (p Party) Ownerless() bool { return len(p.Claims) == 0 && !p.Agreed.Retain && !p.Guest() }

// Standing is where a claim stands on its LB.
type Standing struct {
	model.Claim

	// Terms are the settings that it gets, whatever it asks for.
	Terms model.Config
	// Fits is set if its instances can serve under those.
	Fits bool
}

// Serving reports whether the claim's instances should be in the ELB.
func (s Standing) Serving() bool { return s.Fits && !s.Drained }

// Standings returns where each claim stands.
func (p Party) Standings() []Standing {
	guest := p.Guest()
	return model.Map(p.Claims, func(claim model.Claim) Standing {
		terms := p.Terms(claim.Spec.Config, guest)
		return Standing{claim, terms, Serves(claim.Spec.Config, terms)}
	})
}

// Replacing returns the party after a change to a claim that needs no consent.
func (p Party) Replacing(claim model.Claim) Party {
	p.Claims, p.Settled = append(p.others(claim.Key), claim), false
	slices.SortFunc(p.Claims, func(a, b model.Claim) int { return a.Key.Compare(b.Key) })
	return p.Agree()
}

// Owns reports whether the claim is an owner, if only by its tag.
func (p Party) Owns(key model.ClaimKey) bool {
	if _, stored := p.Claim(key); stored {
		return true
	}
	_, tagged := p.ELB.Tags[p.Deployment.OwnerTag(key)]
	return tagged && !slices.Contains(p.Leaving, key)
}

// Recognise returns an NLB as it was read or, if it is another by the same name,
// what the LB has beside it. A name that a user chose proves nothing.
func (p Party) Recognise(elb model.ELB) model.ELB {
	ours := p.External || p.Adopted() || !elb.NLB || p.Deployment.Made(elb.Tags) || slices.Contains(p.Footprint.Addresses, strings.ToLower(elb.DNSName))
	if elb.Exists() && (!ours || elb.NLB != p.Agreed.NLB) {
		elb.TargetGroups = model.Filter(elb.TargetGroups, func(g model.TargetGroup) bool { return !g.Attached })
		return elb.Remains()
	}
	return elb
}
