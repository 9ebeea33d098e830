package elb

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxGroups = 5

func zones(w *world.World, e *world.ELB) []string {
	var zones []string
	for _, id := range e.Subnets {
		if s := w.Subnets[id]; s != nil {
			zones = append(zones, s.Zone)
		}
	}
	return world.Set(zones)
}

func addSubnets(tx *world.Tx, e *world.ELB, ids []string) error {
	for _, id := range ids {
		s := tx.Subnets[id]
		if s == nil {
			return wire.Errorf("SubnetNotFound", "The subnet ID '%s' does not exist", id)
		}
		e.VPC = cmp.Or(e.VPC, s.VPC)
		cidr, _ := netip.ParsePrefix(s.CIDR)
		switch vpc := tx.VPCs[s.VPC]; {
		case s.VPC != e.VPC:
			return misconfigured("Subnet %s is not in the load balancer's VPC, %s.", id, e.VPC)
		case vpc == nil, e.Scheme == world.InternetFacing && vpc.InternetGateway == "":
			return wire.Errorf("InvalidSubnet", "VPC %s has no internet gateway", s.VPC)
		case cidr.Bits() > 27 || s.FreeAddresses < 8:
			return wire.Errorf("InvalidSubnet", "Not enough IP space available in %s. ELB requires at least 8 free IP addresses in each subnet.", id)
		case slices.Contains(zones(tx.World, e), s.Zone):
			return zoneTaken(s)
		}
		e.Subnets = world.Set(e.Subnets, []string{id})
	}
	return required("Subnets", ids)
}

func zoneTaken(s *world.Subnet) error {
	return misconfigured("ELB cannot be attached to multiple subnets in the same AZ: %s is in %s.", s.ID, s.Zone)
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
	lingering := zones(tx.Seen, tx.Seen.ELBs[e.Name])
	for _, id := range in.Subnets {
		if s := tx.Subnets[id]; slices.Contains(lingering, s.Zone) {
			return out, zoneTaken(s)
		}
	}
	return subnetsOutput{e.Subnets}, nil
}

func detachSubnets(_ *world.Tx, e *world.ELB, in subnetsInput) (out subnetsOutput, err error) {
	if strangers := world.Without(in.Subnets, e.Subnets); len(strangers) > 0 {
		return out, misconfigured("Subnet %s is not attached to %s.", strangers[0], e.Name)
	}
	if e.Subnets = world.Without(e.Subnets, in.Subnets); len(e.Subnets) == 0 {
		return out, misconfigured("Requested configuration change for LoadBalancer %q is invalid because you attempted to detach all the subnets.", e.Name)
	}
	return subnetsOutput{e.Subnets}, required("Subnets", in.Subnets)
}

func setGroups(tx *world.Tx, e *world.ELB, ids []string) error {
	if len(ids) > maxGroups {
		return misconfigured("A load balancer can have at most %d security groups.", maxGroups)
	}
	for _, id := range ids {
		g := tx.Groups[id]
		if g == nil || tx.Seen.Groups[id] == nil {
			return wire.Errorf("InvalidSecurityGroup", "The security group '%s' does not exist", id)
		}
		if g.VPC != e.VPC {
			return misconfigured("Security group %s is not in the load balancer's VPC, %s.", id, e.VPC)
		}
	}
	tx.Release(world.Without(e.Groups, ids))
	e.Groups = world.Set(ids)
	return required("SecurityGroups", ids)
}

type groupsInput struct {
	named
	SecurityGroups []string
}

type groupsOutput struct{ SecurityGroups wire.Members[string] }

func applyGroups(tx *world.Tx, e *world.ELB, in groupsInput) (groupsOutput, error) {
	return groupsOutput{in.SecurityGroups}, setGroups(tx, e, in.SecurityGroups)
}
