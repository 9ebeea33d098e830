package world

import (
	"slices"
	"strings"
	"time"
)

// An ELB's schemes.
const (
	InternetFacing = "internet-facing"
	Internal       = "internal"
)

// The policy types that the sandbox knows, and the attribute that each takes.
const (
	ProxyPolicyType = "ProxyProtocolPolicyType"
	ProxyAttribute  = "ProxyProtocol"
	TLSPolicyType   = "SSLNegotiationPolicyType"
	TLSAttribute    = "Reference-Security-Policy"
)

// DefaultTLSPolicy is what a new TLS listener starts on.
const DefaultTLSPolicy = "ELBSecurityPolicy-2016-08"

// PredefinedTLSPolicies maps each of AWS's policies to the x of TLS 1.x, the
// oldest version that it accepts. All of them stop at TLS 1.2.
var PredefinedTLSPolicies = map[string]int{
	DefaultTLSPolicy:                    0,
	"ELBSecurityPolicy-2015-02":         0,
	"ELBSecurityPolicy-2015-03":         0,
	"ELBSecurityPolicy-2015-05":         0,
	"ELBSecurityPolicy-TLS-1-1-2017-01": 1,
	"ELBSecurityPolicy-TLS-1-2-2017-01": 2,
}

// ELB is a Classic Load Balancer. Its lists of ids are sorted.
type ELB struct {
	Name            string
	DNSName         string
	Scheme          string
	VPC             string
	Created         time.Time
	Listeners       map[int32]Listener // by front port
	Policies        map[string]Policy  // by name, whether in use or not
	BackendPolicies map[int32][]string // policy names by instance port
	Attributes      Attributes
	HealthCheck     HealthCheck
	Instances       []string
	Subnets         []string
	Groups          []string
	Tags            map[string]string
}

// Listener is one front port of an ELB. Protocols are in upper case.
type Listener struct {
	Protocol         string
	InstanceProtocol string
	InstancePort     int32
	Certificate      string
	Policies         []string
}

// Policy is a named setting that listeners or instance ports can use.
type Policy struct {
	Type       string
	Attributes map[string]string
}

// Attributes are an ELB's attributes. Timeouts are in seconds.
type Attributes struct {
	CrossZone       bool
	Draining        bool
	DrainingTimeout int32
	IdleTimeout     int32
	AccessLog       AccessLog
	DesyncMode      string
}

// AccessLog tells where an ELB is to write its log, and every how many minutes.
type AccessLog struct {
	Enabled        bool
	S3BucketName   string `xml:",omitempty"`
	S3BucketPrefix string `xml:",omitempty"`
	EmitInterval   int32  `xml:",omitempty"`
}

// HealthCheck is how an ELB probes its instances. Times are in seconds.
type HealthCheck struct {
	Target             string // TCP:30080, HTTP:10256/healthz
	Interval           int32
	Timeout            int32
	HealthyThreshold   int32
	UnhealthyThreshold int32
}

// Port returns the instance port that is probed, or 0 if Target names none.
func (h HealthCheck) Port() int32 {
	_, rest, _ := strings.Cut(h.Target, ":")
	digits, _, _ := strings.Cut(rest, "/")
	return parsePort(digits)
}

// Secure reports whether a listener protocol runs over TLS.
func Secure(protocol string) bool { return protocol == "HTTPS" || protocol == "SSL" }

// SpeaksHTTP reports whether a listener protocol is balanced by request.
func SpeaksHTTP(protocol string) bool { return protocol == "HTTP" || protocol == "HTTPS" }

// ProxyProtocol reports whether connections to an instance port start with a
// PROXY header.
func (e *ELB) ProxyProtocol(instancePort int32) bool {
	return e.attribute(e.BackendPolicies[instancePort], ProxyAttribute) == "true"
}

// TLSPolicy returns the predefined policy that a front port's own policy
// refers to, or "" if the port has none.
func (e *ELB) TLSPolicy(port int32) string {
	return e.attribute(e.Listeners[port].Policies, TLSAttribute)
}

func (e *ELB) attribute(policies []string, name string) string {
	for _, policy := range policies {
		if value, ok := e.Policies[policy].Attributes[name]; ok {
			return value
		}
	}
	return ""
}

// Clone returns a copy that shares nothing with e.
func (e *ELB) Clone() *ELB {
	c := *e
	c.Listeners = cloneMap(e.Listeners)
	for port, l := range c.Listeners {
		l.Policies = slices.Clone(l.Policies)
		c.Listeners[port] = l
	}
	c.Policies = cloneMap(e.Policies)
	for name, p := range c.Policies {
		c.Policies[name] = Policy{p.Type, cloneMap(p.Attributes)}
	}
	c.BackendPolicies = cloneMap(e.BackendPolicies)
	for port, names := range c.BackendPolicies {
		c.BackendPolicies[port] = slices.Clone(names)
	}
	c.Instances = slices.Clone(e.Instances)
	c.Subnets = slices.Clone(e.Subnets)
	c.Groups = slices.Clone(e.Groups)
	c.Tags = cloneMap(e.Tags)
	return &c
}
