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
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// Limits that follow from what one ELB can hold.
const (
	MaxGroups = 5
	MaxOwners = 20
)

// DefaultTLSPolicy is the strictest of the policies that AWS has for Classic ELBs.
const DefaultTLSPolicy = "ELBSecurityPolicy-TLS-1-2-2017-01"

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

	NodePorts           map[int32]int32 // by port
	HealthCheckNodePort int32
}

// Secret is a load-balancer-secret. It prints and logs as a placeholder.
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
	Internal    bool
	Listeners   []Listener // by port
	TLSPolicy   string     // empty if no listener terminates TLS, or an adopted ELB keeps its own
	HealthCheck HealthCheck
	Attributes  Attributes
	Subnets     []string // ids or Name tags; none means discovered
	Tags        Tags

	// An LB has either SourceRanges, which its front group enforces, or
	// SecurityGroups in place of a front group.
	SourceRanges        []netip.Prefix
	SecurityGroups      []string
	ExtraSecurityGroups []string
}

// Equal reports whether two Configs agree.
func (c Config) Equal(o Config) bool { return reflect.DeepEqual(c, o) }

// HasFrontGroup reports whether lbaas makes a group for the LB's clients.
func (c Config) HasFrontGroup() bool { return len(c.SecurityGroups) == 0 }

// GivenGroups returns the existing groups that the LB is to have.
func (c Config) GivenGroups() []string { return Union(c.SecurityGroups, c.ExtraSecurityGroups) }

// Tags are AWS resource tags.
type Tags map[string]string

// Labels are Kubernetes node labels, or a selector of them.
type Labels map[string]string

// Protocol is what a listener or a health check speaks, spelt as AWS does.
type Protocol string

// The protocols of a Classic ELB.
const (
	TCP   Protocol = "TCP"
	SSL   Protocol = "SSL"
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
)

// Secure reports whether the protocol runs over TLS.
func (p Protocol) Secure() bool { return p == SSL || p == HTTPS }

// Web reports whether the protocol is HTTP, over TLS or not.
func (p Protocol) Web() bool { return p == HTTP || p == HTTPS }

// Listener sends one port of the ELB to one port of every instance.
type Listener struct {
	Port            int32
	NodePort        int32
	Protocol        Protocol
	BackendProtocol Protocol
	Certificate     string
	Proxy           bool // AWS keeps this per node port
}

func (l Listener) String() string {
	s := fmt.Sprintf("%s:%d to %s:%d", l.Protocol, l.Port, l.BackendProtocol, l.NodePort)
	if l.Certificate != "" {
		s += " with certificate " + l.Certificate
	}
	return s
}

// SameBackend reports whether an instance that can serve l can serve o.
func (l Listener) SameBackend(o Listener) bool {
	return l.Port == o.Port && l.NodePort == o.NodePort && l.BackendProtocol == o.BackendProtocol && l.Proxy == o.Proxy
}

// ListenerOn returns the listener that has the port.
func ListenerOn(listeners []Listener, port int32) (Listener, bool) {
	i := slices.IndexFunc(listeners, func(l Listener) bool { return l.Port == port })
	if i < 0 {
		return Listener{}, false
	}
	return listeners[i], true
}

// HasTLS reports whether any of the listeners terminates TLS.
func HasTLS(listeners []Listener) bool {
	return slices.ContainsFunc(listeners, func(l Listener) bool { return l.Protocol.Secure() })
}

// SortListeners puts listeners in their canonical order.
func SortListeners(listeners []Listener) {
	slices.SortFunc(listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
}

// HealthCheck is an ELB's one health check. Times are in seconds.
type HealthCheck struct {
	Protocol           Protocol
	Port               int32
	Path               string // empty unless the protocol is HTTP or HTTPS
	Interval           int32
	Timeout            int32
	HealthyThreshold   int32
	UnhealthyThreshold int32
}

// Target is the check in AWS's notation, such as HTTP:32000/healthz.
func (h HealthCheck) Target() string { return fmt.Sprintf("%s:%d%s", h.Protocol, h.Port, h.Path) }

// Attributes are the ELB attributes that lbaas manages. Times are in seconds.
type Attributes struct {
	IdleTimeout  int32
	DrainTimeout int32 // zero turns connection draining off
	CrossZone    bool
	AccessLog    AccessLog
}

// AccessLog says where an ELB logs. The zero value turns logging off.
type AccessLog struct {
	Bucket          string
	Prefix          string
	IntervalMinutes int32
}
