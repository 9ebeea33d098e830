package lbengine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const warmUp = 3 * time.Minute

// nlbScenario runs a scenario on an AWS that answers at once, and on one that lags
// and takes minutes to warm an NLB and its targets up.
func nlbScenario(t *testing.T, test func(*fixture)) {
	t.Parallel()
	t.Run("prompt", func(t *testing.T) { scenario(t, test) })
	t.Run("slow", func(t *testing.T) {
		scenario(t, func(f *fixture) {
			f.aws.SetLatency(20 * time.Millisecond)
			f.aws.SetReadLag(2 * time.Second)
			f.aws.SetWarmUp(warmUp)
			test(f)
		})
	})
}

// settle lets reads catch up, and every target finish its health checks.
func (f *fixture) settle() {
	f.aws.SettleHealth()
	f.advance(model.ReadLag + time.Second)
}

func (f *fixture) serve(c claim) *lbaasv1.LB {
	f.Helper()
	defer f.settle()
	return f.ensure(c)
}

func (f *fixture) nlb(lb *lbaasv1.LB) *sandbox.NLB {
	f.Helper()
	n := f.aws.State().NLBs[lb.AwsName]
	if n == nil {
		f.Fatalf("AWS has no NLB %q", lb.AwsName)
	}
	return n
}

// behind returns the target group of a port.
func (f *fixture) behind(lb *lbaasv1.LB, port int32) *sandbox.TargetGroup {
	f.Helper()
	return f.aws.State().TargetGroups[f.nlb(lb).Listeners[port].TargetGroup]
}

// edits returns the writes that a claim causes, less those that AWS refused.
func (f *fixture) edits(c claim) []string {
	f.Helper()
	calls := f.calls(func() { f.serve(c) })
	return model.Union(actions(model.Filter(calls, func(c sandbox.Call) bool { return c.Write && c.Code == "" })))
}

func (f *fixture) wantHealthy(c claim, instances []string) {
	f.Helper()
	lb, err := f.engine.Describe(f.Context(), c.key(), true)
	f.check(err)
	healthy := model.Filter(lb.InstanceHealth, func(h *lbaasv1.InstanceHealth) bool { return h.State == model.InService })
	equal(f, "healthy instances", model.Map(healthy, (*lbaasv1.InstanceHealth).GetInstanceId), instances)
}

func TestTLSComesAndGoesOnALiveNLBInPlace(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		plain := site("blue").as(nlb).from(officeRange)
		lb := f.serve(plain)
		before := f.nlb(lb)
		secure := plain.tlsOn443(sandbox.Certificate)
		for _, step := range []struct {
			claim
			protocol, policy string
		}{
			{secure, "TLS", model.DefaultNLBTLSPolicy},
			{secure.with("ssl-negotiation-policy", awsDefault), "TLS", awsDefault},
			{secure, "TLS", model.DefaultNLBTLSPolicy},
			{plain, "TCP", ""},
		} {
			equal(f, "writes", f.edits(step.claim), []string{"ModifyListener"})
			l := f.nlb(lb).Listeners[443]
			equal(f, "443", []string{l.ARN, l.Protocol, l.TLSPolicy}, []string{before.Listeners[443].ARN, step.protocol, step.policy})
			equal(f, "admits the office", admits(f.aws.State(), lb, officeClient, 443), true)
		}
		equal(f, "the NLB", f.nlb(lb), before)
	})
}

func TestNoNameLosesItsCertificateWhileTheListChanges(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		a, b, c := sandbox.Certificate, sandbox.SecondCertificate, f.aws.AddCertificate()
		with := func(arns ...string) claim { return site("blue").as(nlb).tlsOn443(strings.Join(arns, ", ")) }
		offered := func(s sandbox.State, lb *lbaasv1.LB) []string {
			l := s.NLBs[lb.AwsName].Listeners[443]
			return model.Union(l.SNICertificates, []string{l.Certificate})
		}
		last := []string{a, b}
		lb := f.serve(with(last...))
		for _, next := range [][]string{{b, a}, {c, b}, {c}, {a, b, c}} {
			kept := model.Common(last, next)
			f.throughout("the certificates that stay are offered", func(s sandbox.State) bool { return model.Without(kept, offered(s, lb)) == nil },
				func() { f.serve(with(next...)) })
			equal(f, "default", f.nlb(lb).Listeners[443].Certificate, next[0])
			equal(f, "certificates", offered(f.aws.State(), lb), model.Union(next))
			last = next
		}
	})
}

func TestARefusedCertificateHoldsUpNothingElseOnAnNLB(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := site("blue").as(nlb).tlsOn443(sandbox.Certificate)
		lb := f.serve(c)
		bad := c.ports(80, 31080, 443, 31443).with("ssl-cert", unknownCertificate)
		for _, bad := range []claim{bad, bad.with("backend-protocol", "ssl")} {
			f.unfulfilled(bad, model.Conflict, "CertificateNotFound")
			equal(f, "certificate", f.nlb(lb).Listeners[443].Certificate, sandbox.Certificate)
			equal(f, "listeners", f.live(lb).listeners(), []string{"80 TCP>TCP [31080]", "443 SSL>TCP [31443]"})
		}
		f.delete(c)
		f.wantNothingLeft()
	})
}

func TestAnNLBCarriesUDPBesideTCP(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := web("blue").as(nlb).ports(53, 30053).udp(53, 30053).udp(514, 30514).from(officeRange)
		lb := f.serve(c)
		equal(f, "listeners", f.live(lb).listeners(), []string{"53 TCP_UDP>TCP_UDP [30053]", "514 UDP>UDP [30514]"})
		equal(f, "checked ports", []string{f.behind(lb, 53).HealthCheck.Port, f.behind(lb, 514).HealthCheck.Port}, []string{"traffic-port", "10256"})
		rules := model.Map(frontGroup(f.aws.State(), lb).Rules, func(r sandbox.Rule) string { return fmt.Sprint(r.Protocol, " ", r.FromPort) })
		equal(f, "rules", model.Union(rules), []string{"icmp 3", "tcp 53", "udp 514", "udp 53"})
		f.wantHealthy(c, nodes("blue"))

		_, err := f.engine.SetPorts(f.Context(), model.Ports{Caller: model.Caller{Key: c.key()}, TCP: map[int32]int32{514: 30514}, UDP: map[int32]int32{53: 31053}})
		f.check(err)
		equal(f, "listeners after SetPorts", f.live(lb).listeners(), []string{"53 UDP>UDP [31053]"})
	})
}

func TestKindSchemeAndNameAreFixedAndTheDeleteFindsTheFirst(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		c, other := web("blue").as(k), map[kind]kind{classic: nlb, nlb: classic}[k]
		f.ensure(c)
		f.refused(c.as(other), model.Conflict, "type", "delete the claim")
		f.refused(c.with("internal", "true"), model.Conflict, "internal", "delete the claim")
		if k == nlb {
			f.refused(c.with("name", "edge"), model.Conflict, "name", "delete the claim")
		}
		f.delete(c.as(other))
		f.wantNothingLeft()
	})
}

func TestAnNLBHasTheSchemeThatItsSpellingMeans(t *testing.T) {
	scenario(t, func(f *fixture) {
		controllers := web("blue").with("type", "external", "nlb-target-type", "instance")
		for i, test := range []struct {
			claim
			internal bool
		}{
			{web("blue").as(" NLB").with("internal", "false"), false},
			{web("blue").as(nlb).with("internal", "0.0.0.0/0"), true},
			{web("blue").as(nlb).with("scheme", "internal"), true},
			{controllers, true},
			{controllers.with("scheme", "internet-facing"), false},
		} {
			equal(f, fmt.Sprint(test.Annotations), f.nlb(f.ensure(test.named(fmt.Sprint("web-", i)))).Scheme, model.Scheme(test.internal))
		}
	})
}

func TestEightyLBsOfBothKindsTakeOneNodeRule(t *testing.T) {
	scenario(t, func(f *fixture) {
		together(80, func(i int) {
			if _, err := f.try(web("blue").as([]kind{classic, nlb}[i%2]).named(fmt.Sprint("web-", i)).ports(80, int32(30000+i))); err != nil {
				f.Error(err)
			}
		})
		f.settle()
		equal(f, "NLBs", len(f.aws.State().NLBs), 40)
		equal(f, "node rules", len(f.blueNodeRules()), 1)
		f.wantHealthy(web("blue").named("web-79"), nodes("blue"))
		f.aws.SetQuotas(sandbox.Quotas{NLBs: 40})
		f.unfulfilled(web("blue").as(nlb), model.Exhausted, "TooManyLoadBalancers", "Service Quotas")
	})
}

func TestAddressesPairWithSubnetsAsWrittenAndZonesComeAndGo(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		subnets, spare := sandbox.PublicSubnets(), f.aws.AddSubnet(sandbox.Subnet{Public: true})
		eips := []string{f.aws.AddElasticIP(), f.aws.AddElasticIP(), f.aws.AddElasticIP()}
		f.settle()
		in := func(zones ...int) claim {
			list := func(all []string) string {
				return strings.Join(model.Map(zones, func(i int) string { return all[i] }), " , ")
			}
			return web("blue").as(nlb).with("subnets", list(subnets), "eip-allocations", list(eips))
		}
		var lb *lbaasv1.LB
		for _, zones := range [][]int{{1, 0}, {2, 0, 1}, {2, 0}} {
			lb = f.serve(in(zones...))
			want := map[string]sandbox.NLBAddress{}
			for _, i := range zones {
				want[subnets[i]] = sandbox.NLBAddress{AllocationID: eips[i]}
			}
			equal(f, "addresses", f.nlb(lb).Addresses, want)
		}
		before := f.nlb(lb)
		f.unfulfilled(in(0, 2).with("eip-allocations", eips[1]+","+eips[2]), model.Conflict, "AWS cannot change", eips[0])
		f.unfulfilled(in(0, 2).with("eip-allocations", eips[2]+","+eips[0]), model.Conflict, "AWS cannot change", eips[0])
		f.unfulfilled(in(0, 2).with("subnets", spare+","+subnets[2]), model.Conflict, "AWS cannot change", subnets[0])
		equal(f, "the NLB", f.nlb(lb), before)

		f.delete(web("blue"))
		f.settle()
		discovered := f.nlb(f.serve(in(0, 1, 2).edit(func(r *lbaasv1.EnsureLBRequest) {
			delete(r.Annotations, "service.beta.kubernetes.io/aws-load-balancer-subnets")
		})))
		equal(f, "addresses by zone", model.Map(subnets, func(id string) string { return discovered.Addresses[id].AllocationID }), eips)
	})
}

func TestEachTargetSettingChangesInPlaceAndReturnsToItsDefault(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := web("blue").as(nlb)
		lb := f.serve(c)
		before := f.behind(lb, 80)
		for _, test := range []struct{ key, value, action, shows string }{
			{"healthcheck-timeout", "7", "ModifyTargetGroup", "Timeout:7"},
			{"healthcheck-interval", "30", "ModifyTargetGroup", "Interval:30"},
			{"healthcheck-unhealthy-threshold", "9", "ModifyTargetGroup", "UnhealthyThreshold:9"},
			{"healthcheck-protocol", "http", "ModifyTargetGroup", "Protocol:HTTP"},
			{"healthcheck-port", "10254", "ModifyTargetGroup", "Port:10254"},
			{"proxy-protocol", "*", "ModifyTargetGroupAttributes", proxyKey + ":true"},
			{"target-group-attributes", preserveKey + "=false", "ModifyTargetGroupAttributes", preserveKey + ":false"},
			{"connection-draining-timeout", "45", "ModifyTargetGroupAttributes", delayKey + ":45"},
			{"connection-draining-enabled", "false", "ModifyTargetGroupAttributes", delayKey + ":0"},
		} {
			equal(f, "writes for "+test.key, f.edits(c.with(test.key, test.value)), []string{test.action})
			f.wantText(fmt.Sprintf("%+v", *f.behind(lb, 80)), test.shows)
			equal(f, "writes without "+test.key, f.edits(c), []string{test.action})
			equal(f, "the target group", f.behind(lb, 80), before)
		}
	})
}

func TestTagsReachEveryPartOfAnNLBAndWhatIsForeignStays(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := web("blue").as(nlb)
		lb := f.serve(c.with("additional-resource-tags", "team=a,env=dev"))
		parts := func(s sandbox.State) []map[string]string {
			n := s.NLBs[lb.AwsName]
			return []map[string]string{n.Tags, s.TargetGroups[n.Listeners[80].TargetGroup].Tags, frontGroup(s, lb).Tags}
		}
		group := f.behind(lb, 80).Name
		f.aws.Edit(func(s *sandbox.State) {
			for _, tags := range parts(*s) {
				tags["audit"] = "yes"
			}
			s.TargetGroups[group].Attributes["stickiness.enabled"] = "true"
		})
		f.sweep()
		f.serve(c.with("additional-resource-tags", "team=b", "proxy-protocol", "*"))
		for _, tags := range parts(f.aws.State()) {
			equal(f, "team, env and audit", []string{tags["team"], tags["env"], tags["audit"]}, []string{"b", "", "yes"})
		}
		equal(f, "stickiness", f.behind(lb, 80).Attributes["stickiness.enabled"], "true")
	})
}

func TestGivenGroupsGuardAnNLBFromItsFirstMoment(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := web("blue").as(nlb).with("security-groups", sandbox.OfficeGroup)
		f.throughout("an NLB has the group", func(s sandbox.State) bool {
			for _, n := range s.NLBs {
				return slices.Contains(n.Groups, sandbox.OfficeGroup)
			}
			return true
		}, func() { f.wantClosed(f.serve(c), 80) })
		f.wantHealthy(c, nodes("blue"))
	})
}

func TestTrafficMovesOnlyToTargetsThatHaveWarmedUp(t *testing.T) {
	c := site("blue").as(nlb).tlsOn443(sandbox.Certificate)
	for name, next := range map[string]claim{
		"a new backend protocol": c.with("backend-protocol", "ssl"),
		"new nodes":              c.on(nodes("green")...),
		"both":                   c.with("backend-protocol", "ssl").on(nodes("green")...),
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				scenario(t, func(f *fixture) {
					f.aws.SetWarmUp(warmUp)
					lb := f.serve(c)
					old := f.behind(lb, 443)
					go func() { _, _ = f.try(next) }()
					if f.advance(warmUp / 4); restart {
						f.restart()
					}
					f.advance(warmUp / 2)
					equal(f, "the target group meanwhile", f.behind(lb, 443).Name, old.Name)
					equal(f, "old targets that have left", model.Without(old.Targets, f.behind(lb, 443).Targets), nil)
					f.advance(warmUp)
					f.wantState(next, ready)
					f.wantHealthy(next, f.live(lb).ports[443].instances())
					equal(f, "ports, groups and targets", []int{len(f.nlb(lb).Listeners), len(f.aws.State().TargetGroups), len(f.behind(lb, 443).Targets)}, []int{2, 2, 3})
				})
			})
		}
	}
}

func TestATargetFromJustBeforeARestartFollowsANewNodePort(t *testing.T) {
	scenario(t, func(f *fixture) {
		c, few := web("blue").as(nlb), nodes("blue")[:2]
		f.setNodes("blue", few...)
		lb := f.ensure(c)
		f.advance(sweepInterval / 2)
		f.aws.SetReadLag(model.ReadLag / 2)
		f.setNodes("blue", nodes("blue")...)
		_, mend := f.strike(1, mishap{crash: true})
		_, _ = f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, []model.Node{{InstanceID: few[0]}, {InstanceID: few[1]}})
		mend()
		f.restart()
		f.ensure(c.ports(80, 31080))
		equal(f, "node ports", f.live(lb).ports[80].nodePorts(nodes("blue")), []int32{31080})
	})
}

func TestOldNodesOutlastARestartUntilNewOnesAreHealthy(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		lb, fresh := f.ensure(web("blue").as(k)), f.aws.AddInstances("blue", 1)
		f.aws.SetInstanceHealthy(fresh[0], false)
		_, err := f.engine.StoreNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, []model.Node{{InstanceID: fresh[0]}})
		f.check(err)
		f.advance(2 * model.ReadLag)
		f.restart()
		f.advance(2 * model.ReadLag)
		equal(f, "instances", f.live(lb).ports[80].instances(), model.Union(nodes("blue"), fresh))
	})
}

func TestAnEditDoesNotWaitForAWarmUp(t *testing.T) {
	c := site("blue").as(nlb).tlsOn443(sandbox.Certificate)
	for name, next := range map[string]claim{"a new backend protocol": c.with("backend-protocol", "ssl"), "new nodes": c.on(nodes("green")...)} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.aws.SetWarmUp(warmUp)
				lb := f.serve(c)
				old, narrowed := f.behind(lb, 443), next.from("192.0.2.0/24")
				together(3, func(i int) {
					switch <-time.After(time.Duration(i) * 20 * time.Second); i {
					case 0:
						reply, err := f.try(next)
						f.check(err)
						f.wantText(fmt.Sprint(reply.Changes), "instances", "192.0.2.0/24")
					case 1:
						f.ensure(narrowed)
					case 2:
						for _, id := range f.nlb(lb).Groups {
							equal(f, "everyone is admitted", strings.Contains(fmt.Sprint(f.aws.State().Groups[id].Rules), "0.0.0.0/0"), false)
						}
						equal(f, "old targets that have left", model.Without(old.Targets, f.behind(lb, 443).Targets), nil)
					}
				})
				f.wantHealthy(narrowed, f.live(lb).ports[443].instances())
				equal(f, "ports, groups and targets", []int{len(f.nlb(lb).Listeners), len(f.aws.State().TargetGroups), len(f.behind(lb, 443).Targets)}, []int{2, 2, 3})
			})
		})
	}
}

func TestANodePortThatWasGivenUpGetsNothingWhileANewGroupWarmsUp(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetWarmUp(warmUp)
		c := site("blue").as(nlb).tlsOn443(sandbox.Certificate)
		lb := f.serve(c)
		go func() { _, _ = f.try(c.ports(80, 30080, 443, 31443).with("backend-protocol", "ssl")) }()
		f.advance(time.Second)
		equal(f, "node ports", f.live(lb).ports[443].nodePorts(nodes("blue")), []int32{31443})
		f.advance(2 * warmUp)
		equal(f, "listeners", f.live(lb).listeners(), []string{"80 TCP>TCP [30080]", "443 SSL>SSL [31443]"})
	})
}

func TestAnNLBWithEveryListenerInUseCanChangeABackendProtocol(t *testing.T) {
	scenario(t, func(f *fixture) {
		var pairs []int32
		for i := range int32(50) {
			pairs = append(pairs, 443+i, 30443+i)
		}
		c := web("blue").as(nlb).ports(pairs...).tlsOn443(sandbox.Certificate)
		f.serve(c)
		equal(f, "443", f.live(f.ensure(c.with("backend-protocol", "ssl"))).ports[443].protocols, "SSL>SSL")
	})
}

func TestDeletingAnNLBLeavesNoTargetGroup(t *testing.T) {
	c := elaborate().as(nlb)
	for name, prepare := range map[string]func(*fixture){
		"whose create failed": func(f *fixture) {
			f.deny("CreateLoadBalancer", "TooManyLoadBalancers")
			f.unfulfilled(c, model.Exhausted)
			f.restart()
		},
		"that got no listener": func(f *fixture) {
			f.deny("CreateListener", "AccessDenied")
			f.unfulfilled(c, model.Conflict, "IAM policy")
		},
		"that was deleted by hand while the server was down": func(f *fixture) {
			lb := f.serve(c)
			f.deny("CreateLoadBalancer", "TooManyLoadBalancers")
			f.stop()
			f.tamper(lb, func(lb liveLB) { lb.remove() })
			f.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			nlbScenario(t, func(f *fixture) {
				prepare(f)
				equal(f, "target groups", len(f.aws.State().TargetGroups), 2)
				f.delete(c)
				equal(f, "target groups after the reply", len(f.aws.State().TargetGroups), 0)
				f.wantNothingLeft()
			})
		})
	}
}

func TestAnNLBThatReadsDoNotShowYetIsStillDeleted(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").as(nlb)
		f.serve(c.named("first"))
		f.aws.SetReadLag(model.ReadLag - time.Second)
		f.deny("CreateTargetGroup", "TooManyTargetGroups")
		f.aws.Inject(sandbox.Fault{Action: "CreateLoadBalancer", AfterEffect: true})
		_, _ = f.try(c.with("security-groups", sandbox.OfficeGroup))
		equal(f, "NLBs", len(f.aws.State().NLBs), 2)
		f.delete(c)
		f.delete(c.named("first"))
		f.wantNothingLeft()
	})
}

func TestTargetGroupsThatStayInUseForMinutesGoInTheEnd(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		c := web("blue").as(nlb).with("name", "edge")
		f.serve(c)
		allow := f.deny("DeleteTargetGroup", "ResourceInUse")
		f.delete(c)
		equal(f, "NLBs", len(f.aws.State().NLBs), 0)
		f.advance(3 * time.Minute)
		f.refused(c, model.Unavailable, "still being deleted")
		f.restart()
		f.advance(5 * time.Minute)
		allow()
		f.sweep()
		f.wantNothingLeft()
	})
}

func TestNodesAreReplacedAtTheQuotaOfTargets(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetQuotas(sandbox.Quotas{TargetsPerGroup: 500})
		old, next := f.aws.AddInstances("blue", 300), f.aws.AddInstances("blue", 300)
		lb := f.serve(web("blue").as(nlb).on(old...))
		group := f.behind(lb, 80).Name
		f.throughout("half of them serve", func(s sandbox.State) bool { return len(s.TargetGroups[group].Targets) >= 150 },
			func() { f.serve(web("blue").as(nlb).on(next...)) })
		f.wantTargets(lb, targets(30080, next...))
	})
}

func TestAnNLBWithNoClaimIsDeletedWhole(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		own := elaborate().as(nlb).named("api")
		f.serve(own)
		f.servedNLB(false)
		f.loseStore()
		for _, c := range []claim{own, servedByNLB()} {
			reply, err := f.engine.Delete(f.Context(), lbengine.Deletion{Caller: model.Caller{Key: c.key(), UID: c.Uid}, Unclaimed: true})
			f.check(err)
			equal(f, "found", reply.Found, true)
		}
		f.wantNothingLeft()
	})
}

func TestATargetGroupGoesThoughADeletedNLBStillShowsAfterARestart(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").as(nlb)
		f.ensure(c)
		f.advance(sweepInterval / 2)
		f.aws.SetReadLag(model.ReadLag / 2)
		mendDelete := f.aws.Inject(sandbox.Fault{Action: "DeleteTargetGroup", Code: "AccessDenied"})
		f.delete(c)
		mendReads := f.aws.Inject(sandbox.Fault{Action: "DescribeListeners", Code: "AccessDenied"})
		f.restart()
		mendDelete()
		mendReads()
		f.sweep()
		f.wantNothingLeft()
	})
}
