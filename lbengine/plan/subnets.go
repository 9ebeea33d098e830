package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// minFreeAddresses is what AWS wants free in each subnet of an ELB.
const minFreeAddresses = 8

// Subnets returns the subnets that an LB should be in, one per zone, given the
// VPC's and those that its ELB is in now. They are in the order of its Addresses.
func Subnets(want model.Desired, vpc []model.Subnet, current []string) ([]model.Subnet, error) {
	subnets, err := choose(want, vpc, current)
	if err == nil && want.Addresses != nil && len(want.Addresses) != len(subnets) {
		return nil, model.Problemf(model.Conflict, "subnets", "there are %d addresses for the %d subnets %s; give one for each, or name the subnets in aws-load-balancer-subnets",
			len(want.Addresses), len(subnets), model.List(subnetIDs(subnets)))
	}
	return subnets, err
}

func addresses(want model.Desired, subnets []model.Subnet) map[string]string {
	bySubnet := map[string]string{}
	for i, address := range want.Addresses {
		bySubnet[subnets[i].ID] = address
	}
	return bySubnet
}

func choose(want model.Desired, vpc []model.Subnet, current []string) ([]model.Subnet, error) {
	usable := func(s model.Subnet) bool {
		return s.FreeAddresses >= minFreeAddresses || slices.Contains(current, s.ID)
	}
	if want.Subnets != nil {
		return named(want.Subnets, vpc, usable)
	}

	// A subnet, once discovered, is kept: retagging a VPC must not move an ELB.
	chosen := map[string]model.Subnet{}
	for _, s := range vpc {
		if slices.Contains(want.Footprint.Subnets, s.ID) {
			chosen[s.Zone] = s
		}
	}
	suitable := candidates(want, vpc, current)
	addressed := want.Addresses != nil && len(want.Addresses) == len(chosen) // a new zone would have none
	for _, s := range model.Filter(suitable, usable) {
		if _, taken := chosen[s.Zone]; !taken && !addressed {
			chosen[s.Zone] = s
		}
	}
	switch {
	case len(chosen) > 0:
		return slices.SortedFunc(maps.Values(chosen), func(a, b model.Subnet) int { return cmp.Compare(a.Zone, b.Zone) }), nil
	case suitable != nil:
		return nil, model.Problemf(model.Conflict, "subnets", "%s would suit, but none has the %d free addresses that an ELB needs; free some or add a subnet",
			model.List(subnetIDs(suitable)), minFreeAddresses)
	}
	return nil, model.Problemf(model.Conflict, "subnets", "the VPC has none for an %s load balancer; tag one in each zone %s, or name them in aws-load-balancer-subnets",
		model.Scheme(want.Internal), RoleTag(want.Internal))
}

// RoleTag returns the tag that marks the subnets for a scheme.
func RoleTag(internal bool) string {
	if internal {
		return "kubernetes.io/role/internal-elb"
	}
	return "kubernetes.io/role/elb"
}

// candidates returns the subnets that suit an LB, best first: those with the
// role tag or, in a VPC with none, those that could work and are not set aside
// for other clusters.
func candidates(want model.Desired, vpc []model.Subnet, current []string) []model.Subnet {
	clusters := model.Map(want.Owners, func(k model.ClaimKey) string { return k.Cluster })
	owners := func(s model.Subnet) bool { return model.Common(s.Tags.Clusters(), clusters) != nil }
	tagged := func(s model.Subnet) bool { _, ok := s.Tags[RoleTag(want.Internal)]; return ok }
	reachable := func(s model.Subnet) bool { return want.Internal || s.Public }

	var suitable []model.Subnet
	for _, suits := range []func(model.Subnet) bool{
		func(s model.Subnet) bool { return tagged(s) && reachable(s) },
		tagged, // the way to the internet may lead through a firewall
		func(s model.Subnet) bool { return reachable(s) && (owners(s) || s.Tags.Clusters() == nil) },
	} {
		if suitable = model.Filter(vpc, func(s model.Subnet) bool { return !s.Edge && suits(s) }); suitable != nil {
			break
		}
	}
	rank := func(s model.Subnet) (rank int) {
		for _, merit := range []bool{slices.Contains(current, s.ID), s.Public != want.Internal, owners(s)} {
			if rank *= 2; !merit {
				rank++
			}
		}
		return rank
	}
	slices.SortFunc(suitable, func(a, b model.Subnet) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.ID, b.ID)) })
	return suitable
}

func named(names []string, vpc []model.Subnet, usable func(model.Subnet) bool) ([]model.Subnet, error) {
	var chosen []model.Subnet
	var problems model.Problems
	for _, name := range names {
		matches := model.Filter(vpc, func(s model.Subnet) bool { return s.ID == name || s.Tags["Name"] == name })
		if len(matches) != 1 {
			problems.Addf(model.Conflict, "subnets", "%d subnets of the VPC have the id or Name tag %q; name exactly one", len(matches), name)
			continue
		}
		s := matches[0]
		switch i := slices.IndexFunc(chosen, func(other model.Subnet) bool { return other.Zone == s.Zone }); {
		case s.Edge:
			problems.Addf(model.Conflict, "subnets", "%s is not in an ordinary availability zone, so it cannot hold an ELB; leave it out", s.ID)
		case !usable(s):
			problems.Addf(model.Conflict, "subnets", "%s has %d free addresses, and an ELB needs %d; free some or name another", s.ID, s.FreeAddresses, minFreeAddresses)
		case i < 0:
			chosen = append(chosen, s)
		case chosen[i].ID != s.ID:
			problems.Addf(model.Conflict, "subnets", "%s and %s are both in %s; name one per zone", chosen[i].ID, s.ID, s.Zone)
		}
	}
	if problems != nil {
		return nil, problems
	}
	return chosen, nil
}

func subnetIDs(subnets []model.Subnet) []string {
	return model.Union(model.Map(subnets, func(s model.Subnet) string { return s.ID }))
}

// chooseSubnets returns nil, and records the problem, if there are none to use.
func (p *planner) chooseSubnets() []model.Subnet {
	subnets, err := Subnets(p.want, p.was.Subnets, p.was.ELB.Subnets)
	if err != nil {
		p.Problems = append(p.Problems, model.ProblemsOf(err)...)
	}
	if private := model.Filter(subnets, func(s model.Subnet) bool { return !s.Public }); private != nil && !p.want.Internal {
		p.Problems.Addf(model.Warning, "subnets", "%s have no route to an internet gateway, so clients may not reach the load balancer there",
			model.List(subnetIDs(private)))
	}
	return subnets
}
