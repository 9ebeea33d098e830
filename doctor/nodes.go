package doctor

import (
	"context"
	"fmt"
	"maps"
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
