package model

import (
	"fmt"
	"slices"
)

// ProxyPolicy is the name of the ELB policy that turns PROXY protocol on.
const ProxyPolicy = "lbaas-proxy-protocol"

// TLSPolicyPrefix and a predefined policy's name make the name of the ELB policy
// that refers to it. A listener cannot name a predefined policy directly.
const TLSPolicyPrefix = "lbaas-tls-"

// AddListener opens a port.
type AddListener struct {
	Listener Listener
	// Probe marks a listener that leads nowhere and only proves a certificate.
	Probe bool
}

// Summary implements Change.
func (c AddListener) Summary() Summary { return listenerSummary(Add, c.Listener, c.Probe) }

// Apply implements Change.
func (c AddListener) Apply(o *Observed) {
	RemoveListener{Listener: c.Listener}.Apply(o)
	o.ELB.SetListeners(append(o.ELB.Listeners, c.Listener))
}

// RemoveListener closes a port.
type RemoveListener struct {
	Listener Listener
	Probe    bool
	// Others are a Classic ELB's listeners that go in the same call.
	Others []Listener
}

// Ports returns all that it closes.
func (c RemoveListener) Ports() []int32 {
	return append([]int32{c.Listener.Port}, Map(c.Others, func(l Listener) int32 { return l.Port })...)
}

// Summary implements Change.
func (c RemoveListener) Summary() Summary {
	s := listenerSummary(Remove, c.Listener, c.Probe)
	if len(c.Others) > 0 {
		s.Detail += ", and with it " + List(c.Others)
	}
	return s
}

// Apply implements Change.
func (c RemoveListener) Apply(o *Observed) {
	if o.ELB.NLB {
		o.ELB.Routes = edited(o.ELB.Routes, nil, c.Listener.Port)
		o.ELB.Derive()
		return
	}
	o.ELB.Listeners = Filter(o.ELB.Listeners, func(l Listener) bool { return !slices.Contains(c.Ports(), l.Port) })
	o.ELB.ListenerPolicies = edited(o.ELB.ListenerPolicies, nil, c.Ports()...)
}

// SetCertificate swaps a listener's certificate in place.
type SetCertificate struct {
	Port        int32
	Certificate string
}

// Summary implements Change.
func (c SetCertificate) Summary() Summary {
	return Summary{Update, ListenerSubject(c.Port), "certificate " + c.Certificate}
}

// Apply implements Change.
func (c SetCertificate) Apply(o *Observed) {
	o.ELB.Listeners = Map(o.ELB.Listeners, func(l Listener) Listener {
		if l.Port == c.Port {
			l.Certificate = c.Certificate
		}
		return l
	})
}

// CreatePolicy defines ProxyPolicy or a TLS policy on the ELB.
type CreatePolicy struct{ Name string }

// Summary implements Change.
func (c CreatePolicy) Summary() Summary { return Summary{Add, "policy", c.Name} }

// Apply implements Change.
func (c CreatePolicy) Apply(o *Observed) { o.ELB.Policies = Union(o.ELB.Policies, []string{c.Name}) }

// DeletePolicy removes a policy that nothing uses.
type DeletePolicy struct{ Name string }

// Summary implements Change.
func (c DeletePolicy) Summary() Summary { return Summary{Remove, "policy", c.Name} }

// Apply implements Change.
func (c DeletePolicy) Apply(o *Observed) { o.ELB.Policies = Without(o.ELB.Policies, []string{c.Name}) }

// SetListenerPolicy makes one policy a listener's only one.
type SetListenerPolicy struct {
	Port   int32
	Policy string
}

// Summary implements Change.
func (c SetListenerPolicy) Summary() Summary {
	return Summary{Update, ListenerSubject(c.Port), "policy " + c.Policy}
}

// Apply implements Change.
func (c SetListenerPolicy) Apply(o *Observed) {
	o.ELB.ListenerPolicies = edited(o.ELB.ListenerPolicies, map[int32][]string{c.Port: {c.Policy}})
}

// SetProxy turns PROXY protocol to a node port on or off.
type SetProxy struct {
	NodePort int32
	On       bool
}

// Summary implements Change.
func (c SetProxy) Summary() Summary {
	return Summary{Update, fmt.Sprintf("node port %d", c.NodePort), "PROXY protocol " + onOff(c.On)}
}

// Apply implements Change.
func (c SetProxy) Apply(o *Observed) {
	port := []int32{c.NodePort}
	if c.On {
		o.ELB.ProxyPorts = Union(o.ELB.ProxyPorts, port)
	} else {
		o.ELB.ProxyPorts = Without(o.ELB.ProxyPorts, port)
	}
	o.ELB.SetListeners(o.ELB.Listeners)
}

// SetListeners gives the ELB a sorted copy of the listeners, in which Proxy
// follows ProxyPorts.
func (e *ELB) SetListeners(listeners []Listener) {
	e.Listeners = Map(listeners, func(l Listener) Listener {
		l.Proxy = slices.Contains(e.ProxyPorts, l.NodePort)
		return l
	})
	SortListeners(e.Listeners)
}

// ListenerSubject names a listener in changes and problems.
func ListenerSubject(port int32) string { return fmt.Sprintf("listener %d", port) }

const probeSubject = "trial listener"

func listenerSummary(action Action, l Listener, probe bool) Summary {
	if probe {
		return Summary{action, probeSubject, l.String()}
	}
	return Summary{action, ListenerSubject(l.Port), l.String()}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
