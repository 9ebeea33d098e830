package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestRestartWritesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, callLog, hostedZone, twoCertificates)
		many := annotations{
			"hostname":                                            s.hostname("shop"),
			"aws-load-balancer-certarn":                           "ssl=" + s.certificates[0],
			"aws-load-balancer-ssl-ports":                         "443",
			"aws-load-balancer-proxy-protocol":                    "*",
			"aws-load-balancer-extra-security-groups":             s.newGroup("office"),
			"aws-load-balancer-cross-zone-load-balancing-enabled": "true",
			"aws-load-balancer-additional-resource-tags":          "team=shop",
		}
		claims := []claim{
			s.shared("blue").on(80, 443).with(many).from(officeRange),
			s.shared("green").on(80, 443).with(many).from(officeRange),
			web("blue").named("plain"),
		}
		for _, c := range claims {
			s.ensure(c)
		}
		if !slices.Contains(s.calls.writes(), "CreateLoadBalancer") {
			t.Fatalf("the tap has missed writes: %v", s.calls.writes())
		}

		for _, end := range []func(){s.stop, s.kill} {
			s.withoutWrites(func() {
				end()
				s.start(s.sweepOften())
				s.awaitSweeps()
				for _, c := range claims {
					s.ensure(c)
				}
			})
		}
	})
}

func TestLostStoreMakesNoDuplicate(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		lb := s.ensure(web("blue"))
		s.expect(lb, s.plain(s.blue))
		s.kill()

		s.dataDir = t.TempDir()
		s.withoutWrites(func() {
			s.start()
			s.setNodes("blue", s.blue)
			s.expect(s.ensure(web("blue")), s.plain(s.blue))
		})
		s.already(s.holds("ELB", lb.GetAwsName()))
	})
}

func TestDriftIsRepaired(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone)
		s.restart(s.sweepOften())
		lb := s.ensure(web("blue").on(80, 81).with(annotations{
			"hostname": s.hostname("shop"),
			"aws-load-balancer-additional-resource-tags": "team=shop",
		}))
		want := s.plain(s.blue)
		want.Listeners[81], want.Ingress = listener{Front: "TCP", Back: "TCP", NodePort: 30081}, ingress(everyone, 80, 81)
		want.Hostnames, want.Tags = []string{s.hostname("shop")}, map[string]string{"team": "shop"}
		s.expect(lb, want)

		ctx, name := s.ctx, lb.GetAwsName()
		rig.Check(t, s.lbs.deregister(ctx, name, s.blue[0]))
		s.lbs.tamper(s, name)
		for id, group := range rig.Must(s.aws.groups(ctx))(t) {
			if *group.GroupName == s.deployment+"-"+name {
				rig.Check(t, s.aws.revoke(ctx, id, tcpRule(everyone, 80)))
				rig.Check(t, s.admit(id, officeRange, 22))
			}
		}
		for _, h := range rig.Must(s.aws.holdings(ctx))(t) {
			if h.kind == "node rule" || h.kind == "record" {
				rig.Check(t, h.remove())
			}
		}
		s.eventually(s.has(lb, want))
	})
}

func TestOneUnreadableELBDoesNotStopRepairs(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, faults)
		unreadable, lb := s.ensure(web("blue")), s.ensure(web("green"))
		s.sandbox.Inject(sandbox.Fault{Action: "DescribeLoadBalancerAttributes", Code: "AccessDenied", Status: http.StatusForbidden, Match: func(call sandbox.Call) bool {
			return strings.Contains(call.Params.Get("LoadBalancerName")+call.Params.Get("LoadBalancerArn"), unreadable.GetAwsName())
		}})
		s.restart(s.sweepOften())
		s.awaitSweeps()
		rig.Check(t, s.lbs.deregister(s.ctx, lb.GetAwsName(), s.green[0]))
		s.eventually(s.has(lb, s.plain(s.green)))
	})
}

func TestDeletedELBComesBackUnderItsHostname(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone)
		s.restart(s.sweepOften())
		c := web("blue").with(annotations{"hostname": s.hostname("shop")})
		want := s.plain(s.blue)
		want.Hostnames = []string{s.hostname("shop")}
		lb := s.ensure(c)
		s.expect(lb, want)

		rig.Check(t, s.lbs.remove(s.ctx, lb.GetAwsName()))
		s.eventually(func() error { return s.has(s.describe(c), want)() })
	})
}
