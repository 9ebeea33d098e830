package world

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// HostedZone is a Route 53 zone.
type HostedZone struct {
	ID      string
	Name    string // as CanonicalName gives it
	Private bool
	VPCs    []string
	Records []Record // in the order of CompareRecords
}

// Record is a record set: either an Alias, or Values with a TTL.
type Record struct {
	Name          string // as CanonicalName gives it
	Type          string
	SetIdentifier string // set on weighted and latency records only
	Weight        int64
	Region        string // set on latency records only
	HealthCheck   string // an id, which is kept but never run
	TTL           int64
	Values        []string
	Alias         Alias
}

// Alias is the target of an alias record.
type Alias struct {
	DNSName              string
	ZoneID               string
	EvaluateTargetHealth bool
}

// IsAlias reports whether r is an alias record.
func (r Record) IsAlias() bool { return r.Alias != Alias{} }

// The routing policies of record sets.
const (
	Simple   = "simple"
	Weighted = "weighted"
	Latency  = "latency"
)

// Routing returns r's routing policy.
func (r Record) Routing() string {
	switch {
	case r.Region != "":
		return Latency
	case r.SetIdentifier != "":
		return Weighted
	}
	return Simple
}

// Canonical returns r with its names as Route 53 stores them.
func (r Record) Canonical() Record {
	r.Name = CanonicalName(r.Name)
	if r.IsAlias() {
		r.Alias.DNSName = CanonicalName(r.Alias.DNSName)
	}
	return r
}

// Record finds the simple record set of a name, however spelt, and a type.
func (z *HostedZone) Record(name, recordType string) (Record, bool) {
	if i, ok := z.Search(Record{Name: CanonicalName(name), Type: recordType}); ok {
		return z.Records[i], true
	}
	return Record{}, false
}

// Named returns all the record sets of a canonical name.
func (z *HostedZone) Named(name string) []Record {
	start, _ := z.Search(Record{Name: name})
	end := start
	for end < len(z.Records) && z.Records[end].Name == name {
		end++
	}
	return z.Records[start:end]
}

// Has reports whether a canonical name, or any name under it, has a record set.
func (z *HostedZone) Has(name string) bool {
	i, _ := z.Search(Record{Name: name})
	return i < len(z.Records) && Within(z.Records[i].Name, name)
}

// Search returns where the set with r's key is, or would be.
func (z *HostedZone) Search(r Record) (int, bool) {
	return slices.BinarySearchFunc(z.Records, r, CompareRecords)
}

// Put adds a record set, or replaces the one with its key.
func (z *HostedZone) Put(r Record) {
	if i, ok := z.Search(r); ok {
		z.Records[i] = r
	} else {
		z.Records = slices.Insert(z.Records, i, r)
	}
}

// Tidy puts records that were written by hand into Route 53's form and order.
// Of two with one key, the later stays.
func (z *HostedZone) Tidy() {
	records := z.Records
	z.Records = nil
	for _, r := range records {
		z.Put(r.Canonical())
	}
}

// Clone returns a copy that shares nothing with z.
func (z *HostedZone) Clone() *HostedZone {
	c := *z
	c.VPCs = slices.Clone(z.VPCs)
	c.Records = slices.Clone(z.Records)
	for i, r := range c.Records {
		c.Records[i].Values = slices.Clone(r.Values)
	}
	return &c
}

// CompareRecords orders record sets as Route 53 lists them.
func CompareRecords(a, b Record) int {
	if a.Name != b.Name {
		return cmp.Compare(reversed(a.Name), reversed(b.Name))
	}
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.SetIdentifier, b.SetIdentifier))
}

func reversed(name string) string {
	labels := strings.Split(strings.TrimSuffix(name, "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}

var octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)

// PlainName undoes the octal escapes in a name.
func PlainName(name string) string {
	return octalEscape.ReplaceAllStringFunc(name, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern admits nothing else
		return string([]byte{byte(code)})
	})
}

// CanonicalName spells a name as Route 53 stores it: in lower case, with a
// final dot, and with octal escapes, so that * reads \052.
func CanonicalName(name string) string {
	var b strings.Builder
	for _, c := range []byte(strings.TrimSuffix(PlainName(name), ".")) {
		switch {
		case 'A' <= c && c <= 'Z':
			b.WriteByte(c - 'A' + 'a')
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_', c == '.':
			b.WriteByte(c)
		default:
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return b.String() + "."
}

// Within reports whether a canonical name is domain or lies under it.
func Within(name, domain string) bool {
	return name == domain || strings.HasSuffix(name, "."+domain)
}
