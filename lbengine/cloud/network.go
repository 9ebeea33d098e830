package cloud

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// filterChunk keeps a call under EC2's limit of 200 filter values.
const filterChunk = 190

// Instances returns an entry for each id. One that is not in the VPC has a
// State that says so.
func (c *Cloud) Instances(ctx context.Context, ids []string) (map[string]model.Instance, error) {
	return c.instances.get(ctx, ids)
}

// RecheckInstances has the instances that were not running read again when they
// are next asked for.
func (c *Cloud) RecheckInstances() {
	c.instances.forget(func(_ string, e entry[model.Instance]) bool { return !e.doubted.IsZero() })
}

func (c *Cloud) fetchInstances(ctx context.Context, ids []string) (entries[model.Instance], error) {
	// Unlike InstanceIds, the filter does not fail the call over one unknown id.
	described, err := inChunks(ctx, ids, filterChunk, func(ctx context.Context, ids []string) ([]types.Instance, error) {
		pages := ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{
			Filters: c.inVPC(filter("instance-id", ids...)), MaxResults: aws.Int32(1000),
		})
		return collect(ctx, pages, func(page *ec2.DescribeInstancesOutput) (instances []types.Instance) {
			for _, reservation := range page.Reservations {
				instances = append(instances, reservation.Instances...)
			}
			return instances
		})
	})
	if err != nil {
		return nil, err
	}
	instances := model.Map(described, instanceOf)

	var several []string
	for _, instance := range instances {
		if len(instance.Groups) > 1 {
			several = append(several, instance.Groups...)
		}
	}
	groups, err := c.groups.get(ctx, model.Union(several))
	if err != nil {
		return nil, err
	}

	found := entries[model.Instance]{}
	for _, id := range ids {
		found[id] = instanceEntry(model.Instance{ID: id, State: "not in the VPC"})
	}
	for _, instance := range instances {
		instance.ClusterGroups = model.Filter(instance.Groups, func(id string) bool { return groups[id].Tags.Clusters() != nil })
		found[instance.ID] = instanceEntry(instance)
	}
	return found, nil
}

func instanceEntry(instance model.Instance) entry[model.Instance] {
	if instance.State != model.Running {
		return entry[model.Instance]{instance, time.Now()}
	}
	return entry[model.Instance]{value: instance}
}

func instanceOf(i types.Instance) model.Instance {
	groups := i.SecurityGroups
	for _, nic := range i.NetworkInterfaces {
		// An ELB sends to the primary interface.
		if nic.Attachment != nil && aws.ToInt32(nic.Attachment.DeviceIndex) == 0 && len(nic.Groups) > 0 {
			groups = nic.Groups
		}
	}
	return model.Instance{
		ID:       aws.ToString(i.InstanceId),
		Zone:     aws.ToString(deref(i.Placement).AvailabilityZone),
		Clusters: tagsOfEC2(i.Tags).Clusters(),
		State:    string(deref(i.State).Name),
		Groups:   model.Union(model.Map(groups, func(g types.GroupIdentifier) string { return aws.ToString(g.GroupId) })),
	}
}

// Subnets returns the VPC's subnets, by id.
func (c *Cloud) Subnets(ctx context.Context) ([]model.Subnet, error) {
	found, err := c.subnets.get(ctx, []string{c.Scope.VPC})
	return found[c.Scope.VPC], err
}

// RecheckSubnets has the subnets read again when they are next asked for.
func (c *Cloud) RecheckSubnets() { c.subnets.clear() }

func (c *Cloud) fetchSubnets(ctx context.Context, _ []string) (entries[[]model.Subnet], error) {
	var described []types.Subnet
	var tables []types.RouteTable
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		pages := ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{Filters: c.inVPC()})
		described, err = collect(ctx, pages, func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
		return err
	})
	g.Go(func() (err error) {
		pages := ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: c.inVPC()})
		tables, err = collect(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	public := publicSubnets(tables)
	subnets := model.Map(described, func(s types.Subnet) model.Subnet {
		id, zone := aws.ToString(s.SubnetId), aws.ToString(s.AvailabilityZone)
		cidr, _ := netip.ParsePrefix(aws.ToString(s.CidrBlock)) // one with IPv6 alone has none
		return model.Subnet{
			ID:     id,
			Range:  cidr,
			Zone:   zone,
			Public: public(id),
			// An ordinary zone is named by its region and one letter.
			Edge:          len(zone) != len(c.Scope.Region)+1 || aws.ToString(s.OutpostArn) != "",
			FreeAddresses: aws.ToInt32(s.AvailableIpAddressCount),
			Tags:          tagsOfEC2(s.Tags),
		}
	})
	slices.SortFunc(subnets, func(a, b model.Subnet) int { return cmp.Compare(a.ID, b.ID) })
	return entries[[]model.Subnet]{c.Scope.VPC: {value: subnets}}, nil
}

// publicSubnets returns a test of whether a subnet's route table, which is the
// main one unless it has its own, leads to an internet gateway.
func publicSubnets(tables []types.RouteTable) func(subnet string) bool {
	var main bool
	own := map[string]bool{}
	for _, table := range tables {
		public := slices.ContainsFunc(table.Routes, func(r types.Route) bool { return strings.HasPrefix(aws.ToString(r.GatewayId), "igw-") })
		for _, association := range table.Associations {
			if aws.ToBool(association.Main) {
				main = public
			}
			own[aws.ToString(association.SubnetId)] = public
		}
	}
	return func(subnet string) bool {
		public, ok := own[subnet]
		return public || !ok && main
	}
}

func (c *Cloud) inVPC(more ...types.Filter) []types.Filter {
	return append(more, filter("vpc-id", c.Scope.VPC))
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}
