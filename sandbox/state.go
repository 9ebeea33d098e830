package sandbox

import "github.com/lbaas-project/lbaas/sandbox/internal/world"

// What a new sandbox holds. These values never change, so examples can name them.
const (
	Account = world.Account
	Region  = world.Region
	// VPC has an internet gateway, and a public and a private subnet in each of three zones.
	VPC = world.VPC
	// Certificate and SecondCertificate are ACM ARNs.
	Certificate       = world.Certificate
	SecondCertificate = world.SecondCertificate
	// Zone is a public hosted zone, and ZoneID its id.
	Zone   = world.Zone
	ZoneID = world.ZoneID
	// OfficeGroup is another team's group. It admits 203.0.113.0/24 on TCP 80 and 443.
	OfficeGroup = world.OfficeGroup
	// ELBZoneID is the hosted zone that an alias to an ELB in Region must name.
	ELBZoneID = world.ELBZoneID
	// NLBZoneID is the same for an NLB.
	NLBZoneID = world.NLBZoneID
)

// Nodes returns the seeded instances of cluster blue or green, one per zone.
func Nodes(cluster string) []string { return world.Home.Nodes(cluster) }

// NodeGroup returns the security group of a cluster's nodes. It starts with no rules.
func NodeGroup(cluster string) string { return world.Home.NodeGroup(cluster) }

// PublicSubnets returns the seeded subnets tagged kubernetes.io/role/elb, by zone.
func PublicSubnets() []string { return world.Home.PublicSubnets() }

// PrivateSubnets returns those tagged kubernetes.io/role/internal-elb, by zone.
func PrivateSubnets() []string { return world.Home.PrivateSubnets() }

type (
	// State is everything in the account.
	State = world.State
	// Quotas are the account's adjustable limits.
	Quotas = world.Quotas

	// ELB is a Classic Load Balancer.
	ELB = world.ELB
	// Listener is one front port of an ELB.
	Listener = world.Listener
	// Policy is a TLS or PROXY protocol policy of an ELB.
	Policy = world.Policy
	// Attributes are an ELB's attributes.
	Attributes = world.Attributes
	// AccessLog is an ELB's access log attribute.
	AccessLog = world.AccessLog
	// HealthCheck is how an ELB probes its instances.
	HealthCheck = world.HealthCheck

	// NLB is a Network Load Balancer.
	NLB = world.NLB
	// NLBListener is one front port of an NLB.
	NLBListener = world.NLBListener
	// NLBAddress is the fixed address of an NLB in a subnet.
	NLBAddress = world.NLBAddress
	// TargetGroup is what an NLB's listener points at.
	TargetGroup = world.TargetGroup
	// Target is a port of an instance.
	Target = world.Target
	// TargetCheck is how an NLB probes a group's targets.
	TargetCheck = world.TargetCheck

	// Network is a VPC.
	Network = world.Network
	// Subnet is a VPC's subnet.
	Subnet = world.Subnet
	// Instance is an EC2 instance.
	Instance = world.Instance
	// Group is a security group.
	Group = world.Group
	// Rule is an inbound rule with one source.
	Rule = world.Rule

	// HostedZone is a Route 53 zone.
	HostedZone = world.HostedZone
	// Record is a record set.
	Record = world.Record
	// Alias is the target of an alias record.
	Alias = world.Alias
)

// Source is where a connection comes from, for State.Admits.
type Source = world.Source
