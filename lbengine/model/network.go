package model

import (
	"cmp"
	"fmt"
	"slices"
)

// Network is what only an NLB has. Its target groups, and its rules in node
// groups, can be there before it and after it.
type Network struct {
	ARN          string
	Failure      string            // why AWS could not set it up
	Addresses    map[string]string // those that were chosen, by subnet
	Routes       map[int32]Route   // by port
	TargetGroups []TargetGroup
	// NodeGroups are the VPC's security groups. Nodes admit the clients of an NLB
	// that has no group by their ranges.
	NodeGroups []Group
}

// Route is an NLB's listener, as AWS has it.
type Route struct {
	ARN               string
	Protocol          Protocol
	Certificate       string
	ExtraCertificates []string // may include Certificate
	TLSPolicy         string
	TargetGroup       string // its name; empty unless the listener forwards to just one
}

// TargetGroup is where one listener's traffic goes.
type TargetGroup struct {
	Name, ARN   string
	Protocol    Protocol // empty unless its targets are instances
	Port        int32    // of no account, since each target has its own
	Attached    bool     // to the NLB
	HealthCheck HealthCheck
	Attributes  TargetAttributes
	Targets     []Target // but for those that are draining
	Tags        Tags
}

// TargetAttributes are those of a target group's attributes that lbaas manages.
type TargetAttributes struct {
	Proxy, HideClient bool
	DrainTimeout      int32
}

// NewTargetAttributes are what AWS gives a new target group.
var NewTargetAttributes = TargetAttributes{DrainTimeout: 300}

// Target is a port of an instance.
type Target struct {
	Instance string
	Port     int32
}

func (t Target) String() string { return fmt.Sprint(t.Instance, ":", t.Port) }

// SortTargets returns the targets in canonical form.
func SortTargets(lists ...[]Target) []Target {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Target) int { return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Port, b.Port)) })
	return slices.Compact(all)
}

// InstancesOf returns the instances that the targets are on.
func InstancesOf(targets []Target) []string {
	return Union(Map(targets, func(t Target) string { return t.Instance }))
}

// TargetGroup returns the one with the name.
func (n Network) TargetGroup(name string) (TargetGroup, bool) {
	return Find(n.TargetGroups, func(g TargetGroup) bool { return g.Name == name })
}

// Targets returns those of all target groups.
func (n Network) Targets() []Target {
	return SortTargets(Map(n.TargetGroups, func(g TargetGroup) []Target { return g.Targets })...)
}

// Groupless reports whether the ELB is an NLB that was made without a security
// group, and so can never have one.
func (e ELB) Groupless() bool { return e.NLB && e.Exists() && e.Groups == nil }

// Derive works out an NLB's Listeners and Instances from its routes and target
// groups, so that the rules of sharing need not know its kind.
func (e *ELB) Derive() {
	var targets []Target
	attached := map[string]bool{}
	e.Listeners = nil
	for port, route := range e.Routes {
		group, _ := e.TargetGroup(route.TargetGroup)
		targets, attached[group.Name] = append(targets, group.Targets...), true
		e.Listeners = append(e.Listeners, Listener{
			Port:              port,
			Protocol:          route.Protocol,
			BackendProtocol:   group.Protocol,
			Certificate:       route.Certificate,
			ExtraCertificates: ARNsOf(Without(route.ExtraCertificates, []string{route.Certificate})),
			Proxy:             group.Attributes.Proxy,
			HideClient:        group.Attributes.HideClient,
		})
	}
	SortListeners(e.Listeners)
	e.Instances = InstancesOf(targets)
	e.TargetGroups = Map(e.TargetGroups, func(g TargetGroup) TargetGroup {
		g.Attached = attached[g.Name]
		return g
	})
}

// WithDetails completes an outline, which lacks all that takes a call per ELB,
// from an earlier reading. It reports false if the outline shows that to be wrong.
func (e ELB) WithDetails(known ELB) (_ ELB, ok bool) {
	if e.Attributes = known.Attributes; !e.NLB {
		return e, true
	}
	ok, e.Routes = e.ARN == known.ARN, known.Routes
	e.Admits, e.OpenPorts = known.Admits, known.OpenPorts
	e.TargetGroups = Map(e.TargetGroups, func(g TargetGroup) TargetGroup {
		was, _ := known.TargetGroup(g.Name)
		ok = ok && was.ARN == g.ARN && was.Attached == g.Attached
		g.Attributes, g.Targets = was.Attributes, was.Targets
		return g
	})
	e.Derive()
	return e, ok && len(e.TargetGroups) == len(known.TargetGroups)
}

// Locator is what it takes to find all of an LB in AWS.
type Locator struct {
	Name         string
	NLB          bool
	External     bool
	TargetGroups []string // that may not be attached
}

// Locator returns where to look for the LB.
func (lb LB) Locator() Locator {
	return Locator{lb.Name, lb.Agreed.NLB, lb.External, lb.Footprint.TargetGroups}
}

// Locator returns where to look for the ELB again.
func (e ELB) Locator() Locator { return Locator{Name: e.Name, NLB: e.NLB} }
