package world

import (
	"net/netip"
	"slices"
)

// The instance states that the sandbox treats specially.
const (
	Running    = "running"
	Terminated = "terminated"
)

// AllProtocols is the protocol of a rule that admits everything from its source.
const AllProtocols = "-1"

// Network is a VPC. It has two route tables, a public and a private one.
type Network struct {
	ID              string
	CIDR            string
	InternetGateway string // "" if it has none
	DefaultGroup    string
	// PublicMainTable makes the public table the main one, so that it is the
	// public subnets, not the private ones, that no table lists.
	PublicMainTable bool
	Tags            map[string]string
}

// Subnet is a VPC's subnet.
type Subnet struct {
	ID            string
	VPC           string
	Zone          string // availability zone
	CIDR          string
	Public        bool // routed to the VPC's internet gateway
	FreeAddresses int32
	Tags          map[string]string
}

// Instance is an EC2 instance, and the sample node that runs on it.
type Instance struct {
	ID        string
	Subnet    string
	VPC       string
	Zone      string
	PrivateIP string
	State     string // pending, running, stopping, stopped, shutting-down or terminated
	Groups    []string
	Tags      map[string]string
	// Unhealthy makes the node fail every health check, though it still serves.
	Unhealthy bool
	// ClosedPorts are the node ports on which nothing listens.
	ClosedPorts []int32
}

// Group is a security group.
type Group struct {
	ID          string
	Name        string
	Description string
	VPC         string
	Rules       []Rule // inbound, in the order of their granting
	Tags        map[string]string
}

// Rule admits one source: a CIDR, a prefix list or a group.
type Rule struct {
	Protocol    string // tcp, udp, icmp, icmpv6, a number, or -1 for all
	FromPort    int32  // for ICMP, the type
	ToPort      int32  // for ICMP, the code
	CIDR        string // IPv4 or IPv6
	PrefixList  string
	Group       string
	Description string
}

// Source is where a connection comes from.
type Source struct {
	Address netip.Addr
	Groups  []string
}

// Admits reports whether one of groups lets a TCP connection in to a port.
func (s State) Admits(groups []string, from Source, port int32) bool {
	return s.AdmitsProtocol(groups, from, "tcp", port)
}

// AdmitsProtocol is Admits for tcp or udp.
func (s State) AdmitsProtocol(groups []string, from Source, protocol string, port int32) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(from.Address)
	}
	admits := func(r Rule) bool {
		open := r.Protocol == AllProtocols || r.Protocol == protocol && r.FromPort <= port && port <= r.ToPort
		return open && (slices.Contains(from.Groups, r.Group) || contains(r.CIDR) ||
			slices.ContainsFunc(s.PrefixLists[r.PrefixList], contains))
	}
	return slices.ContainsFunc(groups, func(id string) bool {
		return s.Groups[id] != nil && slices.ContainsFunc(s.Groups[id].Rules, admits)
	})
}

// Clone returns a copy that shares nothing with n.
func (n *Network) Clone() *Network {
	c := *n
	c.Tags = cloneMap(n.Tags)
	return &c
}

// Clone returns a copy that shares nothing with s.
func (s *Subnet) Clone() *Subnet {
	c := *s
	c.Tags = cloneMap(s.Tags)
	return &c
}

// Clone returns a copy that shares nothing with i.
func (i *Instance) Clone() *Instance {
	c := *i
	c.Groups = slices.Clone(i.Groups)
	c.ClosedPorts = slices.Clone(i.ClosedPorts)
	c.Tags = cloneMap(i.Tags)
	return &c
}

// Clone returns a copy that shares nothing with g.
func (g *Group) Clone() *Group {
	c := *g
	c.Rules = slices.Clone(g.Rules)
	c.Tags = cloneMap(g.Tags)
	return &c
}
