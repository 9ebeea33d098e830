package lbengine

import (
	"context"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// verify refuses a claim that names groups or subnets that it cannot have.
func (e *Engine) verify(ctx context.Context, claim model.Claim, w wishes) error {
	var problems model.Problems
	for _, err := range []error{
		e.verifyGroups(ctx, "security groups", claim.Spec.GivenGroups()),
		e.verifySubnets(ctx, model.Desired{Config: claim.Spec.Config, Owners: w.Keys(), Footprint: w.Footprint}, w.ELB.Subnets),
	} {
		if err != nil {
			problems = append(problems, model.ProblemsOf(err)...)
		}
	}
	return problems.Err()
}

func (e *Engine) verifyGroups(ctx context.Context, subject string, ids []string) error {
	groups, err := e.cloud.Groups(ctx, ids)
	if err != nil {
		return err
	}
	var problems model.Problems
	for _, id := range ids {
		switch group, ok := groups[id]; {
		case !ok:
			problems.Addf(model.Conflict, subject, "%s is not in %s; name a group of that VPC", id, e.cloud.Scope.VPC)
		case e.cloud.Deployment.Made(group.Tags):
			problems.Addf(model.Conflict, subject, "%s is one that lbaas edits and deletes as it needs; name a group of your own", id)
		}
	}
	return problems.Err()
}

func (e *Engine) verifySubnets(ctx context.Context, want model.Desired, current []string) error {
	choose := func() error {
		vpc, err := e.cloud.Subnets(ctx)
		if err == nil {
			_, err = plan.Subnets(want, vpc, current)
		}
		return err
	}
	if choose() == nil {
		return nil
	}
	e.cloud.RecheckSubnets() // the user may just have made or tagged one
	return choose()
}
