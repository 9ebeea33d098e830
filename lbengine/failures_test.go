package lbengine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// A stage is one step in the life of an LB, with the claims that it leaves.
type stage struct {
	name string
	do   func(*fixture) error
	left []claim
}

func stages() []stage {
	made := elaborate()
	edited := web("blue").ports(443, 30443, 8443, 31443).on(nodes("green")...).from("192.0.2.0/24").at("www.example.com").with(
		"ssl-cert", sandbox.SecondCertificate, "ssl-negotiation-policy", "ELBSecurityPolicy-TLS-1-1-2017-01",
		"connection-idle-timeout", "90", "additional-resource-tags", "env=prod", "subnets", strings.Join(sandbox.PublicSubnets()[:2], ","))
	rewired := web("blue").ports(443, 32443).with("certarn", sandbox.Certificate)
	ensure := func(name string, c claim) stage {
		return stage{name, func(f *fixture) error { _, err := f.try(c); return err }, []claim{c}}
	}
	return []stage{
		ensure("create", made), ensure("edit", edited), ensure("rewire", rewired),
		{"delete", func(f *fixture) error { _, err := f.engine.Delete(f.Context(), made.deletion()); return err }, nil},
	}
}

func TestEveryWriteCanFailBeforeOrAfterItsEffect(t *testing.T) {
	t.Parallel()
	var writes, shapes [][]string // of each stage, when nothing fails
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, newSandbox(t), "lbaas")
		for _, s := range stages() {
			writes = append(writes, f.writes(func() { f.check(s.do(f)); f.sweep() }))
			shapes = append(shapes, f.shape(s.left))
		}
	})
	for _, action := range model.Union(writes...) {
		for name, test := range map[string]struct {
			sandbox.Fault
			restart bool
		}{
			"fails until a restart": {sandbox.Fault{Action: action}, true},
			"loses one reply":       {sandbox.Fault{Action: action, AfterEffect: true, Times: 1}, false},
			"loses every reply":     {sandbox.Fault{Action: action, AfterEffect: true}, false},
		} {
			t.Run(action+" "+name, func(t *testing.T) {
				scenario(t, func(f *fixture) {
					for i, s := range stages() {
						if !slices.Contains(writes[i], action) {
							f.check(s.do(f))
							continue
						}
						mend := f.aws.Inject(test.Fault)
						calls := f.calls(func() {
							if err := s.do(f); err != nil && test.Times == 0 {
								f.wantError(err, model.Unavailable, action)
							} else {
								f.check(err)
							}
							f.advance(3 * model.ReadLag) // until clean-up has been tried
						})
						equal(f, s.name+" met the fault", slices.ContainsFunc(calls, func(c sandbox.Call) bool { return c.Action == action && c.Code != "" }), true)
						if test.restart {
							f.restart()
						}
						mend()
						f.sweep()
						equal(f, "AWS after the "+s.name, f.shape(s.left), shapes[i])
						for _, c := range s.left {
							f.wantState(c, ready)
						}
					}
					f.wantNothingLeft()
					f.wantNoClaim(web("blue"))
				})
			})
		}
	}
}

func TestErrorsSayWhoseMoveItIs(t *testing.T) {
	for code, want := range map[string]struct {
		kind model.Kind
		says string
	}{
		"AccessDenied":          {model.Conflict, "IAM policy"},
		"TooManyLoadBalancers":  {model.Exhausted, "Service Quotas"},
		"InternalFailure":       {model.Unavailable, ""},
		"Throttling":            {model.Unavailable, ""},
		"RequestTimeout":        {model.Unavailable, ""},
		"ExpiredToken":          {model.Unavailable, ""},
		"SignatureDoesNotMatch": {model.Unavailable, ""},
	} {
		t.Run(code, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				allow := f.deny("CreateLoadBalancer", code)
				equal(f, "state", f.unfulfilled(web("blue"), want.kind, "CreateLoadBalancer", code, want.says).State, failed)
				allow()
				equal(f, "state when asked again", f.ensure(web("blue")).State, ready)
			})
		})
	}
}

func TestAQuotaThatIsReachedIsNamed(t *testing.T) {
	for code, quotas := range map[string]sandbox.Quotas{
		"TooManyLoadBalancers":               {ELBs: 1},
		"SecurityGroupLimitExceeded":         {Groups: 6},
		"RulesPerSecurityGroupLimitExceeded": {RulesPerGroup: 2},
	} {
		t.Run(code, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.ensure(web("blue"))
				before := f.aws.State()
				f.aws.SetQuotas(quotas)
				f.unfulfilled(site("green"), model.Exhausted, code, "Service Quotas")
				f.delete(site("green"))
				f.sweep()
				equal(f, "AWS", f.aws.State(), before)
			})
		})
	}
}

func TestEveryKindOfThrottlingIsWaitedOut(t *testing.T) {
	for _, fault := range []sandbox.Fault{
		{Action: "CreateLoadBalancer", Code: "Throttling"},
		{Action: "CreateLoadBalancer", Code: "ThrottlingException"},
		{Action: "RegisterInstancesWithLoadBalancer", Code: "DependencyThrottle"},
		{Action: "CreateSecurityGroup", Code: "RequestLimitExceeded"},
		{Action: changeRecords, Code: "PriorRequestNotComplete"},
	} {
		t.Run(fault.Code, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				fault.Times = 3
				f.aws.Inject(fault)
				calls := f.calls(func() { equal(f, "state", f.ensure(elaborate()).State, ready) })
				equal(f, "throttled", len(model.Filter(calls, func(c sandbox.Call) bool { return c.Code == fault.Code })), 3)
			})
		})
	}
}

func TestAWSIsCalledMoreSlowlyWhileItThrottles(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensureMany(10, web("blue"))
		f.deny("RegisterInstancesWithLoadBalancer", "Throttling")
		f.deny("AuthorizeSecurityGroupIngress", "RequestLimitExceeded")
		_, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, []model.Node{{InstanceID: nodes("green")[0]}})
		f.wantError(err, model.Unavailable, "Throttling", "RequestLimitExceeded")
		calls := f.calls(func() { f.advance(time.Minute) })
		for action, perMinute := range map[string]int{"RegisterInstancesWithLoadBalancer": 240, "AuthorizeSecurityGroupIngress": 300} {
			n := count(calls, action)
			equal(f, fmt.Sprint(n, " calls of ", action, " are under a quarter of its rate"), n > 0 && n < perMinute/4, true)
		}
	})
}

func TestRetriesSlowDownAndEndWithTheDelete(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.deny("CreateLoadBalancer", "TooManyLoadBalancers")
		f.unfulfilled(web("blue"), model.Exhausted)
		f.advance(10 * time.Minute)
		n := count(f.calls(func() { f.advance(30 * time.Minute) }), "CreateLoadBalancer")
		equal(f, fmt.Sprint(n, " creates in half an hour are one in five minutes"), n > 0 && n <= 7, true)
		f.delete(web("blue"))
		equal(f, "creates after the delete", count(f.calls(f.wantNothingLeft), "CreateLoadBalancer"), 0)
	})
}

func TestNoClaimIsTakenUntilAWSHasBeenRead(t *testing.T) {
	scenario(t, func(f *fixture) {
		allow := f.deny("DescribeLoadBalancers", "AccessDenied")
		f.stop()
		f.runOn(f.openStore())
		f.refused(web("blue"), model.Unavailable, "not been able to read AWS", "DescribeLoadBalancers")
		allow()
		<-f.engine.Started()
		f.ensure(web("blue"))
	})
}

// One failure leaves a write in doubt, and the other has the pass read again.
func TestACallerHearsOfFailuresThatKeepAPassStartingOver(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(shared("blue"))
		lb := f.ensure(shared("green"))
		f.aws.Edit(func(s *sandbox.State) {
			s.ELBs[lb.AwsName].Attributes.IdleTimeout, s.ELBs[lb.AwsName].HealthCheck.Interval = 77, 77
		})
		f.deny("ModifyLoadBalancerAttributes", "InternalFailure")
		f.deny("ConfigureHealthCheck", "LoadBalancerNotFound")
		f.sweep()
		ctx, cancel := context.WithTimeout(f.Context(), 20*time.Minute)
		defer cancel()
		_, err := f.engine.Delete(ctx, shared("green").deletion())
		f.wantError(err, model.Unavailable, "InternalFailure")
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
	})
}
