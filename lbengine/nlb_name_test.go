package lbengine_test

import (
	"fmt"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// With no listener to hold its target group, an NLB is gone before reads show that.
func TestAnNLBThatTakesItsNameAgainIsNotItsDeletedSelf(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				c := web("blue").as(nlb).with("name", "edge", "hostname", "shop.example.com")
				allow := f.deny("CreateListener", "AccessDenied")
				_, _ = f.try(c)
				f.sweep()
				f.aws.SetReadLag(model.ReadLag / 2)
				if f.delete(c); restart {
					f.restart()
				}
				allow()
				var address string
				f.throughout("no alias dangles", func(s sandbox.State) bool {
					alias := f.alias(sandbox.ZoneID, "shop.example.com")
					return alias == "" || alias == liveLBs(s)["edge"].address
				}, func() { address = f.ensure(c).DnsName })
				equal(f, "address", address, liveLBs(f.aws.State())["edge"].address)
			})
		})
	}
}

func TestAChosenNameTakesNobodysLoadBalancer(t *testing.T) {
	scenario(t, func(f *fixture) {
		named := func(name string) claim { return web("blue").as(nlb).with("name", name) }
		f.handMadeELB()
		f.handMadeNLB("theirs", "")
		f.ensure(named("greens").edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster = "green" }))
		for _, name := range []string{"legacy", "theirs", "Greens"} {
			f.refused(named(name), model.Conflict, "another load balancer is named")
		}
		f.refused(named("backend"), model.Invalid, "backend")
		f.loseStore()
		f.refused(named("greens"), model.Conflict, "another load balancer is named")
	})
}

func TestSomeoneWhoTakesAChosenNameKeepsTheirNLB(t *testing.T) {
	c := web("blue").as(nlb).with("name", "edge").at("shop.example.com")
	for name, free := range map[string]func(*fixture, *lbaasv1.LB){
		"after a delete":         func(f *fixture, _ *lbaasv1.LB) { f.delete(c) },
		"after a delete by hand": func(f *fixture, lb *lbaasv1.LB) { f.tamper(lb, func(lb liveLB) { lb.remove() }) },
	} {
		t.Run(name, func(t *testing.T) {
			nlbScenario(t, func(f *fixture) {
				free(f, f.serve(c))
				theirs := f.handMadeNLB("edge", "")
				before := f.live(theirs).settings
				f.sweep()
				_, err := f.try(c)
				f.wantText(fmt.Sprint(err), "name")
				f.restart()
				f.delete(c)
				f.sweep()
				equal(f, "their NLB", f.live(theirs).settings, before)
				equal(f, "its tags", f.live(theirs).tags, map[string]string{"team": "edge"})
				equal(f, "target groups", len(f.aws.State().TargetGroups), 1)
			})
		})
	}
}

func TestAReusedNameInheritsNothing(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		first := web("blue").as(nlb).with("name", "edge", "additional-resource-tags", "team=a")
		second := web("green").as(nlb).with("name", "edge").from(officeRange)
		lb := f.ensure(first)
		f.delete(first)
		f.slow("RevokeSecurityGroupIngress")
		f.throughout("strangers are kept out", func(s sandbox.State) bool {
			return s.NLBs["edge"] == nil || len(s.NLBs["edge"].Listeners) == 0 || !admits(s, lb, anyClient, 80)
		}, func() { f.serve(second) })
		equal(f, "the front group's tags", frontGroup(f.aws.State(), lb).Tags, map[string]string{model.DeploymentTag: "lbaas"})
		f.wantHealthy(second, nodes("green"))
	})
}
