package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// holding is one thing in AWS that belongs to a deployment.
type holding struct {
	kind, name string
	remove     func() error
}

// holdings lists all that the deployment has, in an order in which it can be removed.
func (a *account) holdings(ctx context.Context) (found []holding, _ error) {
	records, errRecords := a.records(ctx)
	elbs, errELBs := a.elbs(ctx)
	groups, errGroups := a.groups(ctx)
	ours := func(group string) bool {
		return strings.HasPrefix(aws.ToString(groups[group].GroupName), a.deployment+"-")
	}

	for _, set := range records {
		found = append(found, holding{"record", *set.Name, func() error { return a.changeRecord(ctx, r53types.ChangeActionDelete, set) }})
	}
	for _, name := range elbs {
		found = append(found, holding{"ELB", name, func() error {
			return errOf(a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &name}))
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
	return found, errors.Join(errRecords, errELBs, errGroups)
}

// elbs returns the names of the ELBs that have the deployment's tag.
func (a *account) elbs(ctx context.Context) (ours []string, _ error) {
	list, err := all(ctx, elb.NewDescribeLoadBalancersPaginator(a.elb, nil),
		func(page *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancerDescription {
			return page.LoadBalancerDescriptions
		})
	if err != nil {
		return nil, err
	}
	for _, described := range list {
		if aws.ToString(described.VPCId) != a.vpc {
			continue
		}
		// One at a time, since another scenario's may go in between.
		tags, err := a.tags(ctx, *described.LoadBalancerName)
		if _, gone := errors.AsType[*elbtypes.AccessPointNotFoundException](err); err != nil && !gone {
			return nil, err
		}
		if tags["lbaas/deployment"] == a.deployment {
			ours = append(ours, *described.LoadBalancerName)
		}
	}
	return ours, nil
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
