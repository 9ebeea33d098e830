package lbengine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const deleting = lbaasv1.State_STATE_DELETING

func (c claim) deletion() lbengine.Deletion {
	return lbengine.Deletion{Caller: model.Caller{Key: c.key(), UID: c.Uid}, Etag: c.Etag, DryRun: c.DryRun}
}

func (c claim) withUID(uid string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Uid = uid })
}

func (c claim) ifStill(etag string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Etag = etag })
}

func (f *fixture) drop(c claim) *lbaasv1.DeleteLBResponse {
	f.Helper()
	reply, err := f.engine.Delete(f.Context(), c.deletion())
	f.check(err)
	return reply
}

func TestAClaimIsPursuedPastItsCallersDeadline(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.SetLatency(time.Second)
		hurried := func(call func(context.Context) error) {
			ctx, cancel := context.WithTimeout(f.Context(), time.Second/2)
			defer cancel()
			equal(f, "the deadline passed", errors.Is(call(ctx), context.DeadlineExceeded), true)
		}
		c := web("blue").at("shop.example.com")
		request, _, err := f.engine.Compile(f.Context(), c.EnsureLBRequest)
		f.check(err)

		hurried(func(ctx context.Context) error { _, err := f.engine.Ensure(ctx, request); return err })
		f.wantState(c, lbaasv1.State_STATE_PENDING)
		f.advance(sweepInterval / 2)
		equal(f, "alias", f.alias(sandbox.ZoneID, "shop.example.com"), f.elb(f.describe(c)).DNSName)

		hurried(func(ctx context.Context) error { _, err := f.engine.Delete(ctx, c.deletion()); return err })
		f.wantState(c, deleting)
		f.wantNothingLeft()
		f.wantNoClaim(c)
	})
}

func TestAStaleEtagChangesNothing(t *testing.T) {
	scenario(t, func(f *fixture) {
		first := f.ensure(web("blue")).Etag
		f.setNodes("blue", nodes("blue")[0])
		f.restart()
		equal(f, "etag of an unchanged claim", f.ensure(web("blue").ifStill(first)).Etag, first)
		second := f.ensure(site("blue").ifStill(first)).Etag

		f.refused(web("blue").ifStill(first), model.Outdated, "etag")
		f.refused(site("blue").ifStill(first), model.Outdated, "etag")
		_, err := f.engine.Delete(f.Context(), web("blue").ifStill(first).deletion())
		f.wantError(err, model.Outdated, "etag")

		equal(f, "found", f.drop(web("blue").ifStill(second)).Found, true)
		f.refused(site("blue").ifStill(second), model.Outdated, "etag")
		f.advance(time.Second)
		f.restart()
		equal(f, "an etag is used again", slices.Contains([]string{first, second}, f.ensure(web("blue")).Etag), false)
	})
}

func TestOfEditsWithOneEtagOneWins(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.aws.SetLatency(50 * time.Millisecond)
		won := make([]int32, 5)
		together(len(won), func(i int) {
			// The group has to be looked up, between the two checks of the etag.
			c := web("blue").ifStill(lb.Etag).with("connection-idle-timeout", fmt.Sprint(100+i), "extra-security-groups", f.aws.AddGroup(sandbox.Group{}))
			if _, err := f.try(c); err == nil {
				won[i] = int32(100 + i)
			}
		})
		equal(f, "winners", model.Without(won, []int32{0}), []int32{f.elb(lb).Attributes.IdleTimeout})
	})
}

func TestALateDeleteSparesARecreatedService(t *testing.T) {
	scenario(t, func(f *fixture) {
		old, recreated := web("blue").withUID("1"), web("blue").withUID("2")
		f.ensure(old)
		equal(f, "writes", f.writes(func() {
			f.ensure(recreated)
			equal(f, "uid after a request with none", f.ensure(web("blue")).Uid, "2")
			f.restart()
			equal(f, "the old one is found", f.drop(old).Found, false)
		}), nil)
		equal(f, "found", f.drop(recreated).Found, true)
		equal(f, "found a second time", f.drop(recreated).Found, false)
		f.wantNothingLeft()
	})
}

func TestRequestsThatArriveDuringAPassShareTheNext(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.aws.SetLatency(time.Second)
		equal(f, "writes", f.writes(func() {
			together(10, func(i int) {
				<-time.After(time.Duration(i) * time.Millisecond)
				if _, err := f.try(web("blue").with("connection-idle-timeout", fmt.Sprint(100+i))); err != nil {
					f.Error(err)
				}
			})
		}), []string{"ModifyLoadBalancerAttributes", "ModifyLoadBalancerAttributes"})
		equal(f, "idle timeout", f.elb(lb).Attributes.IdleTimeout, 109)
	})
}

func TestADryRunWritesNothingAndShowsWhatTheRealCallDoes(t *testing.T) {
	scenario(t, func(f *fixture) {
		ensure := func(c claim) []*lbaasv1.Change {
			reply, err := f.try(c)
			f.check(err)
			return reply.Changes
		}
		remove := func(c claim) []*lbaasv1.Change { return f.drop(c).Changes }
		text := func(changes []*lbaasv1.Change) string {
			return strings.Join(model.Map(changes, func(c *lbaasv1.Change) string { return fmt.Sprintln(c.Action, c.Subject, c.Detail) }), "")
		}
		edited := web("blue").ports(443, 31443).with("certarn", sandbox.SecondCertificate, "load-balancer-secret", aSecret).at("www.example.com")
		joiner := edited.edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster = "green" }).at("green.example.com")
		for _, step := range []struct {
			name string
			call func(claim) []*lbaasv1.Change
			claim
		}{
			{"create", ensure, elaborate()},
			{"edit", ensure, edited},
			{"join", ensure, joiner},
			{"leave", remove, edited},
			{"delete", remove, joiner},
		} {
			synctest.Wait()
			list := func() []*lbaasv1.LB { lbs, _ := f.engine.List("", model.ClaimKey{}, 10); return lbs }
			commits, claims := f.commits.Load(), list()
			var planned string
			equal(f, step.name+": writes", f.writes(func() { planned = text(step.call(step.dryRun())); synctest.Wait() }), nil)
			equal(f, step.name+": commits", f.commits.Load(), commits)
			equal(f, step.name+": claims", list(), claims)

			done := text(step.call(step.claim))
			if step.name == "create" {
				lb, state := f.describe(step.claim), f.aws.State()
				named := strings.NewReplacer(model.NewAddress, lb.DnsName, model.NewFrontGroup, frontGroup(state, lb).ID, model.NewBackendGroup, backendGroup(state).ID)
				// Groups are listed by id, so their order is known only once they are made.
				words := func(s string) string {
					return fmt.Sprint(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(s, ",", ""))))
				}
				planned, done = words(named.Replace(planned)), words(done)
			}
			equal(f, step.name+": changes", planned, done)
			equal(f, step.name+": there are some", done != "", true)
		}
	})
}

func TestADryRunMeetsTheRefusalsOfTheRealCall(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(web("blue").at("shop.example.com"))
		f.refused(web("blue").with("internal", "true").dryRun(), model.Conflict, "internal")
		f.refused(web("green").with("subnets", "edge").dryRun(), model.Conflict, "edge")
		f.unfulfilled(web("green").at("shop.example.com").dryRun(), model.Conflict, "hostname shop.example.com")
		f.wantNoClaim(web("green"))
	})
}

func TestALiveDescriptionShowsAWSAsItIs(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb, ids := f.ensure(web("blue")), nodes("blue")
		live := func() *lbaasv1.LB {
			lb, err := f.engine.Describe(f.Context(), web("blue").key(), true)
			f.check(err)
			return lb
		}
		f.aws.SetInstanceHealthy(ids[1], false)
		f.aws.SettleHealth()
		equal(f, "health", model.Map(live().InstanceHealth, (*lbaasv1.InstanceHealth).GetState), []string{"InService", "OutOfService", "InService"})

		f.aws.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Instances = ids[:2] })
		equal(f, "calls from memory", f.calls(func() { equal(f, "instances", f.describe(web("blue")).InstanceIds, ids) }), nil)
		equal(f, "live instances", live().InstanceIds, ids[:2])

		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs, lb.AwsName) })
		equal(f, "state with no ELB", live().State, failed)
	})
}

func TestListingPagesThroughClaimsInOrder(t *testing.T) {
	scenario(t, func(f *fixture) {
		for _, c := range []claim{web("green"), web("blue"), web("blue").named("api")} {
			f.ensure(c)
		}
		page := func(cluster string, after model.ClaimKey, limit int) string {
			lbs, more := f.engine.List(cluster, after, limit)
			return fmt.Sprint(model.Map(lbs, func(lb *lbaasv1.LB) string { return lb.Cluster + "/" + lb.Name }), more)
		}
		equal(f, "first page", page("", model.ClaimKey{}, 2), "[blue/api blue/web] true")
		equal(f, "second page", page("", web("blue").key(), 2), "[green/web] false")
		equal(f, "one cluster's", page("blue", model.ClaimKey{}, 2), "[blue/api blue/web] false")
	})
}

func TestAWatchSendsTheStateAndThenEachChangeOfItsCluster(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(web("blue"))
		f.aws.SetLatency(50 * time.Millisecond)
		events := make(chan string, 100)
		go func() {
			_ = f.engine.Watch(f.Context(), "blue", func(e *lbaasv1.WatchLBsResponse) error {
				events <- fmt.Sprint(e.Type, " ", e.Lb.GetName(), " ", e.Lb.GetState(), " ", len(e.Lb.GetInstanceIds()))
				return nil
			})
		}()
		want := func(want ...string) {
			f.Helper()
			synctest.Wait()
			var got []string
			for len(events) > 0 {
				got = append(got, <-events)
			}
			equal(f, "events", got, want)
		}
		want("TYPE_UPDATED web STATE_READY 3", "TYPE_SYNCED  STATE_UNSPECIFIED 0")
		f.ensure(web("green"))
		f.ensure(web("blue"))
		f.sweep()
		want()
		f.ensure(web("blue").named("api"))
		want("TYPE_UPDATED api STATE_PENDING 0", "TYPE_UPDATED api STATE_READY 3")
		f.delete(web("blue").named("api"))
		want("TYPE_UPDATED api STATE_DELETING 3", "TYPE_DELETED api STATE_UNSPECIFIED 0")
		f.setNodes("blue", nodes("blue")[0])
		want("TYPE_UPDATED web STATE_PENDING 3", "TYPE_UPDATED web STATE_READY 1")
	})
}

func TestAStuckWatcherHoldsNothingUpAndEndsWithTheEngine(t *testing.T) {
	scenario(t, func(f *fixture) {
		events, ended := make(chan *lbaasv1.WatchLBsResponse), make(chan error)
		go func() {
			ended <- f.engine.Watch(f.Context(), "", func(e *lbaasv1.WatchLBsResponse) error { events <- e; return nil })
		}()
		synctest.Wait()
		f.ensure(web("blue"))
		latest := f.ensure(site("blue"))
		equal(f, "first event", (<-events).Type, lbaasv1.WatchLBsResponse_TYPE_SYNCED)
		equal(f, "second event", (<-events).Lb, latest)
		f.stop()
		f.wantError(<-ended, model.Unavailable, "shutting down")
	})
}

func TestAClusterWithClaimsIsReleasedOnlyByForce(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensure(web("blue").named("api"))
		f.ensure(shared("blue"))
		lb := f.ensure(shared("green"))
		_, err := f.engine.ReleaseCluster(f.Context(), "blue", false)
		f.wantError(err, model.Conflict, "blue/shop/api", "force")

		reply, err := f.engine.ReleaseCluster(f.Context(), "blue", true)
		f.check(err)
		equal(f, "deleted", reply.DeletedClaims, 2)
		equal(f, "ELBs", len(f.aws.State().ELBs), 1)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		f.restart()
		equal(f, "clusters", model.Map(f.engine.Clusters(), (*lbaasv1.Cluster).GetName), []string{"green"})

		// The cluster is rebuilt, and joins again.
		rebuilt := f.aws.AddInstances("blue", 2)
		f.setNodes("blue", rebuilt...)
		equal(f, "address", f.ensure(shared("blue").withUID("new")).DnsName, lb.DnsName)
		f.setNodes("green", nodes("green")[0])
		equal(f, "instances", f.elb(lb).Instances, model.Union(rebuilt, nodes("green")[:1]))
	})
}
