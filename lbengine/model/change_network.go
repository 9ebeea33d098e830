package model

import (
	"fmt"
	"maps"
	"slices"
)

// SetRoute opens a port of an NLB, or changes its listener in place.
type SetRoute struct {
	Port  int32
	Route Route // without its extra certificates
	New   bool
	// Probe marks a listener that is there only to have AWS check the targets,
	// which it does not while no listener leads to them.
	Probe bool
	// WarmUp has the change wait for one of the new targets to be healthy.
	WarmUp bool
}

// Summary implements Change.
func (c SetRoute) Summary() Summary {
	r, action := c.Route, Update
	if c.Probe {
		return Summary{Add, probeSubject, "warms up target group " + r.TargetGroup}
	} else if c.New {
		action = Add
	}
	detail := fmt.Sprintf("%s:%d to target group %s", r.Protocol, c.Port, r.TargetGroup)
	if r.Certificate != "" {
		detail += " with certificate " + r.Certificate + " and policy " + r.TLSPolicy
	}
	return Summary{action, ListenerSubject(c.Port), detail}
}

// Apply implements Change.
func (c SetRoute) Apply(o *Observed) {
	o.ELB.editRoute(c.Port, func(r *Route) {
		if c.Route.Protocol.Secure() {
			c.Route.ExtraCertificates = r.ExtraCertificates
		}
		*r = c.Route
	})
}

// AddCertificates gives an NLB's listener more certificates to choose from.
type AddCertificates struct {
	Port         int32
	Certificates []string
}

// Summary implements Change.
func (c AddCertificates) Summary() Summary {
	return Summary{Add, ListenerSubject(c.Port), "certificates " + List(c.Certificates)}
}

// Apply implements Change.
func (c AddCertificates) Apply(o *Observed) {
	o.ELB.editRoute(c.Port, func(r *Route) { r.ExtraCertificates = Union(r.ExtraCertificates, c.Certificates) })
}

// RemoveCertificates is the inverse of AddCertificates.
type RemoveCertificates AddCertificates

// Summary implements Change.
func (c RemoveCertificates) Summary() Summary { return removal(AddCertificates(c)) }

// Apply implements Change.
func (c RemoveCertificates) Apply(o *Observed) {
	o.ELB.editRoute(c.Port, func(r *Route) { r.ExtraCertificates = Without(r.ExtraCertificates, c.Certificates) })
}

func (e *ELB) editRoute(port int32, edit func(*Route)) {
	route := e.Routes[port]
	if edit(&route); route.Protocol != "" {
		e.Routes = edited(e.Routes, map[int32]Route{port: route})
		e.Derive()
	}
}

// SetSubnets replaces an NLB's subnets.
type SetSubnets struct {
	Subnets   []string
	Addresses map[string]string // by subnet
}

// Summary implements Change.
func (c SetSubnets) Summary() Summary {
	return Summary{Update, "subnets", List(slices.Concat(c.Subnets, slices.Sorted(maps.Values(c.Addresses))))}
}

// Apply implements Change.
func (c SetSubnets) Apply(o *Observed) { o.ELB.Subnets, o.ELB.Addresses = c.Subnets, c.Addresses }

// OpenNodes has a node group admit the clients of an NLB that has no group.
type OpenNodes struct {
	NodeGroup string
	Rules     []Rule
}

// Summary implements Change.
func (c OpenNodes) Summary() Summary {
	return Summary{Add, NodeRuleSubject + " " + c.NodeGroup, List(c.Rules)}
}

// Apply implements Change.
func (c OpenNodes) Apply(o *Observed) { o.ELB.editNodeRules(c.NodeGroup, c.Rules, c.Rules) }

// CloseNodes is the inverse of OpenNodes.
type CloseNodes OpenNodes

// Summary implements Change.
func (c CloseNodes) Summary() Summary { return removal(OpenNodes(c)) }

// Apply implements Change.
func (c CloseNodes) Apply(o *Observed) { o.ELB.editNodeRules(c.NodeGroup, c.Rules, nil) }

func (e *ELB) editNodeRules(id string, drop, add []Rule) {
	group, _ := Find(e.NodeGroups, func(g Group) bool { return g.ID == id })
	group.ID, group.Rules = id, append(Without(group.Rules, drop), add...)
	e.NodeGroups = append(Filter(e.NodeGroups, func(g Group) bool { return g.ID != id }), group)
}

func removal(inverse Change) Summary {
	s := inverse.Summary()
	s.Action = Remove
	return s
}
