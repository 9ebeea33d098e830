// Package ec2 stands in for EC2's security groups and tags, and for its
// listings of instances and networks.
package ec2

import (
	"regexp"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
)

// Service is the EC2 API.
var Service = &wire.Service{
	Name:      "ec2",
	Version:   "2016-11-15",
	Namespace: "http://ec2.amazonaws.com/doc/2016-11-15/",
	Protocol:  wire.EC2,
	Actions: map[string]wire.Action{
		"CreateSecurityGroup":           wire.Handle(createGroup),
		"DeleteSecurityGroup":           wire.Handle(deleteGroup),
		"DescribeSecurityGroups":        wire.Handle(describeGroups),
		"AuthorizeSecurityGroupIngress": wire.Handle(authorize),
		"RevokeSecurityGroupIngress":    wire.Handle(revoke),
		"CreateTags":                    wire.Handle(createTags),
		"DeleteTags":                    wire.Handle(deleteTags),
		"DescribeInstances":             wire.Handle(describeInstances),
		"DescribeAvailabilityZones":     wire.Handle(describeZones),
		"DescribeSubnets":               wire.Handle(describeSubnets),
		"DescribeRouteTables":           wire.Handle(describeRouteTables),
		"DescribeVpcs":                  wire.Handle(describeVPCs),
	},
}

// done is the result of a write that has nothing else to say.
type done struct {
	Return bool `xml:"return"`
}

// kind is a type of resource: how its ids begin, and its error codes.
type kind struct{ prefix, notFound, malformed string }

var (
	groupKind      = kind{"sg", "InvalidGroup.NotFound", "InvalidGroupId.Malformed"}
	instanceKind   = kind{"i", "InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed"}
	subnetKind     = kind{"subnet", "InvalidSubnetID.NotFound", "InvalidSubnetID.Malformed"}
	routeTableKind = kind{"rtb", "InvalidRouteTableID.NotFound", "InvalidRouteTableId.Malformed"}
	vpcKind        = kind{"vpc", "InvalidVpcID.NotFound", "InvalidVpcID.Malformed"}
	prefixListKind = kind{"pl", "InvalidPrefixListID.NotFound", "InvalidPrefixListId.Malformed"}
)

var idPattern = regexp.MustCompile(`^([a-z]+)-(?:[0-9a-f]{8}|[0-9a-f]{17})$`)

func (k kind) wellFormed(id string) bool {
	match := idPattern.FindStringSubmatch(id)
	return match != nil && match[1] == k.prefix
}

// missing returns the error for an id that names nothing.
func (k kind) missing(id string) error {
	if !k.wellFormed(id) {
		return wire.Errorf(k.malformed, "Invalid id: %q (expecting \"%s-...\")", id, k.prefix)
	}
	return wire.Errorf(k.notFound, "The ID '%s' does not exist", id)
}

func invalid(format string, args ...any) error {
	return wire.Errorf("InvalidParameterValue", format, args...)
}

func missingParameter(name string) error {
	return wire.Errorf("MissingParameter", "The request must contain the parameter %s", name)
}
