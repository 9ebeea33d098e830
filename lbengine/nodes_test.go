package lbengine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const unknownInstance = "i-0dead00000000beef"

func TestAnEmptyNodeListKeepsTheLastOne(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		equal(f, "writes", f.writes(func() {
			f.wantText(fmt.Sprint(f.setNodes("blue").Warnings), "empty", "kept")
			f.restart()
			f.sweep()
		}), nil)
		equal(f, "a new LB's instances", f.elb(f.ensure(web("blue").named("api"))).Instances, nodes("blue"))

		f.setNodes("blue", nodes("blue")[0])
		equal(f, "instances", f.elb(lb).Instances, nodes("blue")[:1])
	})
}

func TestAClaimWithNothingUsableKeepsItsInstances(t *testing.T) {
	for name, test := range map[string]struct {
		edit claim
		says string
	}{
		"a label that no node has": {web("blue").with("target-node-labels", "role=egde"), "target-node-labels"},
		"only dead instances":      {web("blue").on(unknownInstance), "none of them is running"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue"))
				f.ensure(test.edit)
				f.restart()
				f.sweep()
				f.wantState(test.edit, ready, test.says, "registered before stay")
				equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
				equal(f, "reaches its nodes", reachesNodes(f.aws.State(), lb), true)
			})
		})
	}
}

func TestAClusterWithNoNodesYetGetsItsLB(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("red"))
		f.wantState(web("red"), ready, "no nodes")
		ids := f.aws.AddInstances("red", 2)
		equal(f, "updated", f.setNodes("red", ids...).UpdatedLbs, 1)
		equal(f, "instances", f.elb(lb).Instances, model.Union(ids))
		equal(f, "problems", f.describe(web("red")).Problems, nil)
	})
}

func TestDeadInstancesKeepNoLiveOneOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		added := f.aws.AddInstances("blue", 3)
		live, dying := model.Union(nodes("blue")[1:], added[:2]), added[2]
		f.aws.SetInstanceState(dying, "shutting-down")
		elsewhere := f.aws.AddInstance(sandbox.Instance{VPC: f.aws.AddVPC()})

		reply := f.setNodes("blue", append([]string{dying, unknownInstance, elsewhere}, live...)...)
		equal(f, "instances", f.elb(lb).Instances, live)
		f.wantText(fmt.Sprint(reply.Warnings), dying+" (shutting-down)", unknownInstance, elsewhere)
		f.wantState(web("blue"), ready, dying, unknownInstance)
	})
}

func TestAnInstanceThatDiedSinceItWasReadKeepsNoLiveOneOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		dead := nodes("blue")[1]
		f.aws.SetInstanceState(dead, "terminated")
		lb := f.ensure(web("blue"))
		equal(f, "instances", f.elb(lb).Instances, model.Without(nodes("blue"), []string{dead}))
		f.wantState(web("blue"), ready, dead)
	})
}

func TestAPendingInstanceJoinsOnceItRuns(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		late := f.aws.AddInstances("blue", 1)
		f.aws.SetInstanceState(late[0], "pending")
		f.setNodes("blue", model.Union(nodes("blue"), late)...)
		f.aws.SetInstanceState(late[0], "running")
		f.advance(sweepInterval / 2)
		equal(f, "instances", f.elb(lb).Instances, model.Union(nodes("blue"), late))
	})
}

func TestAnInstanceThatEC2HasForgottenIsTakenOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.aws.Edit(func(s *sandbox.State) { delete(s.Instances, nodes("blue")[0]) })
		f.setNodes("blue", nodes("blue")[2])
		equal(f, "instances", f.elb(lb).Instances, nodes("blue")[2:])
	})
}

func TestAClusterGrowsPastEC2sLimitOnFilterValues(t *testing.T) {
	scenario(t, func(f *fixture) {
		ids := f.aws.AddInstances("red", 450)
		f.setNodes("red", ids[:190]...)
		first := f.ensure(web("red"))
		f.setNodes("red", ids...)
		f.restart()
		equal(f, "the first LB's instances", f.elb(first).Instances, model.Union(ids))
		equal(f, "a new LB's instances", f.elb(f.ensure(web("red").named("api"))).Instances, model.Union(ids))
	})
}

func TestOldNodesLeaveOnlyOnceANewOneIsInService(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.sweep()
		// These are in another node group, which has yet to admit the LB.
		successors := nodes("green")
		for _, id := range successors {
			f.aws.SetInstanceHealthy(id, false)
		}
		f.slow("AuthorizeSecurityGroupIngress", "RegisterInstancesWithLoadBalancer")
		f.throughout("the LB has nodes, and reaches them all", func(s sandbox.State) bool { return reachesNodes(s, lb) }, func() {
			together(2, func(i int) {
				if i == 0 {
					f.setNodes("blue", successors...)
					return
				}
				<-time.After(30 * time.Second)
				equal(f, "instances while the new ones fail their checks", f.elb(lb).Instances, nodes("blue", "green"))
				f.aws.SetInstanceHealthy(successors[0], true)
			})
			equal(f, "instances", f.elb(lb).Instances, successors)
			f.sweep()
		})
		equal(f, "rules of the old node group", f.blueNodeRules(), nil)
	})
}

func TestANewLabelChangesWhichNodesAreSelected(t *testing.T) {
	scenario(t, func(f *fixture) {
		label := func(edge string) {
			_, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, model.Map(nodes("blue"), func(id string) model.Node {
				return model.Node{InstanceID: id, Labels: model.Labels{"edge": fmt.Sprint(id == edge)}}
			}))
			f.check(err)
		}
		label(nodes("blue")[0])
		selecting := f.ensure(web("blue").with("target-node-labels", "edge=true"))
		pinned := f.ensure(web("blue").named("pinned").on(nodes("blue")[2]))
		equal(f, "instances", f.elb(selecting).Instances, nodes("blue")[:1])
		label(nodes("blue")[1])
		equal(f, "instances", f.elb(selecting).Instances, nodes("blue")[1:2])
		equal(f, "instances that a claim names", f.elb(pinned).Instances, nodes("blue")[2:])
	})
}

func TestANodeWithSeveralGroupsFailsNoLB(t *testing.T) {
	scenario(t, func(f *fixture) {
		others := []string{f.aws.AddGroup(sandbox.Group{}), f.aws.AddGroup(sandbox.Group{})}
		tagged := f.aws.AddInstance(sandbox.Instance{Groups: append(slices.Clone(others), sandbox.NodeGroup("blue"))})
		ambiguous := f.aws.AddInstance(sandbox.Instance{Groups: others})
		c := web("blue").on(tagged, ambiguous)
		equal(f, "instances", f.elb(f.ensure(c)).Instances, model.Union(c.InstanceIds))
		f.wantState(c, ready, "which security group of "+ambiguous+" should")

		state := f.aws.State()
		equal(f, "rules of the cluster's group", f.blueNodeRules(), []string{backendGroup(state).ID})
		equal(f, "rules of the others", slices.Concat(state.Groups[others[0]].Rules, state.Groups[others[1]].Rules), nil)
	})
}

func TestOldNodesStayWhileTheNewCannotServe(t *testing.T) {
	for _, action := range []string{"RegisterInstancesWithLoadBalancer", "AuthorizeSecurityGroupIngress"} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue"))
				allow := f.deny(action, "AccessDenied")
				_, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, []model.Node{{InstanceID: nodes("green")[0]}})
				f.wantError(err, model.Conflict, lb.AwsName, action, "IAM")
				f.sweep()
				equal(f, "old instances", model.Common(f.elb(lb).Instances, nodes("blue")), nodes("blue"))
				allow()
				f.sweep()
				equal(f, "instances", f.elb(lb).Instances, nodes("green")[:1])
			})
		})
	}
}
