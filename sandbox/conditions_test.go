package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

// inBubble runs a test on synctest's clock, where sleeping takes no time.
func inBubble(t *testing.T, test func(*testing.T, *account)) {
	synctest.Test(t, func(t *testing.T) { test(t, newAccount(t)) })
}

func answerOf(err error) string {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return fmt.Sprint(response.HTTPStatusCode(), " ", codeOf(err))
	}
	return codeOf(err)
}

func TestSlowCallsOverlap(t *testing.T) {
	inBubble(t, func(t *testing.T, a *account) {
		a.SetLatency(time.Second)
		start := time.Now()
		var calls sync.WaitGroup
		for i := range 3 {
			calls.Go(func() { equal(t, "code", codeOf(a.create(named(fmt.Sprint("lb", i)))), "") })
		}
		calls.Wait()
		for _, c := range a.Calls() {
			equal(t, "span", []time.Time{c.Start, c.End}, []time.Time{start, start.Add(time.Second)})
		}
		equal(t, "calls", len(a.Calls()), 3)
	})
}

func TestAnAbandonedCallStillTakesEffect(t *testing.T) {
	inBubble(t, func(t *testing.T, a *account) {
		succeed(t, a.create())
		a.SetLatency(time.Minute)
		impatient, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := a.elb.DeleteLoadBalancer(impatient, &elb.DeleteLoadBalancerInput{LoadBalancerName: web}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the deadline", err)
		}
		equal(t, "ELBs", len(a.State().ELBs), 0)
	})
}

func TestThrottling(t *testing.T) {
	for name, test := range map[string]struct {
		call   func(a *account, n int) error
		burst  int
		refill time.Duration
		answer string
	}{
		"ELB creates":  {func(a *account, n int) error { return a.create(named(fmt.Sprint("lb", n))) }, 10, 5 * time.Second, "400 Throttling"},
		"registration": {func(a *account, _ int) error { return a.register(blue...) }, 20, time.Second / 4, "400 Throttling"},
		"ELB writes":   {func(a *account, _ int) error { return a.addTags("a", "b") }, 20, time.Second / 3, "400 Throttling"},
		"ELB reads":    {func(a *account, _ int) error { return errOf(a.describe()) }, 40, time.Second / 10, "400 Throttling"},
		"EC2 writes":   {func(a *account, n int) error { return errOf(a.createGroup(fmt.Sprint(n))) }, 50, time.Second / 5, "503 RequestLimitExceeded"},
		"Route 53":     {func(a *account, _ int) error { return errOf(a.r53.ListHostedZones(ctx, nil)) }, 5, time.Second / 5, "400 Throttling"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, a *account) {
				succeed(t, a.create())
				a.SetThrottling(true)
				for n := range test.burst {
					succeed(t, test.call(a, n))
				}
				time.Sleep(test.refill - time.Millisecond)
				equal(t, "past the burst", answerOf(test.call(a, test.burst)), test.answer)
				time.Sleep(time.Millisecond)
				succeed(t, test.call(a, test.burst))
			})
		})
	}
}

func TestReadLag(t *testing.T) {
	inBubble(t, func(t *testing.T, a *account) {
		const lag = 10 * time.Second
		a.SetReadLag(lag)
		group, err := a.createGroup("young")
		succeed(t, err, a.create())
		equal(t, "codes while young", []string{
			codeOf(errOf(a.describe("web"))),
			codeOf(a.register(blue...)),
			codeOf(a.authorize(group, fromGroup(group))),
			codeOf(errOf(a.createGroup("young"))),
			codeOf(a.create(named("other"), func(in *elb.CreateLoadBalancerInput) { in.SecurityGroups = []string{group} })),
		}, []string{"LoadBalancerNotFound", "LoadBalancerNotFound", "InvalidGroup.NotFound", "InvalidGroup.Duplicate", "InvalidSecurityGroup"})

		time.Sleep(lag)
		succeed(t, a.applyGroups(group), a.unlisten(80), a.detach(sandbox.PublicSubnets()[0]))
		moved := listener("TCP", 80, "TCP", 30081)
		stale, err := a.describe("web")
		succeed(t, err)
		equal(t, "stale groups", stale[0].SecurityGroups, []string{sandbox.OfficeGroup})
		equal(t, "codes after a removal", []string{codeOf(a.listen(moved)), codeOf(a.attach(sandbox.PrivateSubnets()[0]))},
			[]string{"DuplicateListener", "InvalidConfigurationRequest"})

		time.Sleep(lag)
		fresh, err := a.describe("web")
		succeed(t, err, a.listen(moved), a.attach(sandbox.PrivateSubnets()[0]))
		equal(t, "fresh groups", fresh[0].SecurityGroups, []string{group})
	})
}

func TestAGroupIsHeldAfterItsELBLetsGo(t *testing.T) {
	inBubble(t, func(t *testing.T, a *account) {
		a.SetGroupHold(time.Minute)
		replacement := a.AddGroup(sandbox.Group{})
		succeed(t, a.create(), a.applyGroups(replacement), a.delete())
		time.Sleep(time.Minute - time.Second)
		equal(t, "replaced", codeOf(a.deleteGroup(sandbox.OfficeGroup)), "DependencyViolation")
		equal(t, "left by a deleted ELB", codeOf(a.deleteGroup(replacement)), "DependencyViolation")
		time.Sleep(time.Second)
		succeed(t, a.deleteGroup(sandbox.OfficeGroup), a.deleteGroup(replacement))
	})
}

func TestHealthFollowsRulesAndThresholds(t *testing.T) {
	inBubble(t, func(t *testing.T, a *account) {
		node, outOfZone := blue[0], blue[1]
		is := func(when, want string) {
			t.Helper()
			equal(t, when, a.health(), map[string]string{node: want, outOfZone: "OutOfService"})
		}
		succeed(t, a.create(inSubnets(sandbox.PublicSubnets()[0])), a.checkHealth("TCP:30080", 10), a.register(node, outOfZone),
			a.modify(types.LoadBalancerAttributes{ConnectionDraining: &types.ConnectionDraining{Enabled: true}}))
		is("with no rule on the nodes", "OutOfService")
		succeed(t, a.authorize(sandbox.NodeGroup("blue"), fromGroup(sandbox.OfficeGroup)))
		is("after one passed check", "InService")

		a.SetInstanceHealthy(node, false)
		time.Sleep(19 * time.Second)
		is("before two failed checks", "InService")
		time.Sleep(time.Second)
		is("after two failed checks", "OutOfService")

		a.SetInstanceHealthy(node, true)
		time.Sleep(29 * time.Second)
		is("before three passed checks", "OutOfService")
		time.Sleep(time.Second)
		is("after three passed checks", "InService")

		succeed(t, a.deregister(node))
		is("while draining", "InService")
		time.Sleep(300 * time.Second)
		a.SetInstanceState(outOfZone, "terminated")
		equal(t, "drained and terminated", a.health(), nil)
	})
}

func TestFaults(t *testing.T) {
	for name, test := range map[string]struct {
		fault   sandbox.Fault
		answer  string
		created bool
	}{
		"by default":       {sandbox.Fault{}, "500 InternalFailure", false},
		"a code's status":  {sandbox.Fault{Code: "InvalidConfigurationRequest"}, "409 InvalidConfigurationRequest", false},
		"after the effect": {sandbox.Fault{Code: "Gone", Status: 502, AfterEffect: true}, "502 Gone", true},
		"with no effect":   {sandbox.Fault{NoEffect: true}, "", false},
		"another action":   {sandbox.Fault{Action: "AddTags"}, "", true},
		"another ELB":      {sandbox.Fault{Match: func(c sandbox.Call) bool { return c.Params.Get("LoadBalancerName") == "other" }}, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.Inject(test.fault)
			equal(t, "answer", answerOf(a.create()), test.answer)
			equal(t, "created", a.State().ELBs["web"] != nil, test.created)
		})
	}
}

func TestFaultsEndAndCallsAreLogged(t *testing.T) {
	a := newAccount(t)
	succeed(t, errOf(a.describe()))
	a.ResetCalls()
	var elbsAtEachCall []int
	a.OnCall(func(sandbox.Call) { elbsAtEachCall = append(elbsAtEachCall, len(a.State().ELBs)) })

	a.Inject(sandbox.Fault{AfterEffect: true, Times: 1})
	if err := a.create(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want a broken connection", err)
	}
	remove := a.Inject(sandbox.Fault{Code: "AccessDenied"})
	equal(t, "answers", []string{answerOf(a.delete()), answerOf(a.delete())}, []string{"403 AccessDenied", "403 AccessDenied"})
	remove()
	succeed(t, a.delete(), errOf(a.r53.ListHostedZones(ctx, nil)))

	var log []string
	for _, c := range a.Calls() {
		log = append(log, fmt.Sprintf("%s %s %t %s", c.Service, c.Action, c.Write, c.Code))
	}
	equal(t, "log", log, []string{
		"elb CreateLoadBalancer true ReplyLost",
		"elb DeleteLoadBalancer true AccessDenied",
		"elb DeleteLoadBalancer true AccessDenied",
		"elb DeleteLoadBalancer true ",
		"route53 ListHostedZones false ",
	})
	equal(t, "ELBs at each call", elbsAtEachCall, []int{1, 1, 1, 0, 0})
}
