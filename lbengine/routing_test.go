package lbengine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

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
func (f *fixture) routes() map[string]string {
	routes := map[string]string{}
	for _, r := range f.aws.State().Zones[sandbox.ZoneID].Records {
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
