package lbengine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// shop is shared with a hostname, and with one of lbaas's own annotations if any is given.
func shop(cluster string, annotation ...string) claim {
	return shared(cluster).with("hostname", "shop.example.com").edit(func(r *lbaasv1.EnsureLBRequest) {
		if annotation != nil {
			r.Annotations["lbaas/"+annotation[0]] = annotation[1]
		}
	})
}

func weighing(cluster string, weight int) claim {
	return shop(cluster, "dns-weight", fmt.Sprint(weight))
}

// routes returns how shop.example.com leads to each address.
func (f *fixture) routes() map[string]string { return f.routesIn(sandbox.ZoneID) }

func (f *fixture) routesIn(zoneID string) map[string]string {
	routes := map[string]string{}
	for _, r := range f.aws.State().Zones[zoneID].Records {
		address := strings.TrimSuffix(r.Alias.DNSName, ".")
		switch {
		case !strings.HasPrefix(r.Name, "shop."):
		case r.SetIdentifier == "":
			routes[address] = "plain"
		case !r.Alias.EvaluateTargetHealth:
			routes[address] = "whatever its health"
		case r.Region != "":
			routes[address] = r.Region
		default:
			routes[address] = fmt.Sprint(r.Weight)
		}
	}
	return routes
}

func TestAnNLBReplacesAClassicELBWithNoGapInDNS(t *testing.T) {
	scenario(t, func(f *fixture) {
		classic := f.ensure(shop("blue"))
		var over atomic.Bool
		f.aws.OnCall(func(c sandbox.Call) {
			if gone, routes := f.aws.State().ELBs[classic.AwsName] == nil, f.routes(); !over.Load() && (len(routes) == 0 || gone && routes[classic.DnsName] != "") {
				f.Errorf("after %s, the name leads nowhere: %v", c.Action, routes)
			}
		})
		nlb := func(weight int) claim { return weighing("blue", weight).named("next").with("type", "nlb") }
		f.refused(shop("blue").named("next").with("type", "nlb"), model.Conflict, "type: this claim has LB_TYPE_NLB")
		next := f.unfulfilled(nlb(0), model.Conflict, "give every claim on it the same secret and lbaas/dns-routing")

		f.ensure(weighing("blue", 100))
		f.ensure(nlb(0))
		equal(f, "routes", f.routes(), map[string]string{classic.DnsName: "100", next.DnsName: "0"})
		equal(f, "a second owner of each", []string{f.ensure(weighing("green", 100)).AwsName, f.ensure(nlb(0).named("more")).AwsName}, []string{classic.AwsName, next.AwsName})
		f.delete(shop("green"))
		f.delete(nlb(0).named("more"))
		f.sweep()

		equal(f, "writes of a restart and a lost store", f.writes(func() {
			f.restart()
			f.sweep()
			f.loseStore()
			equal(f, "addresses", []string{f.ensure(nlb(0)).DnsName, f.ensure(weighing("blue", 100)).DnsName}, []string{next.DnsName, classic.DnsName})
		}), nil)

		f.ensure(nlb(100))
		f.ensure(weighing("blue", 0))
		equal(f, "routes", f.routes(), map[string]string{classic.DnsName: "0", next.DnsName: "100"})
		f.delete(shop("blue"))
		f.restart()
		plain := shop("blue").named("next").with("type", "nlb")
		equal(f, "hostnames", f.ensure(plain).Hostnames, []string{"shop.example.com"})
		equal(f, "routes", f.routes(), map[string]string{next.DnsName: "plain"})
		equal(f, "the secret still leads to it", f.ensure(plain.named("more")).AwsName, next.AwsName)

		over.Store(true)
		f.delete(plain)
		f.delete(plain.named("more"))
		f.wantNothingLeft()
	})
}

func TestRegionsShareAHostnameByLatency(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", otherAccount, otherRegion)
		nearest := func(cluster string) claim { return shop(cluster, "dns-routing", "Latency") }
		here, there := f.ensure(nearest("blue")), f.ensure(nearest("red").with("type", "nlb"))
		want := map[string]string{here.DnsName: sandbox.Region, there.DnsName: otherRegion}
		equal(f, "routes", f.routes(), want)

		f.unfulfilled(nearest("green").with("type", "nlb"), model.Conflict, "already has a latency record for "+sandbox.Region)
		f.delete(nearest("green"))
		f.unfulfilled(weighing("blue", 1), model.Conflict, "cannot mix")
		f.unfulfilled(shop("blue"), model.Conflict, "cannot mix")
		equal(f, "routes", f.routes(), want)
		f.ensure(nearest("blue"))

		f.aws.Edit(func(s *sandbox.State) {
			zone := s.Zones[sandbox.ZoneID]
			zone.Records = model.Filter(zone.Records, func(r sandbox.Record) bool { return r.Region != otherRegion })
		})
		f.sweep()
		equal(f, "routes after drift", f.routes(), want)
		f.delete(nearest("red"))
		equal(f, "routes", f.routes(), map[string]string{here.DnsName: sandbox.Region})
	})
}

func TestOnlyTheSameSecretJoinsAHostname(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", sandbox.Account, otherRegion)
		rotated := func(c claim) claim { return c.with("load-balancer-secret", anotherSecret) }
		first := f.ensure(weighing("blue", 10))
		f.unfulfilled(rotated(weighing("green", 10)), model.Conflict, "weighted or latency records")
		f.unfulfilled(web("green").named("plain").with("hostname", "shop.example.com"), model.Conflict, "weighted or latency records")
		f.delete(shop("green"))
		f.delete(web("green").named("plain"))
		equal(f, "routes", f.routes(), map[string]string{first.DnsName: "10"})

		second := f.ensure(weighing("red", 20))
		f.ensure(rotated(weighing("blue", 10)))
		f.ensure(rotated(weighing("red", 20)))
		f.unfulfilled(weighing("green", 30), model.Conflict, "weighted or latency records")
		equal(f, "routes", f.routes(), map[string]string{first.DnsName: "10", second.DnsName: "20"})
		equal(f, "a secret is in the zone", strings.Contains(fmt.Sprint(*f.aws.State().Zones[sandbox.ZoneID]), anotherSecret), false)
	})
}

func TestTwoSecretsThatRaceForAHostnameDoNotBothGetIt(t *testing.T) {
	scenario(t, func(f *fixture) {
		claims := []claim{weighing("blue", 1), weighing("green", 1).with("load-balancer-secret", anotherSecret)}
		f.ensure(web("blue").named("first"))
		f.aws.SetLatency(model.ReadLag / 100)
		together(2, func(i int) { _, _ = f.try(claims[i]) })
		f.sweep()
		equal(f, "records", len(f.routes()), 1)
	})
}

func TestAWeightIsAgreedLikeAnySettingAndCostsOneCall(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(weighing("blue", 100))
		f.ensure(weighing("green", 100))
		equal(f, "state", f.ensure(weighing("blue", 5)).State, held)
		equal(f, "calls", actions(f.calls(func() { f.ensure(weighing("green", 5)) })), []string{"ChangeResourceRecordSets"})
		equal(f, "routes", f.routes(), map[string]string{lb.DnsName: "5"})
		f.restart()
		equal(f, "calls of a repeat", actions(f.calls(func() { f.ensure(weighing("green", 5)) })), nil)
	})
}

func TestAnyWriteToASharedHostnameCanFail(t *testing.T) {
	classic, next := weighing("blue", 100), weighing("green", 0).as(nlb)
	plain, lighter, nearest := shop("blue"), weighing("blue", 5), shop("blue", "dns-routing", "latency")
	rotated, both := classic.with("load-balancer-secret", anotherSecret), []claim{classic, next}
	strikeEachWrite(t, map[string]operation{
		"create":     {nil, ensuring(classic), []claim{classic}},
		"join":       {[]claim{classic}, ensuring(next), both},
		"to weights": {[]claim{plain}, ensuring(classic), []claim{classic}},
		"to latency": {[]claim{classic}, ensuring(nearest), []claim{nearest}},
		"to plain":   {[]claim{classic}, ensuring(plain), []claim{plain}},
		"reweigh":    {both, ensuring(lighter), []claim{lighter, next}},
		"rotate":     {both, ensuring(rotated), []claim{rotated, next}},
		"leave":      {both, removing(next), []claim{classic}},
		"delete":     {[]claim{classic}, removing(classic), nil},
	})
}

func TestASharedHostnameFollowsAnLBThatIsMadeAgainOrRetained(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", otherAccount, otherRegion)
		c := weighing("blue", 10).edit(func(r *lbaasv1.EnsureLBRequest) { r.Annotations["lbaas/retain"] = "true" })
		lost, other := f.ensure(c), f.ensure(weighing("red", 20))
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs, lost.AwsName) })
		f.sweep()
		both := map[string]string{f.elb(lost).DNSName: "10", other.DnsName: "20"}
		equal(f, "routes", f.routes(), both)

		f.delete(c)
		equal(f, "routes while it is retained", f.routes(), map[string]string{other.DnsName: "20"})
		f.restart()
		f.ensure(c)
		equal(f, "routes once it is back", f.routes(), both)
	})
}

func TestANameTakenWhileAnLBIsBeingMadeIsNotJoined(t *testing.T) {
	for rival, take := range map[string]func(*fixture){
		"through another role": func(f *fixture) { f.ensure(weighing("blue", 1).with("load-balancer-secret", anotherSecret)) },
		"by hand": func(f *fixture) {
			f.aws.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "shop.example.com", Type: "A", SetIdentifier: "theirs", Weight: 1, Alias: sandbox.Alias{
				DNSName: "other-1.us-east-1.elb.amazonaws.com", ZoneID: sandbox.ELBZoneID,
			}})
		},
	} {
		t.Run(rival, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.abroad("red", otherAccount, otherRegion).SetLatency(2 * time.Second)
				together(2, func(i int) {
					if i == 0 {
						f.unfulfilled(weighing("red", 1), model.Conflict, "weighted or latency records")
					} else {
						f.advance(3 * time.Second)
						take(f)
					}
				})
				equal(f, "records", len(f.routes()), 1)
			})
		})
	}
}

func TestTwoSecretsThatRaceThroughTwoRolesDoNotBothGetAHostname(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", otherAccount, otherRegion)
		claims := []claim{weighing("blue", 1), weighing("red", 1).with("load-balancer-secret", anotherSecret)}
		f.slow(changeRecords)
		together(2, func(i int) { _, _ = f.try(claims[i]) })
		equal(f, "records", len(f.routes()), 1)
	})
}

func TestTheLastLBOnAHostnameCanHaveItAloneAtOnce(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", otherAccount, otherRegion)
		f.ensure(weighing("blue", 1))
		last := f.ensure(weighing("red", 1))
		f.delete(shop("blue"))
		f.ensure(shop("red"))
		equal(f, "routes", f.routes(), map[string]string{last.DnsName: "plain"})
	})
}

func TestAnLBOfTheSameNameInAnotherVPCLeavesTheAliasAlone(t *testing.T) {
	scenario(t, func(f *fixture) {
		vpc := f.aws.AddVPC()
		f.aws.AddSubnet(sandbox.Subnet{VPC: vpc, Public: true, Tags: map[string]string{"kubernetes.io/role/elb": "1"}})
		_, err := f.tryRegister("red", &lbaasv1.Scope{Vpc: vpc}, nil)
		f.check(err)
		edge := func(cluster string) claim { return weighing(cluster, 1).with("type", "nlb", "name", "edge") }
		lb := f.ensure(edge("blue"))
		_, err = f.try(edge("red"))
		f.wantText(fmt.Sprint(err), "DuplicateLoadBalancerName")
		f.delete(edge("red"))
		equal(f, "routes", f.routes(), map[string]string{lb.DnsName: "1"})
		equal(f, "NLBs", len(f.aws.State().NLBs), 1)
	})
}

func TestAHealthCheckAddedToAnAliasIsKeptAndBlocksNothing(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(weighing("blue", 1))
		current := func() sandbox.Record { return f.aws.State().Zones[sandbox.ZoneID].Named("shop.example.com.")[0] }
		checked := current()
		checked.HealthCheck = "a-health-check"
		f.aws.AddRecord(sandbox.ZoneID, checked)
		f.ensure(weighing("blue", 2))
		equal(f, "routes", f.routes(), map[string]string{lb.DnsName: "2"})
		equal(f, "health check", current().HealthCheck, checked.HealthCheck)
		f.delete(shop("blue"))
		f.wantNothingLeft()
	})
}

func TestAnInternalLBDisplacesTheCopiesOfASharedHostname(t *testing.T) {
	for routing, internal := range map[string]claim{"plain": web("green").at("shop.example.com"), "7": weighing("pink", 7)} {
		t.Run(routing, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				private := f.aws.AddZone(sandbox.Zone, true)
				f.aws.AttachZone(private, f.abroad("red", otherAccount, otherRegion).VPC())
				f.aws.AttachZone(private, f.abroad("pink", sandbox.Account, otherRegion).VPC())
				public := map[string]string{f.ensure(weighing("blue", 1)).DnsName: "1", f.ensure(weighing("red", 2)).DnsName: "2"}
				equal(f, "the copies", f.routesIn(private), public)

				internal := internal.with("internal", "true")
				f.throughout("the name resolves inside", func(sandbox.State) bool { return len(f.routesIn(private)) > 0 }, func() {
					lb := f.ensure(internal)
					f.sweep()
					equal(f, "routes inside", f.routesIn(private), map[string]string{lb.DnsName: routing})
				})
				equal(f, "routes outside", f.routes(), public)
				f.delete(internal)
				f.advance(5 * time.Second)
				equal(f, "the copies, once it has gone", f.routesIn(private), public)
			})
		})
	}
}

func TestAGuestRoutesTheAliasThatItMade(t *testing.T) {
	scenario(t, func(f *fixture) {
		legacy := f.handMadeELB()
		f.ensure(shop("blue"))
		f.ensure(weighing("blue", 100))
		next := f.ensure(weighing("green", 1).as(nlb))
		f.ensure(weighing("blue", 0))
		f.restart()
		f.sweep()
		equal(f, "routes", f.routes(), map[string]string{legacy.DnsName: "0", next.DnsName: "1"})
	})
}
