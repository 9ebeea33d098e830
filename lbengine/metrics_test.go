package lbengine_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/telemetry"
)

// metric adds up the series of a name that have a label value, or all with none.
func (f *fixture) metric(from prometheus.Gatherer, name, label string) (sum float64) {
	families, err := from.Gather()
	f.check(err)
	for _, family := range families {
		for _, m := range family.Metric {
			matches := label == ""
			for _, l := range m.Label {
				matches = matches || strings.HasPrefix(l.GetValue(), label)
			}
			if family.GetName() == name && matches {
				sum += m.Gauge.GetValue() + m.Counter.GetValue() + m.Histogram.GetSampleSum()
			}
		}
	}
	return sum
}

func (f *fixture) gauge(name, label string) float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(f.engine.Metrics())
	return f.metric(registry, name, label)
}

func TestGaugesFollowTheClaims(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(shared("blue"))
		f.ensure(shared("green"))
		f.ensure(web("blue").named("api").with("type", "nlb"))
		equal(f, "ready", f.gauge("lbaas_claims", "ready"), 3)
		equal(f, "Classic ELBs", f.gauge("lbaas_load_balancers", "classic"), 1)
		equal(f, "NLBs", f.gauge("lbaas_load_balancers", "nlb"), 1)

		f.ensure(shared("blue").from("203.0.113.0/24"))
		f.advance(10 * time.Minute)
		f.restart()
		equal(f, "held", f.gauge("lbaas_claims", "held"), 1)
		equal(f, "minutes held, across a restart", int(f.gauge("lbaas_held_change_age_seconds", "")/60+0.5), 10)
		f.ensure(shared("green").from("203.0.113.0/24"))
		equal(f, "age once agreed", f.gauge("lbaas_held_change_age_seconds", ""), 0)

		f.sweep()
		swept := f.gauge("lbaas_last_sweep_timestamp_seconds", "")
		mend := f.aws.Inject(sandbox.Fault{Action: "DescribeSubnets", Code: "UnauthorizedOperation"})
		f.sweep()
		equal(f, "a failed sweep counts", f.gauge("lbaas_last_sweep_timestamp_seconds", "") != swept, false)
		mend()
		f.sweep()
		equal(f, "a good sweep counts", f.gauge("lbaas_last_sweep_timestamp_seconds", "") > swept, true)

		var queued float64
		f.aws.Inject(sandbox.Fault{Action: "CreateLoadBalancer", Code: "TooManyLoadBalancers", Match: func(sandbox.Call) bool {
			queued = f.gauge("lbaas_queue_depth", "")
			return true
		}})
		_, err := f.try(web("green").named("more"))
		equal(f, "the create fails", err != nil, true)
		equal(f, "queued meanwhile", queued, 1)
		equal(f, "failed", f.gauge("lbaas_claims", "failed"), 1)
	})
}

// Counters are the process's, so this test is not parallel.
func TestCountersTellRepairsAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, newSandbox(t), "lbaas")
		growth := func(name, label string, during func()) float64 {
			before := f.metric(telemetry.Registry, name, label)
			during()
			return math.Round(f.metric(telemetry.Registry, name, label) - before)
		}
		lb := f.ensure(web("blue"))
		equal(f, "repairs", growth("lbaas_drift_repairs_total", "", func() {
			f.ensure(web("blue").with("connection-idle-timeout", "90"))
			f.aws.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Instances = nil })
			f.sweep()
		}), 1)
		equal(f, "throttles", growth("lbaas_aws_calls_total", "throttled", func() {
			f.aws.Inject(sandbox.Fault{Action: "CreateSecurityGroup", Code: "RequestLimitExceeded", Times: 2})
			f.ensure(web("blue").named("throttled"))
		}), 2)

		mend := f.aws.Inject(sandbox.Fault{Action: "ModifyLoadBalancerAttributes", Code: "AccessDenied"})
		equal(f, "denials", growth("lbaas_aws_calls_total", "denied", func() { _, _ = f.try(web("blue")) }), 1)
		f.advance(time.Minute)
		mend()
		equal(f, "the time to converge spans the failures", growth("lbaas_converge_duration_seconds", "", func() { f.ensure(web("blue")) }) >= 60, true)

		f.sweep()
		equal(f, "seconds that two creates past the burst wait", growth("lbaas_aws_budget_wait_seconds", "ElasticLoadBalancing", func() {
			for i := range 12 {
				f.ensure(web("blue").named(fmt.Sprint("web-", i)))
			}
		}) >= 9, true)
	})
}
