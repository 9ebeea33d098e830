package nameserver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const (
	elbTTL  = 60
	maxHops = 8 // through aliases and CNAMEs, which may form a loop
)

var servicePattern = regexp.MustCompile(`^_(\d{1,5})\._(tcp|udp)\.(.+)$`)

// resolver sees the zones from inside a seeded VPC, or from the internet. It
// lasts for one query.
type resolver struct {
	home   world.Scope
	worlds []*world.World
	now    time.Time
	rota   *rota
	inVPC  bool
	qtype  uint16 // of the query itself
}

// result is where a look-up ended.
type result struct {
	rcode   int
	records []dns.RR
	lb      *balancer // if the name leads to one
}

func (r resolver) answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg)
	if len(query.Question) != 1 {
		return reply.SetRcode(query, dns.RcodeFormatError)
	}
	q := query.Question[0]
	r.inVPC, r.qtype = fromVPC(query), q.Qtype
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

// service answers SRV for _port._tcp.name or _port._udp.name with the load
// balancer behind the name and that listener's local port, which the A record of
// 127.0.0.1 cannot tell.
func (r resolver) service(q dns.Question) (result, bool) {
	match := servicePattern.FindStringSubmatch(strings.ToLower(q.Name))
	if match == nil || q.Qtype != dns.TypeSRV {
		return result{}, false
	}
	port, _ := strconv.Atoi(match[1]) // the pattern admits only digits
	b := r.resolve(match[3], dns.TypeA, maxHops).lb
	if b == nil || !b.listens(match[2], int32(port)) {
		return result{}, false
	}
	return records(q.Name, elbTTL, "SRV", fmt.Sprintf("0 0 %d %s.", b.LocalPort(b.key, int32(port)), b.dnsName)), true
}

func (r resolver) resolve(asked string, qtype uint16, hops int) result {
	name := world.CanonicalName(asked)
	zone := r.zoneOf(name)
	switch {
	case hops == 0:
		return result{rcode: dns.RcodeServerFailure}
	case world.CanonicalZone(name) != "":
		return r.resolveBalancer(asked, qtype)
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
	set := r.choose(sets)
	if set.IsAlias() {
		target := r.resolve(set.Alias.DNSName, qtype, hops-1)
		for _, record := range target.records {
			record.Header().Name = asked
		}
		return result{records: target.records, lb: target.lb} // a dangling alias has no data
	}
	found := records(asked, set.TTL, set.Type, set.Values...)
	if set.Type == "CNAME" && qtype != dns.TypeCNAME && len(set.Values) == 1 {
		target := r.resolve(dns.Fqdn(set.Values[0]), qtype, hops-1)
		found.records, found.lb = append(found.records, target.records...), target.lb
	}
	return found
}

func (r resolver) resolveBalancer(asked string, qtype uint16) result {
	b := r.balancerNamed(asked)
	switch {
	case b == nil:
		return result{rcode: dns.RcodeNameError}
	case qtype != dns.TypeA:
		return result{}
	}
	found := records(asked, elbTTL, "A", "127.0.0.1")
	found.lb = b
	return found
}

// zoneOf returns the most specific zone for a name. In the VPC a private zone
// hides the public ones, even if it lacks the name.
func (r resolver) zoneOf(name string) *world.HostedZone {
	var private, public *world.HostedZone
	var zones []*world.HostedZone
	for _, w := range r.worlds {
		zones = append(zones, world.Sorted(w.Zones)...)
	}
	vpc := r.home.VPC()
	for _, z := range zones {
		best := &public
		if z.Private {
			best = &private
		}
		visible := !z.Private || r.inVPC && slices.Contains(z.VPCs, vpc)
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
