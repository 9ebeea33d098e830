package cloud

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// describeNLBs reads the named NLB, or all with no name, and keeps the VPC's.
func (c *Cloud) describeNLBs(ctx context.Context, names ...string) ([]model.ELB, error) {
	pages := elbv2.NewDescribeLoadBalancersPaginator(c.nlb, &elbv2.DescribeLoadBalancersInput{Names: names})
	return collect(ctx, pages, func(page *elbv2.DescribeLoadBalancersOutput) []model.ELB {
		return model.Map(model.Filter(page.LoadBalancers, func(d types.LoadBalancer) bool {
			return aws.ToString(d.VpcId) == c.Scope.VPC && d.Type == types.LoadBalancerTypeEnumNetwork
		}), nlbOf)
	})
}

// readNLB reads an NLB in full or, if there is none, what is left of it.
func (c *Cloud) readNLB(ctx context.Context, at model.Locator) (model.ELB, error) {
	found, err := c.describeNLBs(ctx, at.Name)
	if err = unless(err, elbNotFound); err != nil {
		return model.ELB{}, err
	}
	e := model.ELB{NLB: true, Name: at.Name}
	if found != nil {
		e = found[0]
	}
	var described []types.TargetGroup
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { described, err = c.targetGroupsAt(gctx, e.ARN, at.TargetGroups); return err })
	g.Go(func() (err error) {
		if usesNodeGroups(e, at) {
			e.NodeGroups, err = c.describeGroups(gctx)
		} else {
			e.NodeGroups, err = c.groupsByID(gctx, e.Groups)
		}
		return err
	})
	if err := g.Wait(); err != nil {
		return model.ELB{}, err
	}
	e.TargetGroups = targetGroupsOf(at, described)
	tagged, err := c.tagNLBs(ctx, []model.ELB{e})
	if err != nil {
		return model.ELB{}, err
	} else if tagged == nil {
		return model.ELB{}, wentAway(at.Name)
	}
	return c.nlbDetails(ctx, tagged[0])
}

// usesNodeGroups reports whether an NLB may have rules of its own in any group.
func usesNodeGroups(e model.ELB, at model.Locator) bool {
	return e.Groupless() || model.Adoptable(e.Name) || at.External
}

// targetGroupsAt reads the groups that an NLB leads to, and those with the names.
func (c *Cloud) targetGroupsAt(ctx context.Context, arn string, names []string) (groups []types.TargetGroup, err error) {
	if arn != "" {
		groups, err = c.describeTargetGroups(ctx, elbv2.DescribeTargetGroupsInput{LoadBalancerArn: &arn})
		if err = unless(err, targetGroupNotFound); err != nil {
			return nil, err
		}
	}
	names = model.Without(names, model.Map(groups, func(g types.TargetGroup) string { return aws.ToString(g.TargetGroupName) }))
	more, err := existing(ctx, names, is(targetGroupNotFound), func(ctx context.Context, names []string) ([]types.TargetGroup, error) {
		return c.describeTargetGroups(ctx, elbv2.DescribeTargetGroupsInput{Names: names})
	})
	return append(groups, more...), err
}

func (c *Cloud) describeTargetGroups(ctx context.Context, input elbv2.DescribeTargetGroupsInput) ([]types.TargetGroup, error) {
	return collect(ctx, elbv2.NewDescribeTargetGroupsPaginator(c.nlb, &input), func(page *elbv2.DescribeTargetGroupsOutput) []types.TargetGroup {
		return model.Filter(page.TargetGroups, func(g types.TargetGroup) bool { return aws.ToString(g.VpcId) == c.Scope.VPC })
	})
}

// targetGroupsOf picks those that an NLB leads to, and its own that nothing does.
func targetGroupsOf(at model.Locator, described []types.TargetGroup) []model.TargetGroup {
	return model.Map(model.Filter(described, func(g types.TargetGroup) bool {
		if len(g.LoadBalancerArns) == 0 {
			return slices.Contains(at.TargetGroups, aws.ToString(g.TargetGroupName))
		}
		return nameIn(g.LoadBalancerArns[0]) == at.Name
	}), targetGroupOf)
}

// tagNLBs adds the tags of NLBs and their target groups, and drops any that have gone.
func (c *Cloud) tagNLBs(ctx context.Context, nlbs []model.ELB) ([]model.ELB, error) {
	var arns []string
	for _, e := range nlbs {
		arns = append(append(arns, e.ARN), model.Map(e.TargetGroups, func(g model.TargetGroup) string { return g.ARN })...)
	}
	described, err := existing(ctx, model.Without(arns, []string{""}), is(elbNotFound, targetGroupNotFound),
		func(ctx context.Context, arns []string) ([]types.TagDescription, error) {
			reply, err := c.nlb.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
			return deref(reply).TagDescriptions, err
		})
	tags := map[string]model.Tags{}
	for _, d := range described {
		tags[aws.ToString(d.ResourceArn)] = keyed(d.Tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
	}
	nlbs = model.Map(nlbs, func(e model.ELB) model.ELB {
		groups := model.Map(e.TargetGroups, func(g model.TargetGroup) model.TargetGroup { g.Tags = tags[g.ARN]; return g })
		e.Tags, e.TargetGroups = tags[e.ARN], model.Filter(groups, func(g model.TargetGroup) bool { return g.Tags != nil })
		return e
	})
	return model.Filter(nlbs, func(e model.ELB) bool { return e.Tags != nil || !e.Exists() }), err
}

// nlbDetails takes two calls for the NLB, two for each target group, and one for
// each TLS listener.
func (c *Cloud) nlbDetails(ctx context.Context, e model.ELB) (model.ELB, error) {
	g, ctx := errgroup.WithContext(ctx)
	if e.Exists() {
		g.Go(func() (err error) { e.Routes, err = c.routes(ctx, e.ARN); return err })
		g.Go(func() error {
			reply, err := c.nlb.DescribeLoadBalancerAttributes(ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &e.ARN})
			e.Attributes = nlbAttributesOf(deref(reply).Attributes)
			return err
		})
	}
	e.TargetGroups = slices.Clone(e.TargetGroups)
	for i := range e.TargetGroups {
		group := &e.TargetGroups[i]
		g.Go(func() error {
			reply, err := c.nlb.DescribeTargetGroupAttributes(ctx, &elbv2.DescribeTargetGroupAttributesInput{TargetGroupArn: &group.ARN})
			group.Attributes = targetAttributesOf(deref(reply).Attributes)
			return err
		})
		g.Go(func() error {
			targets, err := c.targets(ctx, group.ARN)
			group.Targets = model.SortTargets(model.Map(targets, func(d types.TargetHealthDescription) model.Target {
				return model.Target{Instance: aws.ToString(deref(d.Target).Id), Port: cmp.Or(aws.ToInt32(deref(d.Target).Port), group.Port)}
			}))
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return model.ELB{}, err
	}
	e.Derive()
	return withAccess(e, groupEntries(e.NodeGroups)), nil
}

func (c *Cloud) routes(ctx context.Context, arn string) (map[int32]model.Route, error) {
	pages := elbv2.NewDescribeListenersPaginator(c.nlb, &elbv2.DescribeListenersInput{LoadBalancerArn: &arn})
	listeners, err := collect(ctx, pages, func(page *elbv2.DescribeListenersOutput) []types.Listener { return page.Listeners })
	if err != nil {
		return nil, err
	}
	routes := map[int32]model.Route{}
	for _, l := range listeners {
		route := routeOf(l)
		if route.Protocol.Secure() {
			pages := elbv2.NewDescribeListenerCertificatesPaginator(c.nlb, &elbv2.DescribeListenerCertificatesInput{ListenerArn: l.ListenerArn})
			all, err := collect(ctx, pages, func(page *elbv2.DescribeListenerCertificatesOutput) []types.Certificate { return page.Certificates })
			if err != nil {
				return nil, err
			}
			extra := model.Filter(all, func(c types.Certificate) bool { return !aws.ToBool(c.IsDefault) })
			route.ExtraCertificates = model.Union(model.Map(extra, func(c types.Certificate) string { return aws.ToString(c.CertificateArn) }))
		}
		routes[aws.ToInt32(l.Port)] = route
	}
	return routes, nil
}

// targets leaves out those that are deregistered, which stay listed while they drain.
func (c *Cloud) targets(ctx context.Context, groupARN string) ([]types.TargetHealthDescription, error) {
	reply, err := c.nlb.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &groupARN})
	return model.Filter(deref(reply).TargetHealthDescriptions, func(d types.TargetHealthDescription) bool {
		h := deref(d.TargetHealth)
		return h.State != types.TargetHealthStateEnumDraining && h.Reason != types.TargetHealthReasonEnumDeregistrationInProgress &&
			h.Reason != types.TargetHealthReasonEnumNotRegistered
	}), err
}

// nlbHealth takes an instance to be in service if it is in every target group that has it.
func (c *Cloud) nlbHealth(ctx context.Context, e model.ELB) (health []model.Health, err error) {
	if e.TargetGroups == nil && e.Exists() {
		described, err := c.targetGroupsAt(ctx, e.ARN, nil)
		if err != nil {
			return nil, err
		}
		e.TargetGroups = model.Map(described, targetGroupOf)
	}
	arns := model.Map(model.Filter(e.TargetGroups, func(g model.TargetGroup) bool { return g.Attached }), func(g model.TargetGroup) string { return g.ARN })
	targets, err := inChunks(ctx, arns, 1, func(ctx context.Context, arn []string) ([]types.TargetHealthDescription, error) {
		return c.targets(ctx, arn[0])
	})
	worst := map[string]model.Health{}
	for _, d := range targets {
		id, h := aws.ToString(deref(d.Target).Id), deref(d.TargetHealth)
		if h.State != types.TargetHealthStateEnumHealthy {
			worst[id] = model.Health{InstanceID: id, State: model.OutOfService, Reason: cmp.Or(aws.ToString(h.Description), string(h.State))}
		} else if _, seen := worst[id]; !seen {
			worst[id] = model.Health{InstanceID: id, State: model.InService}
		}
	}
	for _, h := range worst {
		health = append(health, h)
	}
	return health, err
}
