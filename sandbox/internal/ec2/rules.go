package ec2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type rulesInput struct {
	GroupID       string
	IPPermissions []permission
}

// parse returns the group, ready to be changed, and the rules that the request names.
func (in rulesInput) parse(tx *world.Tx) (*world.Group, []world.Rule, error) {
	if _, err := findGroup(tx, in.GroupID); err != nil {
		return nil, nil, err
	}
	if len(in.IPPermissions) == 0 {
		return nil, nil, missingParameter("ipPermissions")
	}
	var rules []world.Rule
	given := map[world.Rule]bool{}
	for _, p := range in.IPPermissions {
		flat, err := p.flatten()
		if err != nil {
			return nil, nil, err
		}
		for _, r := range flat {
			if given[identity(r)] {
				return nil, nil, invalid("The same permission must not appear multiple times")
			}
			given[identity(r)] = true
		}
		rules = append(rules, flat...)
	}
	return world.Edit(tx.Groups, in.GroupID), rules, nil
}

// identity is what makes two rules the same: all but the description.
func identity(r world.Rule) world.Rule {
	r.Description = ""
	return r
}

func indexOf(g *world.Group, r world.Rule) int {
	return slices.IndexFunc(g.Rules, func(other world.Rule) bool { return identity(other) == identity(r) })
}

func spell(r world.Rule) string {
	return fmt.Sprintf("peer: %s, %s, from port: %d, to port: %d, ALLOW", cmp.Or(r.CIDR, r.PrefixList, r.Group), r.Protocol, r.FromPort, r.ToPort)
}

func authorize(tx *world.Tx, in rulesInput) (done, error) {
	g, rules, err := in.parse(tx)
	if err != nil {
		return done{}, err
	}
	for _, r := range rules {
		if err := checkSource(tx, g, r); err != nil {
			return done{}, err
		}
		if indexOf(g, r) >= 0 {
			return done{}, wire.Errorf("InvalidPermission.Duplicate", "the specified rule %q already exists", spell(r))
		}
	}
	g.Rules = append(g.Rules, rules...)
	if quotaUsed(tx, g) > tx.Quotas.RulesPerGroup {
		return done{}, wire.Errorf("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group has been reached.")
	}
	return done{true}, nil
}

func checkSource(tx *world.Tx, g *world.Group, r world.Rule) error {
	switch {
	case r.CIDR != "":
	case r.PrefixList != "":
		if _, ok := tx.PrefixLists[r.PrefixList]; !ok {
			return prefixListKind.missing(r.PrefixList)
		}
	default:
		peer, err := findGroup(tx, r.Group)
		if err != nil {
			return err
		}
		if peer.VPC != g.VPC {
			return wire.Errorf(groupKind.notFound, "You have specified two resources that belong to different networks.")
		}
	}
	return nil
}

// quotaUsed counts the fuller of a group's two address families. A rule that
// names a group counts in both, and a prefix list counts once for each entry.
func quotaUsed(tx *world.Tx, g *world.Group) int {
	var ipv4, ipv6, both int
	for _, r := range g.Rules {
		cidrs := tx.PrefixLists[r.PrefixList]
		if r.CIDR != "" {
			cidrs = []string{r.CIDR}
		}
		if len(cidrs) == 0 {
			both++
		}
		for _, cidr := range cidrs {
			if isIPv6(cidr) {
				ipv6++
			} else {
				ipv4++
			}
		}
	}
	return both + max(ipv4, ipv6)
}

func revoke(tx *world.Tx, in rulesInput) (done, error) {
	g, rules, err := in.parse(tx)
	if err != nil {
		return done{}, err
	}
	for _, r := range rules {
		i := indexOf(g, r)
		if i < 0 {
			return done{}, wire.Errorf("InvalidPermission.NotFound", "The specified rule %q does not exist in this security group.", spell(r))
		}
		g.Rules = slices.Delete(g.Rules, i, i+1)
	}
	if len(g.Rules) == 0 {
		g.Rules = nil // so that a group which is empty again equals a new one
	}
	return done{true}, nil
}
