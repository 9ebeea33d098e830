package model

import (
	"fmt"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// Zone is a Route 53 hosted zone.
type Zone struct {
	ID, Name string
	Private  bool
}

// RecordName is a hostname in a hosted zone.
type RecordName struct {
	ZoneID, Name string
}

// Routing says how an LB shares its hostnames. With the zero value, it does not.
type Routing struct {
	Policy lbaasv1.DNSRouting_Policy
	Weight int32
}

// The policies of a Routing.
const (
	Weighted = lbaasv1.DNSRouting_POLICY_WEIGHTED
	Latency  = lbaasv1.DNSRouting_POLICY_LATENCY
)

// Shared reports whether other LBs may have the same hostnames.
func (r Routing) Shared() bool { return r != Routing{} }

func (r Routing) proto() *lbaasv1.DNSRouting {
	switch r.Policy {
	case Weighted:
		return &lbaasv1.DNSRouting{Policy: r.Policy, Weight: &r.Weight}
	case Latency:
		return &lbaasv1.DNSRouting{Policy: r.Policy}
	}
	return nil
}

// SetID tells apart the aliases at one name. It is a stored format.
type SetID string

// NewSetID marks an LB's alias with the DNS tag of its secret.
func NewSetID(dnsTag string, scope Scope, lb string) SetID {
	return SetID("lbaas:" + dnsTag + member(scope, lb))
}

func member(scope Scope, lb string) string {
	return ":" + scope.Account + ":" + scope.Region + ":" + lb
}

// DNSTag returns what stands for the secret, or "" if lbaas did not write the id.
func (id SetID) DNSTag() string {
	if parts := strings.Split(string(id), ":"); len(parts) == 5 && parts[0] == "lbaas" {
		return parts[1]
	}
	return ""
}

// Alias is an alias record, spelt as Route 53 has it, since a delete must match
// exactly.
type Alias struct {
	DNSName, ZoneID string
	EvaluateHealth  bool
	HealthCheck     string // lbaas makes none, but keeps one that it finds

	// The rest is zero unless the alias is one of several at its name.
	Set     SetID
	Routing Routing
	Region  string // for latency routing
}

// Address returns the target in the form that an ELB's DNSName is compared in.
func (a Alias) Address() string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(a.DNSName), "."), "dualstack.")
}

// Occupant is what Route 53 has at one name.
type Occupant struct {
	Alias     Alias   // the plain alias A record, if there is one
	Sets      []Alias // weighted or latency ones
	Other     string  // any other record that answers address queries
	Delegated bool    // the name has NS records
}

// For returns the occupant as one LB sees it: if one of the Sets is its own, that
// is the Alias.
func (o Occupant) For(scope Scope, lb string) Occupant {
	own, ok := Find(o.Sets, func(a Alias) bool { return a.Set.DNSTag() != "" && strings.HasSuffix(string(a.Set), member(scope, lb)) })
	if ok {
		o.Alias, o.Sets = own, Without(o.Sets, []Alias{own})
	}
	return o
}

// Vacant reports whether the name has no record that matters.
func (o Occupant) Vacant() bool {
	return o.Alias == Alias{} && o.Sets == nil && o.Other == "" && !o.Delegated
}

// Aliases returns all that are at the name.
func (o Occupant) Aliases() []Alias {
	return Without(slices.Concat(o.Sets, []Alias{o.Alias}), []Alias{{}})
}

// Without returns the occupant less some aliases.
func (o Occupant) Without(aliases []Alias) Occupant {
	if o.Sets = Without(o.Sets, aliases); slices.Contains(aliases, o.Alias) {
		o.Alias = Alias{}
	}
	return o
}

// Welcomes reports whether the name is shared by LBs with the alias's secret.
func (o Occupant) Welcomes(alias Alias) bool {
	return alias.Set != "" && slices.ContainsFunc(o.Sets, func(a Alias) bool { return a.Set.DNSTag() == alias.Set.DNSTag() })
}

// PointsAt reports whether the occupant is an alias to the ELB.
func (o Occupant) PointsAt(elb ELB) bool {
	return elb.Exists() && strings.EqualFold(o.Alias.Address(), elb.DNSName)
}

// Slot is a place where an LB's alias should be, or may still be.
type Slot struct {
	RecordName
	Occupant

	Wanted  bool
	Private bool // an internal LB's place in a private zone
	// Copy marks a public name's copy in a private zone, which gives way to any
	// other record.
	Copy bool
	// Copies are those of other LBs, in a Private slot. The Occupant leaves them out.
	Copies []Alias
	// Displaced is set on a Copy whose name an internal LB has.
	Displaced bool
}

// SetAlias swaps an LB's alias at a name, and fails unless Old is there. Either
// may be zero.
type SetAlias struct {
	RecordName
	Old, New Alias
	Copies   []Alias // go in the same step, so that the name never stops resolving
}

// Enters reports whether the change adds one of several aliases at a name. Route 53
// lets that join any others, so it alone is not guarded by what it deletes.
func (c SetAlias) Enters() bool { return c.Old == Alias{} && c.New.Set != "" }

// Summary implements Change.
func (c SetAlias) Summary() Summary {
	action, target := Update, c.New
	if c.Old == (Alias{}) {
		action = Add
	} else if c.New == (Alias{}) {
		action, target = Remove, c.Old
	}
	detail := fmt.Sprintf("alias to %s in zone %s", target.Address(), c.ZoneID)
	switch target.Routing.Policy {
	case Weighted:
		detail += fmt.Sprint(", with weight ", target.Routing.Weight)
	case Latency:
		detail += ", for clients nearest to " + target.Region
	}
	return Summary{action, HostnameSubject(c.Name), detail}
}

// Apply implements Change.
func (c SetAlias) Apply(o *Observed) {
	o.Slots = Map(o.Slots, func(slot Slot) Slot {
		if slot.RecordName == c.RecordName {
			slot.Alias, slot.Copies = c.New, nil
		}
		return slot
	})
}

// After returns what is at the name once the change is made.
func (c SetAlias) After(o Occupant) Occupant {
	o.Alias, o.Sets = Alias{}, Without(o.Without(c.Copies).Sets, []Alias{c.Old})
	if c.New.Set == "" {
		o.Alias = c.New
	} else {
		o.Sets = append(o.Sets, c.New)
	}
	return o
}

// Fits reports whether the occupant is still one that the change could be planned for.
func (c SetAlias) Fits(o Occupant) bool {
	switch o = o.Without(c.Copies); {
	case c.Old.Set != "":
		return slices.ContainsFunc(o.Sets, func(a Alias) bool { return a.Set == c.Old.Set })
	case c.Enters():
		return o.Vacant() || o.Welcomes(c.New)
	}
	return o.Alias.Address() == c.Old.Address() && o.Sets == nil
}
