package plan

import (
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// RuleQuota is AWS's default limit on the rules of a group.
const RuleQuota = 60

// FrontIsGlue reports whether nodes must admit the LB's front group, because
// the ELB has no slot left for the backend group.
func FrontIsGlue(want model.Desired, elb model.ELB, backendGroup string) bool {
	if want.Guest {
		return len(elb.Groups) >= model.MaxGroups && !slices.Contains(elb.Groups, backendGroup)
	}
	return want.HasFrontGroup() && len(want.GivenGroups())+1 >= model.MaxGroups
}

// frontGroup returns the step that makes the group, and those that must succeed
// before the ELB may carry it.
func (p *planner) frontGroup() (made, ready Steps) {
	if !p.want.HasFrontGroup() || p.was.ELB.Groupless() {
		return nil, nil
	}
	if p.was.Front.ID == "" {
		made = p.add(model.CreateFrontGroup{Group: model.Group{
			ID:   model.NewFrontGroup,
			Name: p.want.Deployment.FrontGroup(p.want.Name),
			Tags: p.groupTags(),
		}})
	}
	p.tagFrontGroup()
	ready = p.frontRules(made)
	if made != nil && !p.was.ELB.Exists() {
		// An empty group exposes nothing, and a new ELB has no clients to lose.
		return made, made
	}
	return made, ready
}

// frontRules grants before it revokes, so that a client allowed before and
// after is never refused. If both sets do not fit in the group, it takes turns.
func (p *planner) frontRules(last Steps) Steps {
	var wanted []model.Rule
	for _, source := range p.want.SourceRanges {
		for _, l := range p.want.Listeners {
			wanted = append(wanted, portRules(l.Protocol, l.Port, source)...)
		}
		wanted = append(wanted, mtuRule(source))
	}
	front := p.Result.Front
	present := model.Map(front.Rules, model.Rule.Bare)
	grant := model.Without(wanted, present)
	unwanted := model.Without(present, wanted)
	revoke := model.Filter(front.Rules, func(r model.Rule) bool { return slices.Contains(unwanted, r.Bare()) })

	// A group that is over the default quota shows that the quota was raised.
	fits := len(wanted) <= RuleQuota && len(present) <= RuleQuota
	for len(grant)+len(revoke) > 0 {
		n := len(grant)
		if fits {
			n = min(n, RuleQuota-len(p.Result.Front.Rules))
		}
		if n > 0 {
			last = p.add(model.Grant{Group: front.ID, Rules: grant[:n]}, last)
			grant = grant[n:]
		}
		n = len(revoke)
		if len(grant) > 0 {
			n = min(n, len(grant), RuleQuota/10)
		}
		if n > 0 {
			last = p.add(model.Revoke{Group: front.ID, Rules: revoke[:n]}, last)
			revoke = revoke[n:]
		}
	}
	return last
}

func portRules(protocol model.Protocol, port int32, source netip.Prefix) []model.Rule {
	return model.Map(protocol.Transports(), func(transport string) model.Rule {
		return model.Rule{Protocol: transport, From: port, To: port, Range: source}
	})
}

// mtuRule admits "fragmentation needed", for path MTU discovery.
func mtuRule(source netip.Prefix) model.Rule {
	return model.Rule{Protocol: "icmp", From: 3, To: 4, Range: source}
}

// glue is the steps by which nodes come to admit the LB.
type glue struct{ group, rules Steps }

func (g glue) all() Steps { return slices.Concat(g.group, g.rules) }

// groups returns the groups that the ELB should carry.
func (p *planner) groups(front Steps) ([]string, glue) {
	if p.was.ELB.Groupless() {
		return nil, glue{}
	}
	groups := p.want.GivenGroups()
	if p.want.HasFrontGroup() {
		groups = append(groups, p.Result.Front.ID)
	}
	source, glued := p.glue(front)
	return model.Union(groups, []string{source}), glued
}

// glue has every node group admit one of the LB's groups, and returns that one.
func (p *planner) glue(front Steps) (string, glue) {
	source, g := p.Result.Front.ID, glue{group: front}
	if !FrontIsGlue(p.want, p.was.ELB, p.was.BackendGroup) {
		g.group = nil
		if p.was.BackendGroup == "" {
			g.group = p.add(model.CreateBackendGroup{ID: model.NewBackendGroup})
		}
		source = p.Result.BackendGroup
	}
	for _, group := range model.Without(p.want.NodeGroups(), p.was.Admitting) {
		g.rules = append(g.rules, p.add(model.AdmitToNodes{NodeGroup: group, Source: source}, g.group)...)
	}
	return source, g
}

func (p *planner) glueAsGuest() Steps {
	elb := p.was.ELB
	if FrontIsGlue(p.want, elb, p.was.BackendGroup) && !slices.Contains(elb.Groups, p.was.Front.ID) {
		p.Problems.Addf(model.Exhausted, "security groups",
			"%s has %d, the most that an ELB can have, so lbaas cannot add the one that nodes admit; detach one", elb.Name, len(elb.Groups))
		return nil
	}
	source, glued := p.glue(nil)
	return slices.Concat(glued.rules, p.attach(model.Union(elb.Groups, []string{source}), glued.group))
}

func (p *planner) adoptGroup() Steps {
	if id := p.was.FormerGroup; id != "" && !slices.Contains(p.want.GivenGroups(), id) {
		return p.add(model.AdoptGroup{Group: id, Deployment: p.want.Deployment})
	}
	return nil
}

func (p *planner) attach(groups []string, needs Steps) Steps {
	if slices.Equal(p.Result.ELB.Groups, groups) {
		return nil
	}
	return p.add(model.SetGroups{Groups: groups}, needs)
}
