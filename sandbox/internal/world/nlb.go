package world

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The protocols of an NLB's listeners and target groups.
const (
	TCP    = "TCP"
	UDP    = "UDP"
	TCPUDP = "TCP_UDP"
	TLS    = "TLS"
)

// CarriesUDP reports whether a listener or target group protocol takes datagrams.
func CarriesUDP(protocol string) bool { return protocol == UDP || protocol == TCPUDP }

// NLB is a Network Load Balancer. Its lists of ids are sorted.
type NLB struct {
	Name       string
	ARN        string
	DNSName    string
	Scheme     string
	VPC        string
	Created    time.Time
	Active     time.Time             // when its provisioning ends
	Listeners  map[int32]NLBListener // by front port
	Subnets    []string
	Addresses  map[string]NLBAddress // by subnet, where one was asked for
	Groups     []string              // if it was created with none, it can never have one
	Attributes map[string]string     // by AWS's keys, such as load_balancing.cross_zone.enabled
	Tags       map[string]string
}

// NLBAddress is the fixed address of an NLB in a subnet: one of the two.
type NLBAddress struct {
	AllocationID string // of an Elastic IP
	PrivateIP    string
}

// NLBListener is one front port of an NLB.
type NLBListener struct {
	ARN             string
	Protocol        string   // TCP, UDP, TCP_UDP or TLS
	TargetGroup     string   // its name
	Certificate     string   // the default one
	SNICertificates []string // those added since, sorted
	TLSPolicy       string
	ALPNPolicy      string
	Attributes      map[string]string // by AWS's keys
	Tags            map[string]string
}

// Clone returns a copy that shares nothing with n.
func (n *NLB) Clone() *NLB {
	c := *n
	c.Listeners = cloneMap(n.Listeners)
	for port, l := range c.Listeners {
		l.SNICertificates = slices.Clone(l.SNICertificates)
		l.Attributes, l.Tags = cloneMap(l.Attributes), cloneMap(l.Tags)
		c.Listeners[port] = l
	}
	c.Subnets = slices.Clone(n.Subnets)
	c.Addresses = cloneMap(n.Addresses)
	c.Groups = slices.Clone(n.Groups)
	c.Attributes = cloneMap(n.Attributes)
	c.Tags = cloneMap(n.Tags)
	return &c
}

// Placement returns where the NLB stands in the network.
func (n *NLB) Placement() Placement {
	return Placement{n.Scheme, n.Subnets, n.Groups, n.Addresses, len(n.Groups) == 0}
}

// Users returns the NLB whose listeners point at each target group, by name.
func (s State) Users() map[string]*NLB {
	users := map[string]*NLB{}
	for _, n := range s.NLBs {
		for _, l := range n.Listeners {
			users[l.TargetGroup] = n
		}
	}
	return users
}

// CompleteNLB gives an NLB and its listeners the identifiers and the default
// attributes that they lack.
func (w *World) CompleteNLB(n *NLB) {
	if n.ARN == "" {
		n.ARN = w.newARN("loadbalancer/net/" + n.Name)
	}
	id := n.ARN[strings.LastIndex(n.ARN, "/")+1:]
	n.DNSName = cmp.Or(n.DNSName, n.Name+"-"+id+"."+w.NLBDomain())
	n.Scheme, n.VPC = cmp.Or(n.Scheme, InternetFacing), cmp.Or(n.VPC, w.VPC())
	n.Attributes = NLBAttributes.complete(n.Attributes)
	for _, port := range Keys(n.Listeners) {
		l := n.Listeners[port]
		if l.ARN == "" {
			l.ARN = w.newARN("listener/net/" + n.Name + "/" + id)
		}
		l.Attributes = ListenerAttributes(l.Protocol).complete(l.Attributes)
		n.Listeners[port] = l
	}
}

func (w *World) newARN(resource string) string {
	return w.ARN("elasticloadbalancing", resource+"/"+strings.TrimPrefix(w.NewID("arn"), "arn-0"))
}

// TLSVersions are the x of TLS 1.x for the oldest and newest that a policy accepts.
type TLSVersions struct{ Oldest, Newest int }

// NLBTLSPolicy looks up one of AWS's policies for NLBs.
func NLBTLSPolicy(name string) (TLSVersions, bool) {
	for versions, names := range nlbTLSPolicies {
		if short, ok := strings.CutPrefix(name, "ELBSecurityPolicy-"); ok && slices.Contains(names, short) {
			return versions, true
		}
	}
	return TLSVersions{}, false
}

var nlbTLSPolicies = map[TLSVersions][]string{
	{0, 2}: {"2016-08", "2015-05", "TLS-1-0-2015-04", "FS-2018-06"},
	{1, 2}: {"TLS-1-1-2017-01", "FS-1-1-2019-08"},
	{2, 2}: {"TLS-1-2-2017-01", "TLS-1-2-Ext-2018-06", "FS-1-2-2019-08", "FS-1-2-Res-2019-08", "FS-1-2-Res-2020-10"},
	{0, 3}: {"TLS13-1-0-2021-06", "TLS13-1-0-FIPS-2023-04", "TLS13-1-0-PQ-2025-09"},
	{1, 3}: {"TLS13-1-1-2021-06", "TLS13-1-1-FIPS-2023-04"},
	{2, 3}: {
		"TLS13-1-2-2021-06", "TLS13-1-2-Res-2021-06", "TLS13-1-2-Ext1-2021-06", "TLS13-1-2-Ext2-2021-06",
		"TLS13-1-2-FIPS-2023-04", "TLS13-1-2-Res-FIPS-2023-04", "TLS13-1-2-Ext0-FIPS-2023-04",
		"TLS13-1-2-Ext1-FIPS-2023-04", "TLS13-1-2-Ext2-FIPS-2023-04", "TLS13-1-2-PQ-2025-09", "TLS13-1-2-Res-PQ-2025-09",
	},
	{3, 3}: {"TLS13-1-3-2021-06", "TLS13-1-3-FIPS-2023-04", "TLS13-1-3-PQ-2025-09"},
}

// ALPNPolicies are those that a TLS listener can have.
var ALPNPolicies = []string{"None", "HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred"}
