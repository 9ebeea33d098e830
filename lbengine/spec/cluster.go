package spec

import (
	"maps"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const maxNodes = 5000 // the largest cluster that Kubernetes supports

// Cluster returns a cluster's name and settings, and the access to its scope if
// that is given. Parts of the scope that were left out are empty.
func Cluster(req *lbaasv1.RegisterClusterRequest) (model.Cluster, *model.Access, error) {
	var r report
	scope, access := r.scope(req.GetScope(), req.GetAccess())
	cluster := model.Cluster{
		Name:             clusterName(r.at("cluster"), req.GetCluster()),
		Scope:            scope,
		DNSSuffixes:      dnsSuffixes(r.at("dnsSuffixes"), req.GetDnsSuffixes()),
		ELBSecurityGroup: read(r.at("elbSecurityGroup"), strings.TrimSpace(req.GetElbSecurityGroup()), groupID).value,
		Allowance:        r.allowance(req.GetAllowance()),
		ServiceAccount:   r.serviceAccount(req.GetServiceAccount()),
	}
	if err := r.problems.Err(); err != nil {
		return model.Cluster{}, nil, err
	}
	return cluster, access, nil
}

// Nodes returns a node list sorted by instance id. A node may be repeated, but
// not with other labels.
func Nodes(written []*lbaasv1.Node) ([]model.Node, error) {
	var r report
	if len(written) > maxNodes {
		r.at("nodes").errorf("has %d nodes, and at most %d are allowed; send only those that take traffic", len(written), maxNodes)
		return nil, r.problems
	}
	var nodes []model.Node
	seen := make(map[string]model.Labels, len(written))
	for i, n := range written {
		labelsAt := r.item("nodes[].labels", i)
		node := model.Node{
			InstanceID: instanceID(r.item("nodes[].instanceId", i), n.GetInstanceId()),
			Labels:     labels(labelsAt, n.GetLabels()),
		}
		if earlier, repeated := seen[node.InstanceID]; !repeated {
			seen[node.InstanceID] = node.Labels
			nodes = append(nodes, node)
		} else if node.InstanceID != "" && !maps.Equal(earlier, node.Labels) {
			labelsAt.errorf("%s is listed before with other labels; list it once", node.InstanceID)
		}
		if r.errors >= maxBadItems {
			break
		}
	}
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	slices.SortFunc(nodes, func(a, b model.Node) int { return strings.Compare(a.InstanceID, b.InstanceID) })
	return nodes, nil
}

// Restrict fits a compiled Spec to its cluster: it puts the cluster's one group
// for all ELBs in place of the front group, and refuses hostnames outside the
// cluster's suffixes. Its problems are of kind Conflict.
func Restrict(s model.Spec, c model.Cluster) (model.Spec, error) {
	var problems model.Problems
	if c.ELBSecurityGroup != "" && s.HasFrontGroup() {
		if narrows(s.SourceRanges) {
			problems.Addf(model.Conflict, "sourceRanges",
				"cannot be enforced, as the ELBs of cluster %s all use the group %s; remove the ranges, or name a group that enforces them in %s",
				c.Name, c.ELBSecurityGroup, keyGroups)
		}
		s.SecurityGroups, s.SourceRanges = []string{c.ELBSecurityGroup}, nil
		if n := len(s.GivenGroups()); n > maxGivenGroups {
			problems.Addf(model.Conflict, "extraSecurityGroups", "with %s, which all ELBs of cluster %s use, "+tooManyGroups,
				c.ELBSecurityGroup, c.Name, n, maxGivenGroups)
		}
	}
	for _, name := range s.Hostnames {
		if len(c.DNSSuffixes) > 0 && !c.Covers(name) {
			problems.Addf(model.Conflict, model.HostnameSubject(name),
				"cluster %s may use only names under %s; choose one of those, or have an admin add to the cluster's dnsSuffixes",
				c.Name, clip(strings.Join(c.DNSSuffixes, ", ")))
		}
	}
	if err := problems.Err(); err != nil {
		return model.Spec{}, err
	}
	return s, nil
}
