package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	publicRole  = "kubernetes.io/role/elb"
	privateRole = "kubernetes.io/role/internal-elb"
)

// account reads a target through the SDK, on behalf of one deployment.
type account struct {
	elb     *elb.Client
	elbv2   *elbv2.Client
	ec2     *ec2.Client
	route53 *route53.Client

	vpc, deployment string
	zoneID          string              // empty with no zone
	subnets         map[string][]string // by role tag
	groupsOf        map[string][]string // by instance
}

func openAccount(ctx context.Context, tg target, deployment string) (*account, error) {
	a := &account{
		elb: elb.NewFromConfig(tg.config), elbv2: elbv2.NewFromConfig(tg.config),
		ec2: ec2.NewFromConfig(tg.config), route53: route53.NewFromConfig(tg.config),
		vpc: tg.vpc, deployment: deployment, subnets: map[string][]string{}, groupsOf: map[string][]string{},
	}
	subnets, err := a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: a.inVPC()})
	if err != nil {
		return nil, err
	}
	for _, subnet := range subnets.Subnets {
		for _, tag := range subnet.Tags {
			a.subnets[*tag.Key] = append(a.subnets[*tag.Key], *subnet.SubnetId)
		}
	}
	if len(a.subnets[publicRole]) < 2 || len(a.subnets[privateRole]) == 0 {
		return nil, fmt.Errorf("%s needs subnets tagged %s in two zones, and one tagged %s", a.vpc, publicRole, privateRole)
	}

	nodes, err := a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: tg.bothClusters()})
	if err != nil {
		return nil, err
	}
	for _, reservation := range nodes.Reservations {
		for _, node := range reservation.Instances {
			for _, group := range node.SecurityGroups {
				a.groupsOf[*node.InstanceId] = append(a.groupsOf[*node.InstanceId], *group.GroupId)
			}
		}
	}
	if tg.zone != "" {
		a.zoneID, err = a.findZone(ctx, tg.zone)
	}
	return a, err
}

func (a *account) inVPC() []ec2types.Filter {
	return []ec2types.Filter{{Name: new("vpc-id"), Values: []string{a.vpc}}}
}

func (a *account) findZone(ctx context.Context, name string) (string, error) {
	zones, err := all(ctx, route53.NewListHostedZonesPaginator(a.route53, nil),
		func(page *route53.ListHostedZonesOutput) []r53types.HostedZone { return page.HostedZones })
	if err != nil {
		return "", err
	}
	for _, z := range zones {
		if *z.Name == name+"." && !z.Config.PrivateZone {
			return *z.Id, nil
		}
	}
	return "", fmt.Errorf("the account has no public hosted zone %s", name)
}

// groups returns all the VPC's security groups, by id.
func (a *account) groups(ctx context.Context) (map[string]ec2types.SecurityGroup, error) {
	list, err := all(ctx, ec2.NewDescribeSecurityGroupsPaginator(a.ec2, &ec2.DescribeSecurityGroupsInput{Filters: a.inVPC()}),
		func(page *ec2.DescribeSecurityGroupsOutput) []ec2types.SecurityGroup { return page.SecurityGroups })
	byID := map[string]ec2types.SecurityGroup{}
	for _, group := range list {
		byID[*group.GroupId] = group
	}
	return byID, err
}

// records returns the record sets that have the deployment in their name.
func (a *account) records(ctx context.Context) ([]r53types.ResourceRecordSet, error) {
	if a.zoneID == "" {
		return nil, nil
	}
	sets, err := all(ctx, route53.NewListResourceRecordSetsPaginator(a.route53, &route53.ListResourceRecordSetsInput{HostedZoneId: &a.zoneID}),
		func(page *route53.ListResourceRecordSetsOutput) []r53types.ResourceRecordSet {
			return page.ResourceRecordSets
		})
	return slices.DeleteFunc(sets, func(set r53types.ResourceRecordSet) bool { return !strings.Contains(*set.Name, a.deployment) }), err
}

func (a *account) changeRecord(ctx context.Context, action r53types.ChangeAction, set r53types.ResourceRecordSet) error {
	return errOf(a.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &a.zoneID,
		ChangeBatch:  &r53types.ChangeBatch{Changes: []r53types.Change{{Action: action, ResourceRecordSet: &set}}},
	}))
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

func all[Item, Page, Options any](ctx context.Context, pages paginator[Page, Options], itemsOf func(Page) []Item) (items []Item, err error) {
	for err == nil && pages.HasMorePages() {
		var page Page
		if page, err = pages.NextPage(ctx); err == nil {
			items = append(items, itemsOf(page)...)
		}
	}
	return items, err
}

func errOf[Reply any](_ Reply, err error) error { return err }
