package sandbox_test

import (
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox"
)

// dig returns a query's response code and the data of its answers.
func (a *account) dig(network, name string, qtype uint16, options ...dns.EDNS0) string {
	a.t.Helper()
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), qtype).SetEdns0(dns.MinMsgSize, false)
	query.IsEdns0().Option = options
	reply, _, err := (&dns.Client{Net: network, Timeout: patience}).Exchange(query, a.DNSAddress())
	succeed(a.t, err)
	words := []string{dns.RcodeToString[reply.Rcode]}
	for _, record := range reply.Answer {
		words = append(words, strings.TrimPrefix(record.String(), record.Header().String()))
	}
	if len(reply.Answer) > 0 {
		equal(a.t, "the answer's name", reply.Answer[0].Header().Name, dns.Fqdn(name))
	}
	return strings.Join(words, " ")
}

func TestNameServer(t *testing.T) {
	const resolves = "NOERROR 127.0.0.1"
	a := newAccount(t)
	succeed(t, a.StartTraffic(), a.create())
	target := a.State().ELBs["web"].DNSName
	_, localPort, err := net.SplitHostPort(a.address(80))
	succeed(t, err, a.change(
		change("CREATE", alias("shop.example.com", target)),
		change("CREATE", alias("*.apps.example.com", "dualstack."+target)),
		change("CREATE", record("x.taken.apps.example.com", "TXT", `"hello"`)),
		change("CREATE", record("www.example.com", "CNAME", "shop.example.com")),
		change("CREATE", record("db.corp.example.com", "A", "192.0.2.9")),
	))
	a.AddRecord(a.AddZone("corp.example.com", true), sandbox.Record{Name: "wiki.corp.example.com", Type: "A", Values: []string{"10.0.0.9"}})

	for _, test := range []struct {
		name  string
		qtype uint16
		want  string
	}{
		{target, dns.TypeA, resolves},
		{"Shop.Example.com", dns.TypeA, resolves},
		{"shop.example.com", dns.TypeAAAA, "NOERROR"},
		{"_80._tcp.shop.example.com", dns.TypeSRV, "NOERROR 0 0 " + localPort + " " + target + "."},
		{"_81._tcp.shop.example.com", dns.TypeSRV, "NXDOMAIN"},
		{"www.example.com", dns.TypeA, "NOERROR shop.example.com. 127.0.0.1"},
		{"a.b.apps.example.com", dns.TypeA, resolves},
		{"apps.example.com", dns.TypeA, "NOERROR"},
		{"y.taken.apps.example.com", dns.TypeA, "NXDOMAIN"},
		{"x.taken.apps.example.com", dns.TypeTXT, `NOERROR "hello"`},
		{"wiki.corp.example.com", dns.TypeA, "NOERROR 10.0.0.9"},
		{"db.corp.example.com", dns.TypeA, "NXDOMAIN"},
		{"example.org", dns.TypeA, "REFUSED"},
	} {
		for _, network := range []string{"udp", "tcp"} {
			equal(t, test.name+" over "+network, a.dig(network, test.name, test.qtype), test.want)
		}
	}

	outside := &dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 1, SourceNetmask: 32, Address: net.ParseIP(office)}
	equal(t, "a public name from outside", a.dig("udp", "db.corp.example.com", dns.TypeA, outside), "NOERROR 192.0.2.9")
	equal(t, "a private name from outside", a.dig("udp", "wiki.corp.example.com", dns.TypeA, outside), "NXDOMAIN")

	succeed(t, a.delete())
	equal(t, "a deleted ELB", a.dig("udp", target, dns.TypeA), "NXDOMAIN")
	equal(t, "a dangling alias", a.dig("udp", "shop.example.com", dns.TypeA), "NOERROR")
	succeed(t, a.change(change("DELETE", alias("shop.example.com", target))))
	equal(t, "a deleted alias", a.dig("udp", "shop.example.com", dns.TypeA), "NXDOMAIN")
}
