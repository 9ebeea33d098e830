package lbengine_test

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// mishap is what goes wrong at one write.
type mishap struct{ afterEffect, crash bool }

func randomMishap(r *rand.Rand) mishap { return mishap{r.IntN(2) == 0, r.IntN(2) == 0} }

// strike has the nth write from now on go wrong. Unless the engine crashes there,
// the SDK's own retries of it go wrong as well. It returns whether the write came.
func (f *fixture) strike(n int, m mishap) (struck func() bool, mend func()) {
	return f.strikeIn(f.aws, n, m)
}

func (f *fixture) strikeIn(scope *sandbox.Sandbox, n int, m mishap) (struck func() bool, mend func()) {
	var writes atomic.Int64
	var action atomic.Pointer[string]
	life := f.life
	mend = scope.Inject(sandbox.Fault{AfterEffect: m.afterEffect, Match: func(c sandbox.Call) bool {
		if c.Write && writes.Add(1) == int64(n) {
			action.Store(&c.Action)
			life.over.Store(m.crash)
		}
		return action.Load() != nil && *action.Load() == c.Action
	}})
	return func() bool { return action.Load() != nil }, mend
}

// Each write of each operation fails in turn, before and after its effect, with
// and without a crash. Nobody asks again, and AWS ends as if nothing had happened.
func TestAnyWriteCanFailOrBeTheLastBeforeACrash(t *testing.T) { eachKind(t, testMishaps) }

func testMishaps(t *testing.T, k kind) {
	full := func(cluster string) claim {
		return shared(cluster).as(k).named("shared").ports(80, 30080, 443, 30443).from("192.0.2.0/24").with("hostname", cluster+".example.com",
			"ssl-cert", sandbox.Certificate, "ssl-ports", "443", "proxy-protocol", "*", "additional-resource-tags", "team=shop")
	}
	blue, green := full("blue"), full("green")
	alone := blue.edit(func(r *lbaasv1.EnsureLBRequest) {
		delete(r.Annotations, "service.beta.kubernetes.io/load-balancer-secret")
	})
	edited := alone.ports(80, 31080, 8443, 31443).from("10.0.0.0/8").on(nodes("green")...).with("hostname", "www.example.com",
		"ssl-cert", sandbox.SecondCertificate, "ssl-ports", "*", "proxy-protocol", "", "additional-resource-tags", "env=prod",
		"extra-security-groups", sandbox.OfficeGroup, "subnets", sandbox.PublicSubnets()[0])
	if k == nlb {
		edited = edited.with("backend-protocol", "ssl", "ssl-cert", sandbox.SecondCertificate+","+sandbox.Certificate)
	}
	retagged := blue.with("load-balancer-secret", anotherSecret)
	strikeEachWrite(t, map[string]operation{
		"create": {nil, ensuring(alone), []claim{alone}},
		"edit":   {[]claim{alone}, ensuring(edited), []claim{edited}},
		"join":   {[]claim{blue}, ensuring(green), []claim{blue, green}},
		"leave":  {[]claim{blue, green}, removing(blue), []claim{green}},
		"retag":  {[]claim{blue}, ensuring(retagged), []claim{retagged}},
		"delete": {[]claim{blue}, removing(blue), nil},
	})
}

// operation is a call, with the claims that there are before and after it.
type operation struct {
	before []claim
	do     func(*fixture)
	after  []claim
}

func ensuring(c claim) func(*fixture) { return func(f *fixture) { _, _ = f.try(c) } }

func removing(c claim) func(*fixture) {
	return func(f *fixture) {
		_, _ = f.engine.Delete(f.Context(), c.deletion())
	}
}

func strikeEachWrite(t *testing.T, operations map[string]operation) {
	for name, op := range operations {
		run := func(f *fixture, upset func() (settle func())) (writes, shape []string) {
			for _, c := range op.before {
				f.ensure(c)
			}
			f.aws.SetLatency(20 * time.Millisecond)
			f.aws.SetReadLag(time.Second)
			settle := upset()
			writes = f.writes(func() {
				op.do(f)
				f.advance(3 * model.ReadLag) // through the clean-up
			})
			settle()
			f.sweep()
			f.sweep()
			for _, c := range op.after {
				equal(f, "state", f.describe(c).State, ready)
			}
			return writes, f.shape(op.after)
		}
		var writes, want []string
		synctest.Test(t, func(t *testing.T) {
			writes, want = run(newFixture(t, newSandbox(t), "lbaas"), func() func() { return func() {} })
		})
		// Changes to records share a call if they meet in the queue, so a run may make fewer.
		batches := len(model.Filter(writes, func(action string) bool { return action == "ChangeResourceRecordSets" }))
		fewest := len(writes) - max(batches-1, 0)
		for n := 1; n <= len(writes); n++ {
			for _, m := range []mishap{{false, false}, {true, false}, {false, true}, {true, true}} {
				t.Run(fmt.Sprintf("%s/write %d/%+v", name, n, m), func(t *testing.T) {
					scenario(t, func(f *fixture) {
						_, got := run(f, func() func() {
							struck, mend := f.strike(n, m)
							return func() {
								equal(f, "the write was struck", struck() || n > fewest, true)
								if mend(); m.crash {
									f.restart()
								}
							}
						})
						equal(f, "AWS", got, want)
					})
				})
			}
		}
	}
}

// The front group shows the tag and the ELB does not show at all, so the tag
// seems gone once it is off the group.
func TestATagOfACreateThatReadsDoNotShowYetIsStillRemoved(t *testing.T) {
	scenario(t, func(f *fixture) {
		tagged := web("blue").with("additional-resource-tags", "env=prod")
		mend := f.deny("CreateLoadBalancer", "AccessDenied")
		_, _ = f.try(tagged)
		f.advance(model.ReadLag)
		mend()
		f.aws.SetReadLag(model.ReadLag / 2)
		struck, mend := f.strike(1, mishap{afterEffect: true, crash: true})
		_, _ = f.try(tagged)
		equal(f, "the create was struck", struck(), true)
		mend()

		mend = f.failOwnReads()
		f.restart()
		edited := web("blue").ports(443, 30443)
		_, _ = f.try(edited)
		mend()
		_, _ = f.try(edited)
		f.sweep()
		equal(f, "the tag", f.elb(f.describe(edited)).Tags["env"], "")
	})
}

// failOwnReads keeps workers from reading their ELBs, but not the sweep.
func (f *fixture) failOwnReads() (mend func()) {
	return f.aws.Inject(sandbox.Fault{Action: "DescribeLoadBalancers", Code: "AccessDenied", Match: func(c sandbox.Call) bool {
		return c.Params.Has("LoadBalancerNames.member.1")
	}})
}

func TestAnHourWithoutAWS(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		const lbs = 10
		f.ensureMany(lbs, web("blue").as(k))
		first, pending := web("blue").as(k).named("web-0"), web("blue").as(k).named("new")
		lb := f.describe(first)
		mend := f.aws.Inject(sandbox.Fault{Code: "ServiceUnavailable", Status: 503})
		f.unfulfilled(pending, model.Unavailable, "ServiceUnavailable")
		f.unfulfilled(first.ports(80, 31080), model.Unavailable, "ServiceUnavailable")

		f.advance(30 * time.Minute)
		late := f.calls(func() { f.advance(30 * time.Minute) })
		equal(f, fmt.Sprint(len(late), " calls in half an hour is under one a second"), len(late) < 30*60, true)
		equal(f, "address", f.describe(first).DnsName, lb.DnsName)
		equal(f, "a claim that needs nothing", f.ensure(web("blue").as(k).named("web-1")).State, ready)

		mend()
		f.advance(5*time.Minute + sweepInterval)
		equal(f, "the new claim", f.describe(pending).State, ready)
		equal(f, "the edit", f.live(lb).listeners(), []string{"80 TCP>TCP [31080]"})
		equal(f, "ELBs", len(liveLBs(f.aws.State())), lbs+1)
	})
}

func TestAPausedLBIsLeftAloneUntilItIsResumed(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.check(f.engine.Pause(f.Context(), refOf(lb)))
		f.aws.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Attributes.IdleTimeout = 5 })
		equal(f, "writes", f.writes(func() {
			f.unfulfilled(web("blue").ports(80, 31080), model.Conflict, "lbaas elb resume "+lb.AwsName)
			f.restart()
			f.sweep()
			_, err := f.engine.Resume(f.Context(), refOf(lb), true)
			f.check(err)
		}), nil)
		equal(f, "state", f.describe(web("blue")).State, paused)

		_, err := f.engine.Resume(f.Context(), refOf(lb), false)
		f.check(err)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:31080"})
		equal(f, "idle timeout", f.elb(lb).Attributes.IdleTimeout, 60)
	})
}
