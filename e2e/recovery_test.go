package e2e

import (
	"net/http"
	"slices"
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestRestartWritesNothing(t *testing.T) {
	s := newScenario(t, callLog, hostedZone, twoCertificates)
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
}

func TestLostStoreMakesNoDuplicate(t *testing.T) {
	s := newScenario(t)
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
}

func TestDriftIsRepaired(t *testing.T) {
	s := newScenario(t, hostedZone)
	s.restart(s.sweepOften())
	lb := s.ensure(web("blue").on(80, 81).with(annotations{
		"hostname": s.hostname("shop"),
		"aws-load-balancer-additional-resource-tags": "team=shop",
	}))
	want := s.plain(s.blue)
	want.Listeners[81], want.Ingress = listener{Front: "TCP", Back: "TCP", NodePort: 30081}, ingress(everyone, 80, 81)
	want.Hostnames, want.Tags = []string{s.hostname("shop")}, map[string]string{"team": "shop"}
	s.expect(lb, want)

	ctx, api, name := s.ctx, s.aws.elb, new(lb.GetAwsName())
	rig.Must(api.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: name, LoadBalancerPorts: []int32{81}}))(t)
	s.deregister(*name, s.blue[0])
	rig.Must(api.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
		LoadBalancerName: name, Instances: []elbtypes.Instance{{InstanceId: &s.green[0]}},
	}))(t)
	rig.Must(api.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: name, HealthCheck: &elbtypes.HealthCheck{
		Target: new("TCP:22"), Interval: new(int32(30)), Timeout: new(int32(5)), HealthyThreshold: new(int32(9)), UnhealthyThreshold: new(int32(9)),
	}}))(t)
	rig.Must(api.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerName: name, LoadBalancerAttributes: &elbtypes.LoadBalancerAttributes{ConnectionSettings: &elbtypes.ConnectionSettings{IdleTimeout: new(int32(5))}},
	}))(t)
	rig.Must(api.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{*name}, Tags: []elbtypes.TagKeyOnly{{Key: new("team")}}}))(t)
	for id, group := range rig.Must(s.aws.groups(ctx))(t) {
		if *group.GroupName == s.deployment+"-"+*name {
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
}

func TestOneUnreadableELBDoesNotStopRepairs(t *testing.T) {
	s := newScenario(t, faults)
	unreadable, lb := s.ensure(web("blue")), s.ensure(web("green"))
	s.sandbox.Inject(sandbox.Fault{Action: "DescribeLoadBalancerAttributes", Code: "AccessDenied", Status: http.StatusForbidden, Match: func(call sandbox.Call) bool {
		return call.Params.Get("LoadBalancerName") == unreadable.GetAwsName()
	}})
	s.restart(s.sweepOften())
	s.awaitSweeps()
	s.deregister(lb.GetAwsName(), s.green[0])
	s.eventually(s.has(lb, s.plain(s.green)))
}

func (s *scenario) deregister(elbName, instance string) {
	s.t.Helper()
	rig.Must(s.aws.elb.DeregisterInstancesFromLoadBalancer(s.ctx, &elb.DeregisterInstancesFromLoadBalancerInput{
		LoadBalancerName: &elbName, Instances: []elbtypes.Instance{{InstanceId: &instance}},
	}))(s.t)
}

func TestDeletedELBComesBackUnderItsHostname(t *testing.T) {
	s := newScenario(t, hostedZone)
	s.restart(s.sweepOften())
	c := web("blue").with(annotations{"hostname": s.hostname("shop")})
	want := s.plain(s.blue)
	want.Hostnames = []string{s.hostname("shop")}
	lb := s.ensure(c)
	s.expect(lb, want)

	rig.Must(s.aws.elb.DeleteLoadBalancer(s.ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: new(lb.GetAwsName())}))(t)
	s.eventually(func() error { return s.has(s.describe(c), want)() })
}
