package nameserver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const (
	elbTTL  = 60
	maxHops = 8 // through aliases and CNAMEs, which may form a loop
)

var servicePattern = regexp.MustCompile(`^_(\d{1,5})\._tcp\.(.+)$`)

// resolver sees the zones from inside the seeded VPC, or from the internet.
type resolver struct {
	*world.World
	inVPC bool
}

// result is where a look-up ended.
type result struct {
	rcode   int
	records []dns.RR
	elb     *world.ELB // if the name leads to one
}

func answer(w *world.World, query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg)
	if len(query.Question) != 1 {
		return reply.SetRcode(query, dns.RcodeFormatError)
	}
	r, q := resolver{w, fromVPC(query)}, query.Question[0]
	found, ok := r.service(q)
	if !ok {
		found = r.resolve(q.Name, q.Qtype, maxHops)
	}
	reply.SetRcode(query, found.rcode)
	reply.Authoritative, reply.RecursionAvailable, reply.Answer = true, true, found.records
	return reply
}

// fromVPC is true unless the query states a public client subnet.
func fromVPC(query *dns.Msg) bool {
	edns := query.IsEdns0()
	return edns == nil || !slices.ContainsFunc(edns.Option, func(option dns.EDNS0) bool {
		subnet, ok := option.(*dns.EDNS0_SUBNET)
		return ok && !subnet.Address.IsPrivate()
	})
}

// service answers SRV for _port._tcp.name with the ELB behind the name and that
// listener's local port, which the A record of 127.0.0.1 cannot tell.
func (r resolver) service(q dns.Question) (result, bool) {
	match := servicePattern.FindStringSubmatch(strings.ToLower(q.Name))
	if match == nil || q.Qtype != dns.TypeSRV {
		return result{}, false
	}
	port, _ := strconv.Atoi(match[1]) // the pattern admits only digits
	e := r.resolve(match[2], dns.TypeA, maxHops).elb
	if e == nil || e.Listeners[int32(port)].Protocol == "" {
		return result{}, false
	}
	return records(q.Name, elbTTL, "SRV", fmt.Sprintf("0 0 %d %s.", r.LocalPort(e.Name, int32(port)), e.DNSName)), true
}

func (r resolver) resolve(asked string, qtype uint16, hops int) result {
	name := world.CanonicalName(asked)
	zone := r.zoneOf(name)
	switch {
	case hops == 0:
		return result{rcode: dns.RcodeServerFailure}
	case world.CanonicalZone(name) != "":
		return r.resolveELB(asked, qtype)
	case zone == nil:
		return result{rcode: dns.RcodeRefused}
	}
	sets, exists := match(zone, name)
	if !exists {
		return result{rcode: dns.RcodeNameError}
	}
	sets = slices.DeleteFunc(slices.Clone(sets), func(s world.Record) bool { return s.Type != dns.TypeToString[qtype] && s.Type != "CNAME" })
	if len(sets) == 0 {
		return result{}
	}
	set := slices.MaxFunc(sets, func(a, b world.Record) int { return cmp.Compare(a.Weight, b.Weight) })
	if set.IsAlias() {
		target := r.resolve(set.Alias.DNSName, qtype, hops-1)
		for _, record := range target.records {
			record.Header().Name = asked
		}
		return result{records: target.records, elb: target.elb} // a dangling alias has no data
	}
	found := records(asked, set.TTL, set.Type, set.Values...)
	if set.Type == "CNAME" && qtype != dns.TypeCNAME && len(set.Values) == 1 {
		target := r.resolve(dns.Fqdn(set.Values[0]), qtype, hops-1)
		found.records, found.elb = append(found.records, target.records...), target.elb
	}
	return found
}

func (r resolver) resolveELB(asked string, qtype uint16) result {
	name := strings.TrimPrefix(strings.ToLower(asked), "dualstack.")
	for _, e := range r.ELBs {
		if !strings.EqualFold(e.DNSName+".", name) {
			continue
		}
		if qtype != dns.TypeA {
			return result{}
		}
		found := records(asked, elbTTL, "A", "127.0.0.1")
		found.elb = e
		return found
	}
	return result{rcode: dns.RcodeNameError}
}

// zoneOf returns the most specific zone for a name. In the VPC a private zone
// hides the public ones, even if it lacks the name.
func (r resolver) zoneOf(name string) *world.HostedZone {
	var private, public *world.HostedZone
	for _, z := range world.Sorted(r.Zones) {
		best := &public
		if z.Private {
			best = &private
		}
		visible := !z.Private || r.inVPC && slices.Contains(z.VPCs, world.VPC)
		if visible && world.Within(name, z.Name) && (*best == nil || len(z.Name) > len((*best).Name)) {
			*best = z
		}
	}
	return cmp.Or(private, public)
}

// match returns a name's record sets or, if the name does not exist, those of
// the wildcard under its closest ancestor that does (RFC 4592).
func match(z *world.HostedZone, name string) (sets []world.Record, exists bool) {
	if z.Has(name) {
		return z.Named(name), true
	}
	for name != z.Name && !z.Has(name) {
		_, name, _ = strings.Cut(name, ".")
	}
	wildcard := world.CanonicalName("*." + name)
	return z.Named(wildcard), z.Has(wildcard)
}

func records(name string, ttl int64, recordType string, values ...string) (found result) {
	for _, value := range values {
		record, err := dns.NewRR(fmt.Sprintf(". %d IN %s %s", ttl, recordType, value))
		if err != nil {
			return result{rcode: dns.RcodeServerFailure}
		}
		record.Header().Name = name
		found.records = append(found.records, record)
	}
	return found
}
