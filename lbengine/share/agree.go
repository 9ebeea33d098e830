package share

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// With returns the party after a claim has joined or changed, or why it may not.
func (p Party) With(claim model.Claim) (Party, error) {
	if err := p.check(claim); err != nil {
		return Party{}, err
	}
	claim.LB, p.Leaving = p.Name, model.Without(p.Leaving, []model.ClaimKey{claim.Key})
	return p.Replacing(claim), nil
}

// Without returns the party after a claim has been deleted.
func (p Party) Without(key model.ClaimKey) Party {
	p.Claims, p.Settled, p.LastCluster = p.others(key), false, key.Cluster
	p.Leaving = slices.Concat(p.Leaving, []model.ClaimKey{key})
	return p.Agree()
}

// Forgetting returns the party without a claim of which AWS has nothing.
func (p Party) Forgetting(key model.ClaimKey) Party {
	p.Claims = p.others(key)
	return p.Agree()
}

func (p Party) others(key model.ClaimKey) []model.Claim {
	return model.Filter(p.Claims, func(c model.Claim) bool { return c.Key != key })
}

func (p Party) check(claim model.Claim) error {
	wanted, owner := claim.Spec.Config, p.Owns(claim.Key)
	owners := len(p.Claims) + len(p.TagOnly())
	switch {
	case owner, owners == 0:
		return p.Fixed(wanted)
	case owners >= model.MaxOwners:
		return model.Problemf(model.Exhausted, "secret",
			"its load balancer already has %d owners, the most that one can have; delete a claim or use another secret", owners)
	}
	differences := Differences(wanted, p.Terms(wanted, p.Guest()))
	if i := slices.IndexFunc(differences, func(d Difference) bool { return d.Field == "type" }); i >= 0 {
		differences = differences[i : i+1] // the rest follows from it
	}
	matchesHeld := slices.ContainsFunc(p.Claims, func(c model.Claim) bool { return c.Spec.Common().Equal(wanted.Common()) })
	if differences == nil || matchesHeld {
		return nil
	}
	return Disagreement(differences)
}

// Fixed refuses a change that would take another load balancer.
func (p Party) Fixed(wanted model.Config) error {
	const anew = "with a new address, delete the claim and ensure it again"
	switch {
	case wanted.NLB != p.Agreed.NLB:
		return model.Problemf(model.Conflict, "type", "the load balancer is %s, and AWS cannot change that; to get %s, "+anew+
			" or, to keep its hostnames serving, add a second Service with the same secret and give both lbaas/dns-weight", model.KindName(p.Agreed.NLB), model.KindName(wanted.NLB))
	case wanted.Internal != p.Agreed.Internal:
		return model.Problemf(model.Conflict, "internal", "the load balancer is %s, and AWS cannot change that; to get an %s one, "+anew,
			model.Scheme(p.Agreed.Internal), model.Scheme(wanted.Internal))
	case wanted.Name != "" && wanted.Name != p.Name:
		return model.Problemf(model.Conflict, "name", "the load balancer is named %s, and AWS cannot change that; to get another, "+anew, p.Name)
	}
	return nil
}

// Agree returns the party with Agreed brought up to date. A change takes effect
// once every owner has made it, or once no owner can serve the old settings.
func (p Party) Agree() Party {
	if p.Claims == nil {
		return p
	}
	was := p.Agreed.Listeners
	if p.Unagreed = p.Unagreed || p.Restored(); p.Guest() && p.ELB.Exists() {
		// The word of those who cannot be asked is the ELB itself.
		if p.Agreed.Listeners = p.ELB.Listeners; !p.External {
			p.Agreed.ShareTag = p.ELB.Tags[model.ShareTag]
		}
	}
	if !p.hasAbsentees() {
		p = p.vote()
	}
	if !slices.Equal(was, p.Agreed.Listeners) {
		p.Rejections = nil
	}
	return p
}

func (p Party) vote() Party {
	voters := model.Filter(p.Standings(), func(s Standing) bool { return !s.Drained })
	if voters == nil {
		// With nobody left to take the traffic, a drain is over.
		p.Claims = model.Map(p.Claims, func(c model.Claim) model.Claim {
			c.Drained = false
			return c
		})
		voters = p.Standings()
	}
	newest := slices.MaxFunc(voters, func(a, b Standing) int { return cmp.Compare(a.Revision, b.Revision) }).Spec.Common()
	// The secret is agreed on its own, so that a leaked one can be replaced while
	// some other change is held.
	tag, sameRest, served := newest.ShareTag, true, false
	for _, voter := range voters {
		config := voter.Spec.Common()
		if config.ShareTag != newest.ShareTag {
			tag, config.ShareTag = p.Agreed.ShareTag, newest.ShareTag
		}
		sameRest, served = sameRest && config.Equal(newest), served || voter.Fits && p.Agreed.Listeners != nil
	}
	switch {
	case sameRest, !served && p.Unagreed:
		p.Agreed, p.Unagreed = newest, false
	case !served:
		// Only as much as gets traffic flowing again: who may connect still takes all.
		p.Agreed.Listeners, p.Agreed.TLSPolicy, p.Agreed.HealthCheck = newest.Listeners, newest.TLSPolicy, newest.HealthCheck
	}
	p.Agreed.ShareTag = tag
	return p
}

// Terms returns what an owner that asks for wanted is held to: the agreed
// settings or, for a guest, the ELB's scheme, listeners and source ranges.
func (p Party) Terms(wanted model.Config, guest bool) model.Config {
	if !guest {
		return p.Agreed.WithNodePortsOf(wanted)
	}
	terms := wanted
	terms.NLB = p.Agreed.NLB
	terms.ShareTag, terms.Internal, terms.Listeners = p.Agreed.ShareTag, p.Agreed.Internal, p.Agreed.Listeners
	if wanted.HasFrontGroup() && !slices.Equal(wanted.SourceRanges, []netip.Prefix{model.Everyone}) {
		terms.SourceRanges = p.ELB.Admits
	}
	return terms.WithNodePortsOf(wanted)
}

// Serves reports whether an owner's instances may take traffic under the terms.
// A node port that the owner gave up may now be another Service's.
func Serves(owner, terms model.Config) bool {
	for _, live := range terms.Listeners {
		if own, _ := model.ListenerOn(owner.Listeners, live.Port); !own.SameBackend(live) {
			return false
		}
	}
	return owner.HealthCheck.Port == terms.HealthCheck.Port
}
