package cloud

import (
	"context"
	"errors"
	"net/netip"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// This file has the calls that only `lbaas doctor` makes. None changes anything.

// Caller returns the ARN that AWS takes the Cloud for.
func (c *Cloud) Caller(ctx context.Context) (string, error) {
	reply, err := sts.NewFromConfig(c.identity.own, func(o *sts.Options) { o.Credentials = c.identity }).GetCallerIdentity(ctx, nil)
	return aws.ToString(deref(reply).Arn), explain(err)
}

// ClusterNodes reads the VPC's running instances that are tagged as some cluster's.
func (c *Cloud) ClusterNodes(ctx context.Context) ([]model.Instance, error) {
	pages := ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{
		Filters: c.inVPC(filter("instance-state-name", model.Running)), MaxResults: aws.Int32(1000),
	})
	ids, err := collect(ctx, pages, func(page *ec2.DescribeInstancesOutput) (ids []string) {
		for _, reservation := range page.Reservations {
			for _, instance := range model.Map(reservation.Instances, instanceOf) {
				if instance.Clusters != nil {
					ids = append(ids, instance.ID)
				}
			}
		}
		return ids
	})
	if err != nil {
		return nil, explain(err)
	}
	found, err := c.Instances(ctx, ids) // which also tells their groups apart
	return model.Map(model.Union(ids), func(id string) model.Instance { return found[id] }), err
}

// Quota is a limit of the account in the region, and its use by all VPCs.
type Quota struct {
	Name        string // as Service Quotas has it
	Used, Limit int    // the limit is -1 if AWS does not state it
}

// Quotas reads those on load balancers of both kinds, and on target groups.
func (c *Cloud) Quotas(ctx context.Context) (_ []Quota, err error) {
	defer func() { err = explain(err) }()
	classicLimits, err := c.elb.DescribeAccountLimits(ctx, &elb.DescribeAccountLimitsInput{})
	if err != nil {
		return nil, err
	}
	limits := keyed(classicLimits.Limits, func(l elbtypes.Limit) (_, _ *string) { return l.Name, l.Max })
	others, err := collect(ctx, elbv2.NewDescribeAccountLimitsPaginator(c.nlb, nil), func(page *elbv2.DescribeAccountLimitsOutput) []types.Limit { return page.Limits })
	if err != nil {
		return nil, err
	}
	for _, l := range others {
		limits[deref(l.Name)] = deref(l.Max)
	}
	classics, err := collect(ctx, elb.NewDescribeLoadBalancersPaginator(c.elb, nil), func(page *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancerDescription {
		return page.LoadBalancerDescriptions
	})
	if err != nil {
		return nil, err
	}
	nlbs, err := collect(ctx, elbv2.NewDescribeLoadBalancersPaginator(c.nlb, nil), func(page *elbv2.DescribeLoadBalancersOutput) []types.LoadBalancer {
		return model.Filter(page.LoadBalancers, func(d types.LoadBalancer) bool { return d.Type == types.LoadBalancerTypeEnumNetwork })
	})
	if err != nil {
		return nil, err
	}
	groups, err := collect(ctx, elbv2.NewDescribeTargetGroupsPaginator(c.nlb, nil), func(page *elbv2.DescribeTargetGroupsOutput) []types.TargetGroup {
		return page.TargetGroups
	})
	quota := func(name, key string, used int) Quota {
		limit, err := strconv.Atoi(limits[key])
		if err != nil {
			limit = -1
		}
		return Quota{name, used, limit}
	}
	return []Quota{
		quota("Classic Load Balancers per Region", "classic-load-balancers", len(classics)),
		quota("Network Load Balancers per Region", "network-load-balancers", len(nlbs)),
		quota("Target Groups per Region", "target-groups", len(groups)),
	}, err
}

// MayCreateGroup asks EC2, by a dry run, whether the deployment may make a tagged group.
func (c *Cloud) MayCreateGroup(ctx context.Context) (bool, error) {
	tags := ec2Tags(model.Tags{model.DeploymentTag: string(c.Deployment)})
	return permitted(errOf(c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		DryRun: new(true), VpcId: &c.Scope.VPC, GroupName: new(c.Deployment.FrontGroup("dry-run")), Description: new("A dry run"),
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: tags}},
	})))
}

// MayEditRules asks EC2, by dry runs, whether rules of a group may be granted and revoked.
func (c *Cloud) MayEditRules(ctx context.Context, group string) (bool, error) {
	// The rule admits nobody, in case the endpoint is a stand-in that knows no dry runs.
	rule := []ec2types.IpPermission{permissionOf(model.Rule{Protocol: "tcp", From: 9, To: 9, Range: netip.MustParsePrefix("127.0.0.1/32")})}
	may, err := permitted(errOf(c.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{DryRun: new(true), GroupId: &group, IpPermissions: rule})))
	if !may {
		return false, err
	}
	return permitted(errOf(c.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{DryRun: new(true), GroupId: &group, IpPermissions: rule})))
}

// permitted reads the answer to a dry run, which is an error either way.
func permitted(err error) (bool, error) {
	switch {
	case err == nil:
		return false, errors.New("the endpoint is not EC2: it has carried out a dry run as if it were real")
	case code(err) == "DryRunOperation":
		return true, nil
	case code(err) == "UnauthorizedOperation":
		return false, nil
	}
	return false, explain(err)
}
