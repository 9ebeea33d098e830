package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// expectRefused checks that the ELB hangs up on a visitor.
func (s *scenario) expectRefused(v rig.Visitor) {
	s.t.Helper()
	r, err := v.Get(s.ctx)
	if !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, io.EOF) {
		s.t.Errorf("want the connection refused, got %v, %v", r, err)
	}
}

func TestNodesSeeTheClientsAddress(t *testing.T) {
	t.Parallel()
	for via, setting := range map[string]annotations{
		sandbox.ViaProxy:        {"aws-load-balancer-proxy-protocol": "*"},
		sandbox.ViaForwardedFor: {"aws-load-balancer-backend-protocol": "http"},
	} {
		t.Run(via, func(t *testing.T) {
			s := newScenario(t, traffic)
			v := s.visitor(s.ensure(web("blue").with(setting)), 80, customer)
			if r := rig.Must(v.Get(s.ctx))(t); r.Client != customer || r.Via != via {
				t.Errorf("want client %s via %s, got %v", customer, via, r)
			}
			s.ensure(web("blue"))
			if r := rig.Must(v.Get(s.ctx))(t); r.Client == customer || r.Via != sandbox.ViaConnection {
				t.Errorf("without the setting, want only the ELB's address, got %v", r)
			}
		})
	}
}

func TestClientOutsideTheRangesIsRefused(t *testing.T) {
	s := newScenario(t, traffic)
	lb := s.ensure(web("blue").from("198.51.100.0/24"))
	rig.Must(s.visitor(lb, 80, customer).Get(s.ctx))(t)
	s.expectRefused(s.visitor(lb, 80, "198.51.101.7"))
}

func TestExtraGroupAloneAdmitsAClient(t *testing.T) {
	s := newScenario(t, traffic)
	closed := web("blue").from("127.0.0.1/32")
	lb := s.ensure(closed)
	office := s.visitor(lb, 80, "203.0.113.9")
	s.expectRefused(office)

	s.ensure(closed.with(annotations{"aws-load-balancer-extra-security-groups": s.newGroup("office")}))
	rig.Check(t, rig.Same("cluster", rig.Must(office.Get(s.ctx))(t).Cluster, "blue"))
	s.expectRefused(s.visitor(lb, 80, customer))
}

func TestHostnameResolvesUntilTheDelete(t *testing.T) {
	s := newScenario(t, traffic)
	name := s.hostname("shop") + "."
	lookUp := func(name string, kind uint16) *dns.Msg {
		return rig.Must(dns.ExchangeContext(s.ctx, new(dns.Msg).SetQuestion(name, kind), s.sandbox.DNSAddress()))(t)
	}
	c := web("blue").with(annotations{"hostname": name})
	lb := s.ensure(c)

	// Every sandbox ELB is at one address. Its SRV record tells which this is.
	addresses, services := lookUp(name, dns.TypeA).Answer, lookUp("_80._tcp."+name, dns.TypeSRV).Answer
	if len(addresses) != 1 || len(services) != 1 {
		t.Fatalf("%s resolves to %v and %v", name, addresses, services)
	}
	service := services[0].(*dns.SRV)
	rig.Check(t, rig.Same("the ELB behind the name", bare(service.Target), bare(lb.GetDnsName())))
	v := rig.VisitAt(s.sandbox, net.JoinHostPort(addresses[0].(*dns.A).A.String(), fmt.Sprint(service.Port)), false, customer)
	rig.Check(t, rig.Same("cluster", rig.Must(v.Get(s.ctx))(t).Cluster, "blue"))

	s.delete(c)
	rig.Check(t, rig.Same("the answer after the delete", dns.RcodeToString[lookUp(name, dns.TypeA).Rcode], "NXDOMAIN"))
}
