package world

import (
	"fmt"
	"slices"
)

// Scope is an account in a region. The ids of what is seeded follow from it.
type Scope struct{ Account, Region string }

// Home is the scope of a sandbox that was not added to another.
var Home = Scope{Account, Region}

// canonicalZones holds, by region, the hosted zones that AWS keeps its load
// balancers' names in.
var canonicalZones = map[string]struct{ elb, nlb string }{
	Region:           {ELBZoneID, NLBZoneID},
	"us-east-2":      {"Z3AADJGX6KTTL2", "ZLMOA37VPKANP"},
	"us-west-1":      {"Z368ELLRRE2KJ0", "Z24FKFUX50B4VW"},
	"us-west-2":      {"Z1H1FL5HABSF5", "Z18D5FSROUN65G"},
	"eu-west-1":      {"Z32O12XQLNTSW2", "Z2IFOLAFXWLO4F"},
	"eu-west-2":      {"ZHURV8PSTC4K8", "ZD4D7Y8KGAS4G"},
	"eu-central-1":   {"Z215JYRZR1TBD5", "Z3F0SRJ5LGBH90"},
	"ap-northeast-1": {"Z14GRHDCWA56QT", "Z31USIVHYNEOWT"},
	"ap-southeast-1": {"Z1LMS91P8CMLE5", "ZKVM4W9LS7TM"},
	"ap-southeast-2": {"Z1GM3OXH4ZPM65", "ZCT6FZBF4DROD"},
}

// Regions returns the regions that a Scope can be in.
func Regions() []string { return Keys(canonicalZones) }

// CanonicalZone returns the hosted zone that an alias must name if the
// canonical name is in a domain of load balancers, or else "".
func CanonicalZone(name string) string {
	for region, zones := range canonicalZones {
		switch s := (Scope{Region: region}); {
		case Within(name, s.ELBDomain()+"."):
			return zones.elb
		case Within(name, s.NLBDomain()+"."):
			return zones.nlb
		}
	}
	return ""
}

// ELBDomain is what the names of Classic ELBs end in.
func (s Scope) ELBDomain() string { return s.Region + ".elb.amazonaws.com" }

// NLBDomain is what the names of NLBs end in.
func (s Scope) NLBDomain() string { return "elb." + s.Region + ".amazonaws.com" }

// ELBZoneID is the hosted zone of ELBDomain.
func (s Scope) ELBZoneID() string { return canonicalZones[s.Region].elb }

// NLBZoneID is the hosted zone of NLBDomain.
func (s Scope) NLBZoneID() string { return canonicalZones[s.Region].nlb }

// ARN names a resource of a regional service.
func (s Scope) ARN(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, s.Region, s.Account, resource)
}

// VPC returns the id of the seeded VPC.
func (s Scope) VPC() string { return s.wellKnown("vpc", VPC) }

// OfficeGroup returns the id of another team's group.
func (s Scope) OfficeGroup() string { return s.wellKnown("sg", OfficeGroup) }

// Certificate returns the ARN of the first seeded certificate.
func (s Scope) Certificate() string { return s.ARN("acm", firstCertificate) }

// SecondCertificate returns the ARN of the other.
func (s Scope) SecondCertificate() string { return s.ARN("acm", secondCertificate) }

// Nodes returns the ids of a seeded cluster's instances, by zone.
func (s Scope) Nodes(cluster string) []string {
	if !slices.Contains(seededClusters, cluster) {
		return nil
	}
	return s.perZone("i", cluster)
}

// NodeGroup returns the id of the group that a cluster's nodes are in.
func (s Scope) NodeGroup(cluster string) string { return s.id("sg", "nodes/"+cluster) }

// PublicSubnets returns the ids of the seeded public subnets, by zone.
func (s Scope) PublicSubnets() []string { return s.perZone("subnet", "public") }

// PrivateSubnets returns the ids of the seeded private subnets, by zone.
func (s Scope) PrivateSubnets() []string { return s.perZone("subnet", "private") }

func (s Scope) availabilityZones() []string {
	return []string{s.Region + "a", s.Region + "b", s.Region + "c"}
}

func (s Scope) perZone(kind, name string) []string {
	var ids []string
	for _, zone := range s.availabilityZones() {
		ids = append(ids, s.id(kind, name+"/"+zone))
	}
	return ids
}

// id is StableID with a different result in each scope.
func (s Scope) id(kind, name string) string {
	if s != Home {
		name = s.Account + "/" + s.Region + "/" + name
	}
	return StableID(kind, name)
}

func (s Scope) wellKnown(kind, atHome string) string {
	if s == Home {
		return atHome
	}
	return s.id(kind, atHome)
}
