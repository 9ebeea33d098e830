package sandbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// instanceIDs returns what DescribeInstances lists, over all its pages.
func (a *account) instanceIDs(in ec2.DescribeInstancesInput) (ids []string, err error) {
	for pages := ec2.NewDescribeInstancesPaginator(a.ec2, &in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			for _, i := range reservation.Instances {
				ids = append(ids, *i.InstanceId)
			}
		}
	}
	return ids, nil
}

func TestRulesReadBackMergedAndMasked(t *testing.T) {
	a := newAccount(t)
	id, err := a.createGroup("front")
	succeed(t, err)
	list := a.AddPrefixList("192.0.2.0/24")
	https := fromRanges(443, "10.1.2.3/16")
	https.IpRanges[0].Description = aws.String("the office")
	https.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: aws.String("2001:db8::/32")}}
	https.PrefixListIds = []types.PrefixListId{{PrefixListId: &list}}
	icmp := fromRanges(3, "0.0.0.0/0")
	icmp.IpProtocol, icmp.ToPort = aws.String("icmp"), aws.Int32(4)
	succeed(t,
		a.authorize(id, https, icmp, fromGroup(sandbox.OfficeGroup)),
		a.authorize(id, fromRanges(443, "198.51.100.0/24", "192.0.2.1/32")),
		a.revoke(id, fromRanges(443, "192.0.2.1/32")),
	)

	out, err := a.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("vpc-id", sandbox.VPC), filter("group-name", "front")}})
	succeed(t, err)
	https.IpRanges = []types.IpRange{{CidrIp: aws.String("10.1.0.0/16"), Description: aws.String("the office")}, {CidrIp: aws.String("198.51.100.0/24")}}
	peer := fromGroup(sandbox.OfficeGroup)
	peer.UserIdGroupPairs[0].UserId = aws.String(sandbox.Account)
	equal(t, "groups", out.SecurityGroups, []types.SecurityGroup{{
		GroupId: &id, GroupName: aws.String("front"), Description: aws.String("a test"), VpcId: aws.String(sandbox.VPC), OwnerId: aws.String(sandbox.Account),
		IpPermissions:       []types.IpPermission{https, icmp, peer},
		IpPermissionsEgress: []types.IpPermission{{IpProtocol: aws.String("-1"), IpRanges: []types.IpRange{{CidrIp: aws.String("0.0.0.0/0")}}}},
		Tags:                []types.Tag{{Key: aws.String("made"), Value: aws.String("<here>")}},
	}})

	succeed(t, a.revoke(id, fromRanges(443, "10.1.0.0/16")), a.deleteGroup(id))
	equal(t, "deleted group", a.State().Groups[id], nil)
}

func TestRuleQuotaCountsAddressFamiliesApart(t *testing.T) {
	a := newAccount(t)
	id := a.AddGroup(sandbox.Group{})
	full := fromRanges(80)
	for i := range 60 {
		full.IpRanges = append(full.IpRanges, types.IpRange{CidrIp: new(fmt.Sprintf("10.0.%d.0/24", i))})
		full.Ipv6Ranges = append(full.Ipv6Ranges, types.Ipv6Range{CidrIpv6: new(fmt.Sprintf("2001:db8:%d::/48", i))})
	}
	succeed(t, a.authorize(id, full))
	equal(t, "one more", codeOf(a.authorize(id, fromGroup(id))), "RulesPerSecurityGroupLimitExceeded")
}

func TestEC2Tags(t *testing.T) {
	a := newAccount(t)
	ids := []string{sandbox.OfficeGroup}
	tag := func(key string, value *string) types.Tag { return types.Tag{Key: &key, Value: value} }
	succeed(t,
		errOf(a.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: []types.Tag{tag("a", new("1")), tag("b", new("2")), tag("c", new("3"))}})),
		errOf(a.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{tag("a", nil), tag("b", new("")), tag("c", new("3"))}})),
	)
	equal(t, "tags", a.State().Groups[sandbox.OfficeGroup].Tags, map[string]string{"b": "2"})
}

func TestFilters(t *testing.T) {
	a := newAccount(t)
	star := a.AddInstance(sandbox.Instance{Tags: map[string]string{"name": "a*b"}})
	plain := a.AddInstance(sandbox.Instance{Tags: map[string]string{"name": "a.b"}})
	for name, test := range map[string]struct {
		filters []types.Filter
		want    []string
	}{
		"an unknown id is left out": {[]types.Filter{filter("instance-id", blue[0], "i-00000000")}, blue[:1]},
		"tag value":                 {[]types.Filter{filter("tag:kubernetes.io/cluster/blue", "owned", "shared")}, blue},
		"wildcard in a key":         {[]types.Filter{filter("tag-key", "kubernetes.io/cluster/*")}, slices.Concat(blue, green)},
		"filters are ANDed":         {[]types.Filter{filter("tag-key", "*/green"), filter("subnet-id", sandbox.PrivateSubnets()[1])}, green[1:2]},
		"one character":             {[]types.Filter{filter("tag:name", "a?b")}, []string{star, plain}},
		"escaped wildcard":          {[]types.Filter{filter("tag:name", `a\*b`)}, []string{star}},
		"a dot is a dot":            {[]types.Filter{filter("tag:name", "a.b")}, []string{plain}},
		"case matters":              {[]types.Filter{filter("tag:name", "A*")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := a.instanceIDs(ec2.DescribeInstancesInput{Filters: test.filters, MaxResults: aws.Int32(5)})
			succeed(t, err)
			equal(t, "instances", sorted(got...), sorted(test.want...))
		})
	}
}

func TestSeededNetwork(t *testing.T) {
	a := newAccount(t)
	inVPC := []types.Filter{filter("vpc-id", sandbox.VPC)}
	vpcs, err := a.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{sandbox.VPC}})
	succeed(t, err)
	equal(t, "the VPC's range", *vpcs.Vpcs[0].CidrBlock, "10.0.0.0/16")

	subnets, err := a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: append(inVPC, filter("tag-key", "kubernetes.io/role/elb"))})
	succeed(t, err)
	byZone := map[string]string{}
	for _, s := range subnets.Subnets {
		byZone[*s.AvailabilityZone] = *s.SubnetId
	}
	public := sandbox.PublicSubnets()
	equal(t, "public subnets", byZone, map[string]string{"us-east-1a": public[0], "us-east-1b": public[1], "us-east-1c": public[2]})

	// routed lists what is associated with the table that has the internet gateway.
	routed := func() (associated []string) {
		tables, err := a.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: inVPC})
		succeed(t, err)
		for _, table := range tables.RouteTables {
			if slices.ContainsFunc(table.Routes, func(r types.Route) bool {
				return aws.ToString(r.GatewayId) == a.State().VPCs[sandbox.VPC].InternetGateway
			}) {
				for _, association := range table.Associations {
					associated = append(associated, fmt.Sprint(aws.ToString(association.SubnetId), *association.Main))
				}
			}
		}
		return associated
	}
	equal(t, "routed", routed(), sorted(public[0]+"false", public[1]+"false", public[2]+"false"))
	a.Edit(func(s *sandbox.State) { s.VPCs[sandbox.VPC].PublicMainTable = true })
	equal(t, "routed by the main table", routed(), []string{"true"})

	out, err := a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: blue[1:2]})
	succeed(t, err)
	node := out.Reservations[0].Instances[0]
	equal(t, "node", []string{string(node.State.Name), *node.Placement.AvailabilityZone, *node.VpcId, *node.SecurityGroups[0].GroupId, *node.Tags[0].Key},
		[]string{"running", "us-east-1b", sandbox.VPC, sandbox.NodeGroup("blue"), "kubernetes.io/cluster/blue"})
}

func TestEC2Refusals(t *testing.T) {
	const invalid = "InvalidParameterValue"
	a := newAccount(t)
	office, peer := sandbox.OfficeGroup, a.AddGroup(sandbox.Group{})
	succeed(t, a.create(), a.authorize(office, fromGroup(peer)))
	list := func(in ec2.DescribeInstancesInput) func() error {
		return func() error { return errOf(a.instanceIDs(in)) }
	}
	hundred := slices.Repeat([]string{"x"}, 100)

	a.refuses(t, []refusal{
		{"name in another case", "InvalidGroup.Duplicate", func() error { return errOf(a.createGroup("OFFICE")) }},
		{"name like an id", invalid, func() error { return errOf(a.createGroup("sg-a")) }},
		{"apostrophe in a name", invalid, func() error { return errOf(a.createGroup("shop's")) }},
		{"deleting an unknown group", "InvalidGroup.NotFound", func() error { return a.deleteGroup("sg-00000000") }},
		{"deleting an ELB's group", "DependencyViolation", func() error { return a.deleteGroup(office) }},
		{"deleting a node's group", "DependencyViolation", func() error { return a.deleteGroup(sandbox.NodeGroup("blue")) }},
		{"deleting a group that a rule names", "DependencyViolation", func() error { return a.deleteGroup(peer) }},
		{"one rule already there", "InvalidPermission.Duplicate", func() error { return a.authorize(office, fromRanges(80, "10.0.0.0/8", "203.0.113.9/24")) }},
		{"one rule twice", invalid, func() error { return a.authorize(office, fromRanges(80, "10.0.0.0/8"), fromRanges(80, "10.1.0.0/8")) }},
		{"IPv6 among IPv4", invalid, func() error { return a.authorize(office, fromRanges(80, "::/0")) }},
		{"port 70000", invalid, func() error { return a.authorize(office, fromRanges(70000, "10.0.0.0/8")) }},
		{"unknown source group", "InvalidGroup.NotFound", func() error { return a.authorize(office, fromGroup("sg-00000000")) }},
		{"no rules", "MissingParameter", func() error { return a.authorize(office) }},
		{"one rule not there", "InvalidPermission.NotFound", func() error { return a.revoke(office, fromRanges(80, "203.0.113.0/24", "10.0.0.0/8")) }},
		{"unknown instance", "InvalidInstanceID.NotFound", list(ec2.DescribeInstancesInput{InstanceIds: []string{blue[0], "i-00000000"}})},
		{"malformed instance", "InvalidInstanceID.Malformed", list(ec2.DescribeInstancesInput{InstanceIds: []string{"node-1"}})},
		{"ids with a page size", "InvalidParameterCombination", list(ec2.DescribeInstancesInput{InstanceIds: blue, MaxResults: aws.Int32(5)})},
		{"unknown filter", invalid, list(ec2.DescribeInstancesInput{Filters: []types.Filter{filter("colour", "blue")}})},
		{"201 filter values", "FilterLimitExceeded", list(ec2.DescribeInstancesInput{Filters: []types.Filter{
			filter("vpc-id", hundred...), filter("subnet-id", hundred...), filter("tag-key", "x"),
		}})},
		{"101 route tables a page", invalid, func() error {
			return errOf(a.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{MaxResults: aws.Int32(101)}))
		}},
	})
}
