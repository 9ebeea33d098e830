package lbengine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const changeRecords, listRecords = "ChangeResourceRecordSets", "ListResourceRecordSets"

func (c claim) at(hostnames ...string) claim { return c.with("hostname", strings.Join(hostnames, ",")) }

func record(name, kind, value string) sandbox.Record {
	return sandbox.Record{Name: name, Type: kind, TTL: 300, Values: []string{value}}
}

func (f *fixture) removeRecords(zoneID, name string) {
	f.aws.Edit(func(s *sandbox.State) {
		zone := s.Zones[zoneID]
		zone.Records = slices.DeleteFunc(zone.Records, func(r sandbox.Record) bool { return r.Name == name+"." })
	})
}

func TestAnyKindOfNameIsWrittenOnceAndGoesWithItsClaim(t *testing.T) {
	for _, hostname := range []string{"Docs.Example.com.", "*.apps.example.com", "*.example.com", "example.com", "a.b.c.example.com"} {
		t.Run(hostname, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				mail := record(hostname, "MX", "10 mail.example.com.")
				f.aws.AddRecord(sandbox.ZoneID, mail)
				before := f.aws.State()
				c := web("blue").at(hostname)
				lb := f.ensure(c)
				equal(f, "alias", f.alias(sandbox.ZoneID, hostname), lb.DnsName)
				equal(f, "hostnames", lb.Hostnames, []string{strings.ToLower(strings.TrimSuffix(hostname, "."))})
				equal(f, "writes", f.writes(func() { f.restart(); f.ensure(c); f.sweep() }), nil)
				f.delete(c)
				f.sweep()
				equal(f, "AWS", f.aws.State(), before)
			})
		})
	}
}

func TestANameThatIsTakenIsReportedAndLeftAlone(t *testing.T) {
	const name = "pay.example.com"
	elsewhere := sandbox.Alias{DNSName: "other-1.us-east-1.elb.amazonaws.com", ZoneID: sandbox.ELBZoneID}
	by := func(r sandbox.Record) func(*fixture) { return func(f *fixture) { f.aws.AddRecord(sandbox.ZoneID, r) } }
	for occupant, take := range map[string]func(*fixture){
		"an address":       by(record(name, "A", "192.0.2.1")),
		"an IPv6 address":  by(record(name, "AAAA", "2001:db8::1")),
		"a CNAME":          by(record(name, "CNAME", "example.net.")),
		"an alias":         by(sandbox.Record{Name: name, Type: "A", Alias: elsewhere}),
		"a weighted alias": by(sandbox.Record{Name: name, Type: "A", Alias: elsewhere, SetIdentifier: "one", Weight: 1}),
		"another LB":       func(f *fixture) { f.ensure(web("green").at(name)) },
	} {
		t.Run(occupant, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				take(f)
				before := f.aws.State().Zones[sandbox.ZoneID].Named(name + ".")
				c := web("blue").at(name, "ok.example.com")
				f.throughout("the name is as it was", func(s sandbox.State) bool {
					return fmt.Sprint(s.Zones[sandbox.ZoneID].Named(name+".")) == fmt.Sprint(before)
				}, func() {
					lb := f.unfulfilled(c, model.Conflict, "hostname "+name, "choose another name")
					equal(f, "hostnames", lb.Hostnames, []string{"ok.example.com"})
					equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
					equal(f, "writes", f.writes(func() { f.restart(); f.unfulfilled(c, model.Conflict, name); f.sweep() }), nil)
					f.delete(c)
				})
			})
		})
	}
}

func TestANameIsUsedAsSoonAsItIsFree(t *testing.T) {
	scenario(t, func(f *fixture) {
		asks, waits := web("blue").at("a.example.com"), web("green").at("b.example.com")
		for name, c := range map[string]claim{"a.example.com": asks, "b.example.com": waits} {
			f.aws.AddRecord(sandbox.ZoneID, record(name, "CNAME", "example.net."))
			f.unfulfilled(c, model.Conflict, name)
		}
		f.removeRecords(sandbox.ZoneID, "a.example.com")
		f.removeRecords(sandbox.ZoneID, "b.example.com")
		equal(f, "hostnames of the one that asks again", f.ensure(asks).Hostnames, []string{"a.example.com"})
		f.sweep()
		equal(f, "hostnames of the one that waits", f.describe(waits).Hostnames, []string{"b.example.com"})
	})
}

func TestARecordThatSomeoneRepointsIsNoLongerOurs(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").at("shop.example.com")
		f.ensure(c)
		const theirs = "other-1.us-east-1.elb.amazonaws.com"
		f.aws.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "shop.example.com", Type: "A", Alias: sandbox.Alias{DNSName: theirs, ZoneID: sandbox.ELBZoneID}})
		f.delete(c) // before any sweep has seen it
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), theirs)
	})
}

func TestAnAliasSavedAgainInTheConsoleIsStillOurs(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").at("shop.example.com")
		lb := f.ensure(c)
		f.aws.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "shop.example.com", Type: "A", Alias: sandbox.Alias{
			DNSName: "dualstack." + lb.DnsName, ZoneID: sandbox.ELBZoneID, EvaluateTargetHealth: true,
		}})
		equal(f, "writes", f.writes(f.sweep), nil)
		f.delete(c)
		f.wantNothingLeft()
	})
}

func TestPublicAndPrivateZonesOfOneName(t *testing.T) {
	scenario(t, func(f *fixture) {
		const name = "admin.example.com"
		private, otherVPCs := f.aws.AddZone(sandbox.Zone, true), f.aws.AddZone(name, true)
		vpc := f.aws.AddVPC()
		f.aws.Edit(func(s *sandbox.State) { s.Zones[otherVPCs].VPCs = []string{vpc} })
		want := func(when, outside, inside string) {
			f.Helper()
			f.advance(time.Second)
			equal(f, when, []string{f.alias(sandbox.ZoneID, name), f.alias(private, name), f.alias(otherVPCs, name)}, []string{outside, inside, ""})
		}
		internal, public := web("blue").with("internal", "true").at(name), web("green").at(name)

		inside := f.ensure(internal).DnsName
		want("an internal LB", "", inside)
		outside := f.ensure(public).DnsName
		want("both", outside, inside)
		f.delete(internal)
		want("the public one alone", outside, outside)
		inside = f.ensure(internal).DnsName
		want("the internal one comes back", outside, inside)
		equal(f, "changes", count(f.calls(func() { f.restart(); f.sweep() }), changeRecords), 0)
		f.wantState(public, ready)
		f.delete(public)
		want("the internal one alone", "", inside)
	})
}

func TestAnInternalLBUsesThePublicZoneIfThereIsNoOther(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue").with("internal", "true").at("admin.example.com"))
		equal(f, "alias", f.alias(sandbox.ZoneID, "admin.example.com"), lb.DnsName)
	})
}

func TestANameGoesInTheZoneThatAnswersForIt(t *testing.T) {
	scenario(t, func(f *fixture) {
		eu := f.aws.AddZone("eu.example.com", false)
		for _, name := range []string{"eu.example.com", "lab.example.com"} {
			f.aws.AddRecord(sandbox.ZoneID, record(name, "NS", "ns.example.net."))
		}
		f.aws.AddZone("corp.example", true)
		f.aws.AddZone("twice.example", false)
		f.aws.AddZone("twice.example", false)
		parent := f.aws.State().Zones[sandbox.ZoneID]

		lb := f.ensure(web("blue").at("api.eu.example.com", "eu.example.com"))
		equal(f, "aliases", []string{f.alias(eu, "api.eu.example.com"), f.alias(eu, "eu.example.com")}, []string{lb.DnsName, lb.DnsName})
		for name, cause := range map[string]string{
			"api.lab.example.com": "lab.example.com is delegated",
			"lab.example.com":     "lab.example.com is delegated",
			"notexample.com":      "no hosted zone",
			"a.corp.example":      "only a private hosted zone",
			"a.twice.example":     "both named twice.example",
		} {
			f.unfulfilled(web("green").at(name), model.Conflict, "hostname "+name, cause)
		}
		equal(f, "the parent zone", f.aws.State().Zones[sandbox.ZoneID], parent)
	})
}

func TestANameMovesToAZoneMadeLater(t *testing.T) {
	for _, name := range []string{"shop.example.net", "shop.eu.example.com"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				reply, _ := f.try(web("blue").at(name))
				f.restart()
				f.sweep()
				zone := f.aws.AddZone(strings.TrimPrefix(name, "shop."), false)
				f.sweep()
				equal(f, "aliases", []string{f.alias(sandbox.ZoneID, name), f.alias(zone, name)}, []string{"", reply.Lb.DnsName})
				f.wantState(web("blue"), ready)
			})
		})
	}
}

func TestChangesShareABatchThatOneBadNameDoesNotStall(t *testing.T) {
	scenario(t, func(f *fixture) {
		var names []string
		for i := range 32 {
			names = append(names, fmt.Sprintf("n%02d.example.com", i))
		}
		f.aws.SetLatency(50 * time.Millisecond)
		equal(f, "at most two batches", count(f.calls(func() { f.ensure(web("blue").at(names[:16]...)) }), changeRecords) <= 2, true)

		f.aws.Inject(sandbox.Fault{Action: changeRecords, Code: "AccessDenied", Match: func(c sandbox.Call) bool { return strings.Contains(c.Body, names[20]) }})
		lb := f.unfulfilled(web("blue").at(names...), model.Conflict, "hostname "+names[20], "AccessDenied")
		equal(f, "hostnames", lb.Hostnames, model.Without(names, names[20:21]))
	})
}

func TestOfLBsThatRaceForANameOneWins(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetLatency(50 * time.Millisecond)
		addresses := make([]string, 5)
		together(len(addresses), func(i int) {
			if reply, err := f.try(web("blue").named(fmt.Sprint("web-", i)).at("shop.example.com")); err == nil {
				addresses[i] = reply.Lb.DnsName
			} else {
				f.wantError(err, model.Conflict, "already has an alias")
			}
		})
		equal(f, "winners", model.Without(addresses, []string{""}), []string{f.alias(sandbox.ZoneID, "shop.example.com")})
	})
}

func TestAnOwnersBadNameIsNotTheOthersProblem(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.unfulfilled(shared("blue").at("shop.example.net"), model.Conflict, "no hosted zone")
		equal(f, "green", f.ensure(shared("green")).State, ready)
	})
}

func TestOnlyTheNamesInUseAreRead(t *testing.T) {
	scenario(t, func(f *fixture) {
		for i := range 30 {
			f.aws.AddZone(fmt.Sprintf("z%d.example", i), i%2 == 0)
		}
		f.aws.Edit(func(s *sandbox.State) {
			for i := range 3000 {
				s.Zones[sandbox.ZoneID].Records = append(s.Zones[sandbox.ZoneID].Records, record(fmt.Sprintf("h%04d.example.com", i), "A", "192.0.2.1"))
			}
		})
		route53 := func(do func()) []string {
			return actions(model.Filter(f.calls(do), func(c sandbox.Call) bool { return c.Service == "route53" }))
		}
		equal(f, "calls with no hostname", route53(func() { f.ensure(web("blue")); f.advance(sweepInterval * 3 / 2) }), nil)
		equal(f, "calls to add one", route53(func() { f.ensure(web("blue").at("api.example.com")) }), []string{"ListHostedZones", listRecords, changeRecords})
		equal(f, "calls of a sweep", route53(func() { f.advance(sweepInterval) }), []string{"ListHostedZones", listRecords})
	})
}

func TestRecordsGoBeforeTheirELB(t *testing.T) {
	for _, failing := range []string{changeRecords, listRecords} {
		t.Run(failing, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				c := web("blue").at("shop.example.com")
				lb := f.ensure(c)
				f.slow(changeRecords)
				f.throughout("no alias dangles", func(s sandbox.State) bool {
					_, aliased := s.Zones[sandbox.ZoneID].Record("shop.example.com", "A")
					return !aliased || s.ELBs[lb.AwsName] != nil
				}, func() {
					allow := f.deny(failing, "InternalFailure")
					f.restart()
					_, err := f.engine.Delete(f.Context(), c.deletion())
					f.wantError(err, model.Unavailable, failing)
					f.restart()
					f.sweep()
					f.wantState(c, deleting, failing)
					allow()
					f.sweep()
				})
				f.wantNoClaim(c)
				f.wantNothingLeft()
			})
		})
	}
}

func TestTroubleInRoute53DoesNotHoldUpTheELB(t *testing.T) {
	scenario(t, func(f *fixture) {
		allow := f.aws.Inject(sandbox.Fault{Match: func(c sandbox.Call) bool { return c.Service == "route53" }})
		lb := f.unfulfilled(web("blue").at("shop.example.com"), model.Unavailable, "hostnames")
		equal(f, "reaches its nodes", reachesNodes(f.aws.State(), lb), true)
		allow()
		f.sweep()
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), lb.DnsName)
	})
}

func TestAZoneThatCannotBeReadHidesNoDriftInOthers(t *testing.T) {
	scenario(t, func(f *fixture) {
		var denied []string
		for i := range 8 {
			denied = append(denied, f.aws.AddZone(fmt.Sprintf("z%d.example", i), false))
			f.ensure(web("green").at(fmt.Sprintf("a.z%d.example", i)).named(fmt.Sprint("web-", i)))
		}
		lb := f.ensure(web("blue").at("shop.example.com"))
		f.aws.Inject(sandbox.Fault{Code: "AccessDenied", Match: func(c sandbox.Call) bool {
			return c.Action == "ListHostedZones" || slices.Contains(denied, c.Params.Get("Id"))
		}})
		f.removeRecords(sandbox.ZoneID, "shop.example.com")
		f.sweep()
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), lb.DnsName)
	})
}

func TestAClaimOutlivesItsZone(t *testing.T) {
	scenario(t, func(f *fixture) {
		zone := f.aws.AddZone("example.net", false)
		gone, kept := web("blue").at("a.example.net"), web("green").at("b.example.net")
		f.ensure(gone)
		f.ensure(kept)
		f.aws.Edit(func(s *sandbox.State) { delete(s.Zones, zone) })
		f.delete(gone)
		f.sweep()
		f.wantState(kept, degraded, "no hosted zone")
		f.delete(kept)
		f.wantNothingLeft()
	})
}
