package e2e

import (
	"errors"
	"io"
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

func TestNodesSeeTheClientsAddressBehindAnELB(t *testing.T) {
	t.Parallel()
	for via, setting := range map[string]annotations{
		sandbox.ViaProxy:        {"aws-load-balancer-proxy-protocol": "*"},
		sandbox.ViaForwardedFor: {"aws-load-balancer-backend-protocol": "http"},
	} {
		t.Run(via, func(t *testing.T) {
			s := newScenario(t, classic, traffic)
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
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		lb := s.ensure(web("blue").from("198.51.100.0/24"))
		rig.Must(s.visitor(lb, 80, customer).Get(s.ctx))(t)
		s.expectRefused(s.visitor(lb, 80, "198.51.101.7"))
	})
}

func TestExtraGroupAloneAdmitsAClient(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		closed := web("blue").from("127.0.0.1/32")
		lb := s.ensure(closed)
		office := s.visitor(lb, 80, "203.0.113.9")
		s.expectRefused(office)

		s.ensure(closed.with(annotations{"aws-load-balancer-extra-security-groups": s.newGroup("office")}))
		rig.Check(t, rig.Same("cluster", rig.Must(office.Get(s.ctx))(t).Cluster, "blue"))
		s.expectRefused(s.visitor(lb, 80, customer))
	})
}

func TestHostnameResolvesUntilTheDelete(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		name := s.hostname("shop") + "."
		c := web("blue").with(annotations{"hostname": name})
		lb := s.ensure(c)
		behind, _, err := rig.Resolve(s.ctx, s.sandbox, name)
		rig.Check(t, errors.Join(err, rig.Same("the load balancer behind the name", bare(behind), bare(lb.GetDnsName()))))
		v := rig.VisitName(s.sandbox, name, customer)
		rig.Check(t, rig.Same("cluster", rig.Must(v.Get(s.ctx))(t).Cluster, "blue"))

		s.delete(c)
		answer := rig.Must(dns.ExchangeContext(s.ctx, new(dns.Msg).SetQuestion(name, dns.TypeA), s.sandbox.DNSAddress()))(t)
		rig.Check(t, rig.Same("the answer after the delete", dns.RcodeToString[answer.Rcode], "NXDOMAIN"))
	})
}
