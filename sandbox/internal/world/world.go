// Package world holds everything that exists in the sandbox's AWS account.
//
// A published World never changes. A write works on a Fork, replaces the
// resources that it changes with edited copies, and is published only if it
// succeeds. So a refused call leaves no trace, a lagging read is an older
// World, and comparing pointers tells what a write changed.
package world

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"
)

// State is the account as its owner has set it up.
type State struct {
	ELBs         map[string]*ELB // by name, like NLBs and TargetGroups
	NLBs         map[string]*NLB
	TargetGroups map[string]*TargetGroup
	Groups       map[string]*Group // by id, like the rest
	Instances    map[string]*Instance
	Subnets      map[string]*Subnet
	VPCs         map[string]*Network
	Zones        map[string]*HostedZone
	PrefixLists  map[string][]string // the CIDRs of each
	ElasticIPs   map[string]string   // the address of each allocation
	Certificates []string            // ARNs
}

// World is the State and the books that AWS keeps about it.
type World struct {
	State
	Scope
	Quotas Quotas
	// Pools holds what each ELB, by name, knows of its instances.
	Pools map[string]*Pool[string]
	// TargetPools holds the same for each target group.
	TargetPools map[string]*Pool[Target]
	// Held tells until when a load balancer's leftover interfaces use each group.
	Held map[string]time.Time
	// LocalPorts, by load balancer key, and DNSPort are where traffic was last carried.
	LocalPorts map[string]*LocalPorts
	DNSPort    int
	// CertificateNames holds, by ARN, the names of certificates that have their own.
	CertificateNames map[string][]string
	// Serial counts the ids handed out, so that none is used twice.
	Serial int
}

// Quotas are the account's adjustable limits.
type Quotas struct {
	ELBs            int // per region; 20 at first
	ListenersPerELB int // 100
	InstancesPerELB int // 1,000
	Groups          int // per region; 2,500
	RulesPerGroup   int // inbound, IPv4 and IPv6 counted apart; 60
	RecordsPerZone  int // 10,000
	NLBs            int // per region; 50
	TargetGroups    int // per region; 3,000
	TargetsPerGroup int // 1,000
}

// DefaultQuotas are those of a new account.
var DefaultQuotas = Quotas{
	ELBs: 20, ListenersPerELB: 100, InstancesPerELB: 1000, Groups: 2500, RulesPerGroup: 60, RecordsPerZone: 10000,
	NLBs: 50, TargetGroups: 3000, TargetsPerGroup: 1000,
}

// Or returns q with its zero quotas taken from other.
func (q Quotas) Or(other Quotas) Quotas {
	return Quotas{
		ELBs:            cmp.Or(q.ELBs, other.ELBs),
		ListenersPerELB: cmp.Or(q.ListenersPerELB, other.ListenersPerELB),
		InstancesPerELB: cmp.Or(q.InstancesPerELB, other.InstancesPerELB),
		Groups:          cmp.Or(q.Groups, other.Groups),
		RulesPerGroup:   cmp.Or(q.RulesPerGroup, other.RulesPerGroup),
		RecordsPerZone:  cmp.Or(q.RecordsPerZone, other.RecordsPerZone),
		NLBs:            cmp.Or(q.NLBs, other.NLBs),
		TargetGroups:    cmp.Or(q.TargetGroups, other.TargetGroups),
		TargetsPerGroup: cmp.Or(q.TargetsPerGroup, other.TargetsPerGroup),
	}
}

// Clone returns a copy that shares nothing with s.
func (s State) Clone() State {
	lists := make(map[string][]string, len(s.PrefixLists))
	for id, cidrs := range s.PrefixLists {
		lists[id] = slices.Clone(cidrs)
	}
	return State{
		ELBs:         cloneAll(s.ELBs),
		NLBs:         cloneAll(s.NLBs),
		TargetGroups: cloneAll(s.TargetGroups),
		ElasticIPs:   cloneMap(s.ElasticIPs),
		Groups:       cloneAll(s.Groups),
		Instances:    cloneAll(s.Instances),
		Subnets:      cloneAll(s.Subnets),
		VPCs:         cloneAll(s.VPCs),
		Zones:        cloneAll(s.Zones),
		PrefixLists:  lists,
		Certificates: slices.Clone(s.Certificates),
	}
}

// Fork returns a World in which resources can be added, replaced and removed
// without changing w. The resources themselves are shared: see Edit.
func (w *World) Fork() *World {
	f := *w
	f.ELBs = cloneMap(w.ELBs)
	f.NLBs = cloneMap(w.NLBs)
	f.TargetGroups = cloneMap(w.TargetGroups)
	f.ElasticIPs = cloneMap(w.ElasticIPs)
	f.Groups = cloneMap(w.Groups)
	f.Instances = cloneMap(w.Instances)
	f.Subnets = cloneMap(w.Subnets)
	f.VPCs = cloneMap(w.VPCs)
	f.Zones = cloneMap(w.Zones)
	f.PrefixLists = cloneMap(w.PrefixLists)
	f.Certificates = slices.Clip(w.Certificates)
	f.Pools = cloneMap(w.Pools)
	f.TargetPools = cloneMap(w.TargetPools)
	f.LocalPorts = cloneMap(w.LocalPorts)
	f.CertificateNames = cloneMap(w.CertificateNames)
	f.Held = cloneMap(w.Held)
	return &f
}

// Tidy gives what was written by hand the form that the APIs would have.
func (w *World) Tidy() {
	for _, z := range w.Zones {
		z.Tidy()
	}
	for _, name := range Keys(w.NLBs) {
		w.NLBs[name].Name = name
		w.CompleteNLB(w.NLBs[name])
	}
	for _, name := range Keys(w.TargetGroups) {
		w.TargetGroups[name].Name = name
		w.CompleteTargetGroup(w.TargetGroups[name])
	}
}

// Edit replaces a resource of a forked World with a copy that may be changed.
func Edit[R cloner[R]](resources map[string]R, id string) R {
	resources[id] = resources[id].Clone()
	return resources[id]
}

// NewID returns an EC2 id, such as sg-0123456789abcdef0, never used before.
func (w *World) NewID(kind string) string {
	w.Serial++
	return w.id(kind, fmt.Sprint(w.Serial))
}

// StableID returns the well-formed EC2 id that belongs to a name.
func StableID(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + "/" + name))
	return fmt.Sprintf("%s-0%x", kind, sum[:8])
}

// Tx is one call's view of the world.
type Tx struct {
	// World is current. It is a Fork if the call is a write.
	*World
	// Seen is as far as eventually consistent reads have caught up.
	Seen *World
	Now  time.Time
	// Worlds returns the current World of every account and region.
	Worlds func() []*World
	// GroupHold is how long a group stays in use after a load balancer lets go of it.
	GroupHold time.Duration
	// WarmUp is how long a new NLB is provisioning.
	WarmUp time.Duration
	// PageSize, unless zero, caps every page of every listing.
	PageSize int
}

// Release notes that a load balancer has let go of groups.
func (tx *Tx) Release(groups []string) {
	for _, id := range groups {
		tx.Held[id] = tx.Now.Add(tx.GroupHold)
	}
}

// Keys returns a map's keys, sorted.
func Keys[K string | int32, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// Sorted returns a map's values in the order of their keys.
func Sorted[K string | int32, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range Keys(m) {
		values = append(values, m[key])
	}
	return values
}

// Set returns the items of lists, sorted and without repeats.
func Set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Without returns the items of list that are not in unwanted.
func Without(list, unwanted []string) []string {
	return Set(slices.DeleteFunc(slices.Clone(list), func(item string) bool {
		return slices.Contains(unwanted, item)
	}))
}

type cloner[R any] interface{ Clone() R }

func cloneAll[R cloner[R]](resources map[string]R) map[string]R {
	clones := make(map[string]R, len(resources))
	for id, r := range resources {
		clones[id] = r.Clone()
	}
	return clones
}

// cloneMap is maps.Clone with a result that can always be written to.
func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}
