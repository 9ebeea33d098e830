package lbengine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestTheFrontGroupAdmitsItsRangesOnItsPorts(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(site("blue").tlsOn443(sandbox.Certificate).from("192.0.2.9/24"))
		state := f.aws.State()
		equal(f, "rules", frontGroup(state, lb).Rules, []sandbox.Rule{
			{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "192.0.2.0/24"},
			{Protocol: "tcp", FromPort: 443, ToPort: 443, CIDR: "192.0.2.0/24"},
			{Protocol: "icmp", FromPort: 3, ToPort: 4, CIDR: "192.0.2.0/24"},
		})
		equal(f, "the backend group's rules", backendGroup(state).Rules, nil)
	})
}

func TestWithALoopbackRangeOnlyTheExtraGroupAdmitsClients(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue").from("127.0.0.1/32").with("extra-security-groups", sandbox.OfficeGroup))
		state := f.aws.State()
		equal(f, "admits the office", admits(state, lb, officeClient, 80), true)
		equal(f, "admits others", admits(state, lb, anyClient, 80), false)
		equal(f, "reaches its nodes", reachesNodes(state, lb), true)
	})
}

func TestEightyELBsAddOneNodeRuleWhichGoesWithTheLast(t *testing.T) {
	scenario(t, func(f *fixture) {
		const n = 80
		f.ensureMany(n, web("blue"))
		state := f.aws.State()
		equal(f, "node rules", f.blueNodeRules(), []string{backendGroup(state).ID})
		nth := func(i int) claim { return web("blue").named(fmt.Sprint("web-", i)) }
		for i := range n {
			equal(f, "reaches its nodes", reachesNodes(state, f.describe(nth(i))), true)
		}

		together(n-1, func(i int) { f.delete(nth(i + 1)) })
		f.sweep()
		equal(f, "the last reaches its nodes", reachesNodes(f.aws.State(), f.describe(nth(0))), true)
		f.delete(nth(0))
		f.wantNothingLeft()
	})
}

func TestOtherPeoplesGroupsAndRulesAreLeftAsTheyWere(t *testing.T) {
	for _, key := range []string{"extra-security-groups", "security-groups"} {
		t.Run(key, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.aws.Edit(func(s *sandbox.State) {
					s.Groups[sandbox.OfficeGroup].Tags["kubernetes.io/cluster/blue"] = "owned"
					// EC2 lists these in one permission with the rule of lbaas.
					s.Groups[sandbox.NodeGroup("blue")].Rules = []sandbox.Rule{
						{Protocol: "-1", Group: sandbox.OfficeGroup}, {Protocol: "-1", Group: sandbox.NodeGroup("blue")},
					}
				})
				before := f.aws.State()
				c := web("blue").with(key, sandbox.OfficeGroup, "additional-resource-tags", "team=a")
				lb := f.ensure(c)
				equal(f, "attached", slices.Contains(f.elb(lb).Groups, sandbox.OfficeGroup), true)
				f.ensure(c.ports(8080, 31080))
				f.ensure(web("blue"))
				equal(f, "attached", slices.Contains(f.elb(lb).Groups, sandbox.OfficeGroup), false)
				f.ensure(c)
				f.delete(c)
				f.sweep()
				equal(f, "AWS", f.aws.State(), before)
			})
		})
	}
}

func TestNewRangesAreGrantedBeforeTheOldAreRevoked(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue").from("192.0.2.0/24"))
		c := web("blue").from("192.0.2.0/25", "192.0.2.0/25")
		f.slow("AuthorizeSecurityGroupIngress")
		f.throughout("a client in both is admitted", func(s sandbox.State) bool { return admits(s, lb, "192.0.2.1", 80) }, func() {
			allow := f.deny("AuthorizeSecurityGroupIngress", "UnauthorizedOperation")
			f.unfulfilled(c, model.Conflict, "front group rules", "IAM")
			allow()
			f.ensure(c)
		})
		equal(f, "admits a client of the old range alone", admits(f.aws.State(), lb, "192.0.2.200", 80), false)
	})
}

func TestRangesAreSwappedInAFullGroup(t *testing.T) {
	scenario(t, func(f *fixture) {
		full := func(network int) claim { // two rules a range
			ranges := []string{"192.0.2.0/24"}
			for i := range 29 {
				ranges = append(ranges, fmt.Sprintf("10.%d.%d.0/24", network, i))
			}
			return web("blue").from(ranges...)
		}
		lb := f.ensure(full(1))
		f.throughout("a client in both is admitted", func(s sandbox.State) bool { return admits(s, lb, "192.0.2.1", 80) }, func() { f.ensure(full(2)) })
		state := f.aws.State()
		equal(f, "admits the old", admits(state, lb, "10.1.28.1", 80), false)
		equal(f, "admits the new", admits(state, lb, "10.2.28.1", 80), true)
	})
}

func TestANewPortOpensOnlyBehindTheGroupsMeantForIt(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue").with("extra-security-groups", sandbox.OfficeGroup))
		f.slow("ApplySecurityGroupsToLoadBalancer")
		f.throughout("the office cannot reach 443", func(s sandbox.State) bool {
			_, open := s.ELBs[lb.AwsName].Listeners[443]
			return !open || !admits(s, lb, officeClient, 443)
		}, func() { f.ensure(site("blue").from("10.0.0.0/8")) })
	})
}

func TestTrafficFlowsThroughEveryChangeOfGroups(t *testing.T) {
	for _, late := range []string{"AuthorizeSecurityGroupIngress", "ApplySecurityGroupsToLoadBalancer"} {
		t.Run(late, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				extras := addExtras(f.aws).groups
				before := f.aws.State()
				own := web("blue").from("203.0.113.0/24")
				lb := f.ensure(own)
				f.slow(late)
				become := func(c claim) sandbox.State { f.ensure(c); f.sweep(); return f.aws.State() }
				f.throughout("the office alone gets to the nodes", func(s sandbox.State) bool {
					return admits(s, lb, officeClient, 80) && !admits(s, lb, anyClient, 80) && reachesNodes(s, lb)
				}, func() {
					equal(f, "front group beside a given one", frontGroup(become(web("blue").with("security-groups", sandbox.OfficeGroup)), lb), nil)

					// The ELB has no slot left for the backend group.
					state := become(own.with("extra-security-groups", strings.Join(extras, ",")))
					front := []string{frontGroup(state, lb).ID}
					equal(f, "groups", f.elb(lb).Groups, model.Union(extras, front))
					equal(f, "node rules", f.blueNodeRules(), front)

					state = become(own)
					equal(f, "node rules", f.blueNodeRules(), []string{backendGroup(state).ID})
				})
				f.delete(own)
				f.sweep()
				equal(f, "AWS", f.aws.State(), before)
			})
		})
	}
}

func TestOneGroupForAllReplacesTheFrontGroups(t *testing.T) {
	for name, configure := range map[string]func(*fixture){
		"per server": func(f *fixture) { f.opts.ELBSecurityGroup = sandbox.OfficeGroup; f.restart() },
		"per cluster": func(f *fixture) {
			f.opts.ELBSecurityGroup = f.aws.AddGroup(sandbox.Group{})
			f.restart()
			_, err := f.register(model.Cluster{Name: "blue", ELBSecurityGroup: sandbox.OfficeGroup}, nil)
			f.check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				extras := addExtras(f.aws).groups
				ranged := web("blue").named("ranged").from("192.0.2.0/24")
				older := f.ensure(ranged)
				configure(f)
				f.sweep()
				f.refused(ranged, model.Conflict, "sourceRanges", "cannot be enforced", sandbox.OfficeGroup)
				equal(f, "a live LB keeps its ranges", admits(f.aws.State(), older, "192.0.2.1", 80), true)
				f.refused(web("blue").with("extra-security-groups", strings.Join(extras, ",")), model.Conflict, "room for 4")

				before := f.aws.State()
				plain, extended := web("blue"), web("blue").named("api").with("extra-security-groups", extras[0])
				common := []string{sandbox.OfficeGroup, backendGroup(before).ID}
				equal(f, "groups", f.elb(f.ensure(plain)).Groups, model.Union(common))
				equal(f, "groups with an extra", f.elb(f.ensure(extended)).Groups, model.Union(common, extras[:1]))
				equal(f, "the account's groups", f.aws.State().Groups, before.Groups)

				f.delete(plain)
				f.sweep()
				equal(f, "the other reaches its nodes", reachesNodes(f.aws.State(), f.describe(extended)), true)
				f.delete(extended)
				f.sweep()
				equal(f, "AWS", f.aws.State(), before)
			})
		})
	}
}

func TestAGroupThatCannotBeUsedIsRefused(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		elsewhere := f.aws.AddGroup(sandbox.Group{VPC: f.aws.AddVPC()})
		for id, cause := range map[string]string{
			"sg-0dead00000000beef":           "is not in " + sandbox.VPC,
			elsewhere:                        "is not in " + sandbox.VPC,
			frontGroup(f.aws.State(), lb).ID: "name a group of your own",
		} {
			f.refused(web("green").with("extra-security-groups", id), model.Conflict, id, cause)
			_, err := f.register(model.Cluster{Name: "green", ELBSecurityGroup: id}, nil)
			f.wantError(err, model.Conflict, "elbSecurityGroup", id, cause)
		}
	})
}

func TestGroupsThatAWSHoldsOnToGoInTheEndAndHoldNothingUp(t *testing.T) {
	scenario(t, func(f *fixture) {
		untagged := f.aws.AddInstance(sandbox.Instance{Groups: []string{f.aws.AddGroup(sandbox.Group{})}})
		before := f.aws.State()
		f.aws.SetGroupHold(10 * time.Minute)
		c := web("blue").on(untagged)
		var lb *lbaasv1.LB
		for range 2 { // the second finds the backend group half cleaned up
			lb = f.ensure(c)
			equal(f, "reaches its nodes", reachesNodes(f.aws.State(), lb), true)
			f.delete(c)
			f.sweep()
		}
		f.wantText(f.log.String(), "DependencyViolation")
		equal(f, "the front group is held", frontGroup(f.aws.State(), lb) != nil, true)
		f.restart()
		f.advance(10 * time.Minute)
		equal(f, "AWS", f.aws.State(), before)
	})
}

func TestAnLBMadeDuringCleanUpReachesItsNodes(t *testing.T) {
	for _, action := range []string{"DescribeLoadBalancers", "RevokeSecurityGroupIngress", "DeleteSecurityGroup"} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.ensure(web("blue"))
				f.advance(model.ReadLag + time.Second)
				f.delete(web("blue"))
				reached := make(chan struct{}, 100)
				f.aws.Inject(sandbox.Fault{Action: action, Match: func(sandbox.Call) bool { reached <- struct{}{}; return false }})
				f.slow(action)
				<-reached
				lb := f.ensure(web("blue").named("api"))
				f.advance(model.ReadLag) // too soon for a sweep to have mended anything
				equal(f, "reaches its nodes", reachesNodes(f.aws.State(), lb), true)
			})
		})
	}
}

func TestNothingIsCleanedUpOnAFailedListing(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(web("blue"))
		f.deny("DescribeLoadBalancers", "AccessDenied")
		f.delete(web("blue"))
		equal(f, "writes", f.writes(f.sweep), nil)
	})
}

func TestTwoDeploymentsLeaveEachOthersGroupsAlone(t *testing.T) {
	scenario(t, func(f *fixture) {
		other := newFixture(f.T, f.aws, "other")
		other.ensure(web("blue"))
		before := f.aws.State()
		f.ensure(web("blue"))
		equal(f, "node rules", len(f.blueNodeRules()), 2)
		f.delete(web("blue"))
		f.sweep()
		equal(f, "AWS", f.aws.State(), before)
	})
}

func TestAGroupThatLostItsTagIsLeftAloneWithTheWayOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.aws.Edit(func(s *sandbox.State) { clear(frontGroup(*s, lb).Tags) })
		before := f.aws.State()
		f.sweep()
		f.wantState(web("blue"), degraded, "lbaas-"+lb.AwsName, model.DeploymentTag)
		equal(f, "AWS", f.aws.State(), before)
	})
}

func TestANewLBNoticesThatTheBackendGroupIsGone(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(web("blue"))
		f.advance(sweepInterval / 2)
		seeded := newSandbox(f.T).State()
		f.aws.Edit(func(s *sandbox.State) { *s = seeded })
		lb := f.ensure(web("blue").named("api"))
		equal(f, "reaches its nodes", reachesNodes(f.aws.State(), lb), true)
	})
}

func TestANewPortOpensOnlyOnceAWiderRuleForItIsGone(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(site("blue"))
		f.slow("RevokeSecurityGroupIngress")
		allow := f.deny("RevokeSecurityGroupIngress", "UnauthorizedOperation")
		f.unfulfilled(web("blue"), model.Conflict)
		allow()
		f.throughout("443 is not open to all", func(s sandbox.State) bool {
			_, open := s.ELBs[lb.AwsName].Listeners[443]
			return !open || !admits(s, lb, anyClient, 443)
		}, func() { f.ensure(site("blue").from("10.0.0.0/8")) })
	})
}
