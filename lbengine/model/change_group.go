package model

// CreateFrontGroup makes the group that admits an LB's clients.
type CreateFrontGroup struct{ Group Group }

// Summary implements Change.
func (CreateFrontGroup) Summary() Summary {
	return Summary{Add, "front group", "a security group for the load balancer's clients"}
}

// Apply implements Change.
func (c CreateFrontGroup) Apply(o *Observed) {
	if o.Front.ID == "" {
		o.Front = c.Group
	}
}

// CreateBackendGroup makes the group that all LBs carry and all nodes admit.
type CreateBackendGroup struct{ ID string }

// Summary implements Change.
func (CreateBackendGroup) Summary() Summary {
	return Summary{Add, "backend group", "one security group that links all load balancers to their nodes"}
}

// Apply implements Change.
func (c CreateBackendGroup) Apply(o *Observed) { o.BackendGroup = c.ID }

// AdmitToNodes adds the rule by which a node group admits an LB's group.
type AdmitToNodes struct{ NodeGroup, Source string }

// Summary implements Change.
func (c AdmitToNodes) Summary() Summary {
	return Summary{Add, NodeRuleSubject + " " + c.NodeGroup, "all traffic from " + c.Source}
}

// Apply implements Change.
func (c AdmitToNodes) Apply(o *Observed) { o.Admitting = Union(o.Admitting, []string{c.NodeGroup}) }

// Grant adds rules to the front group.
type Grant struct {
	Group string
	Rules []Rule
}

// Summary implements Change.
func (c Grant) Summary() Summary { return Summary{Add, "front group rules", List(c.Rules)} }

// Apply implements Change.
func (c Grant) Apply(o *Observed) {
	o.Front.Rules = append(Without(o.Front.Rules, c.Rules), c.Rules...)
}

// Revoke removes rules from the front group.
type Revoke struct {
	Group string
	Rules []Rule
}

// Summary implements Change.
func (c Revoke) Summary() Summary { return Summary{Remove, "front group rules", List(c.Rules)} }

// Apply implements Change.
func (c Revoke) Apply(o *Observed) { o.Front.Rules = Without(o.Front.Rules, c.Rules) }

// TagGroup sets tags on the front group.
type TagGroup struct {
	Group string
	Tags  Tags
}

// Summary implements Change.
func (c TagGroup) Summary() Summary { return Summary{Add, "front group tags", c.Tags.String()} }

// Apply implements Change.
func (c TagGroup) Apply(o *Observed) { o.Front.Tags = edited(o.Front.Tags, c.Tags) }

// UntagGroup removes tags from the front group.
type UntagGroup struct {
	Group string
	Keys  []string
}

// Summary implements Change.
func (c UntagGroup) Summary() Summary { return Summary{Remove, "front group tags", List(c.Keys)} }

// Apply implements Change.
func (c UntagGroup) Apply(o *Observed) { o.Front.Tags = edited(o.Front.Tags, nil, c.Keys...) }

// AdoptGroup tags the group that cloud-provider-aws made for an ELB as the
// deployment's, so that it is cleaned up with its node rule once it is detached.
type AdoptGroup struct {
	Group      string
	Deployment Deployment
}

// Summary implements Change.
func (c AdoptGroup) Summary() Summary {
	return Summary{Update, "security group " + c.Group, "taken over from cloud-provider-aws; it and its node rule go once it is unused"}
}

// Apply implements Change.
func (AdoptGroup) Apply(o *Observed) { o.FormerGroup = "" }

// SetGroups replaces the groups attached to the ELB.
type SetGroups struct{ Groups []string }

// Summary implements Change.
func (c SetGroups) Summary() Summary { return Summary{Update, "security groups", List(c.Groups)} }

// Apply implements Change.
func (c SetGroups) Apply(o *Observed) { o.ELB.Groups = c.Groups }
