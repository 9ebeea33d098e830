package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// moveSubnets attaches before it detaches. An ELB has one subnet per zone, so
// within a zone the old one must go first; zones then take turns.
func (p *planner) moveSubnets(want []string) {
	if want == nil {
		return
	}
	current := p.Result.ELB.Subnets
	inZone := map[string]string{}
	for _, id := range current {
		inZone[p.zoneOf(id)] = id
	}
	missing := model.Without(want, current)
	swaps := model.Filter(missing, func(id string) bool { return inZone[p.zoneOf(id)] != "" })
	attach := model.Without(missing, swaps)
	if swaps != nil && len(current)+len(attach) == 1 {
		// One subnet must always remain, so the ELB borrows one meanwhile.
		spare := model.Filter(candidates(p.want, p.was.Subnets, nil), func(s model.Subnet) bool {
			return s.Zone != p.zoneOf(current[0]) && s.FreeAddresses >= minFreeAddresses
		})
		if spare == nil {
			p.Problems.Addf(model.Conflict, "subnets", "AWS cannot swap an ELB's only subnet within its zone; name one in a second zone as well")
			return
		}
		attach = []string{spare[0].ID}
	}

	var last Steps
	if attach != nil {
		last = p.add(model.AttachSubnets{Subnets: attach})
	}
	for _, id := range swaps {
		last = p.add(model.DetachSubnets{Subnets: []string{inZone[p.zoneOf(id)]}}, last)
		last = p.add(model.AttachSubnets{Subnets: []string{id}}, last)
	}
	if surplus := model.Without(p.Result.ELB.Subnets, want); surplus != nil {
		p.add(model.DetachSubnets{Subnets: surplus}, last)
	}
}

// setSubnets adds and drops an NLB's zones. Within a zone, AWS can change neither
// its subnet nor its address.
func (p *planner) setSubnets(want []model.Subnet) {
	elb, asked := p.Result.ELB, addresses(p.want, want)
	// cloud-provider-aws pairs them with the subnets in an order of its own.
	reordered := model.Adoptable(elb.Name) && slices.Equal(slices.Sorted(maps.Values(asked)), slices.Sorted(maps.Values(elb.Addresses)))
	next := model.SetSubnets{Addresses: map[string]string{}}
	for _, s := range want {
		id, address := s.ID, asked[s.ID]
		if live, ok := model.Find(elb.Subnets, func(id string) bool { return p.zoneOf(id) == s.Zone }); ok {
			if live != id || address != elb.Addresses[live] && !reordered && (address != "" || !elb.Internal) {
				p.Problems.Addf(model.Conflict, "subnets", "in %s the NLB has %s, which AWS cannot change; ask for that again or, "+
					"at the cost of that zone's connections, leave the zone out and then add it back", s.Zone, strings.TrimSpace(live+" "+elb.Addresses[live]))
			}
			id, address = live, elb.Addresses[live]
		}
		if next.Subnets = model.Union(next.Subnets, []string{id}); address != "" {
			next.Addresses[id] = address
		}
	}
	if want != nil && !slices.Equal(next.Subnets, elb.Subnets) {
		p.add(next)
	}
}

func (p *planner) subnet(id string) model.Subnet {
	subnet, _ := model.Find(p.was.Subnets, func(s model.Subnet) bool { return s.ID == id })
	return subnet
}

func (p *planner) zoneOf(subnet string) string { return p.subnet(subnet).Zone }
