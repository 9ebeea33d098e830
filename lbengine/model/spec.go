// Package model holds the types that the parts of the engine share: what is
// wanted (Spec, Desired), what AWS has (Observed), and the way from one to the
// other (Change).
//
// Wanted and observed values have one canonical form, with lists sorted and
// defaults filled in, so that equal settings compare equal.
package model

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// Limits that follow from what one ELB can hold.
const (
	MaxGroups       = 5
	MaxOwners       = 20
	MaxNLBListeners = 50
)

// The default TLS policies, which need TLS 1.2 or later.
const (
	DefaultTLSPolicy    = "ELBSecurityPolicy-TLS-1-2-2017-01"
	DefaultNLBTLSPolicy = "ELBSecurityPolicy-TLS13-1-2-2021-06"
)

// Everyone is the default source range.
var Everyone = netip.MustParsePrefix("0.0.0.0/0")

// ClaimKey names a claim. No part holds a slash.
type ClaimKey struct {
	Cluster, Namespace, Name string
}

func (k ClaimKey) String() string { return k.Cluster + "/" + k.Namespace + "/" + k.Name }

// Compare orders keys by cluster, namespace and name.
func (k ClaimKey) Compare(o ClaimKey) int {
	return cmp.Or(cmp.Compare(k.Cluster, o.Cluster), cmp.Compare(k.Namespace, o.Namespace), cmp.Compare(k.Name, o.Name))
}

// Request is a validated EnsureLB call.
type Request struct {
	Caller

	Etag     string
	DryRun   bool
	Adoption Adoption
	Secret   Secret
	Spec     Spec // without a ShareTag, which the engine derives from Secret

	HealthCheckNodePort int32
	TLSPolicyAsked      bool // rather than the default
}

// Caller says which Service a call is about. The UIDs may be empty.
type Caller struct {
	Key        ClaimKey
	UID        string
	ClusterUID string
	// Confined is set for a cluster's own token, which reaches only what is that cluster's.
	Confined bool
}

// Adoption says whether a new claim takes over the ELB that cloud-provider-aws
// made for its Service.
type Adoption = lbaasv1.Adoption

// Ports is a validated SetPorts call.
type Ports struct {
	Caller

	TCP, UDP            map[int32]int32 // node ports by port
	HealthCheckNodePort int32
}

// Secret is a load-balancer-secret, or a role's external id. It prints and logs as a placeholder.
type Secret string

// Format hides the secret from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("[secret]")) }

// MarshalText hides the secret from encoders and loggers.
func (Secret) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }

// Spec is all that one claim asks for. Lists are sorted and free of repeats;
// empty lists and maps are nil.
type Spec struct {
	Config

	Hostnames   []string // lower case ASCII, with no final dot
	InstanceIDs []string // none means the cluster's nodes
	NodeLabels  Labels
}

// Equal reports whether two Specs ask for the same.
func (s Spec) Equal(o Spec) bool { return reflect.DeepEqual(s, o) }

// Config is the part of a Spec on which the owners of an LB must agree.
type Config struct {
	ShareTag    string
	Retain      bool
	NLB         bool
	Name        string // an NLB's, if it is chosen
	Internal    bool
	Listeners   []Listener // by port
	TLSPolicy   string     // empty if no listener terminates TLS, or an adopted ELB keeps its own
	HealthCheck HealthCheck
	Attributes  Attributes
	Subnets     []string // ids or Name tags; none means discovered
	// Addresses are an NLB's Elastic IPs or, if it is internal, its private addresses:
	// one for each of Subnets or, if those are discovered, for each zone in order.
	Addresses []string
	Tags      Tags
	Routing   Routing

	// An LB has either SourceRanges, which its front group enforces, or
	// SecurityGroups in place of a front group.
	SourceRanges        []netip.Prefix
	SecurityGroups      []string
	ExtraSecurityGroups []string
}

// Equal reports whether two Configs agree.
func (c Config) Equal(o Config) bool { return reflect.DeepEqual(c, o) }

// Common returns the Config without what is each owner's own: an NLB's targets
// carry their node ports.
func (c Config) Common() Config { return c.WithNodePortsOf(Config{}) }

// WithNodePortsOf returns the Config as it holds for one owner.
func (c Config) WithNodePortsOf(owner Config) Config {
	if c.NLB {
		c.Listeners = Map(c.Listeners, func(l Listener) Listener {
			own, _ := ListenerOn(owner.Listeners, l.Port)
			l.NodePort = own.NodePort
			return l
		})
	}
	return c
}

// KindName returns what a load balancer is called in messages.
func KindName(nlb bool) string {
	if nlb {
		return "an NLB"
	}
	return "a Classic ELB"
}

// HasFrontGroup reports whether lbaas makes a group for the LB's clients.
func (c Config) HasFrontGroup() bool { return len(c.SecurityGroups) == 0 }

// GivenGroups returns the existing groups that the LB is to have.
func (c Config) GivenGroups() []string { return Union(c.SecurityGroups, c.ExtraSecurityGroups) }

// Tags are AWS resource tags.
type Tags map[string]string

// Labels are Kubernetes node labels, or a selector of them.
type Labels map[string]string

// HealthCheck is an ELB's one health check. Times are in seconds.
type HealthCheck struct {
	Protocol           Protocol
	Port               int32  // on an NLB, zero stands for each target's own
	Path               string // empty unless the protocol is HTTP or HTTPS
	Interval           int32
	Timeout            int32
	HealthyThreshold   int32
	UnhealthyThreshold int32
}

// Target is the check in AWS's notation, such as HTTP:32000/healthz.
func (h HealthCheck) Target() string {
	if h.Port == 0 {
		return fmt.Sprintf("%s:%s%s", h.Protocol, TrafficPort, h.Path)
	}
	return fmt.Sprintf("%s:%d%s", h.Protocol, h.Port, h.Path)
}

func (h HealthCheck) String() string {
	return fmt.Sprintf("%s every %ds, timeout %ds, healthy after %d, unhealthy after %d", h.Target(), h.Interval, h.Timeout, h.HealthyThreshold, h.UnhealthyThreshold)
}

// TrafficPort is AWS's word for the port on which a target gets its traffic.
const TrafficPort = "traffic-port"

// Attributes are the ELB attributes that lbaas manages. Times are in seconds.
type Attributes struct {
	IdleTimeout  int32 // zero on an NLB
	DrainTimeout int32 // zero turns connection draining off; an NLB keeps it per target group
	CrossZone    bool
	AccessLog    AccessLog
}

// AccessLog says where an ELB logs. The zero value turns logging off.
type AccessLog struct {
	Bucket          string
	Prefix          string
	IntervalMinutes int32 // zero on an NLB
}
