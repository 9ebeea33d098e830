package lbengine_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// elaborate is a claim with one of everything that lbaas manages.
func elaborate() claim {
	return site("blue").tlsOn443(sandbox.Certificate).from("198.51.100.0/24").at("shop.example.com").
		with("proxy-protocol", "*", "additional-resource-tags", "team=a", "extra-security-groups", sandbox.OfficeGroup)
}

// tampering is a State, open to drift, with the parts of one LB.
type tampering struct {
	*sandbox.State
	liveLB
	front *sandbox.Group
}

type drifts map[string]func(tampering)

func classicDrifts() drifts {
	listener := func(change func(*sandbox.Listener)) func(tampering) {
		return func(e tampering) { l := e.ELBs[e.name].Listeners[443]; change(&l); e.ELBs[e.name].Listeners[443] = l }
	}
	return drifts{
		"listener added": func(e tampering) {
			e.ELBs[e.name].Listeners[22] = sandbox.Listener{Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 22}
		},
		"certificate":  listener(func(l *sandbox.Listener) { l.Certificate = sandbox.SecondCertificate }),
		"TLS policy":   listener(func(l *sandbox.Listener) { l.Policies = []string{awsDefault} }),
		"PROXY":        func(e tampering) { clear(e.ELBs[e.name].BackendPolicies) },
		"check target": func(e tampering) { e.ELBs[e.name].HealthCheck.Target = "HTTP:80/" },
		"idle timeout": func(e tampering) { e.ELBs[e.name].Attributes.IdleTimeout = 5 },
		"subnets":      func(e tampering) { *e.subnets = sandbox.PrivateSubnets()[:1] },
	}
}

func nlbDrifts() drifts {
	listener := func(change func(*sandbox.NLBListener)) func(tampering) {
		return func(e tampering) { l := e.NLBs[e.name].Listeners[443]; change(&l); e.NLBs[e.name].Listeners[443] = l }
	}
	behind := func(e tampering, port int32) *sandbox.TargetGroup {
		return e.TargetGroups[e.NLBs[e.name].Listeners[port].TargetGroup]
	}
	return drifts{
		"listener added": func(e tampering) {
			e.NLBs[e.name].Listeners[22] = sandbox.NLBListener{Protocol: "TCP", TargetGroup: behind(e, 80).Name}
		},
		"listeners crossed": func(e tampering) {
			listeners := e.NLBs[e.name].Listeners
			a, b := listeners[80], listeners[443]
			a.TargetGroup, b.TargetGroup = b.TargetGroup, a.TargetGroup
			listeners[80], listeners[443] = a, b
		},
		"certificate":          listener(func(l *sandbox.NLBListener) { l.Certificate = sandbox.SecondCertificate }),
		"extra certificate":    listener(func(l *sandbox.NLBListener) { l.SNICertificates = []string{sandbox.SecondCertificate} }),
		"TLS policy":           listener(func(l *sandbox.NLBListener) { l.TLSPolicy = awsDefault }),
		"TLS off":              listener(func(l *sandbox.NLBListener) { l.Protocol, l.Certificate, l.TLSPolicy = "TCP", "", "" }),
		"PROXY":                func(e tampering) { behind(e, 443).Attributes[proxyKey] = "false" },
		"client IP":            func(e tampering) { behind(e, 443).Attributes[preserveKey] = "false" },
		"target group's tags":  func(e tampering) { clear(behind(e, 443).Tags) },
		"target group deleted": func(e tampering) { delete(e.TargetGroups, behind(e, 443).Name); e.closePort(443) },
		"all of it deleted":    func(e tampering) { e.remove(); clear(e.TargetGroups) },
	}
}

func commonDrifts() drifts {
	stray := func(rule sandbox.Rule) func(tampering) {
		return func(e tampering) { e.front.Rules = append(e.front.Rules, rule) }
	}
	return drifts{
		"listener removed":   func(e tampering) { e.closePort(443) },
		"node port":          func(e tampering) { e.ports[443].setInstances(nodes("blue"), 31443) },
		"health check":       func(e tampering) { *e.ports[443].checkInterval = 300 },
		"attributes":         func(e tampering) { e.setCrossZone(true) },
		"instances":          func(e tampering) { e.ports[443].setInstances(model.Union(nodes("blue")[1:], nodes("green")), 30443) },
		"zones":              func(e tampering) { *e.subnets = (*e.subnets)[:1] },
		"groups":             func(e tampering) { *e.groups = []string{sandbox.NodeGroup("green")} },
		"tags":               func(e tampering) { clear(e.tags) },
		"front group's tags": func(e tampering) { e.front.Tags["team"] = "b" },
		"rule opened":        func(e tampering) { e.front.Rules[1].CIDR = "0.0.0.0/0" },
		"IPv6 rule":          stray(sandbox.Rule{Protocol: "-1", CIDR: "::/0", Description: "for a moment"}),
		"rule for a group":   stray(sandbox.Rule{Protocol: "tcp", ToPort: 65535, Group: sandbox.OfficeGroup}),
		"node rule":          func(e tampering) { e.Groups[sandbox.NodeGroup("blue")].Rules = nil },
		"front group deleted": func(e tampering) {
			*e.groups = model.Without(*e.groups, []string{e.front.ID})
			delete(e.Groups, e.front.ID)
		},
		"backend group deleted": func(e tampering) {
			id := backendGroup(*e.State).ID
			*e.groups, e.Groups[sandbox.NodeGroup("blue")].Rules = model.Without(*e.groups, []string{id}), nil
			delete(e.Groups, id)
		},
		"record deleted": func(e tampering) {
			zone := e.Zones[sandbox.ZoneID]
			zone.Records = model.Filter(zone.Records, func(r sandbox.Record) bool { return !r.IsAlias() })
		},
		"ELB deleted": func(e tampering) { e.remove() },
	}
}

func TestDriftIsRepairedAndReported(t *testing.T) { eachKind(t, testDrifts) }

func testDrifts(t *testing.T, k kind) {
	all := map[kind]drifts{classic: classicDrifts(), nlb: nlbDrifts()}[k]
	maps.Copy(all, commonDrifts())
	for name, drift := range all {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				claims := []claim{elaborate().as(k)}
				lb := f.ensure(claims[0])
				before := f.shape(claims)
				f.aws.Edit(func(s *sandbox.State) { drift(tampering{s, liveLBs(*s)[lb.AwsName], frontGroup(*s, lb)}) })
				f.advance(sweepInterval + model.ReadLag)
				equal(f, "AWS", f.shape(claims), before)
				f.wantText(f.log.String(), "repaired drift")
				f.wantState(claims[0], ready)
				equal(f, "writes of the next sweep", f.writes(func() { f.advance(sweepInterval) }), nil)
			})
		})
	}
}

func TestAnELBDeletedWhileTheServerWasDownComesBackUnderItsNames(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		c := web("blue").as(k).at("shop.example.com")
		old := f.ensure(c)
		f.stop()
		f.tamper(old, func(lb liveLB) { lb.remove() })
		f.start()
		calls := f.calls(func() { f.advance(2 * model.ReadLag) })
		address := f.live(old).address
		equal(f, "the address is new", address != old.DnsName, true)
		equal(f, "address", f.describe(c).DnsName, address)
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), address)
		equal(f, "calls that swap the alias", count(calls, changeRecords), 1)
	})
}

func TestDeletingAClaimWhoseELBIsGoneLeavesNothing(t *testing.T) {
	for name, wait := range map[string]time.Duration{"unnoticed": 0, "noticed": 2 * sweepInterval} {
		t.Run(name, func(t *testing.T) {
			kindScenario(t, func(f *fixture, k kind) {
				lb := f.ensure(elaborate().as(k))
				f.deny("CreateLoadBalancer", "TooManyLoadBalancers")
				f.tamper(lb, func(lb liveLB) { lb.remove() })
				f.advance(wait)
				f.delete(elaborate())
				f.wantNothingLeft()
			})
		})
	}
}

func TestAnEditMeetsDriftThatNoSweepHasSeen(t *testing.T) {
	for name, drift := range map[string]func(*sandbox.State, *lbaasv1.LB){
		"the ELB is gone": func(s *sandbox.State, lb *lbaasv1.LB) { liveLBs(*s)[lb.AwsName].remove() },
		"the port is taken": func(s *sandbox.State, lb *lbaasv1.LB) {
			if n := s.NLBs[lb.AwsName]; n != nil {
				n.Listeners[443] = sandbox.NLBListener{Protocol: "TCP", TargetGroup: n.Listeners[80].TargetGroup}
				return
			}
			s.ELBs[lb.AwsName].Listeners[443] = sandbox.Listener{Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 22}
		},
		"one rule is there": func(s *sandbox.State, lb *lbaasv1.LB) {
			front := frontGroup(*s, lb)
			front.Rules = append(front.Rules, sandbox.Rule{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "192.0.2.0/24"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			kindScenario(t, func(f *fixture, k kind) {
				lb := f.ensure(web("blue").as(k))
				f.advance(sweepInterval / 2)
				f.aws.Edit(func(s *sandbox.State) { drift(s, lb) })
				f.ensure(site("blue").as(k).from("192.0.2.0/24"))
				equal(f, "listeners", f.live(lb).listeners(), []string{"80 TCP>TCP [30080]", "443 TCP>TCP [30443]"})
				equal(f, "admits a client", admits(f.aws.State(), lb, "192.0.2.1", 443), true)
			})
		})
	}
}

func TestAChangeThatAWSAcceptsButNeverShowsIsReportedAndNotRepeated(t *testing.T) {
	for action, subject := range map[string]string{
		"ModifyLoadBalancerAttributes":      "attributes",
		"RegisterInstancesWithLoadBalancer": "instances",
		"AuthorizeSecurityGroupIngress":     "front group rules",
		"RegisterTargets":                   "instances",
		"ModifyTargetGroupAttributes":       "target group",
		changeRecords:                       "hostname shop.example.com",
	} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				mend := f.aws.Inject(sandbox.Fault{Action: action, NoEffect: true})
				c := elaborate()
				if strings.Contains(action, "Target") {
					c = c.as(nlb)
				}
				f.ensure(c)
				f.advance(5 * sweepInterval)
				equal(f, "writes", f.writes(func() { f.advance(10 * sweepInterval) }), nil)
				f.wantText(fmt.Sprint(f.describe(elaborate()).Problems), subject, "does not keep it")

				mend()
				equal(f, "writes after the pause", model.Union(f.writes(func() { f.advance(10 * sweepInterval) })), []string{action})
				equal(f, "problems", len(f.describe(elaborate()).Problems), 0)
			})
		})
	}
}

func TestDriftThatComesBackNowAndThenIsAlwaysRepaired(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		lb := f.ensure(web("blue").as(k))
		for range 5 {
			f.tamper(lb, func(lb liveLB) { lb.ports[80].setInstances(nil, 30080) })
			f.advance(3 * sweepInterval)
			equal(f, "instances", f.live(lb).ports[80].instances(), nodes("blue"))
		}
	})
}

func TestReadsThatLagNeitherUndoNorRepeatAWrite(t *testing.T) {
	for name, read := range map[string]func(*fixture){
		"a sweep":   func(f *fixture) { f.sweep() },
		"a restart": func(f *fixture) { f.restart(); f.sweep() },
	} {
		t.Run(name, func(t *testing.T) {
			kindScenario(t, func(f *fixture, k kind) {
				f.aws.SetReadLag(model.ReadLag / 2)
				f.ensure(elaborate().as(k))
				// The edit ends just before a sweep reads.
				f.advance(time.Until(time.Now().Truncate(sweepInterval).Add(sweepInterval - 2*time.Second)))
				f.ensure(elaborate().as(k).on(nodes("blue")[0]).from("192.0.2.0/24").at("www.example.com").
					with("ssl-cert", sandbox.SecondCertificate, "connection-idle-timeout", "90", "additional-resource-tags", "env=prod"))
				equal(f, "writes", f.writes(func() { read(f) }), nil)
			})
		})
	}
}

// After a restart, only the store knows of a write that reads do not show yet.
func TestAWriteThatReadsDoNotShowYetIsStillUndone(t *testing.T) {
	blue, green, api := shared("blue"), shared("green"), shared("blue").named("api")
	for name, op := range map[string]struct {
		do   claim
		undo func(*fixture)
	}{
		"an owner's tag": {api, func(f *fixture) {
			_, _ = f.engine.Delete(f.Context(), api.deletion())
		}},
		"an extra tag": {blue.with("additional-resource-tags", "env=prod"), func(f *fixture) { _, _ = f.try(blue) }},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.ensure(blue)
				lb := f.ensure(green)
				before := f.elb(lb).Tags
				f.aws.SetReadLag(model.ReadLag / 2)
				f.delete(green)
				f.ensure(op.do)

				// With green's tag still showing, the worker reads for itself. As that
				// fails, it has not waited the lag out when the edits arrive.
				mend := f.failOwnReads()
				f.restart()
				op.undo(f)
				_, _ = f.try(green)
				mend()
				f.sweep()
				equal(f, "tags", f.elb(lb).Tags, before)
			})
		})
	}
}

func TestEveryListingIsReadToItsEnd(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		f.aws.SetPageSize(1)
		private := f.aws.AddZone(sandbox.Zone, true)
		// The delegation is on the page after the name's first record.
		f.aws.AddRecord(sandbox.ZoneID, record("taken.example.com", "CAA", `0 issue "example.net"`))
		f.aws.AddRecord(sandbox.ZoneID, record("taken.example.com", "NS", "ns.example.net."))
		before := f.aws.State()
		names := []string{"*.a.example.com", "a-b.example.com", "a.example.com", "b.a.example.com"}
		claims := []claim{web("blue").as(k).at(names...), web("green").as(k), web("green").as(k).named("api").with("internal", "true")}
		for _, c := range claims {
			lb := f.ensure(c)
			equal(f, "subnets", len(lb.SubnetIds), 3)
			equal(f, "instances", lb.InstanceIds, nodes(c.Cluster))
		}
		equal(f, "private alias", f.alias(private, names[0]), f.describe(claims[0]).DnsName)
		equal(f, "writes", f.writes(func() { f.restart(); f.sweep() }), nil)
		f.unfulfilled(claims[1].at("taken.example.com"), model.Conflict, "delegated")
		for _, c := range claims {
			f.delete(c)
		}
		f.sweep()
		equal(f, "AWS", f.aws.State(), before)
	})
}

func TestAttributesAreReadInTurnsAndAllAreRepaired(t *testing.T) {
	kindScenario(t, func(f *fixture, k kind) {
		n := map[kind]int{classic: 45, nlb: 25}[k] // a target group counts too
		f.ensureMany(n, web("blue").as(k))
		f.restart()
		f.advance(sweepInterval / 3) // a start reads every NLB, which would find the drift early
		f.aws.Edit(func(s *sandbox.State) {
			for _, lb := range liveLBs(*s) {
				lb.setCrossZone(true)
			}
		})
		repairs := func() int {
			return count(f.calls(func() { f.advance(sweepInterval * 3 / 2) }), "ModifyLoadBalancerAttributes")
		}
		first := repairs()
		equal(f, "one sweep does only some", first < n, true)
		equal(f, "repairs of two", first+repairs(), n)
	})
}

func TestAttributesThatCannotBeReadHideNoOtherDrift(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.deny("DescribeLoadBalancerAttributes", "AccessDenied")
		f.aws.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Instances = nil })
		f.sweep()
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
	})
}

func TestAPortThatClosedUnderAnUnknownOwnerReopensThoughTheOthersDisagree(t *testing.T) {
	scenario(t, func(f *fixture) {
		const stranger = "lbaas/owner/0123456789abcdef0123"
		lb := f.ensure(shared("blue"))
		f.ensure(shared("green"))
		equal(f, "state", f.ensure(shared("green").with("connection-idle-timeout", "90")).State, held)
		f.aws.Edit(func(s *sandbox.State) {
			clear(s.ELBs[lb.AwsName].Listeners)
			s.ELBs[lb.AwsName].Tags[stranger] = "red/shop/web"
		})
		f.sweep()
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs[lb.AwsName].Tags, stranger) })
		f.sweep()
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080"})
	})
}
