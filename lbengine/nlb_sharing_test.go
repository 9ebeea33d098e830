package lbengine_test

import (
	"slices"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// sharedOn is a shared NLB's claim with its own node port.
func sharedOn(cluster string, nodePort int32) claim {
	return shared(cluster).as(nlb).ports(80, nodePort)
}

func (f *fixture) wantTargets(lb *lbaasv1.LB, want ...[]sandbox.Target) {
	f.Helper()
	got, all := f.behind(lb, 80).Targets, slices.Concat(want...)
	equal(f, "missing targets", model.Without(all, got), nil)
	equal(f, "surplus targets", model.Without(got, all), nil)
}

func at(cluster string, nodePort int32) []sandbox.Target { return targets(nodePort, nodes(cluster)...) }

// handMadeNLB is someone else's, which sends port 80 to green's 32080. With a
// secret, its keeper has given it the share tag.
func (f *fixture) handMadeNLB(name string, secret model.Secret, groups ...string) *lbaasv1.LB {
	tags := map[string]string{"team": "edge"}
	if secret != "" {
		tag, err := f.engine.ShareTag(f.Context(), "", secret)
		f.check(err)
		tags[model.ShareTag] = tag
	}
	f.aws.Edit(func(s *sandbox.State) {
		s.TargetGroups["hand-made"] = &sandbox.TargetGroup{Protocol: "TCP", Port: 32080, Targets: at("green", 32080)}
		s.NLBs[name] = &sandbox.NLB{
			Listeners: map[int32]sandbox.NLBListener{80: {Protocol: "TCP", TargetGroup: "hand-made"}},
			Subnets:   model.Union(sandbox.PublicSubnets()), Groups: groups, Tags: tags,
		}
	})
	f.settle()
	return &lbaasv1.LB{AwsName: name}
}

func TestTheOwnersOfAnNLBEachHaveTheirNodePorts(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		blue, green, api := sharedOn("blue", 30080), sharedOn("green", 31080), sharedOn("blue", 32080).named("api")
		lb := f.serve(blue)
		for _, c := range []claim{green, api} {
			equal(f, "address", f.serve(c).DnsName, lb.DnsName)
			equal(f, "the node port that it is shown", f.describe(c).Settings.Listeners[0].NodePort, c.Ports[0].NodePort)
		}
		equal(f, "writes", f.edits(green.ports(80, 31081)), []string{"DeregisterTargets", "RegisterTargets"})
		f.wantState(green, ready)
		f.wantTargets(lb, at("blue", 30080), at("green", 31081), at("blue", 32080))
		f.refused(shared("green").named("other"), model.Conflict, "type")

		f.delete(blue)
		f.wantTargets(lb, at("green", 31081), at("blue", 32080))
		f.delete(api)
		f.delete(green)
		f.wantNothingLeft()
	})
}

func TestTheOwnersOfAnNLBMustAgreeOnAFixedHealthPort(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		local := func(c claim, port int32) claim {
			return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.HealthCheckNodePort = port })
		}
		blue, green := sharedOn("blue", 30080), sharedOn("green", 31080)
		lb := f.serve(local(blue, 32000))
		f.refused(local(green, 32001), model.Conflict, "healthCheck.port")
		f.serve(local(green, 32000))
		equal(f, "state", f.serve(local(green, 32001)).State, held)
		f.wantTargets(lb, at("blue", 30080))
		f.serve(local(blue, 32001))
		f.wantTargets(lb, at("blue", 30080), at("green", 31080))
		equal(f, "checked port", f.behind(lb, 80).HealthCheck.Port, "32001")
	})
}

func TestNoOwnerOfAnNLBGetsAPROXYHeaderThatItDidNotAskFor(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		blue, green := sharedOn("blue", 30080), sharedOn("green", 31080)
		lb := f.serve(blue)
		f.serve(green)
		group := f.behind(lb, 80).Name
		f.slow("DeregisterTargets")
		f.throughout("only green gets the header", func(s sandbox.State) bool {
			g := s.TargetGroups[group]
			return g.Attributes[proxyKey] == "false" || model.Common(g.Targets, at("blue", 30080)) == nil
		}, func() {
			equal(f, "state", f.serve(green.with("proxy-protocol", "*")).State, held)
			f.delete(blue)
		})
		f.wantTargets(lb, at("green", 31080))
		equal(f, "PROXY", f.behind(lb, 80).Attributes[proxyKey], "true")
	})
}

func TestAClusterIsDrainedFromAnNLBOnlyOnceAnotherServes(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetWarmUp(warmUp)
		lb := f.serve(sharedOn("blue", 30080))
		f.ensure(sharedOn("green", 31080))
		f.wantText(f.drain("blue").Skipped[0].Reason, "no other owner has a healthy instance")
		f.advance(warmUp + time.Second)
		equal(f, "drained", len(f.drain("blue").Drained), 1)
		f.wantTargets(lb, at("green", 31080))
		_, err := f.engine.UndrainCluster(f.Context(), "blue")
		f.check(err)
		f.wantTargets(lb, at("blue", 30080), at("green", 31080))
	})
}

func TestAnNLBTaggedByItsKeeperIsUsedAndLeftAsItWas(t *testing.T) {
	for name, groups := range map[string][]string{"with a group": {sandbox.OfficeGroup}, "with none": nil} {
		// The keeper's targets are on green's nodes too.
		for _, cluster := range []string{"blue", "green"} {
			t.Run(name+", by "+cluster, func(t *testing.T) {
				nlbScenario(t, func(f *fixture) {
					theirs := f.handMadeNLB("theirs", aSecret, groups...)
					before, guest := f.aws.State(), sharedOn(cluster, 30080).at("shop.example.com")
					f.refused(guest.with("proxy-protocol", "*"), model.Conflict, "proxyProtocol")
					equal(f, "name", f.serve(guest).AwsName, theirs.AwsName)
					f.restart()
					f.sweep()
					f.wantTargets(theirs, at("green", 32080), at(cluster, 30080))
					f.serve(guest.ports(80, 31080))
					f.wantTargets(theirs, at("green", 32080), at(cluster, 31080))
					if cluster == "blue" {
						f.wantHealthy(guest, nodes("blue"))
					}
					f.delete(guest)
					f.sweep()
					equal(f, "AWS", f.aws.State(), before)
				})
			})
		}
	}
}

func TestASharedNLBSurvivesALostOrOldStore(t *testing.T) {
	blue, api, green := sharedOn("blue", 30080), sharedOn("blue", 32080).named("api"), sharedOn("green", 31080)
	for name, prepare := range map[string]func(*fixture) (harm func()){
		"lost": func(f *fixture) func() { return f.loseStore },
		"old":  (*fixture).backUp,
	} {
		t.Run(name, func(t *testing.T) {
			nlbScenario(t, func(f *fixture) {
				lb := f.serve(blue)
				harm := prepare(f)
				f.serve(api)
				f.serve(green)
				equal(f, "writes", f.writes(func() {
					harm()
					for _, c := range []claim{blue, green} {
						equal(f, "address", f.serve(c).DnsName, lb.DnsName)
						f.sweep()
					}
				}), nil)
				f.serve(green.ports(80, 31081))
				f.wantTargets(lb, at("blue", 30080), at("blue", 32080), at("green", 31081))
				f.delete(blue)
				f.wantTargets(lb, at("blue", 32080), at("green", 31081))
				f.serve(api)
				f.delete(green)
				f.delete(api)
				f.wantNothingLeft()
			})
		})
	}
}

func TestANodePortThatChangedWhileTheStoreWasLostGetsNoTraffic(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		lb := f.serve(sharedOn("blue", 30080))
		f.serve(sharedOn("green", 31080))
		f.loseStore()
		f.serve(sharedOn("blue", 30081))
		f.wantTargets(lb, at("blue", 30081), at("green", 31080))
	})
}

func TestAFreshBackupOfAnNLBCarriesOnByItself(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := elaborate().as(nlb)
		f.serve(c)
		equal(f, "writes", f.writes(func() { f.backUp()(); f.sweep() }), nil)
		f.wantState(c, ready)
	})
}

func TestARetainedNLBWaitsEmptyForItsNextOwner(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		retained := func(c claim) claim {
			return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Annotations["lbaas/retain"] = "true" })
		}
		lb := f.serve(retained(sharedOn("blue", 30080)))
		f.delete(web("blue"))
		f.restart()
		f.sweep()
		f.wantTargets(lb)
		equal(f, "address", f.serve(sharedOn("green", 31080)).DnsName, lb.DnsName)
		f.wantTargets(lb, at("green", 31080))
		f.delete(web("green"))
		f.wantNothingLeft()
	})
}

func TestAnOldBackupOfAGuestEvictsNobody(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		if k == nlb {
			f.handMadeNLB("theirs", aSecret, sandbox.OfficeGroup)
		} else {
			f.handMadeELB()
		}
		c := shared("blue").as(k).at("old.example.com")
		lb := f.serve(c)
		restore := f.backUp()
		f.setNodes("blue", nodes("blue")[1:]...)
		f.serve(c.at("shop.example.com"))
		equal(f, "writes", f.writes(func() { restore(); f.sweep() }), nil)
		f.wantState(c, paused)
		f.serve(c)
		f.delete(c)
		equal(f, "instances in the end", f.live(lb).ports[80].instances(), nodes("green"))
	})
}

func TestNodesAreClosedAgainWhenAKeeperDeletesAnNLBWithNoGroup(t *testing.T) {
	for name, wait := range map[string]time.Duration{"unnoticed": model.ReadLag / 2, "noticed": 2 * sweepInterval} {
		t.Run(name, func(t *testing.T) {
			nlbScenario(t, func(f *fixture) {
				theirs := f.handMadeNLB("theirs", aSecret)
				f.serve(sharedOn("blue", 30080))
				equal(f, "blue has rules", f.blueNodeRules() != nil, true)
				f.aws.Edit(func(s *sandbox.State) { delete(s.NLBs, theirs.AwsName); clear(s.TargetGroups) })
				f.advance(wait)
				f.delete(web("blue"))
				f.wantNothingLeft()
			})
		})
	}
}
