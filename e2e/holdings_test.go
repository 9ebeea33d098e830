package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// holding is one thing in AWS that belongs to a deployment.
type holding struct {
	kind, name string
	remove     func() error
}

// holdings lists all that the deployment has, in an order in which it can be removed.
func (a *account) holdings(ctx context.Context) (found []holding, errLBs error) {
	records, errRecords := a.records(ctx)
	targetGroups, errTargets := nlbs{a}.targetGroups(ctx)
	groups, errGroups := a.groups(ctx)
	ours := func(group string) bool {
		return strings.HasPrefix(aws.ToString(groups[group].GroupName), a.deployment+"-")
	}

	for _, set := range records {
		found = append(found, holding{"record", *set.Name, func() error { return a.changeRecord(ctx, r53types.ChangeActionDelete, set) }})
	}
	for _, lbs := range []balancers{elbs{a}, nlbs{a}} {
		names, err := lbs.names(ctx)
		errLBs = errors.Join(errLBs, err)
		for _, name := range names {
			found = append(found, holding{"ELB", name, func() error { return lbs.remove(ctx, name) }})
		}
	}
	for name, arn := range targetGroups {
		found = append(found, holding{"target group", name, func() error {
			return errOf(a.elbv2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &arn}))
		}})
	}
	for id, group := range groups {
		for _, rule := range group.IpPermissions {
			for _, source := range rule.UserIdGroupPairs {
				// By description too: moto lets a rule outlive the group that it names.
				if ours(*source.GroupId) || aws.ToString(source.Description) == "lbaas:"+a.deployment {
					only := ec2types.IpPermission{IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort, UserIdGroupPairs: []ec2types.UserIdGroupPair{source}}
					found = append(found, holding{"node rule", id, func() error { return a.revoke(ctx, id, only) }})
				}
			}
		}
	}
	for id := range groups {
		if ours(id) {
			found = append(found, holding{"group", id, func() error {
				return errOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
			}})
		}
	}
	return found, errors.Join(errRecords, errLBs, errTargets, errGroups)
}

func (a *account) revoke(ctx context.Context, group string, rules ...ec2types.IpPermission) error {
	return errOf(a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rules}))
}

// purge removes what the deployment has. It succeeds only once it finds nothing.
func (a *account) purge(ctx context.Context) error {
	found, err := a.holdings(ctx)
	for _, h := range found {
		err = errors.Join(err, fmt.Errorf("found %s %s", h.kind, h.name), h.remove())
	}
	return err
}

// holds returns a check that the deployment has just these things of one kind.
func (s *scenario) holds(kind string, want ...string) func() error {
	return func() error {
		found, err := s.aws.holdings(s.ctx)
		var names []string
		for _, h := range found {
			if h.kind == kind {
				names = append(names, h.name)
			}
		}
		return errors.Join(err, rig.Same(kind+"s", names, want))
	}
}

func (s *scenario) holdsNothing() error {
	found, err := s.aws.holdings(s.ctx)
	for _, h := range found {
		err = errors.Join(err, fmt.Errorf("%s %s is left", h.kind, h.name))
	}
	return err
}
