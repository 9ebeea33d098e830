package lbengine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	ready    = lbaasv1.State_STATE_READY
	held     = lbaasv1.State_STATE_HELD
	degraded = lbaasv1.State_STATE_DEGRADED
	failed   = lbaasv1.State_STATE_FAILED
	paused   = lbaasv1.State_STATE_PAUSED
)

func TestTwentyFirstClaimsShareOneELBAndLeaveInAnyOrder(t *testing.T) {
	scenario(t, func(f *fixture) {
		const n = model.MaxOwners
		instances := f.aws.AddInstances("blue", n)
		hostname := func(i int) string { return fmt.Sprintf("c%d.example.com", i) }
		owner := func(i int) claim {
			return shared(fmt.Sprint("c", i)).on(instances[i]).with("hostname", hostname(i))
		}
		f.aws.SetLatency(50 * time.Millisecond)
		together(n, func(i int) {
			if _, err := f.try(owner(i)); err != nil {
				f.Error(err)
			}
		})
		lb := f.describe(owner(0))
		equal(f, "ELBs", len(f.aws.State().ELBs), 1)
		equal(f, "owners", lb.OwnerCount, n)
		f.refused(shared("one-too-many"), model.Exhausted, "20 owners")

		left := rand.New(rand.NewPCG(1, 2)).Perm(n)
		for len(left) > 0 {
			equal(f, "instances", f.elb(lb).Instances, model.Union(model.Map(left, func(i int) string { return instances[i] })))
			equal(f, "owners", f.describe(owner(left[0])).OwnerCount, int32(len(left)))
			for i := range n {
				equal(f, hostname(i), f.alias(sandbox.ZoneID, hostname(i)) == lb.DnsName, slices.Contains(left, i))
			}
			if len(left)%3 == 0 {
				f.restart()
			}
			f.delete(owner(left[0]))
			left = left[1:]
		}
		equal(f, "ELBs", len(f.aws.State().ELBs), 0)
		for _, id := range instances {
			f.aws.Edit(func(s *sandbox.State) { delete(s.Instances, id) })
		}
		f.wantNothingLeft()
	})
}

func TestAnotherSecretGivesAnotherELB(t *testing.T) {
	scenario(t, func(f *fixture) {
		blue, green := f.ensure(shared("blue")), f.ensure(web("green").with("load-balancer-secret", anotherSecret))
		equal(f, "blue's instances", f.elb(blue).Instances, nodes("blue"))
		equal(f, "green's instances", f.elb(green).Instances, nodes("green"))
	})
}

func TestTheSecretAppearsNowhere(t *testing.T) {
	scenario(t, func(f *fixture) {
		var seen []string
		for _, c := range []claim{
			shared("blue").dryRun(), shared("blue"), shared("green"), shared("red").ports(81, 30081),
			shared("green").with("load-balancer-secret", aSecret+"-rotated"), shared("blue").with("internal", "true"),
		} {
			reply, err := f.try(c)
			seen = append(seen, fmt.Sprint(reply, err))
		}
		f.stop()
		file, err := os.ReadFile(f.storeFile())
		f.check(err)
		seen = append(seen, string(file), f.log.String(), fmt.Sprint(f.aws.Calls()))
		for i, text := range seen {
			equal(f, fmt.Sprint("text ", i, " has the secret"), strings.Contains(text, aSecret), false)
		}
		tag := f.describe(shared("blue")).ShareTag
		f.wantText(string(file), tag)
		f.wantText(fmt.Sprint(f.aws.Calls()), tag)
	})
}

func TestAJoinerThatDiffersIsRefusedWithEachField(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(shared("blue").ports(443, 30443))
		f.refused(shared("green").ports(443, 32443).from("192.0.2.0/24"), model.Conflict,
			"listeners[443].nodePort: this claim has 32443, but the load balancer of its secret has 30443",
			"sourceRanges: this claim has 192.0.2.0/24, but the load balancer of its secret has 0.0.0.0/0")
		f.refused(shared("green").ports(443, 30443).with("internal", "true"), model.Conflict, "internal")
	})
}

func TestACertificateRotatesClusterByCluster(t *testing.T) {
	scenario(t, func(f *fixture) {
		with := func(cluster, certificate string) claim { return shared(cluster).with("ssl-cert", certificate) }
		lb := f.ensure(with("blue", sandbox.Certificate))
		f.ensure(with("green", sandbox.Certificate))

		equal(f, "writes", f.writes(func() { lb = f.ensure(with("blue", sandbox.SecondCertificate)) }), nil)
		equal(f, "blue", lb.State, held)
		equal(f, "who differs", lb.Owners[0].Differences, []*lbaasv1.Difference{
			{Field: "listeners[80].certificateArn", Wanted: sandbox.SecondCertificate, Current: sandbox.Certificate},
		})
		equal(f, "green", f.describe(shared("green")).State, ready)
		equal(f, "a joiner with the held change", f.ensure(with("red", sandbox.SecondCertificate)).State, held)
		f.restart()

		writes := f.writes(func() { f.ensure(with("green", sandbox.SecondCertificate)) })
		equal(f, "writes", writes, []string{"SetLoadBalancerListenerSSLCertificate"})
		equal(f, "certificate", f.elb(lb).Listeners[80].Certificate, sandbox.SecondCertificate)
		equal(f, "blue", f.describe(shared("blue")).State, ready)
	})
}

// watchPorts fails the test if an instance ever gets traffic on a node port that
// its cluster never had.
func (f *fixture) watchPorts(lb *lbaasv1.LB, had map[string][]int32) {
	f.aws.OnCall(func(call sandbox.Call) {
		elb := f.aws.State().ELBs[lb.AwsName]
		for cluster, ports := range had {
			for _, l := range elb.Listeners {
				if model.Common(elb.Instances, nodes(cluster)) != nil && !slices.Contains(ports, l.InstancePort) {
					f.Errorf("after %s, %s gets traffic on %d", call.Action, cluster, l.InstancePort)
				}
			}
		}
	})
}

func TestAnOwnerServesOnlyOnItsOwnNodePorts(t *testing.T) {
	start := func(f *fixture) *lbaasv1.LB {
		f.aws.SetLatency(50 * time.Millisecond)
		f.ensure(shared("blue"))
		f.ensure(shared("green"))
		lb := f.ensure(shared("blue").ports(80, 31080))
		equal(f, "state", lb.State, held)
		equal(f, "blue serves", lb.Owners[0].Serving, false)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		return lb
	}
	for name, test := range map[string]struct {
		then     func(*fixture)
		green    []int32
		listener string
		serving  []string
	}{
		"the other follows": {func(f *fixture) { f.ensure(shared("green").ports(80, 31080)) }, []int32{30080, 31080}, "TCP:80>TCP:31080", nodes("blue", "green")},
		"the other leaves":  {func(f *fixture) { f.delete(shared("green")) }, []int32{30080}, "TCP:80>TCP:31080", nodes("blue")},
		"the newest wins":   {func(f *fixture) { f.ensure(shared("green").ports(80, 32080)) }, []int32{30080, 32080}, "TCP:80>TCP:32080", nodes("green")},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := start(f)
				f.watchPorts(lb, map[string][]int32{"blue": {31080}, "green": test.green})
				test.then(f)
				equal(f, "listeners", listeners(f.elb(lb)), []string{test.listener})
				equal(f, "instances", f.elb(lb).Instances, test.serving)
			})
		})
	}
}

func TestASoleOwnersInstancesStayThroughAPortChange(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(shared("blue"))
		writes := f.writes(func() { f.ensure(shared("blue").ports(80, 31080)) })
		equal(f, "writes", model.Union(writes), []string{"ConfigureHealthCheck", "CreateLoadBalancerListeners", "DeleteLoadBalancerListeners"})
	})
}

func TestASecretIsAddedRotatedAndRemovedBehindOneAddress(t *testing.T) {
	scenario(t, func(f *fixture) {
		rotated := func(cluster string) claim { return web(cluster).with("load-balancer-secret", anotherSecret) }
		lb := f.ensure(web("blue"))
		tag := func() string { return f.elb(lb).Tags[model.ShareTag] }
		first := f.ensure(shared("blue")).ShareTag
		equal(f, "green's address", f.ensure(shared("green")).DnsName, lb.DnsName)

		equal(f, "blue", f.ensure(rotated("blue")).State, held)
		equal(f, "tag while held", tag(), first)
		equal(f, "a joiner with the held secret", f.ensure(rotated("red")).DnsName, lb.DnsName)
		second := f.ensure(rotated("green")).ShareTag
		equal(f, "tag", tag(), second)
		equal(f, "the tags differ", first != second, true)
		equal(f, "the old secret gives a new ELB", f.ensure(shared("late")).DnsName != lb.DnsName, true)
		f.refused(shared("blue"), model.Conflict, "belongs to load balancer", "delete the claim and ensure it again")

		for _, cluster := range []string{"blue", "green", "red"} {
			equal(f, "address", f.ensure(web(cluster)).DnsName, lb.DnsName)
		}
		equal(f, "tag", tag(), "")
	})
}

func TestALostKeyCostsOnlyADerivation(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		f.opts.Key = []byte("another key")
		f.restart()
		equal(f, "calls", actions(f.calls(func() { f.ensure(shared("blue")) })), nil)
		equal(f, "address", f.ensure(shared("green")).DnsName, lb.DnsName)
	})
}

func TestALostStoreMakesNoDuplicateAndEvictsNobody(t *testing.T) {
	scenario(t, func(f *fixture) {
		alone := web("blue").named("api").with("hostname", "api.example.com")
		api, lb := f.ensure(alone), f.ensure(shared("blue"))
		f.ensure(shared("green"))
		before := f.aws.State()
		f.loseStore()
		f.sweep()
		f.wantText(f.log.String(), "has no claim")

		equal(f, "api's address", f.ensure(alone).DnsName, api.DnsName)
		again := f.ensure(shared("blue"))
		equal(f, "address", again.DnsName, lb.DnsName)
		equal(f, "the other owner", again.Owners[1], &lbaasv1.Owner{Claim: "green/shop/web", TagOnly: true, Serving: true})
		f.sweep()
		equal(f, "AWS", f.aws.State(), before)

		f.delete(shared("blue"))
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		equal(f, "green's address", f.ensure(shared("green")).DnsName, lb.DnsName)
		f.delete(shared("green"))
		f.delete(alone)
		f.wantNothingLeft()
	})
}

// handMadeELB puts an ELB in AWS that someone else keeps, with the secret's tag.
func (f *fixture) handMadeELB() *lbaasv1.LB {
	tag, err := f.engine.ShareTag(f.Context(), "", aSecret)
	f.check(err)
	elb := &sandbox.ELB{
		Name: "legacy", DNSName: "legacy-1.us-east-1.elb.amazonaws.com", Scheme: "internet-facing", VPC: sandbox.VPC,
		Listeners:   map[int32]sandbox.Listener{80: {Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 30080}},
		HealthCheck: sandbox.HealthCheck{Target: "TCP:30080", Interval: 30, Timeout: 5, HealthyThreshold: 3, UnhealthyThreshold: 2},
		Attributes:  sandbox.Attributes{IdleTimeout: 500},
		Instances:   nodes("green"),
		Subnets:     model.Union(sandbox.PublicSubnets()),
		Groups:      []string{sandbox.OfficeGroup},
		Tags:        map[string]string{"team": "edge", model.ShareTag: tag},
	}
	f.aws.Edit(func(s *sandbox.State) { s.ELBs[elb.Name] = elb })
	return &lbaasv1.LB{AwsName: elb.Name, DnsName: elb.DNSName}
}

func TestAnELBTaggedByItsKeeperIsUsedAndLeftAsItWas(t *testing.T) {
	scenario(t, func(f *fixture) {
		legacy := f.handMadeELB()
		f.aws.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "www.example.com", Type: "A", Alias: sandbox.Alias{DNSName: legacy.DnsName, ZoneID: sandbox.ELBZoneID}})
		before := f.aws.State()
		f.refused(shared("blue").ports(80, 31080), model.Conflict, "listeners[80].nodePort")
		f.refused(shared("blue").from("10.0.0.0/8"), model.Conflict, "sourceRanges", "203.0.113.0/24")
		f.refused(shared("blue").with("internal", "true"), model.Conflict, "internal")

		guest := shared("blue").from("203.0.113.0/24").with("hostname", "www.example.com,shop.example.com")
		lb := f.ensure(guest)
		equal(f, "address", lb.DnsName, legacy.DnsName)
		equal(f, "state", lb.State, ready)
		equal(f, "the keeper", lb.Owners[1], &lbaasv1.Owner{Claim: "external", TagOnly: true, Serving: true})
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), legacy.DnsName)
		f.restart()
		f.sweep()
		equal(f, "instances", f.elb(lb).Instances, nodes("blue", "green"))
		equal(f, "idle timeout", f.elb(lb).Attributes.IdleTimeout, 500)

		equal(f, "a change that only the keeper can make", f.ensure(guest.ports(80, 31080)).State, held)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		f.ensure(guest)
		f.delete(guest)
		f.sweep()
		equal(f, "AWS", f.aws.State(), before)
	})
}

func TestAnELBIsNotDeletedUnderAnotherDeploymentThatJustJoined(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		other := newFixture(f.T, f.aws, "other")
		equal(f, "address", other.ensure(shared("green")).DnsName, lb.DnsName)
		f.delete(shared("blue"))
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
	})
}

func TestAClaimSavesAnLBUntilItsDeleteIsSent(t *testing.T) {
	for slow, saved := range map[string]bool{"ChangeResourceRecordSets": true, "DeleteLoadBalancer": false} {
		t.Run("during "+slow, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				blue := shared("blue").with("hostname", "shop.example.com")
				old := f.ensure(blue)
				f.aws.SetLatency(time.Second)
				reached := make(chan struct{}, 1)
				f.aws.Inject(sandbox.Fault{Action: slow, Match: func(sandbox.Call) bool { reached <- struct{}{}; return false }})
				var lb *lbaasv1.LB
				together(2, func(i int) {
					if i == 0 {
						f.delete(blue)
					} else {
						<-reached
						lb = f.ensure(shared("green"))
					}
				})
				equal(f, "the address is kept", lb.DnsName == old.DnsName, saved)
				equal(f, "ELBs", len(f.aws.State().ELBs), 1)
				equal(f, "instances", f.elb(lb).Instances, nodes("green"))
			})
		})
	}
}

func TestNodesAreReplacedWithoutAGapWhileAnotherOwnerIsHeld(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		f.ensure(shared("green"))
		f.ensure(shared("green").ports(80, 31080))
		fresh := f.aws.AddInstances("red", 2)
		f.aws.SetLatency(50 * time.Millisecond)
		f.throughout("the ELB has instances", func(s sandbox.State) bool { return len(s.ELBs[lb.AwsName].Instances) > 0 },
			func() { f.setNodes("blue", fresh...) })
	})
}

func TestTheNewestOwnerWinsOnlyThePorts(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(shared("blue").from(officeRange))
		f.ensure(shared("green").from(officeRange))
		f.ensure(shared("green").from(officeRange).ports(80, 31080))
		lb := f.ensure(web("blue").ports(80, 32080))
		equal(f, "state", lb.State, held)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:32080"})
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
		f.wantClosed(lb, 80)
	})
}
