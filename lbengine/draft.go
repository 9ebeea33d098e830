package lbengine

import (
	"context"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/nodeaccess"
	"github.com/lbaas-project/lbaas/lbengine/plan"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// allHostnames is the subject of a problem that concerns each owner with a hostname.
const allHostnames = "hostnames"

// wishes is all that decides what an LB should be.
type wishes struct {
	share.Party

	clusters map[string]model.Cluster
	dnsTags  map[string]string // by share tag
}

// wishesOf needs e.mu.
func (e *Engine) wishesOf(party share.Party) wishes {
	w := wishes{party, map[string]model.Cluster{}, map[string]string{}}
	for _, tag := range party.ShareTags() {
		w.dnsTags[tag] = e.ledger.secrets[tag].dnsTag
	}
	for _, claim := range party.Claims {
		w.clusters[claim.Key.Cluster] = e.ledger.cluster(claim.Key.Cluster)
	}
	return w
}

// draft is a plan, with what it was made from.
type draft struct {
	plan.Plan

	have model.Observed
	need nodeaccess.Need
}

// draft plans for an LB, given its ELB and front group. All else comes from
// caches. A plan that is to be carried out must reserve what it builds on.
func (s *site) draft(ctx context.Context, w wishes, have model.Observed, reserve bool) (draft, error) {
	if !w.Guest() {
		w.Footprint.Instances, w.Footprint.Targets = w.ELB.Instances, w.ELB.Targets() // in case an unknown owner has joined since
	}
	w.ELB = have.ELB
	party := w.Agree()
	instances, err := s.cloud.Instances(ctx, party.Candidates(w.clusters))
	if err != nil {
		return draft{}, err
	}
	want, problems := party.Merge(share.Fleet{Clusters: w.clusters, Instances: instances})
	want.DNSTag = w.dnsTags[want.ShareTag]
	if have.Subnets, err = s.cloud.Subnets(ctx); err != nil {
		return draft{}, err
	}

	if party.Adopted() {
		if have.FormerGroup, err = s.formerGroup(ctx, have.ELB); err != nil {
			return draft{}, err
		}
	}

	need := nodeaccess.Need{
		LB:          want.Name,
		FrontGroup:  want.HasFrontGroup() && !want.External,
		FrontIsGlue: plan.FrontIsGlue(want, have.ELB, s.nodes.BackendGroup()),
		NodeGroups:  want.NodeGroups(),
		FormerGlue:  have.FormerGroup != "",
	}
	if have.ELB.Groupless() {
		need = nodeaccess.Need{LB: want.Name} // its rules are its own
	}
	if reserve {
		if err := s.nodes.Reserve(ctx, need); err != nil {
			return draft{}, err
		}
	}
	have.BackendGroup, have.Admitting = s.nodes.BackendGroup(), s.nodes.Admitting(need)

	// Trouble in Route 53 must not hold up the ELB.
	slots, unplaced, err := s.zones.Load().Slots(ctx, want)
	if err != nil {
		unplaced, have.SlotsUnknown = model.Problems{about(allHostnames, err)}, true
	}
	have.Slots = model.Map(slots, func(slot model.Slot) model.Slot { return s.rank(slot, have.ELB) })

	d := draft{plan.Make(want, have), have, need}
	d.Problems = slices.Concat(d.Problems, unplaced, problems)
	return d, nil
}

// preview returns the outcome that a pass would have if AWS refused nothing.
func (s *site) preview(ctx context.Context, current snapshot, w wishes) (outcome, error) {
	have := model.Observed{ELB: w.ELB, Front: current.front}
	if current.pending || current.Paused || current.problems.Err() != nil {
		r, err := s.readLB(ctx, current.Party)
		if err != nil {
			return outcome{}, err
		}
		have = r.Observed
	}
	d, err := s.draft(ctx, w, have, false)
	if err != nil {
		return outcome{}, err
	}
	result := snapshot{Party: w.Party, hostnames: plan.Hostnames(d.Result), problems: d.Problems}
	result.ELB, result.Leaving = d.Result.ELB, nil
	if !have.ELB.Exists() && current.Claims == nil && w.Agreed.Name == "" {
		result.Name = "" // the real one is drawn anew
	}
	// Nothing was stored, so the etags that count are still the old ones.
	result.Claims = model.Map(w.Claims, func(claim model.Claim) model.Claim {
		stored, _ := current.Claim(claim.Key)
		claim.Revision = stored.Revision
		return claim
	})
	result.roster = rosterOf(result.Party)
	return outcome{snapshot: result, changes: summaries(d.Steps)}, nil
}

// formerGroup returns the group that cloud-provider-aws made for an ELB, if the
// ELB still carries it.
func (s *site) formerGroup(ctx context.Context, elb model.ELB) (string, error) {
	groups, err := s.cloud.Groups(ctx, elb.Groups)
	for id, group := range groups {
		if group.CameWith(elb) {
			return id, nil
		}
	}
	return "", err
}

// about turns an error into a problem with a subject.
func about(subject string, err error) model.Problem {
	problem := model.ProblemsOf(err)[0]
	problem.Subject = subject
	return problem
}
