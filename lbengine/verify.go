package lbengine

import (
	"cmp"
	"context"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// verify refuses a claim that does not fit what the VPC has.
func (s *site) verify(ctx context.Context, key model.ClaimKey, party share.Party) error {
	claim, _ := party.Claim(key)
	if err := model.Join(s.verifyInstances(ctx, claim), checkGroupless(claim.Spec.Config, party.ELB)); err != nil || party.Guest() {
		return err
	}
	return model.Join(
		verifyGroups(ctx, s.cloud, "security groups", claim.Spec.GivenGroups()),
		s.verifySubnets(ctx, model.Desired{Config: claim.Spec.Config, Owners: party.Keys(), Footprint: party.Footprint}, party.ELB.Subnets),
		s.verifyAdoption(ctx, party),
	)
}

func (s *site) verifyInstances(ctx context.Context, claim model.Claim) error {
	if !claim.Confined {
		return nil
	}
	known, err := s.cloud.Instances(ctx, claim.Spec.InstanceIDs)
	if foreign := model.Foreign(claim.Spec.InstanceIDs, known, claim.Key.Cluster); foreign != nil && err == nil {
		return model.Problemf(model.Forbidden, "instanceIds", "%s; tag them, or leave them out", model.NotOwn(foreign, claim.Key.Cluster))
	}
	return err
}

func verifyGroups(ctx context.Context, c *cloud.Cloud, subject string, ids []string) error {
	groups, err := c.Groups(ctx, ids)
	if err != nil {
		return err
	}
	var problems model.Problems
	for _, id := range ids {
		switch group, ok := groups[id]; {
		case !ok:
			problems.Addf(model.Conflict, subject, "%s is not in %s; name a group of that VPC", id, c.Scope.VPC)
		case c.Deployment.Made(group.Tags):
			problems.Addf(model.Conflict, subject, "%s is one that lbaas edits and deletes as it needs; name a group of your own", id)
		}
	}
	return problems.Err()
}

func (s *site) verifySubnets(ctx context.Context, want model.Desired, current []string) error {
	choose := func() error {
		vpc, err := s.cloud.Subnets(ctx)
		if err == nil {
			_, err = plan.Subnets(want, vpc, current)
		}
		return err
	}
	if choose() == nil {
		return nil
	}
	s.cloud.RecheckSubnets() // the user may just have made or tagged one
	return choose()
}

// adopting reports whether the party's ELB has yet to be taken over.
func adopting(p share.Party) bool {
	return p.Adopted() && p.ELB.Exists() && !p.Deployment.Made(p.ELB.Tags)
}

// verifyAdoption catches an ELB whose guard the Service says nothing of, such as
// a group from cloud-provider-aws's own configuration.
func (s *site) verifyAdoption(ctx context.Context, p share.Party) error {
	if !adopting(p) {
		return nil
	}
	// A group of its own with no rules yet is one that was never finished.
	if own, err := s.formerGroup(ctx, p.ELB); err != nil || own != "" && p.ELB.Admits == nil {
		return err
	}
	return checkTakeOver(p)
}

// checkTakeOver refuses to open a port to everyone for want of a setting.
func checkTakeOver(p share.Party) error {
	ports := func(listeners []model.Listener) []int32 {
		return model.Map(listeners, func(l model.Listener) int32 { return l.Port })
	}
	guarded := model.Without(model.Common(ports(p.Agreed.Listeners), ports(p.ELB.Listeners)), p.ELB.OpenPorts)
	if guarded != nil && slices.Contains(p.Agreed.SourceRanges, model.Everyone) {
		return model.Problemf(model.Conflict, "security groups", "port %s of %s is guarded by %s, and lbaas would make it open to everyone; "+
			"first give source ranges, or name the groups in aws-load-balancer-security-groups, or open the port yourself", model.List(guarded), p.Name, cmp.Or(model.List(p.ELB.Groups), "the nodes' groups"))
	}
	return nil
}

// checkGroupless refuses a guard that an NLB with no security group cannot have.
func checkGroupless(c model.Config, elb model.ELB) error {
	const replace = "or replace the NLB"
	hidesClient := slices.ContainsFunc(c.Listeners, func(l model.Listener) bool { return l.HideClient })
	switch {
	case !elb.Groupless():
	case c.GivenGroups() != nil:
		return model.Problemf(model.Conflict, "security groups", "%s was made without any, and AWS lets such an NLB have none, so %s would guard nothing; "+
			"use source ranges in their place, "+replace, elb.Name, model.List(c.GivenGroups()))
	case hidesClient && !slices.Contains(c.SourceRanges, model.Everyone):
		return model.Problemf(model.Conflict, "sourceRanges", "%s has no security group, so only the nodes can enforce them, and without client IP preservation "+
			"they cannot tell clients apart; turn that on, "+replace, elb.Name)
	}
	return nil
}

func (s *site) verifyName(ctx context.Context, name string) error {
	named, err := s.cloud.Named(ctx, name)
	if named != nil {
		return nameTaken(name)
	}
	return err
}

func nameTaken(name string) error {
	return model.Problemf(model.Conflict, "name", "another load balancer is named %s; choose another name, or share that one by its secret", name)
}
