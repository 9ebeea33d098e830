package lbengine_test

import (
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

func (f *fixture) drain(cluster string) *lbaasv1.DrainClusterResponse {
	f.Helper()
	reply, err := f.engine.DrainCluster(f.Context(), cluster)
	f.check(err)
	return reply
}

func TestADrainedClusterGetsNoTrafficAndHasNoVote(t *testing.T) {
	scenario(t, func(f *fixture) {
		alone, lb := f.ensure(web("blue").named("api")), f.ensure(shared("blue"))
		f.ensure(shared("green"))
		reply := f.drain("blue")
		equal(f, "drained", reply.Drained, []string{"blue/shop/web"})
		equal(f, "skipped", reply.Skipped[0].Claim, "blue/shop/api")
		equal(f, "the unshared ELB", f.elb(alone).Instances, nodes("blue"))

		f.restart()
		f.ensure(shared("blue").with("hostname", "shop.example.com"))
		equal(f, "green's change", f.ensure(shared("green").with("connection-idle-timeout", "90")).State, ready)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		equal(f, "draining the only one left", f.drain("green").Drained, nil)

		_, err := f.engine.UndrainCluster(f.Context(), "blue")
		f.check(err)
		equal(f, "instances", f.elb(lb).Instances, nodes("blue", "green"))
		equal(f, "idle timeout", f.elb(lb).Attributes.IdleTimeout, 90)
	})
}

func TestDrainSkipsAnLBWhoseOtherOwnersAreUnhealthy(t *testing.T) {
	scenario(t, func(f *fixture) {
		for _, id := range sandbox.Nodes("green") {
			f.aws.SetInstanceHealthy(id, false)
		}
		lb := f.ensure(shared("blue"))
		f.ensure(shared("green"))
		f.wantText(f.drain("blue").Skipped[0].Reason, "no other owner has a healthy instance")
		equal(f, "instances", f.elb(lb).Instances, nodes("blue", "green"))
	})
}

func TestADrainedClusterJoinsWithoutTrafficAndServesWhenLeftAlone(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		f.drain("green")
		f.ensure(shared("green"))
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
		f.delete(shared("blue"))
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
	})
}

func TestAClustersNameIsBoundToItsFirstUID(t *testing.T) {
	scenario(t, func(f *fixture) {
		from := func(uid string) claim {
			return web("blue").edit(func(r *lbaasv1.EnsureLBRequest) { r.ClusterUid = uid })
		}
		rebuilt := model.Union(f.aws.AddInstances("blue", 2))
		setNodes := func(uid string) error {
			_, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}, ClusterUID: uid}, model.Map(rebuilt, func(id string) model.Node { return model.Node{InstanceID: id} }))
			return err
		}
		lb := f.ensure(from("old"))
		f.restart()
		f.refused(from("new"), model.Conflict, "lbaas cluster rebind blue")
		f.wantError(setNodes("new"), model.Conflict, "clusterUid")
		_, err := f.engine.Delete(f.Context(), lbengine.Deletion{Caller: model.Caller{Key: from("").key(), ClusterUID: "new"}})
		f.wantError(err, model.Conflict, "clusterUid")

		_, err = f.engine.RebindCluster(f.Context(), "blue", "")
		f.check(err)
		f.refused(from("old"), model.Conflict, "clusterUid")
		f.check(setNodes("new"))
		f.restart()
		f.sweep()
		equal(f, "the old claim's instances", f.elb(lb).Instances, nodes("blue"))
		equal(f, "its cluster UID", f.describe(from("")).ClusterUid, "old")

		equal(f, "address", f.ensure(from("new")).DnsName, lb.DnsName)
		equal(f, "instances", f.elb(lb).Instances, rebuilt)
	})
}

func (f *fixture) unclaimed() []*lbaasv1.UnclaimedELB {
	f.Helper()
	elbs, err := f.engine.Unclaimed(f.Context())
	f.check(err)
	return elbs
}

func TestARetainedLBWaitsForTheNextClaimWithItsSecret(t *testing.T) {
	scenario(t, func(f *fixture) {
		retain := func(c claim) claim {
			return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Settings = &lbaasv1.Settings{Retain: new(true)} })
		}
		f.refused(retain(web("blue")), model.Invalid, "settings.retain", "add a load-balancer-secret")
		lb := f.ensure(retain(shared("blue")))
		f.delete(shared("blue"))
		f.restart()
		f.sweep()
		equal(f, "instances", f.elb(lb).Instances, nil)
		equal(f, "unclaimed", f.unclaimed(), []*lbaasv1.UnclaimedELB{{
			AwsName: lb.AwsName, Type: lbaasv1.LBType_LB_TYPE_CLASSIC, DnsName: lb.DnsName, ShareTag: lb.ShareTag, Scope: lb.Scope, Retained: true,
		}})
		f.refused(shared("green").with("internal", "true"), model.Conflict, "internet-facing")

		equal(f, "address", f.ensure(retain(shared("green")).ports(80, 31080)).DnsName, lb.DnsName)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:31080"})
		_, err := f.engine.DeleteUnclaimed(f.Context(), refOf(lb), false)
		f.wantError(err, model.Conflict, "green/shop/web")

		f.delete(shared("green"))
		_, err = f.engine.DeleteUnclaimed(f.Context(), refOf(lb), false)
		f.check(err)
		equal(f, "unclaimed", f.unclaimed(), nil)
		f.wantNothingLeft()
	})
}

func TestAnOrphanIsDeletedWithItsAliasesOnlyWhenAsked(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue").with("hostname", "shop.example.com,*.shop.example.com"))
		f.loseStore()
		f.sweep()
		equal(f, "owners", f.unclaimed()[0].Owners, []string{"blue/shop/web"})
		equal(f, "writes of a dry run", f.writes(func() {
			reply, err := f.engine.DeleteUnclaimed(f.Context(), refOf(lb), true)
			f.check(err)
			equal(f, "changes", len(reply.Changes), 3)
		}), nil)
		_, err := f.engine.DeleteUnclaimed(f.Context(), refOf(lb), false)
		f.check(err)
		f.wantNothingLeft()

		_, err = f.engine.DeleteUnclaimed(f.Context(), refOf(f.handMadeELB()), false)
		f.wantError(err, model.Conflict, "not made by this deployment")
	})
}

func TestRemovingATagOnlyOwnerTakesItsInstancesOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		f.ensure(shared("green"))
		f.loseStore()
		f.ensure(shared("green"))
		f.aws.SetReadLag(2 * time.Second)
		_, err := f.engine.RemoveOwner(f.Context(), refOf(lb), "green/shop/web", false)
		f.wantError(err, model.Conflict, "no such tag-only owner", "blue/shop/web")

		var preview *lbaasv1.RemoveOwnerResponse
		equal(f, "writes of a dry run", f.writes(func() { preview, _ = f.engine.RemoveOwner(f.Context(), refOf(lb), "blue/shop/web", true) }), nil)
		done, err := f.engine.RemoveOwner(f.Context(), refOf(lb), "blue/shop/web", false)
		f.check(err)
		equal(f, "the dry run", preview, done)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		f.delete(shared("green"))
		f.wantNothingLeft()
	})
}

func TestAnAdminSharesAnELBAndThenHandsItOver(t *testing.T) {
	scenario(t, func(f *fixture) {
		legacy := f.handMadeELB()
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs[legacy.AwsName].Tags, model.ShareTag) })
		f.ensure(web("blue").named("api").with("load-balancer-secret", anotherSecret))
		f.aws.SetReadLag(2 * time.Second)
		_, err := f.engine.ShareELB(f.Context(), refOf(legacy), anotherSecret)
		f.wantError(err, model.Conflict, "already belongs to")
		_, err = f.engine.ShareELB(f.Context(), refOf(legacy), aSecret)
		f.check(err)
		equal(f, "address", f.ensure(shared("blue")).DnsName, legacy.DnsName)

		_, err = f.engine.RemoveOwner(f.Context(), refOf(legacy), "external", false)
		f.wantError(err, model.Conflict, "open to everyone")
		f.ensure(shared("blue").from("203.0.113.0/24"))
		_, err = f.engine.RemoveOwner(f.Context(), refOf(legacy), "external", false)
		f.check(err)
		equal(f, "instances", f.elb(legacy).Instances, nodes("blue"))
		equal(f, "the keeper's tag", f.elb(legacy).Tags["team"], "edge")
		f.delete(shared("blue"))
		f.delete(web("blue").named("api"))
		f.wantNothingLeft()
	})
}

func TestSetPortsSendsNothingToAFreedNodePort(t *testing.T) {
	local := func(r *lbaasv1.EnsureLBRequest) { r.HealthCheckNodePort, r.Uid = 32000, "first" }
	for name, test := range map[string]struct {
		now       model.Ports
		listeners []string
		check     string
	}{
		"moved":      {model.Ports{TCP: map[int32]int32{80: 31080, 443: 30443}, HealthCheckNodePort: 32001}, []string{"TCP:80>TCP:31080", "SSL:443>TCP:30443"}, "HTTP:32001/healthz"},
		"renumbered": {model.Ports{TCP: map[int32]int32{8080: 30080, 443: 30443}, HealthCheckNodePort: 32000}, []string{"TCP:80>TCP:30080", "SSL:443>TCP:30443"}, "HTTP:32000/healthz"},
		"taken over": {model.Ports{TCP: map[int32]int32{443: 30080}}, []string{"SSL:443>TCP:30080"}, "TCP:30080"},
		"re-created": {model.Ports{Caller: model.Caller{UID: "another"}, TCP: map[int32]int32{80: 31080}}, nil, "HTTP:32000/healthz"},
		"all gone":   {model.Ports{TCP: map[int32]int32{22: 30022}, HealthCheckNodePort: 32000}, nil, "HTTP:32000/healthz"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				c := shared("blue").ports(80, 30080, 443, 30443).with("ssl-cert", sandbox.Certificate, "ssl-ports", "443").edit(local)
				lb := f.ensure(c)
				f.restart()
				test.now.Key = c.key()
				if _, err := f.engine.SetPorts(f.Context(), test.now); test.listeners == nil {
					f.wantError(err, model.Conflict, "nothing is served")
				} else {
					f.check(err)
				}
				equal(f, "listeners", listeners(f.elb(lb)), test.listeners)
				equal(f, "health check", f.elb(lb).HealthCheck.Target, test.check)
				equal(f, "share tag", f.elb(lb).Tags[model.ShareTag], lb.ShareTag)
			})
		})
	}
}

func TestADrainedClusterServesRatherThanNobody(t *testing.T) {
	for name, order := range map[string]func(leave, join func()){
		"the newcomer comes later": func(leave, join func()) { leave(); join() },
		"the newcomer is there":    func(leave, join func()) { join(); leave() },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(shared("blue"))
				f.ensure(shared("green"))
				f.drain("blue")
				order(func() { f.delete(shared("green")) }, func() { f.ensure(shared("nodeless")) })
				equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
			})
		})
	}
}

func TestTheOldClustersInstancesNeverGetTheNewOnesNodePorts(t *testing.T) {
	for name, newNodes := range map[string]int{"before its nodes": 0, "after its nodes": 2} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue"))
				_, err := f.engine.RebindCluster(f.Context(), "blue", "")
				f.check(err)
				rebuilt := model.Union(f.aws.AddInstances("blue", newNodes))
				f.setNodes("blue", rebuilt...)
				f.aws.SetLatency(50 * time.Millisecond)
				f.watchPorts(lb, map[string][]int32{"blue": {30080}})
				_, err = f.engine.SetPorts(f.Context(), model.Ports{Caller: model.Caller{Key: web("blue").key()}, TCP: map[int32]int32{80: 31080}})
				f.wantError(err, model.Conflict, "before a rebind")
				f.ensure(web("blue").ports(80, 31080))
				equal(f, "instances", f.elb(lb).Instances, rebuilt)
			})
		})
	}
}

func TestAClustersOwnCallDoesNotUndoItsRelease(t *testing.T) {
	scenario(t, func(f *fixture) {
		request, _, err := f.engine.Compile(f.Context(), shared("blue").EnsureLBRequest)
		f.check(err)
		request.Confined = true
		f.aws.Inject(sandbox.Fault{Action: "DescribeLoadBalancers", Match: func(sandbox.Call) bool { // the search for the secret
			_, err := f.engine.ReleaseCluster(f.Context(), "blue", true)
			return err != nil
		}})
		_, err = f.engine.Ensure(f.Context(), request)
		f.wantError(err, model.Forbidden, "released")
		_, err = f.engine.SetNodes(f.Context(), request.Caller, nil)
		f.wantError(err, model.Forbidden, "released")
		equal(f, "clusters", len(f.engine.Clusters()), 1)
	})
}
