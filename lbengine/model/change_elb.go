package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// CreateELB makes the ELB with its scheme, subnets, groups and tags, and a Classic
// one with its listeners.
type CreateELB struct{ ELB ELB }

// Summary implements Change.
func (c CreateELB) Summary() Summary {
	what := List(c.ELB.Listeners)
	if c.ELB.NLB {
		what = "NLB"
	}
	return Summary{Add, "load balancer", fmt.Sprintf("%s; %s; subnets %s; groups %s", Scheme(c.ELB.Internal), what, List(c.ELB.Subnets), List(c.ELB.Groups))}
}

// Apply implements Change.
func (c CreateELB) Apply(o *Observed) {
	// A reading that lags may show an earlier NLB with the same name.
	if !o.ELB.Exists() || o.ELB.ARN != c.ELB.ARN {
		c.ELB.TargetGroups, c.ELB.NodeGroups = o.ELB.TargetGroups, o.ELB.NodeGroups
		o.ELB = c.ELB
	}
}

// Scheme returns AWS's word for an internal or a public ELB.
func Scheme(internal bool) string {
	if internal {
		return "internal"
	}
	return "internet-facing"
}

// DeleteELB removes the ELB, and its address for good.
type DeleteELB struct{ Name string }

// Summary implements Change.
func (c DeleteELB) Summary() Summary { return Summary{Remove, "load balancer", c.Name} }

// Apply implements Change.
func (DeleteELB) Apply(o *Observed) { o.ELB = o.ELB.Remains() }

// Remains returns what is left once the ELB itself is gone.
func (e ELB) Remains() ELB {
	left := ELB{NLB: e.NLB, Network: Network{TargetGroups: e.TargetGroups, NodeGroups: e.NodeGroups}}
	left.Derive()
	return left
}

// SetHealthCheck replaces the health check.
type SetHealthCheck struct{ Check HealthCheck }

// Summary implements Change.
func (c SetHealthCheck) Summary() Summary { return Summary{Update, "health check", c.Check.String()} }

// Apply implements Change.
func (c SetHealthCheck) Apply(o *Observed) { o.ELB.HealthCheck = c.Check }

const nlbLogInterval = 5

// SetAttributes replaces the attributes.
type SetAttributes struct{ Attributes Attributes }

// Summary implements Change.
func (c SetAttributes) Summary() Summary {
	a, draining, log := c.Attributes, "off", "off"
	if a.DrainTimeout > 0 {
		draining = fmt.Sprintf("%ds", a.DrainTimeout)
	}
	if l := a.AccessLog; l != (AccessLog{}) {
		log = fmt.Sprintf("to s3://%s/%s every %d min", l.Bucket, l.Prefix, cmp.Or(l.IntervalMinutes, nlbLogInterval))
	}
	detail := fmt.Sprintf("cross-zone %s, access log %s", onOff(a.CrossZone), log)
	if a.IdleTimeout != 0 {
		detail = fmt.Sprintf("idle timeout %ds, draining %s, %s", a.IdleTimeout, draining, detail)
	}
	return Summary{Update, "attributes", detail}
}

// Apply implements Change.
func (c SetAttributes) Apply(o *Observed) { o.ELB.Attributes = c.Attributes }

// AttachSubnets adds subnets, in zones where the ELB has none.
type AttachSubnets struct{ Subnets []string }

// Summary implements Change.
func (c AttachSubnets) Summary() Summary { return Summary{Add, "subnets", List(c.Subnets)} }

// Apply implements Change.
func (c AttachSubnets) Apply(o *Observed) { o.ELB.Subnets = Union(o.ELB.Subnets, c.Subnets) }

// DetachSubnets removes subnets.
type DetachSubnets struct{ Subnets []string }

// Summary implements Change.
func (c DetachSubnets) Summary() Summary { return Summary{Remove, "subnets", List(c.Subnets)} }

// Apply implements Change.
func (c DetachSubnets) Apply(o *Observed) { o.ELB.Subnets = Without(o.ELB.Subnets, c.Subnets) }

// Register adds instances.
type Register struct{ Instances []string }

// Summary implements Change.
func (c Register) Summary() Summary { return Summary{Add, "instances", List(c.Instances)} }

// Apply implements Change.
func (c Register) Apply(o *Observed) { o.ELB.Instances = Union(o.ELB.Instances, c.Instances) }

// Deregister removes instances.
type Deregister struct {
	Instances []string
	// Relief are the instances that take the traffic over. If they have only
	// just been registered, one of them is given time to come into service.
	Relief []string
}

// Summary implements Change.
func (c Deregister) Summary() Summary { return Summary{Remove, "instances", List(c.Instances)} }

// Apply implements Change.
func (c Deregister) Apply(o *Observed) { o.ELB.Instances = Without(o.ELB.Instances, c.Instances) }

// AddTags sets tags on the ELB.
type AddTags struct{ Tags Tags }

// Summary implements Change.
func (c AddTags) Summary() Summary { return Summary{Add, TagsSubject, c.Tags.String()} }

// Apply implements Change.
func (c AddTags) Apply(o *Observed) { o.ELB.Tags = edited(o.ELB.Tags, c.Tags) }

// RemoveTags removes tags from the ELB.
type RemoveTags struct{ Keys []string }

// Summary implements Change.
func (c RemoveTags) Summary() Summary { return Summary{Remove, TagsSubject, List(c.Keys)} }

// Apply implements Change.
func (c RemoveTags) Apply(o *Observed) { o.ELB.Tags = edited(o.ELB.Tags, nil, c.Keys...) }

// Keys returns the tags' keys in order.
func (t Tags) Keys() []string { return slices.Sorted(maps.Keys(t)) }

// With returns a copy of the tags with more added.
func (t Tags) With(more Tags) Tags { return edited(t, more) }

func (t Tags) String() string {
	return List(Map(t.Keys(), func(key string) string { return key + "=" + t[key] }))
}
