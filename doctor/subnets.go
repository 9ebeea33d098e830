package doctor

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// subnets has the planner choose for each cluster. Clusters mostly get the same
// ones, so a finding names its cluster only if it does not hold for all.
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
	reports := model.Map(clusters, func(cluster string) Report { return subnetsFor(cluster, nodes[cluster], vpc) })
	for i, report := range reports {
		for _, f := range report {
			if slices.ContainsFunc(reports, func(other Report) bool { return !slices.Contains(other, f) }) {
				f.Text = "cluster " + clusters[i] + ": " + f.Text
			}
			e.add(f.Verdict, f.Check, f.Text, f.Fix)
		}
	}
}

func subnetsFor(cluster string, nodes []model.Instance, vpc []model.Subnet) (r Report) {
	// What the planner chooses here and not in the real VPC lacks only addresses.
	roomy := model.Map(vpc, func(s model.Subnet) model.Subnet { s.FreeAddresses = math.MaxInt32; return s })
	var unserved model.Problems
	for _, internal := range []bool{false, true} {
		want := model.Desired{Owners: []model.ClaimKey{{Cluster: cluster}}}
		want.Internal = internal
		ideal, err := plan.Subnets(want, roomy, nil)
		if err != nil {
			unserved = append(unserved, model.ProblemsOf(err)...)
		} else if chosen, err := plan.Subnets(want, vpc, nil); err != nil {
			r.problem(Failed, "subnets", model.ProblemsOf(err)[0])
		} else {
			r.judgeSubnets(internal, chosen, ideal, nodes)
		}
	}
	// A VPC may well be meant for one scheme alone.
	verdict := Warned
	if len(unserved) > 1 {
		verdict = Failed
	}
	for _, problem := range unserved {
		r.problem(verdict, "subnets", problem)
	}
	return r
}

func (r *Report) judgeSubnets(internal bool, chosen, ideal []model.Subnet, nodes []model.Instance) {
	const check = "subnets"
	kind, tag := model.Scheme(internal)+" load balancers", plan.RoleTag(internal)
	zones := model.Map(chosen, func(s model.Subnet) string { return s.Zone })
	warn := func(among []model.Subnet, faulty func(model.Subnet) bool, fault, fix string) {
		if found := model.Filter(among, faulty); found != nil {
			r.add(Warned, check, fmt.Sprintf("for %s, %s: %s", kind, fault, placed(found)), fix)
		}
	}
	r.pass(check, kind+" get "+placed(chosen))
	warn(chosen, func(s model.Subnet) bool { _, tagged := s.Tags[tag]; return !tagged },
		"these are a guess, as none has the role tag", "tag the one that you want in each zone "+tag)
	warn(chosen, func(s model.Subnet) bool { return !internal && !s.Public },
		"these have no route to an internet gateway", "add the route, or tag others, unless a firewall is on the way")
	warn(ideal, func(s model.Subnet) bool { return !slices.Contains(zones, s.Zone) },
		"these have too few free addresses, and their zones are left out", "free some, or add a subnet there")
	if unreached := model.Filter(nodes, func(i model.Instance) bool { return !slices.Contains(zones, i.Zone) }); unreached != nil {
		r.add(Warned, check, kind+" have no subnet in the zone of "+instanceIDs(unreached)+", which would get no traffic", "tag one there "+tag)
	} else if len(zones) == 1 {
		r.add(Warned, check, kind+" would fail with their only zone, "+zones[0], "tag a subnet in another "+tag)
	}
}

func placed(subnets []model.Subnet) string {
	return model.List(model.Map(subnets, func(s model.Subnet) string { return s.ID + " (" + s.Zone + ")" }))
}
