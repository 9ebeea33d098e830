package share

import (
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Fleet is what is known of the instances that a party might use.
type Fleet struct {
	Clusters  map[string]model.Cluster
	Instances map[string]model.Instance // must hold all that Candidates returns
}

// Candidates returns the instances that Merge will need to know about.
func (p Party) Candidates(clusters map[string]model.Cluster) []string {
	if len(p.Claims) == 0 {
		return nil
	}
	lists := [][]string{p.ELB.Instances}
	for _, claim := range p.Claims {
		lists = append(lists, claim.Instances(clusters[claim.Key.Cluster]))
	}
	return model.Union(lists...)
}

// Merge returns what the LB should be: the agreed settings, with the hostnames
// of all owners and the instances of those that can serve. Its problems are
// warnings about instances.
func (p Party) Merge(fleet Fleet) (model.Desired, model.Problems) {
	desired := model.Desired{
		Config:     p.Agreed,
		Name:       p.Name,
		Scope:      p.Scope,
		Deployment: p.Deployment,
		Leaving:    p.Leaving,
		Guest:      p.Guest(),
		External:   p.External,
		Crowded:    p.crowded(),
		Footprint:  p.Footprint,
		Rejections: p.Rejections,
	}
	if p.External && p.Claims != nil && !p.Restored() {
		// Its keeper has no say in lbaas's aliases, so those need only the claims' word.
		routing := p.Claims[0].Spec.Routing
		if desired.Reroutes = !slices.ContainsFunc(p.Claims, func(c model.Claim) bool { return c.Spec.Routing != routing }); desired.Reroutes {
			desired.Routing = routing
		}
	}
	var warnings model.Problems
	var serving, reserve backends
	for _, claim := range p.Standings() {
		if claim.Restored {
			desired.Restored, desired.Spared = true, model.SortTargets(desired.Spared, p.presumedTargets(claim.Claim, fleet))
			continue
		}
		desired.Owners = append(desired.Owners, claim.Key)
		desired.Hostnames = model.Union(desired.Hostnames, claim.Spec.Hostnames)
		desired.Evicted = model.Union(desired.Evicted, claim.Evicted)
		switch {
		case !claim.Fits:
			desired.Evicted = model.Union(desired.Evicted, claim.Instances(fleet.Clusters[claim.Key.Cluster]))
		case claim.Drained:
			reserve.add(claim.Terms, p.instancesOf(claim.Claim, fleet, new(model.Problems)))
		default:
			serving.add(claim.Terms, p.instancesOf(claim.Claim, fleet, &warnings))
		}
	}
	if serving.instances == nil && !p.hasAbsentees() {
		serving = reserve // drained instances are better than none
	}
	if p.Guest() && !p.hasAbsentees() {
		warnings.Addf(model.Warning, "load balancer", "its owners ask for different settings, and what they last agreed on was lost with the store; "+
			"it keeps its settings until they agree")
	}
	desired.Evicted = model.Without(desired.Evicted, serving.instances)
	desired.Instances = model.Map(serving.instances, func(id string) model.Instance { return fleet.Instances[id] })
	desired.Targets = serving.targets
	return desired, warnings
}

// presumedTargets returns those that a claim from a backup may have now.
func (p Party) presumedTargets(claim model.Claim, fleet Fleet) (targets []model.Target) {
	tagged := model.Without(p.ELB.Instances, model.Foreign(p.ELB.Instances, fleet.Instances, claim.Key.Cluster))
	for _, l := range claim.Spec.Listeners {
		targets = append(targets, targetsOn(model.Union(tagged, claim.Instances(fleet.Clusters[claim.Key.Cluster])), l.NodePort)...)
	}
	return targets
}

func targetsOn(instances []string, nodePort int32) []model.Target {
	return model.Map(instances, func(id string) model.Target { return model.Target{Instance: id, Port: nodePort} })
}

// backends are the instances of some owners and, for an NLB, their targets by port.
type backends struct {
	instances []string
	targets   map[int32][]model.Target
}

func (b *backends) add(terms model.Config, instances []string) {
	if b.instances = model.Union(b.instances, instances); !terms.NLB {
		return
	}
	if b.targets == nil {
		b.targets = map[int32][]model.Target{}
	}
	for _, l := range terms.Listeners {
		b.targets[l.Port] = model.SortTargets(b.targets[l.Port], targetsOn(instances, l.NodePort))
	}
}

// instancesOf returns the instances that should be registered for a claim. A
// typo or a bad moment must not stop traffic, so a claim with nothing usable
// keeps what it has.
func (p Party) instancesOf(claim model.Claim, fleet Fleet, warnings *model.Problems) []string {
	warn := func(format string, args ...any) {
		warning := model.Problemf(model.Warning, "instances of "+claim.Key.String(), format, args...)
		warning.Cluster = claim.Key.Cluster
		*warnings = append(*warnings, warning)
	}
	cluster := fleet.Clusters[claim.Key.Cluster]
	ids := claim.Instances(cluster)
	if claim.Unbound {
		warn("the claim is from before its cluster was rebound, so it gets no new nodes; ensure it again, or delete it")
	}
	if claim.FollowsNodes() && cluster.Confined || !claim.FollowsNodes() && claim.Confined {
		if foreign := model.Foreign(ids, fleet.Instances, cluster.Name); foreign != nil {
			warn("skipped some: %s", model.NotOwn(foreign, cluster.Name))
			ids = model.Without(ids, foreign)
		}
	}
	unusable := model.Unusable(ids, fleet.Instances)
	skipped := model.Without(unusable, p.ELB.Instances)
	if skipped != nil {
		warn("skipped %s; they are registered once they can be", model.ListStates(skipped, fleet.Instances))
	}
	alone := len(p.Claims) == 1 && p.Leaving == nil
	if claim.FollowsNodes() && cluster.Restored && p.ELB.Instances != nil {
		// The ELB has the later word on which of the cluster's instances serve.
		own := model.Without(p.ELB.Instances, model.Foreign(p.ELB.Instances, fleet.Instances, cluster.Name))
		if alone && !p.Guest() {
			own = p.ELB.Instances
		}
		if own != nil {
			return model.Without(model.Union(own, model.Common(ids, p.ELB.Instances)), claim.Evicted)
		}
	}
	if len(unusable) < len(ids) {
		return model.Without(ids, skipped)
	}

	nodes := cluster.Select(nil)
	if cluster.Confined {
		nodes = model.Without(nodes, model.Foreign(nodes, fleet.Instances, cluster.Name))
	}
	kept := model.Common(p.ELB.Instances, model.Union(ids, nodes))
	switch {
	case alone && p.Guest():
		kept = model.Common(p.ELB.Instances, p.Footprint.Instances)
	case alone:
		kept = p.ELB.Instances
	}
	kept = model.Without(kept, claim.Evicted)
	cause := "none of them is running"
	if ids == nil && cluster.Nodes == nil {
		cause = "the cluster has no nodes; send them with SetNodes"
	} else if ids == nil {
		cause = "no node has the labels that it asks for; check target-node-labels"
	}
	if kept != nil {
		cause += "; those registered before stay"
	}
	warn("%s", cause)
	return kept
}
