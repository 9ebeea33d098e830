package lbengine_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// cost returns the AWS calls that do makes, and the longest chain of them that
// wait for each other. The simulated clock makes that count exact.
func (f *fixture) cost(do func()) (calls []string, roundTrips int) {
	const latency = 100 * time.Millisecond
	f.restart()
	f.advance(sweepInterval / 2) // all buckets are full, and no sweep is due
	f.aws.SetLatency(latency)
	defer f.aws.SetLatency(0)
	began := time.Now()
	calls = actions(f.calls(do))
	return calls, int(time.Since(began) / latency)
}

func TestCostInCallsAndRoundTrips(t *testing.T) {
	full := web("blue").ports(80, 30080, 443, 30443).from("192.0.2.0/24", "198.51.100.0/24").with(
		"ssl-cert", sandbox.Certificate, "ssl-ports", "443", "proxy-protocol", "*", "extra-security-groups", sandbox.OfficeGroup)
	network := full.as(nlb).named("network")
	ensure := func(c claim) func(*fixture) { return func(f *fixture) { f.ensure(c) } }
	for name, test := range map[string]struct {
		do                func(*fixture)
		calls, roundTrips int
	}{
		"plain create":           {ensure(web("blue").named("new")), 6, 3},
		"full create":            {ensure(full.named("new")), 12, 4},
		"unchanged":              {ensure(full), 0, 0},
		"dry run":                {ensure(full.named("new").dryRun()), 0, 0},
		"certificate change":     {ensure(full.with("ssl-cert", sandbox.SecondCertificate)), 1, 1},
		"range change":           {ensure(full.from("192.0.2.0/24", "10.0.0.0/8")), 2, 2},
		"plain NLB create":       {ensure(web("blue").as(nlb).named("new")), 6, 3},
		"unchanged NLB":          {ensure(network), 0, 0},
		"NLB certificate change": {ensure(network.with("ssl-cert", sandbox.SecondCertificate)), 1, 1},
		"NLB delete":             {func(f *fixture) { f.delete(network) }, 3, 2},
		"delete":                 {func(f *fixture) { f.delete(full) }, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.ensure(full)
				f.ensure(network)
				calls, roundTrips := f.cost(func() { test.do(f) })
				equal(f, fmt.Sprint("number of ", calls), len(calls), test.calls)
				equal(f, "round trips", roundTrips, test.roundTrips)
			})
		})
	}
}

func TestAnUnchangedRequestTouchesNeitherAWSNorTheDisk(t *testing.T) {
	scenario(t, func(f *fixture) {
		claims := []claim{web("blue").named("api"), elaborate().as(nlb).at("").named("network"), shared("blue").with("hostname", "shop.example.com"), shared("green")}
		repeat := func() {
			for _, c := range claims {
				f.ensure(c)
			}
			f.setNodes("blue", sandbox.Nodes("blue")...)
			synctest.Wait()
		}
		repeat()
		commits := f.commits.Load()
		equal(f, "calls", actions(f.calls(repeat)), nil)
		equal(f, "writes of a restart and a sweep", f.writes(func() { f.restart(); f.sweep() }), nil)
		equal(f, "calls after the restart", actions(f.calls(repeat)), nil)
		equal(f, "commits", f.commits.Load(), commits)
	})
}

func (f *fixture) ensureMany(n int, c claim) {
	together(n, func(i int) {
		if _, err := f.try(c.named(fmt.Sprint("web-", i))); err != nil {
			f.Error(err)
		}
	})
}

func TestFiftyLBsAreReadInBulkAndShareOneInstanceLookUp(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensureMany(50, web("blue"))
		calls := f.calls(f.restart)
		equal(f, fmt.Sprint("calls of a restart: ", actions(calls)), len(calls), 11)

		grown := append(sandbox.Nodes("blue"), f.aws.AddInstances("blue", 1)...)
		calls = f.calls(func() { equal(f, "updated", f.setNodes("blue", grown...).UpdatedLbs, 50) })
		reads := model.Filter(calls, func(c sandbox.Call) bool { return !c.Write })
		equal(f, "reads", actions(reads), []string{"DescribeInstances"})
		equal(f, "calls", len(calls), 51)
	})
}

func TestBulkWorkIsPacedAndStarvesNoOtherCluster(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetThrottling(true)
		var blueDone int
		calls := f.calls(func() {
			together(2, func(i int) {
				if i == 0 {
					f.ensureMany(60, web("blue"))
					return
				}
				<-time.After(20 * time.Second)
				before := len(f.aws.State().ELBs)
				f.ensure(web("green"))
				blueDone = len(f.aws.State().ELBs) - before - 1
			})
		})
		throttled := model.Filter(calls, func(c sandbox.Call) bool { return c.Code != "" })
		equal(f, fmt.Sprint("under 1% throttled: ", actions(throttled)), len(throttled)*100 < len(calls), true)
		equal(f, fmt.Sprint("green waited for ", blueDone, " of blue's creates, so at most 2"), blueDone <= 2, true)
	})
}

func TestADeleteTakesItsCreateOutOfTheLine(t *testing.T) {
	scenario(t, func(f *fixture) {
		last := web("blue").named("last")
		calls := f.calls(func() {
			together(3, func(i int) {
				switch <-time.After(time.Duration(i) * time.Second); i {
				case 0:
					f.ensureMany(40, web("blue"))
				case 1:
					_, err := f.try(last)
					f.wantError(err, model.Outdated, "was deleted while this call was waiting")
				case 2:
					f.delete(last)
					equal(f, "the others are still waiting", len(f.aws.State().ELBs) < 20, true)
				}
			})
		})
		equal(f, "creates", len(model.Filter(actions(calls), func(action string) bool { return action == "CreateLoadBalancer" })), 40)
	})
}
