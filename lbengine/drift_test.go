package lbengine_test

import (
	"fmt"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// elaborate is a claim with one of everything that lbaas manages.
func elaborate() claim {
	return site("blue").tlsOn443(sandbox.Certificate).from("198.51.100.0/24").at("shop.example.com").
		with("proxy-protocol", "*", "additional-resource-tags", "team=a", "extra-security-groups", sandbox.OfficeGroup)
}

func TestDriftIsRepairedAndReported(t *testing.T) {
	type edit struct {
		*sandbox.State
		elb   *sandbox.ELB
		front *sandbox.Group
	}
	listener := func(change func(*sandbox.Listener)) func(edit) {
		return func(e edit) { l := e.elb.Listeners[443]; change(&l); e.elb.Listeners[443] = l }
	}
	stray := func(rule sandbox.Rule) func(edit) {
		return func(e edit) { e.front.Rules = append(e.front.Rules, rule) }
	}
	for name, drift := range map[string]func(edit){
		"listener removed": func(e edit) { delete(e.elb.Listeners, 443) },
		"listener added": func(e edit) {
			e.elb.Listeners[22] = sandbox.Listener{Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 22}
		},
		"node port":          listener(func(l *sandbox.Listener) { l.InstancePort = 31443 }),
		"certificate":        listener(func(l *sandbox.Listener) { l.Certificate = sandbox.SecondCertificate }),
		"TLS policy":         listener(func(l *sandbox.Listener) { l.Policies = []string{"ELBSecurityPolicy-2016-08"} }),
		"PROXY":              func(e edit) { clear(e.elb.BackendPolicies) },
		"health check":       func(e edit) { e.elb.HealthCheck.Target = "HTTP:80/" },
		"attributes":         func(e edit) { e.elb.Attributes.IdleTimeout = 5 },
		"instances":          func(e edit) { e.elb.Instances = model.Union(nodes("blue")[1:], nodes("green")) },
		"subnets":            func(e edit) { e.elb.Subnets = sandbox.PrivateSubnets()[:1] },
		"groups":             func(e edit) { e.elb.Groups = []string{sandbox.NodeGroup("green")} },
		"tags":               func(e edit) { clear(e.elb.Tags) },
		"front group's tags": func(e edit) { e.front.Tags["team"] = "b" },
		"rule opened":        func(e edit) { e.front.Rules[1].CIDR = "0.0.0.0/0" },
		"IPv6 rule":          stray(sandbox.Rule{Protocol: "-1", CIDR: "::/0", Description: "for a moment"}),
		"rule for a group":   stray(sandbox.Rule{Protocol: "tcp", ToPort: 65535, Group: sandbox.OfficeGroup}),
		"node rule":          func(e edit) { e.Groups[sandbox.NodeGroup("blue")].Rules = nil },
		"front group deleted": func(e edit) {
			e.elb.Groups = model.Without(e.elb.Groups, []string{e.front.ID})
			delete(e.Groups, e.front.ID)
		},
		"backend group deleted": func(e edit) {
			id := backendGroup(*e.State).ID
			e.elb.Groups, e.Groups[sandbox.NodeGroup("blue")].Rules = model.Without(e.elb.Groups, []string{id}), nil
			delete(e.Groups, id)
		},
		"record deleted": func(e edit) {
			zone := e.Zones[sandbox.ZoneID]
			zone.Records = model.Filter(zone.Records, func(r sandbox.Record) bool { return !r.IsAlias() })
		},
		"ELB deleted": func(e edit) { delete(e.ELBs, e.elb.Name) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				claims := []claim{elaborate()}
				lb := f.ensure(claims[0])
				before := f.shape(claims)
				f.aws.Edit(func(s *sandbox.State) { drift(edit{s, s.ELBs[lb.AwsName], frontGroup(*s, lb)}) })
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
	scenario(t, func(f *fixture) {
		c := web("blue").at("shop.example.com")
		old := f.ensure(c)
		f.stop()
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs, old.AwsName) })
		f.start()
		calls := f.calls(func() { f.advance(2 * model.ReadLag) })
		address := f.elb(old).DNSName
		equal(f, "the address is new", address != old.DnsName, true)
		equal(f, "address", f.describe(c).DnsName, address)
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), address)
		equal(f, "calls that swap the alias", count(calls, changeRecords), 1)
	})
}

func TestDeletingAClaimWhoseELBIsGoneLeavesNothing(t *testing.T) {
	for name, wait := range map[string]time.Duration{"unnoticed": 0, "noticed": 2 * sweepInterval} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(elaborate())
				f.deny("CreateLoadBalancer", "TooManyLoadBalancers")
				f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs, lb.AwsName) })
				f.advance(wait)
				f.delete(elaborate())
				f.wantNothingLeft()
			})
		})
	}
}

func TestAnEditMeetsDriftThatNoSweepHasSeen(t *testing.T) {
	for name, drift := range map[string]func(*sandbox.State, *lbaasv1.LB){
		"the ELB is gone": func(s *sandbox.State, lb *lbaasv1.LB) { delete(s.ELBs, lb.AwsName) },
		"the port is taken": func(s *sandbox.State, lb *lbaasv1.LB) {
			s.ELBs[lb.AwsName].Listeners[443] = sandbox.Listener{Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 22}
		},
		"one rule is there": func(s *sandbox.State, lb *lbaasv1.LB) {
			front := frontGroup(*s, lb)
			front.Rules = append(front.Rules, sandbox.Rule{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "192.0.2.0/24"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue"))
				f.advance(sweepInterval / 2)
				f.aws.Edit(func(s *sandbox.State) { drift(s, lb) })
				f.ensure(site("blue").from("192.0.2.0/24"))
				equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "TCP:443>TCP:30443"})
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
		changeRecords:                       "hostname shop.example.com",
	} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				mend := f.aws.Inject(sandbox.Fault{Action: action, NoEffect: true})
				f.ensure(elaborate())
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
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		for range 5 {
			f.aws.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Instances = nil })
			f.advance(3 * sweepInterval)
			equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
		}
	})
}

func TestReadsThatLagNeitherUndoNorRepeatAWrite(t *testing.T) {
	for name, read := range map[string]func(*fixture){
		"a sweep":   func(f *fixture) { f.sweep() },
		"a restart": func(f *fixture) { f.restart(); f.sweep() },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.aws.SetReadLag(model.ReadLag / 2)
				f.ensure(elaborate())
				// The edit ends just before a sweep reads.
				f.advance(time.Until(time.Now().Truncate(sweepInterval).Add(sweepInterval - 2*time.Second)))
				f.ensure(elaborate().on(nodes("blue")[0]).from("192.0.2.0/24").at("www.example.com").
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
			_, _ = f.engine.Delete(f.Context(), lbengine.Deletion{Caller: model.Caller{Key: api.key()}})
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
				mend := f.aws.Inject(sandbox.Fault{Action: "DescribeLoadBalancers", Code: "AccessDenied", Match: func(c sandbox.Call) bool {
					return c.Params.Has("LoadBalancerNames.member.1")
				}})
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
	scenario(t, func(f *fixture) {
		f.aws.SetPageSize(1)
		private := f.aws.AddZone(sandbox.Zone, true)
		// The delegation is on the page after the name's first record.
		f.aws.AddRecord(sandbox.ZoneID, record("taken.example.com", "CAA", `0 issue "example.net"`))
		f.aws.AddRecord(sandbox.ZoneID, record("taken.example.com", "NS", "ns.example.net."))
		before := f.aws.State()
		names := []string{"*.a.example.com", "a-b.example.com", "a.example.com", "b.a.example.com"}
		claims := []claim{web("blue").at(names...), web("green"), web("green").named("api").with("internal", "true")}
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
	scenario(t, func(f *fixture) {
		const n = 45
		f.ensureMany(n, web("blue"))
		f.restart()
		f.aws.Edit(func(s *sandbox.State) {
			for _, elb := range s.ELBs {
				elb.Attributes.IdleTimeout = 5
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
