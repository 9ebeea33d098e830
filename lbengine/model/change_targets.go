package model

import "fmt"

func targetGroupSubject(name string) string { return "target group " + name }

// CreateTargetGroup makes a target group with its health check and tags.
type CreateTargetGroup struct{ Group TargetGroup }

// Summary implements Change.
func (c CreateTargetGroup) Summary() Summary {
	return Summary{Add, targetGroupSubject(c.Group.Name), fmt.Sprintf("%s for port %d; health check %s", c.Group.Protocol, c.Group.Port, c.Group.HealthCheck)}
}

// Apply implements Change.
func (c CreateTargetGroup) Apply(o *Observed) {
	if group, ok := o.ELB.TargetGroup(c.Group.Name); !ok || group.ARN != c.Group.ARN {
		DeleteTargetGroup{c.Group.Name}.Apply(o)
		o.ELB.TargetGroups = append(o.ELB.TargetGroups, c.Group)
		o.ELB.Derive()
	}
}

// DeleteTargetGroup removes a target group that no listener leads to.
type DeleteTargetGroup struct{ Group string }

// Summary implements Change.
func (c DeleteTargetGroup) Summary() Summary {
	return Summary{Remove, targetGroupSubject(c.Group), "no listener leads to it"}
}

// Apply implements Change.
func (c DeleteTargetGroup) Apply(o *Observed) {
	o.ELB.TargetGroups = Filter(o.ELB.TargetGroups, func(g TargetGroup) bool { return g.Name != c.Group })
}

// SetTargetCheck replaces a target group's health check.
type SetTargetCheck struct {
	Group string
	Check HealthCheck
}

// Summary implements Change.
func (c SetTargetCheck) Summary() Summary {
	return Summary{Update, targetGroupSubject(c.Group), "health check " + c.Check.String()}
}

// Apply implements Change.
func (c SetTargetCheck) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.HealthCheck = c.Check })
}

// SetTargetAttributes replaces a target group's attributes.
type SetTargetAttributes struct {
	Group      string
	Attributes TargetAttributes
}

// Summary implements Change.
func (c SetTargetAttributes) Summary() Summary {
	a := c.Attributes
	return Summary{Update, targetGroupSubject(c.Group), fmt.Sprintf("PROXY protocol %s, client IP preservation %s, draining %ds",
		onOff(a.Proxy), onOff(!a.HideClient), a.DrainTimeout)}
}

// Apply implements Change.
func (c SetTargetAttributes) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.Attributes = c.Attributes })
}

// RegisterTargets adds targets to a group.
type RegisterTargets struct {
	Group   string
	Targets []Target
}

// Summary implements Change.
func (c RegisterTargets) Summary() Summary {
	return Summary{Add, "instances", List(c.Targets) + " in " + targetGroupSubject(c.Group)}
}

// Apply implements Change.
func (c RegisterTargets) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.Targets = SortTargets(g.Targets, c.Targets) })
}

// DeregisterTargets removes targets from a group.
type DeregisterTargets struct {
	Group   string
	Targets []Target
	Relief  []string // as in Deregister
}

// Summary implements Change.
func (c DeregisterTargets) Summary() Summary { return removal(RegisterTargets{c.Group, c.Targets}) }

// Apply implements Change.
func (c DeregisterTargets) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.Targets = Without(g.Targets, c.Targets) })
}

// TagTargetGroup sets tags on a target group.
type TagTargetGroup struct {
	Group string
	Tags  Tags
}

// Summary implements Change.
func (c TagTargetGroup) Summary() Summary {
	return Summary{Add, targetGroupSubject(c.Group), "tags " + c.Tags.String()}
}

// Apply implements Change.
func (c TagTargetGroup) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.Tags = edited(g.Tags, c.Tags) })
}

// UntagTargetGroup removes tags from a target group.
type UntagTargetGroup struct {
	Group string
	Keys  []string
}

// Summary implements Change.
func (c UntagTargetGroup) Summary() Summary {
	return Summary{Remove, targetGroupSubject(c.Group), "tags " + List(c.Keys)}
}

// Apply implements Change.
func (c UntagTargetGroup) Apply(o *Observed) {
	o.ELB.editTargetGroup(c.Group, func(g *TargetGroup) { g.Tags = edited(g.Tags, nil, c.Keys...) })
}

func (e *ELB) editTargetGroup(name string, edit func(*TargetGroup)) {
	e.TargetGroups = Map(e.TargetGroups, func(g TargetGroup) TargetGroup {
		if g.Name == name {
			edit(&g)
		}
		return g
	})
	e.Derive()
}
