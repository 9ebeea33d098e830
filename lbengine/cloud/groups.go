package cloud

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Groups returns those of the groups that are in the VPC. Their rules may be as
// old as the last ListGroups.
func (c *Cloud) Groups(ctx context.Context, ids []string) (map[string]model.Group, error) {
	return c.groups.get(ctx, ids)
}

// ListGroups reads all of the VPC's groups.
func (c *Cloud) ListGroups(ctx context.Context) ([]model.Group, error) {
	groups, err := c.describeGroups(ctx)
	if err != nil {
		return nil, explain(err)
	}
	c.groups.replace(groupEntries(groups))
	return groups, nil
}

func (c *Cloud) fetchGroups(ctx context.Context, ids []string) (entries[model.Group], error) {
	groups, err := c.groupsByID(ctx, ids)
	return groupEntries(groups), err
}

func groupEntries(groups []model.Group) entries[model.Group] {
	all := entries[model.Group]{}
	for _, group := range groups {
		all[group.ID] = entry[model.Group]{value: group}
	}
	return all
}

func (c *Cloud) groupsByID(ctx context.Context, ids []string) ([]model.Group, error) {
	return inChunks(ctx, ids, filterChunk, func(ctx context.Context, ids []string) ([]model.Group, error) {
		return c.describeGroups(ctx, filter("group-id", ids...))
	})
}

// ownGroup returns the zero Group unless the deployment made one of that name.
func (c *Cloud) ownGroup(ctx context.Context, name string) (model.Group, error) {
	groups, err := c.describeGroups(ctx, filter("group-name", name))
	if len(groups) == 0 || !c.Deployment.Made(groups[0].Tags) {
		return model.Group{}, err
	}
	return groups[0], nil
}

func (c *Cloud) describeGroups(ctx context.Context, filters ...types.Filter) ([]model.Group, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.ec2, &ec2.DescribeSecurityGroupsInput{
		Filters: c.inVPC(filters...), MaxResults: aws.Int32(1000),
	})
	return collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []model.Group {
		return model.Map(page.SecurityGroups, groupOf)
	})
}

// CreateGroup makes a group with no rules. If the deployment already has one of
// that name, it returns that one as it is.
func (c *Cloud) CreateGroup(ctx context.Context, name, description string, tags model.Tags) (model.Group, error) {
	made, err := c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId:             &c.Scope.VPC,
		GroupName:         &name,
		Description:       &description,
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeSecurityGroup, Tags: ec2Tags(tags)}},
	})
	group := model.Group{ID: aws.ToString(deref(made).GroupId), Name: name, Tags: tags}
	if duplicate, isDuplicate := err, is("InvalidGroup.Duplicate"); isDuplicate(err) {
		c.recent.mark(name)
		err = c.patiently(ctx, func() (err error) {
			if group, err = c.ownGroup(ctx, name); err == nil && group.ID == "" {
				return duplicate
			}
			return err
		}, excuse{isDuplicate, []string{name}})
	}
	if err != nil {
		return model.Group{}, explain(err)
	}
	c.recent.mark(group.ID)
	c.groups.put(group.ID, entry[model.Group]{value: group})
	return group, nil
}

// DeleteGroup succeeds if the group is already gone.
func (c *Cloud) DeleteGroup(ctx context.Context, id string) error {
	return explain(unless(errOf(c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})), groupNotFound))
}

// Grant adds those of the rules that the group lacks.
func (c *Cloud) Grant(ctx context.Context, group string, rules ...model.Rule) error {
	return c.editRules(ctx, group, rules, "InvalidPermission.Duplicate", func(permissions []types.IpPermission) error {
		return errOf(c.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}))
	})
}

// Revoke removes those of the rules that the group has.
func (c *Cloud) Revoke(ctx context.Context, group string, rules ...model.Rule) error {
	return c.editRules(ctx, group, rules, "InvalidPermission.NotFound", func(permissions []types.IpPermission) error {
		return errOf(c.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}))
	})
}

// editRules gets round EC2 refusing a whole call if one rule needs no edit.
func (c *Cloud) editRules(ctx context.Context, group string, rules []model.Rule, needless string, edit func([]types.IpPermission) error) error {
	named := append(model.Map(rules, func(r model.Rule) string { return r.Group }), group)
	errs := batch.Isolate(rules, func(rules []model.Rule) error {
		return c.patiently(ctx, func() error { return edit(model.Map(rules, permissionOf)) }, excuse{is(groupNotFound), named})
	}, is(needless))
	return explain(cmp.Or(model.Map(errs, func(err error) error { return unless(err, needless) })...))
}

func (c *Cloud) tagGroup(ctx context.Context, group string, tags model.Tags) error {
	return c.patiently(ctx, func() error {
		return errOf(c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{group}, Tags: ec2Tags(tags)}))
	}, excuse{is(groupNotFound), []string{group}})
}

func (c *Cloud) untagGroup(ctx context.Context, change model.UntagGroup) error {
	keys := model.Map(change.Keys, func(key string) types.Tag { return types.Tag{Key: &key} })
	return errOf(c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{change.Group}, Tags: keys}))
}

// groupOf splits the permissions, in which EC2 merges sources, into rules.
func groupOf(g types.SecurityGroup) model.Group {
	group := model.Group{ID: aws.ToString(g.GroupId), Name: aws.ToString(g.GroupName), Description: aws.ToString(g.Description), Tags: tagsOfEC2(g.Tags)}
	for _, p := range g.IpPermissions {
		add := func(rule model.Rule, description *string) {
			rule.Protocol, rule.Description = aws.ToString(p.IpProtocol), aws.ToString(description)
			if rule.Protocol != model.AnyProtocol {
				rule.From, rule.To = aws.ToInt32(p.FromPort), aws.ToInt32(p.ToPort)
			}
			group.Rules = append(group.Rules, rule)
		}
		addRange := func(cidr, description *string) {
			if prefix, err := netip.ParsePrefix(aws.ToString(cidr)); err == nil {
				add(model.Rule{Range: prefix}, description)
			}
		}
		for _, r := range p.IpRanges {
			addRange(r.CidrIp, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			addRange(r.CidrIpv6, r.Description)
		}
		for _, r := range p.PrefixListIds {
			add(model.Rule{PrefixList: aws.ToString(r.PrefixListId)}, r.Description)
		}
		for _, r := range p.UserIdGroupPairs {
			add(model.Rule{Group: aws.ToString(r.GroupId), GroupOwner: aws.ToString(r.UserId)}, r.Description)
		}
	}
	return group
}

func permissionOf(r model.Rule) types.IpPermission {
	p := types.IpPermission{IpProtocol: &r.Protocol}
	if r.Protocol != model.AnyProtocol {
		p.FromPort, p.ToPort = &r.From, &r.To
	}
	description := unlessEmpty(r.Description)
	switch {
	case r.Group != "":
		p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: &r.Group, UserId: unlessEmpty(r.GroupOwner), Description: description}}
	case r.PrefixList != "":
		p.PrefixListIds = []types.PrefixListId{{PrefixListId: &r.PrefixList, Description: description}}
	case r.Range.Addr().Is4():
		p.IpRanges = []types.IpRange{{CidrIp: new(r.Range.String()), Description: description}}
	default:
		p.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(r.Range.String()), Description: description}}
	}
	return p
}

func tagsOfEC2(list []types.Tag) model.Tags {
	return keyed(list, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
}

func ec2Tags(tags model.Tags) []types.Tag {
	return listed(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}
