package model

import "slices"

// Claim is one Service's stored request.
type Claim struct {
	Caller

	Revision int64 // grows with each request that changes it, across all claims
	LB       string
	Spec     Spec

	HealthCheckNodePort int32
	Drained             bool
	// Unbound marks a claim from before its cluster was rebuilt. Its node ports
	// mean nothing on the new nodes, so it keeps the instances that it had.
	Unbound bool
	// Restored marks a claim from a backup, which may be out of date.
	Restored bool
	// Evicted are instances from before a rebind that must not get its new node ports.
	Evicted []string
}

// SameVersion reports whether a claim is unchanged, without comparing its Spec.
func (c Claim) SameVersion(o Claim) bool {
	return c.Revision == o.Revision && c.Drained == o.Drained && c.Unbound == o.Unbound && c.Restored == o.Restored
}

// FollowsNodes reports whether the claim's instances are its cluster's nodes.
func (c Claim) FollowsNodes() bool { return c.Spec.InstanceIDs == nil && !c.Unbound }

// Instances returns the instances that the claim asks for.
func (c Claim) Instances(cluster Cluster) []string {
	if c.FollowsNodes() {
		return cluster.Select(c.Spec.NodeLabels)
	}
	return c.Spec.InstanceIDs
}

// LB is the stored state that the owners of a load balancer have in common.
type LB struct {
	Name     string
	Agreed   Config
	Leaving  []ClaimKey // tombstones: deleted claims that AWS may still show
	External bool       // someone else made the ELB
	Doomed   bool       // DeleteLoadBalancer may have been sent
	Settled  bool       // AWS has accepted all that the claims ask for

	Paused bool
	// Unagreed is set if Agreed is a guess, because the store was lost or is from a
	// backup, and the owners have not agreed since.
	Unagreed bool
	// LastCluster is the one whose claim left last.
	LastCluster string

	Footprint  Footprint
	Rejections []Rejection // the lasting ones
	Inherited  []Inheritance
}

// Inheritance is a listener of an adopted ELB that cloud-provider-aws read
// otherwise than lbaas does. It keeps its protocols while the same are asked for.
type Inheritance struct {
	Asked, Kept Listener
}

// Footprint is what lbaas may have written for an LB and cannot tell from AWS
// alone to be its own. It is stored before the write, so nothing leaks.
type Footprint struct {
	Addresses []string // the ELB's, and earlier ones that an alias still has
	Records   []RecordName
	TagKeys   []string
	Instances []string   // kept only while lbaas is a guest
	Targets   []Target   // likewise, of an NLB
	Subnets   []string   // discovered ones, which the ELB then keeps
	Replaced  []Listener // deleted or about to be, to be put back if their successors are refused

	TargetGroups []string // by name
}

// Rejection is a listener that AWS refused, and the one that stands in for it.
type Rejection struct {
	Wanted Listener
	Kept   Listener // zero if the port stays closed
	Cause  string

	// Lasting is set if trying again would interrupt traffic again.
	Lasting bool
}

// Desired is what one LB should be, with its owners' wishes merged.
type Desired struct {
	Config

	Name       string
	Scope      Scope
	Deployment Deployment
	Owners     []ClaimKey
	Leaving    []ClaimKey
	Hostnames  []string
	Instances  []Instance
	Targets    map[int32][]Target // an NLB's, by port
	DNSTag     string             // of the agreed secret, if it is known

	// Guest is set while an owner is known only from a tag. lbaas then touches
	// only its own claims' instances, records and tags, and the backend group.
	Guest    bool
	External bool
	// Reroutes is set if a guest's Routing holds for the aliases that it has made.
	Reroutes bool
	// Crowded is set if an owner that cannot be asked may have targets on the claims' own instances.
	Crowded bool
	// Restored is set while it is not known which hostnames some owner wants.
	Restored bool
	// Spared are the targets of such owners, which an old Footprint may list.
	Spared []Target
	// Evicted are instances whose owners do not have the ELB's node ports.
	Evicted []string

	Footprint  Footprint
	Rejections []Rejection
}

// InstanceIDs returns the instances that should be registered.
func (d Desired) InstanceIDs() []string {
	return Map(d.Instances, func(i Instance) string { return i.ID })
}

// NodeGroups returns the groups that must admit the LB.
func (d Desired) NodeGroups() []string {
	var groups []string
	for _, instance := range d.Instances {
		if group, ok := instance.NodeGroup(); ok && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return Union(groups)
}
