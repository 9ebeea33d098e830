package plan

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// nodeRules returns, by node group, the rules that an NLB with no security group
// needs. Its clients' packets reach the nodes as they are, so the source ranges
// are enforced there.
func (p *planner) nodeRules(listeners []model.Listener) map[string][]model.Rule {
	if !p.was.ELB.Groupless() {
		return nil
	}
	groupOf := map[string]string{}
	for _, instance := range p.want.Instances {
		groupOf[instance.ID], _ = instance.NodeGroup()
	}
	type opening struct {
		group    string
		nodePort int32
	}
	own := model.Map(p.Result.ELB.Subnets, func(id string) netip.Prefix { return p.subnet(id).Range })
	rules := map[string][]model.Rule{}
	for _, l := range listeners {
		clients, check := p.want.SourceRanges, p.checkOf(l)
		if l.HideClient {
			clients = own
		}
		if live, _ := p.was.ELB.TargetGroup(p.was.ELB.Routes[l.Port].TargetGroup); p.want.Guest {
			check = live.HealthCheck
		}
		done := map[opening]bool{}
		for _, target := range p.want.Targets[l.Port] {
			at := opening{groupOf[target.Instance], target.Port}
			if at.group == "" || done[at] {
				continue
			}
			done[at] = true
			needed := openPort(l.Protocol, at.nodePort, check.Port, clients, own)
			rules[at.group] = append(rules[at.group], model.Without(needed, rules[at.group])...)
		}
	}
	return rules
}

// openPort admits the clients to a node port, and the NLB to the port that it checks.
func openPort(protocol model.Protocol, nodePort, checkPort int32, clients, own []netip.Prefix) (rules []model.Rule) {
	for _, source := range clients {
		rules = append(append(rules, portRules(protocol, nodePort, source)...), mtuRule(source))
	}
	if checkPort == 0 {
		checkPort = nodePort
	}
	for _, source := range own {
		if !slices.ContainsFunc(rules, func(r model.Rule) bool {
			return r.Admits(model.TCP, checkPort) && r.Range.Bits() <= source.Bits() && r.Range.Overlaps(source)
		}) {
			rules = append(rules, portRules(model.TCP, checkPort, source)...)
		}
	}
	return rules
}

func (p *planner) nodeRuleDescription() string {
	return p.want.Deployment.NodeRuleDescription() + "/" + p.want.Name
}

func (p *planner) openNodes(want map[string][]model.Rule) (steps Steps) {
	for _, id := range slices.Sorted(maps.Keys(want)) {
		group, _ := model.Find(p.was.ELB.NodeGroups, func(g model.Group) bool { return g.ID == id })
		missing := model.Map(model.Without(want[id], model.Map(group.Rules, model.Rule.Bare)), func(r model.Rule) model.Rule {
			r.Description = p.nodeRuleDescription()
			return r
		})
		if missing != nil {
			steps = append(steps, p.add(model.OpenNodes{NodeGroup: id, Rules: missing})...)
		}
	}
	return steps
}

// closeNodes removes the NLB's other rules, which it finds by their descriptions
// in any group: its own, and those that cloud-provider-aws left.
func (p *planner) closeNodes(want map[string][]model.Rule, needs Steps) (steps Steps) {
	ours := []string{p.nodeRuleDescription()}
	switch known := model.Map(slices.Concat(p.want.Owners, p.want.Leaving), p.want.Deployment.OwnerTag); {
	case !p.want.Guest:
		ours = append(ours, model.ClientRulePrefix+p.want.Name, model.HealthRulePrefix+p.want.Name)
	case p.want.Restored || model.Without(p.was.ELB.Tags.Owners(), known) != nil:
		return nil // the rules may be those of an owner that cannot be asked
	}
	for _, group := range p.was.ELB.NodeGroups {
		unwanted := func(r model.Rule) bool { return !slices.Contains(want[group.ID], r.Bare()) }
		surplus := model.Filter(group.Rules, func(r model.Rule) bool { return slices.Contains(ours, r.Description) && unwanted(r) })
		if surplus == nil {
			continue
		}
		// All of that controller's NLBs share its rules for ICMP.
		rest := model.Without(group.Rules, surplus)
		surplus = append(surplus, model.Filter(rest, func(r model.Rule) bool {
			return r.Description == model.MTURule && unwanted(r) && !p.want.Guest && !slices.ContainsFunc(rest, func(other model.Rule) bool {
				return other.Range == r.Range && strings.HasPrefix(other.Description, model.ClientRulePrefix)
			})
		})...)
		steps = append(steps, p.add(model.CloseNodes{NodeGroup: group.ID, Rules: surplus}, needs)...)
	}
	return steps
}
