package elbv2

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const ipv4 = "ipv4"

type subnetMapping struct{ SubnetID, AllocationID, PrivateIPv4Address string }

// subnetChoice is the part of a request that places an NLB.
type subnetChoice struct {
	Subnets        []string
	SubnetMappings []subnetMapping
	IPAddressType  string
}

// apply gives an NLB the chosen subnets and addresses, in place of its own.
func (in subnetChoice) apply(tx *world.Tx, n *world.NLB) (err error) {
	switch {
	case (len(in.Subnets) == 0) == (len(in.SubnetMappings) == 0):
		return lbapi.Invalid("Exactly one of Subnets and SubnetMappings must be specified.")
	case cmp.Or(in.IPAddressType, ipv4) != ipv4:
		return lbapi.Invalid("The sandbox has only the IpAddressType ipv4.")
	}
	ids := slices.Concat(in.Subnets, wire.Map(in.SubnetMappings, func(m subnetMapping) string { return m.SubnetID }))
	kept := slices.DeleteFunc(slices.Clone(n.Subnets), func(id string) bool { return !slices.Contains(ids, id) })
	if len(world.Set(ids)) < len(ids) {
		return lbapi.Misconfigured("A subnet can be specified only once.")
	}
	if n.VPC, err = lbapi.CheckSubnets(tx, n.Scheme, n.VPC, kept, world.Without(ids, kept)); err != nil {
		return err
	}
	n.Subnets, n.Addresses = world.Set(ids), map[string]world.NLBAddress{}
	for _, m := range in.SubnetMappings {
		if err := m.check(tx, n.Scheme); err != nil {
			return err
		}
		if address := (world.NLBAddress{AllocationID: m.AllocationID, PrivateIP: m.PrivateIPv4Address}); address != (world.NLBAddress{}) {
			n.Addresses[m.SubnetID] = address
		}
	}
	return nil
}

func (m subnetMapping) check(tx *world.Tx, scheme string) error {
	switch subnet := tx.Subnets[m.SubnetID]; {
	case m.AllocationID != "" && scheme != world.InternetFacing:
		return lbapi.Misconfigured("Elastic IPs are not supported for load balancers with the scheme internal.")
	case m.AllocationID != "" && (tx.ElasticIPs[m.AllocationID] == "" || tx.Seen.ElasticIPs[m.AllocationID] == ""):
		return wire.Errorf("AllocationIdNotFound", "The allocation ID '%s' does not exist", m.AllocationID)
	case m.PrivateIPv4Address != "" && scheme != world.Internal:
		return lbapi.Misconfigured("A private IPv4 address can be specified only for load balancers with the scheme internal.")
	case m.PrivateIPv4Address != "" && !assignable(subnet, m.PrivateIPv4Address):
		return lbapi.Misconfigured("The address '%s' is reserved, or not in subnet %s (%s).", m.PrivateIPv4Address, subnet.ID, subnet.CIDR)
	}
	return nil
}

// assignable leaves out a subnet's first four addresses and its last, which AWS keeps.
func assignable(s *world.Subnet, ip string) bool {
	address, err := netip.ParseAddr(ip)
	cidr, _ := netip.ParsePrefix(s.CIDR) // the zero prefix contains nothing
	return err == nil && cidr.Contains(address) && s.Host(3).Less(address) && cidr.Contains(address.Next())
}

// checkAddressesFree refuses an address that is used twice, or was until lately.
func checkAddressesFree(tx *world.Tx, n *world.NLB) error {
	for subnet, address := range n.Addresses {
		taken := false
		for _, other := range slices.Concat(world.Sorted(tx.NLBs), world.Sorted(tx.Seen.NLBs)) {
			for otherSubnet, a := range other.Addresses {
				taken = taken || a == address && (other.ARN != n.ARN || otherSubnet != subnet) && (a.PrivateIP == "" || otherSubnet == subnet)
			}
		}
		for _, i := range tx.Instances {
			taken = taken || i.Subnet == subnet && i.PrivateIP == address.PrivateIP && i.State != world.Terminated
		}
		if taken {
			return wire.Errorf("ResourceInUse", "The address '%s' is already in use", address.AllocationID+address.PrivateIP)
		}
	}
	return nil
}

type setSubnetsInput struct {
	ofNLB
	subnetChoice
}

func setSubnets(tx *world.Tx, n *world.NLB, in setSubnetsInput) (out subnetsOutput, err error) {
	old := n.Clone()
	if err := in.apply(tx, n); err != nil {
		return out, err
	}
	zones := lbapi.Zones(tx.World, old.Subnets)
	for _, id := range n.Subnets {
		s := tx.Subnets[id]
		if s != nil && slices.Contains(zones, s.Zone) && (!slices.Contains(old.Subnets, id) || old.Addresses[id] != n.Addresses[id]) {
			return out, lbapi.Misconfigured("The subnet and the address of a network load balancer cannot be changed in %s, which stays enabled.", s.Zone)
		}
	}
	return describeSubnets(tx.World, n), checkAddressesFree(tx, n)
}

type subnetsOutput struct {
	AvailabilityZones wire.Members[zoneDescription]
	IPAddressType     string `xml:"IpAddressType"`
}

type zoneDescription struct {
	ZoneName              string
	SubnetID              string `xml:"SubnetId"`
	LoadBalancerAddresses wire.Members[addressDescription]
}

type addressDescription struct {
	IPAddress          string `xml:"IpAddress,omitempty"`
	AllocationID       string `xml:"AllocationId,omitempty"`
	PrivateIPv4Address string `xml:",omitempty"`
}

func describeSubnets(w *world.World, n *world.NLB) subnetsOutput {
	return subnetsOutput{wire.Map(n.Subnets, func(id string) zoneDescription {
		zone := zoneDescription{SubnetID: id}
		if s := w.Subnets[id]; s != nil {
			zone.ZoneName = s.Zone
		}
		if a, ok := n.Addresses[id]; ok {
			zone.LoadBalancerAddresses = []addressDescription{{w.ElasticIPs[a.AllocationID], a.AllocationID, a.PrivateIP}}
		}
		return zone
	}), ipv4}
}

type setGroupsInput struct {
	ofNLB
	SecurityGroups []string
}

type setGroupsOutput struct {
	Groups wire.Members[string] `xml:"SecurityGroupIds"`
}

func setGroups(tx *world.Tx, n *world.NLB, in setGroupsInput) (out setGroupsOutput, err error) {
	if len(n.Groups) == 0 {
		return out, lbapi.Misconfigured("Security groups cannot be set on a network load balancer that was created without any.")
	}
	return setGroupsOutput{in.SecurityGroups}, lbapi.SetGroups(tx, n.VPC, &n.Groups, in.SecurityGroups)
}
