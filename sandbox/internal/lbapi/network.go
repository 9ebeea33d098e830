package lbapi

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxGroups = 5

// Zones returns the availability zones of subnets, sorted.
func Zones(w *world.World, subnets []string) []string {
	var zones []string
	for _, id := range subnets {
		if s := w.Subnets[id]; s != nil {
			zones = append(zones, s.Zone)
		}
	}
	return world.Set(zones)
}

// CheckSubnets refuses subnets that a load balancer cannot add to those that it
// has. It returns their VPC, which must be vpc unless that is empty.
func CheckSubnets(tx *world.Tx, scheme, vpc string, has, added []string) (string, error) {
	taken := Zones(tx.World, has)
	for _, id := range added {
		s := tx.Subnets[id]
		if s == nil {
			return "", wire.Errorf("SubnetNotFound", "The subnet ID '%s' does not exist", id)
		}
		vpc = cmp.Or(vpc, s.VPC)
		cidr, _ := netip.ParsePrefix(s.CIDR)
		switch network := tx.VPCs[s.VPC]; {
		case s.VPC != vpc:
			return "", Misconfigured("Subnet %s is not in the load balancer's VPC, %s.", id, vpc)
		case network == nil, scheme == world.InternetFacing && network.InternetGateway == "":
			return "", wire.Errorf("InvalidSubnet", "VPC %s has no internet gateway", s.VPC)
		case cidr.Bits() > 27 || s.FreeAddresses < 8:
			return "", wire.Errorf("InvalidSubnet", "Not enough IP space available in %s. ELB requires at least 8 free IP addresses in each subnet.", id)
		case slices.Contains(taken, s.Zone):
			return "", ZoneTaken(s)
		}
		taken = append(taken, s.Zone)
	}
	return vpc, nil
}

// ZoneTaken returns the error for a second subnet in one zone.
func ZoneTaken(s *world.Subnet) error {
	return Misconfigured("ELB cannot be attached to multiple subnets in the same AZ: %s is in %s.", s.ID, s.Zone)
}

// SetGroups replaces the groups of a load balancer in a VPC.
func SetGroups(tx *world.Tx, vpc string, groups *[]string, ids []string) error {
	if len(ids) > maxGroups {
		return Misconfigured("A load balancer can have at most %d security groups.", maxGroups)
	}
	for _, id := range ids {
		g := tx.Groups[id]
		if g == nil || tx.Seen.Groups[id] == nil {
			return wire.Errorf("InvalidSecurityGroup", "The security group '%s' does not exist", id)
		}
		if g.VPC != vpc {
			return Misconfigured("Security group %s is not in the load balancer's VPC, %s.", id, vpc)
		}
	}
	tx.Release(world.Without(*groups, ids))
	*groups = world.Set(ids)
	return Required("SecurityGroups", ids)
}

// Unfit returns why an instance cannot be registered in a VPC, or "" if it can.
func Unfit(tx *world.Tx, vpc, id string) string {
	switch i := tx.Instances[id]; {
	case i == nil || tx.Seen.Instances[id] == nil:
		return "does not exist"
	case i.State != world.Running:
		return "is not in running state"
	case i.VPC != vpc:
		return "is not in the same VPC as ELB"
	}
	return ""
}
