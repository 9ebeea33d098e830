package doctor

import (
	"context"
	"fmt"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

func (e *exam) quotas(ctx context.Context) {
	const check = "quotas"
	quotas, err := e.aws.Quotas(ctx)
	if err != nil {
		e.unreadable(Failed, check, err)
		return
	}
	for _, q := range quotas {
		text, fix := fmt.Sprintf("%s: %d of %d in use", q.Name, q.Used, q.Limit), "delete some, or raise it in Service Quotas under Elastic Load Balancing"
		switch {
		case q.Limit < 0:
			e.add(Unchecked, check, fmt.Sprintf("%s: %d in use, and AWS does not state the limit", q.Name, q.Used), "look it up in Service Quotas")
		case q.Used >= q.Limit:
			e.add(Failed, check, text, fix)
		case q.Used*5 >= q.Limit*4:
			e.add(Warned, check, text, fix)
		default:
			e.pass(check, text)
		}
	}
}

// reads makes the calls of a sweep, and reads one load balancer of each kind in full.
func (e *exam) reads(ctx context.Context) {
	const check = "permissions"
	_, err := e.aws.Survey(ctx, nil, nil)
	var elbs []model.ELB
	if err == nil {
		elbs, err = e.aws.ListELBs(ctx)
	}
	if err != nil {
		e.unreadable(Failed, check, err)
		return
	}
	e.pass(check, "the reads of a sweep")
	for _, nlb := range []bool{false, true} {
		what := "the reads of " + model.KindName(nlb)
		sample, ok := model.Find(elbs, func(elb model.ELB) bool { return elb.NLB == nlb })
		if !ok {
			e.add(Unchecked, check, what+", as the VPC has none to read", "run this again once it has one")
			continue
		}
		seen, err := e.aws.Read(ctx, sample.Locator())
		if err == nil {
			_, err = e.aws.Health(ctx, seen.ELB)
		}
		if err != nil {
			e.unreadable(Failed, check, err)
		} else {
			e.pass(check, what+", as far as "+sample.Name+" calls for them")
		}
	}
}

// writes tries those that EC2 has dry runs for. IAM's simulator could answer for
// the rest, but under an organization's policies it denies what AWS allows.
func (e *exam) writes(ctx context.Context, nodes fleet) {
	const check = "permissions"
	judge := func(what string, may bool, err error) {
		switch {
		case err != nil:
			e.add(Unchecked, check, what+": "+err.Error(), "run this again")
		case may:
			e.pass(check, what+", by a dry run")
		default:
			e.add(Failed, check, "EC2 refuses "+what, attachPolicy+"; its lbaas/deployment must be "+string(e.aws.Deployment)+", and its VPC this one")
		}
	}
	may, err := e.aws.MayCreateGroup(ctx)
	judge("CreateSecurityGroup with tags", may, err)
	groups := nodes.nodeGroups()
	for _, group := range groups {
		may, err := e.aws.MayEditRules(ctx, group)
		judge("granting and revoking rules in node group "+group, may, err)
	}
	if groups == nil {
		e.add(Unchecked, check, "edits to node groups, as none is known", "run this again once a cluster has nodes")
	}
	e.add(Unchecked, check, "all writes to Elastic Load Balancing and Route 53, which have no dry run; iam:CreateServiceLinkedRole; "+
		"editing, tagging and deleting lbaas's own security groups", "give the role deploy/iam-policy.json, then apply and delete a Service with a hostname")
}
