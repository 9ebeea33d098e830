package doctor

import (
	"context"
	"fmt"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/dns"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

func (e *exam) zones(ctx context.Context) {
	const check = "zones"
	aws, role := e.aws, e.opts.Access.DNSRole
	if role.ARN != "" {
		if aws = aws.In(model.Scope{Account: role.Account(), Region: aws.Scope.Region}, role); !e.identify(ctx, "dns role", aws) {
			return
		}
	}
	// Only hostnames need Route 53.
	verdict := Warned
	if role.ARN != "" || e.opts.DNSSuffixes != nil {
		verdict = Failed
	}
	zones, err := aws.Zones(ctx)
	if err == nil && zones != nil && e.opts.DNSSuffixes == nil {
		_, err = aws.Occupants(ctx, zones[0].ID, []string{zones[0].Name})
	}
	switch {
	case err != nil:
		e.unreadable(verdict, check, err)
	case zones == nil:
		e.add(verdict, check, "account "+aws.Scope.Account+" has no hosted zone, so load balancers can have no hostnames", "make one or, if they are in another account, give --dns-role")
	case e.opts.DNSSuffixes == nil:
		e.pass(check, "the account has "+model.List(model.Union(model.Map(zones, func(z model.Zone) string { return z.Name }))))
		e.add(Unchecked, check, "which zones your hostnames would go in", "give --dns-suffix")
	default:
		e.suffixes(ctx, aws)
	}
}

// suffixes has the engine place a name under each suffix, for either scheme.
func (e *exam) suffixes(ctx context.Context, aws *cloud.Cloud) {
	zones := dns.New(ctx, aws)
	for _, suffix := range e.opts.DNSSuffixes {
		verdict := Failed
		for _, internal := range []bool{true, false} {
			want := model.Desired{Scope: e.aws.Scope, Hostnames: []string{"lbaas-doctor." + suffix}}
			want.Internal = internal
			what := fmt.Sprintf("%s names under %s", model.Scheme(internal), suffix)
			switch slots, problems, err := zones.Slots(ctx, want); {
			case err != nil:
				e.unreadable(Failed, "zones", err)
			case problems != nil:
				e.problem(verdict, "zones", model.Problem{Message: what + ": " + problems[0].Message})
			default:
				e.pass("zones", what+" go in "+model.List(model.Map(slots, func(s model.Slot) string { return s.ZoneID })))
				verdict = Warned // a suffix may be meant for internal names alone
			}
		}
	}
}
