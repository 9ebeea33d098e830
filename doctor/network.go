package doctor

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// fleet is the running nodes, by cluster.
type fleet map[string][]model.Instance

func (f fleet) clusters() []string { return slices.Sorted(maps.Keys(f)) }

func (f fleet) nodeGroups() []string {
	return model.Desired{Instances: slices.Concat(slices.Collect(maps.Values(f))...)}.NodeGroups()
}

func instanceIDs(nodes []model.Instance) string {
	return model.List(model.Desired{Instances: nodes}.InstanceIDs())
}

func (e *exam) nodes(ctx context.Context) fleet {
	const check = "nodes"
	all, err := e.aws.ClusterNodes(ctx)
	if err != nil {
		e.unreadable(Failed, check, err)
		return nil
	} else if all == nil {
		e.add(Warned, check, "no running instance of the VPC is tagged as a cluster's, so no cluster's token reaches any", "tag the nodes kubernetes.io/cluster/NAME")
		return nil
	}
	nodes := fleet{}
	for _, node := range all {
		for _, cluster := range node.Clusters {
			nodes[cluster] = append(nodes[cluster], node)
		}
	}
	for _, cluster := range nodes.clusters() {
		if unclear := model.Filter(nodes[cluster], func(i model.Instance) bool { _, ok := i.NodeGroup(); return !ok }); unclear != nil {
			e.add(Failed, check, "lbaas cannot tell which security group of "+instanceIDs(unclear)+" should admit load balancers", "tag one of them kubernetes.io/cluster/"+cluster)
			continue
		}
		groups := model.Desired{Instances: nodes[cluster]}.NodeGroups()
		e.pass(check, fmt.Sprintf("cluster %s has %d, in the node groups %s", cluster, len(nodes[cluster]), model.List(groups)))
	}
	e.roomForNodeRules(ctx, nodes.nodeGroups())
	return nodes
}

func (e *exam) roomForNodeRules(ctx context.Context, ids []string) {
	groups, err := e.aws.Groups(ctx, ids)
	if err != nil {
		e.unreadable(Failed, "nodes", err)
	}
	for _, id := range ids {
		counted := model.Filter(groups[id].Rules, func(r model.Rule) bool { return !r.Range.Addr().Is6() }) // IPv6 has a quota of its own
		admits := slices.ContainsFunc(counted, func(r model.Rule) bool { return r.Description == e.aws.Deployment.NodeRuleDescription() })
		if len(counted) >= plan.RuleQuota && !admits {
			e.add(Warned, "nodes", fmt.Sprintf("node group %s has %d rules, AWS allows %d by default, and lbaas needs one more", id, len(counted), plan.RuleQuota),
				`remove one, or see that "Inbound or outbound rules per security group" is raised in Service Quotas`)
		}
	}
}

// subnets has the planner choose for each cluster, and for either scheme.
func (e *exam) subnets(ctx context.Context, nodes fleet) {
	vpc, err := e.aws.Subnets(ctx)
	if err != nil {
		e.unreadable(Failed, "subnets", err)
		return
	}
	clusters := nodes.clusters()
	if clusters == nil {
		clusters = []string{""}
	}
	// What the planner chooses here and not in the real VPC lacks only addresses.
	roomy := model.Map(vpc, func(s model.Subnet) model.Subnet { s.FreeAddresses = math.MaxInt32; return s })
	for _, cluster := range clusters {
		var unserved model.Problems
		for _, internal := range []bool{false, true} {
			want := model.Desired{Owners: []model.ClaimKey{{Cluster: cluster}}}
			want.Internal = internal
			ideal, err := plan.Subnets(want, roomy, nil)
			if err != nil {
				unserved = append(unserved, model.ProblemsOf(err)...)
			} else if chosen, err := plan.Subnets(want, vpc, nil); err != nil {
				e.problem(Failed, "subnets", model.ProblemsOf(err)[0])
			} else {
				e.judgeSubnets(internal, chosen, ideal, nodes[cluster])
			}
		}
		// A VPC may well be meant for one scheme alone.
		verdict := Warned
		if len(unserved) > 1 {
			verdict = Failed
		}
		for _, problem := range unserved {
			e.problem(verdict, "subnets", problem)
		}
	}
}

func (e *exam) judgeSubnets(internal bool, chosen, ideal []model.Subnet, nodes []model.Instance) {
	const check = "subnets"
	kind, tag := model.Scheme(internal)+" load balancers", plan.RoleTag(internal)
	zones := model.Map(chosen, func(s model.Subnet) string { return s.Zone })
	warn := func(among []model.Subnet, faulty func(model.Subnet) bool, fault, fix string) {
		if found := model.Filter(among, faulty); found != nil {
			e.add(Warned, check, fmt.Sprintf("for %s, %s: %s", kind, fault, placed(found)), fix)
		}
	}
	e.pass(check, kind+" get "+placed(chosen))
	warn(chosen, func(s model.Subnet) bool { _, tagged := s.Tags[tag]; return !tagged },
		"these are a guess, as none has the role tag", "tag the one that you want in each zone "+tag)
	warn(chosen, func(s model.Subnet) bool { return !internal && !s.Public },
		"these have no route to an internet gateway", "add the route, or tag others, unless a firewall is on the way")
	warn(ideal, func(s model.Subnet) bool { return !slices.Contains(zones, s.Zone) },
		"these have too few free addresses, and their zones are left out", "free some, or add a subnet there")
	if unreached := model.Filter(nodes, func(i model.Instance) bool { return !slices.Contains(zones, i.Zone) }); unreached != nil {
		e.add(Warned, check, kind+" have no subnet in the zone of "+instanceIDs(unreached)+", which would get no traffic", "tag one there "+tag)
	} else if len(zones) == 1 {
		e.add(Warned, check, kind+" would fail with their only zone, "+zones[0], "tag a subnet in another "+tag)
	}
}

func placed(subnets []model.Subnet) string {
	return model.List(model.Map(subnets, func(s model.Subnet) string { return s.ID + " (" + s.Zone + ")" }))
}
