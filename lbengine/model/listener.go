package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Protocol is what a listener or a health check speaks, spelt as AWS does.
type Protocol string

// The protocols. An NLB listens on no HTTP or HTTPS, and calls SSL TLS.
const (
	TCP    Protocol = "TCP"
	SSL    Protocol = "SSL"
	HTTP   Protocol = "HTTP"
	HTTPS  Protocol = "HTTPS"
	UDP    Protocol = "UDP"
	TCPUDP Protocol = "TCP_UDP"
)

// Secure reports whether the protocol runs over TLS.
func (p Protocol) Secure() bool { return p == SSL || p == HTTPS }

// Web reports whether the protocol is HTTP, over TLS or not.
func (p Protocol) Web() bool { return p == HTTP || p == HTTPS }

// Datagrams reports whether the protocol includes UDP.
func (p Protocol) Datagrams() bool { return p == UDP || p == TCPUDP }

// Transports returns what the protocol runs over, as a security group names it.
func (p Protocol) Transports() []string {
	switch p {
	case UDP:
		return []string{"udp"}
	case TCPUDP:
		return []string{"tcp", "udp"}
	}
	return []string{"tcp"}
}

// Listener sends one port of the ELB to the instances.
type Listener struct {
	Port            int32
	NodePort        int32 // on an NLB, set only in an owner's own Spec
	Protocol        Protocol
	BackendProtocol Protocol
	Certificate     string
	Proxy           bool // a Classic ELB keeps this per node port

	// These two are an NLB's.
	ExtraCertificates ARNs
	HideClient        bool // the nodes see the NLB's address
}

func (l Listener) String() string {
	s := fmt.Sprintf("%s:%d to %s", l.Protocol, l.Port, l.BackendProtocol)
	if l.NodePort != 0 {
		s += fmt.Sprint(":", l.NodePort)
	}
	if l.Certificate != "" {
		s += " with certificate " + l.Certificate
	}
	return s
}

// SameBackend reports whether an instance that can serve l can serve o.
func (l Listener) SameBackend(o Listener) bool {
	return l.Port == o.Port && l.NodePort == o.NodePort && l.BackendProtocol == o.BackendProtocol && l.Proxy == o.Proxy
}

// Clashes reports whether a Classic ELB cannot have both listeners, even in passing:
// all on one node port must agree on TLS to it.
func (l Listener) Clashes(o Listener) bool {
	return l.NodePort == o.NodePort && l.BackendProtocol.Secure() != o.BackendProtocol.Secure()
}

// ARNs is a set of ARNs, kept as one string so that a Listener can be compared.
type ARNs string

// ARNsOf returns the set of those in a list.
func ARNsOf(list []string) ARNs { return ARNs(strings.Join(Union(list), " ")) }

// List returns the ARNs in order.
func (a ARNs) List() []string { return Union(strings.Fields(string(a))) }

// ListenerOn returns the listener that has the port.
func ListenerOn(listeners []Listener, port int32) (Listener, bool) {
	return Find(listeners, func(l Listener) bool { return l.Port == port })
}

// HasTLS reports whether any of the listeners terminates TLS.
func HasTLS(listeners []Listener) bool {
	return slices.ContainsFunc(listeners, func(l Listener) bool { return l.Protocol.Secure() })
}

// SortListeners puts listeners in their canonical order.
func SortListeners(listeners []Listener) {
	slices.SortFunc(listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
}
