package elb

import (
	"cmp"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

func addSubnets(tx *world.Tx, e *world.ELB, ids []string) (err error) {
	e.VPC, err = lbapi.CheckSubnets(tx, e.Scheme, e.VPC, e.Subnets, ids)
	e.Subnets = world.Set(e.Subnets, ids)
	return cmp.Or(err, lbapi.Required("Subnets", ids))
}

type subnetsInput struct {
	named
	Subnets []string
}

type subnetsOutput struct{ Subnets wire.Members[string] }

func attachSubnets(tx *world.Tx, e *world.ELB, in subnetsInput) (out subnetsOutput, err error) {
	if err := addSubnets(tx, e, in.Subnets); err != nil {
		return out, err
	}
	// A detached subnet keeps its zone until reads have caught up.
	lingering := lbapi.Zones(tx.Seen, tx.Seen.ELBs[e.Name].Subnets)
	for _, id := range in.Subnets {
		if s := tx.Subnets[id]; slices.Contains(lingering, s.Zone) {
			return out, lbapi.ZoneTaken(s)
		}
	}
	return subnetsOutput{e.Subnets}, nil
}

func detachSubnets(_ *world.Tx, e *world.ELB, in subnetsInput) (out subnetsOutput, err error) {
	if strangers := world.Without(in.Subnets, e.Subnets); len(strangers) > 0 {
		return out, lbapi.Misconfigured("Subnet %s is not attached to %s.", strangers[0], e.Name)
	}
	if e.Subnets = world.Without(e.Subnets, in.Subnets); len(e.Subnets) == 0 {
		return out, lbapi.Misconfigured("Requested configuration change for LoadBalancer %q is invalid because you attempted to detach all the subnets.", e.Name)
	}
	return subnetsOutput{e.Subnets}, lbapi.Required("Subnets", in.Subnets)
}

type groupsInput struct {
	named
	SecurityGroups []string
}

type groupsOutput struct{ SecurityGroups wire.Members[string] }

func applyGroups(tx *world.Tx, e *world.ELB, in groupsInput) (groupsOutput, error) {
	return groupsOutput{in.SecurityGroups}, lbapi.SetGroups(tx, e.VPC, &e.Groups, in.SecurityGroups)
}
