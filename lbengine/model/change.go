package model

import (
	"fmt"
	"maps"
	"strings"
)

// A Change is one write to AWS.
type Change interface {
	// Summary describes the write for people.
	Summary() Summary
	// Apply makes o show the write. Applying it twice changes nothing more.
	Apply(o *Observed)
}

// Action is the kind of a write.
type Action string

// The kinds of write.
const (
	Add    Action = "add"
	Update Action = "update"
	Remove Action = "remove"
)

// Summary describes a Change.
type Summary struct {
	Action          Action
	Subject, Detail string
}

func (s Summary) String() string { return string(s.Action) + " " + s.Subject + ": " + s.Detail }

// Subjects of changes that can be one owner's business alone.
const (
	NodeRuleSubject = "rule in node group"
	TagsSubject     = "tags"
)

// HostnameSubject names a hostname in changes and problems.
func HostnameSubject(name string) string { return "hostname " + name }

// Stand-ins, within a plan, for what AWS will name when an earlier step runs.
const (
	NewFrontGroup   = "(the new front group)"
	NewBackendGroup = "(the new backend group)"
	NewAddress      = "(the new address)"
)

// Bind returns c with its stand-ins replaced by the values that o now has.
func Bind(c Change, o Observed) Change {
	group := func(id string) string {
		switch id {
		case NewFrontGroup:
			return o.Front.ID
		case NewBackendGroup:
			return o.BackendGroup
		}
		return id
	}
	switch c := c.(type) {
	case Grant:
		c.Group = group(c.Group)
		return c
	case AdmitToNodes:
		c.Source = group(c.Source)
		return c
	case SetGroups:
		c.Groups = Union(Map(c.Groups, group))
		return c
	case CreateELB:
		c.ELB.Groups = Union(Map(c.ELB.Groups, group))
		return c
	case SetAlias:
		if c.New.DNSName == NewAddress {
			c.New.DNSName, c.New.ZoneID = o.ELB.DNSName, o.ELB.ZoneID
		}
		return c
	}
	return c
}

// Whole is the result of a change that takes effect wholly or not at all.
func Whole(change Change, err error) (Change, error) {
	if err != nil {
		return nil, err
	}
	return change, nil
}

// List joins items for a message, and cuts a long list short.
func List[T any](items []T) string {
	const most = 8
	text := strings.Join(Map(items[:min(most, len(items))], func(item T) string { return fmt.Sprint(item) }), ", ")
	if len(items) > most {
		text += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text
}

// edited returns a copy of m with the entries of set and without the keys drop.
func edited[M ~map[K]V, K comparable, V any](m, set M, drop ...K) M {
	next := make(M, len(m)+len(set))
	maps.Copy(next, m)
	maps.Copy(next, set)
	for _, key := range drop {
		delete(next, key)
	}
	return next
}
