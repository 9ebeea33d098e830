package ec2

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var vpcListing = listing[world.Network]{
	kind:    vpcKind,
	maxPage: 1000,
	tags:    func(n *world.Network) map[string]string { return n.Tags },
	fields:  map[string]func(*world.Network) []string{"vpc-id": field(func(n *world.Network) string { return n.ID })},
}

type describeVPCsInput struct {
	query
	VpcID []string
}

type describeVPCsOutput struct {
	VPCs wire.Items[vpcDescription] `xml:"vpcSet"`
	paged
}

// network is what a VPC's description and a subnet's have in common.
type network struct {
	VPC   string          `xml:"vpcId"`
	CIDR  string          `xml:"cidrBlock"`
	Owner string          `xml:"ownerId"`
	State string          `xml:"state"`
	Tags  wire.Items[tag] `xml:"tagSet,omitempty"`
}

func describeNetwork(owner, vpc, cidr string, tags map[string]string) network {
	return network{vpc, cidr, owner, "available", describeTags(tags)}
}

type vpcDescription struct {
	network
	IsDefault bool                        `xml:"isDefault"`
	Blocks    wire.Items[cidrAssociation] `xml:"cidrBlockAssociationSet"`
}

type cidrAssociation struct {
	CIDR  string `xml:"cidrBlock"`
	State string `xml:"cidrBlockState>state"`
}

func describeVPCs(tx *world.Tx, in describeVPCsInput) (describeVPCsOutput, error) {
	vpcs, page, err := vpcListing.list(tx, tx.Seen.VPCs, in.VpcID, in.query)
	return describeVPCsOutput{wire.Map(vpcs, func(n *world.Network) vpcDescription {
		return vpcDescription{network: describeNetwork(tx.Account, n.ID, n.CIDR, n.Tags), Blocks: []cidrAssociation{{n.CIDR, "associated"}}}
	}), page}, err
}

var subnetListing = listing[world.Subnet]{
	kind:    subnetKind,
	maxPage: 1000,
	tags:    func(s *world.Subnet) map[string]string { return s.Tags },
	fields: map[string]func(*world.Subnet) []string{
		"subnet-id":         field(func(s *world.Subnet) string { return s.ID }),
		"vpc-id":            field(func(s *world.Subnet) string { return s.VPC }),
		"availability-zone": field(func(s *world.Subnet) string { return s.Zone }),
	},
}

type describeSubnetsInput struct {
	query
	SubnetID []string
}

type describeSubnetsOutput struct {
	Subnets wire.Items[subnetDescription] `xml:"subnetSet"`
	paged
}

type subnetDescription struct {
	network
	ID            string `xml:"subnetId"`
	Zone          string `xml:"availabilityZone"`
	FreeAddresses int32  `xml:"availableIpAddressCount"`
}

func describeSubnets(tx *world.Tx, in describeSubnetsInput) (describeSubnetsOutput, error) {
	subnets, page, err := subnetListing.list(tx, tx.Seen.Subnets, in.SubnetID, in.query)
	return describeSubnetsOutput{wire.Map(subnets, func(s *world.Subnet) subnetDescription {
		return subnetDescription{describeNetwork(tx.Account, s.VPC, s.CIDR, s.Tags), s.ID, s.Zone, s.FreeAddresses}
	}), page}, err
}
