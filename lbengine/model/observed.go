package model

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// ReadLag is how long a read from AWS is not trusted to show a write. A longer
// lag costs a repeated write, which AWS ignores or refuses.
const ReadLag = 10 * time.Second

// Observed is what AWS has for one LB. Its slices and maps are never written
// to, so a copy of the struct is a snapshot.
type Observed struct {
	ELB   ELB
	Front Group // zero if there is none

	// The rest is common to many LBs, and is looked up for each plan.
	BackendGroup string
	FormerGroup  string   // the attached group that cloud-provider-aws made
	Admitting    []string // node groups that admit the LB
	Subnets      []Subnet // all of the VPC's
	Slots        []Slot
	SlotsUnknown bool // Route 53 could not be read
}

// ELB is a load balancer of either kind.
type ELB struct {
	Network

	Name, DNSName, ZoneID string
	NLB                   bool
	Internal              bool
	Listeners             []Listener
	Attributes            Attributes
	Instances             []string
	Subnets               []string
	Groups                []string
	Tags                  Tags
	Admits                []netip.Prefix // by any group on any listener, when last read
	OpenPorts             []int32        // listeners that admit everyone, likewise

	// The rest is a Classic ELB's.
	ListenerPolicies map[int32][]string // by port
	ProxyPorts       []int32            // node ports; the setting outlives a listener
	Policies         []string
	HealthCheck      HealthCheck
}

// Exists tells an ELB from the zero value.
func (e ELB) Exists() bool { return e.DNSName != "" }

// Group is a security group.
type Group struct {
	ID, Name, Description string
	Rules                 []Rule
	Tags                  Tags
}

// AnyProtocol is the protocol of a rule that admits everything.
const AnyProtocol = "-1"

// Rule admits one source to a range of ports.
type Rule struct {
	Protocol string
	From, To int32 // for ICMP, the type and the code

	// The source is one of these three.
	Range      netip.Prefix
	Group      string
	PrefixList string

	GroupOwner  string
	Description string
}

// Bare returns the rule without the fields that are no part of its identity.
func (r Rule) Bare() Rule {
	r.GroupOwner, r.Description = "", ""
	return r
}

// Admits reports whether the rule covers a port.
func (r Rule) Admits(protocol Protocol, port int32) bool {
	return r.Protocol == AnyProtocol || slices.Contains(protocol.Transports(), r.Protocol) && r.From <= port && port <= r.To
}

func (r Rule) String() string {
	source := r.Group + r.PrefixList
	if r.Range.IsValid() {
		source = r.Range.String()
	}
	switch {
	case r.Protocol == AnyProtocol:
		return "all traffic from " + source
	case r.Protocol == "icmp":
		return fmt.Sprintf("icmp %d/%d from %s", r.From, r.To, source)
	case r.From == r.To:
		return fmt.Sprintf("%s %d from %s", r.Protocol, r.From, source)
	}
	return fmt.Sprintf("%s %d-%d from %s", r.Protocol, r.From, r.To, source)
}

// Running is the only state in which an instance can be registered.
const Running = "running"

// Instance is an EC2 instance.
type Instance struct {
	ID, Zone      string
	State         string   // EC2's word, or why else the instance cannot be used
	Clusters      []string // that its tags name
	Groups        []string
	ClusterGroups []string // those of several Groups that have a cluster's tag
}

// NodeGroup returns the group in which the instance is to admit load balancers.
// Among several untagged groups there is no telling what else one guards.
func (i Instance) NodeGroup() (string, bool) {
	switch {
	case len(i.ClusterGroups) > 0:
		return i.ClusterGroups[0], true
	case len(i.Groups) == 1:
		return i.Groups[0], true
	}
	return "", false
}

// Unusable returns those of the instances that cannot be registered.
func Unusable(ids []string, known map[string]Instance) []string {
	return Filter(ids, func(id string) bool { return known[id].State != Running })
}

// Foreign returns those of the instances that are not tagged as a cluster's.
func Foreign(ids []string, known map[string]Instance, cluster string) []string {
	return Filter(ids, func(id string) bool { return !slices.Contains(known[id].Clusters, cluster) })
}

// NotOwn words the refusal of foreign instances, alike whether or not they exist.
func NotOwn(ids []string, cluster string) string {
	return fmt.Sprintf("the VPC has no instance %s with the tag %s%s", List(ids), clusterTagPrefix, cluster)
}

// ListStates names instances, each with its state.
func ListStates(ids []string, known map[string]Instance) string {
	return List(Map(ids, func(id string) string { return id + " (" + known[id].State + ")" }))
}

// Health is an ELB's verdict on an instance.
type Health struct {
	InstanceID, State, Reason string
}

// The verdicts, as a Classic ELB words them.
const (
	InService    = "InService"
	OutOfService = "OutOfService"
)

// InService reports whether the instance gets traffic.
func (h Health) InService() bool { return h.State == InService }

// Subnet is a subnet of the VPC.
type Subnet struct {
	ID, Zone      string
	Range         netip.Prefix
	Public        bool // it routes to an internet gateway
	Edge          bool // it is in a Local Zone or the like, where no ELB can be
	FreeAddresses int32
	Tags          Tags
}
