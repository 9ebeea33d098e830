package cloud

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// tagChunk is the most ELBs that DescribeTags takes.
const tagChunk = 20

// ListELBs reads the VPC's ELBs, without tags, attributes or PROXY settings.
func (c *Cloud) ListELBs(ctx context.Context) ([]model.ELB, error) {
	described, err := c.describeELBs(ctx)
	return model.Map(described, c.elbOf), explain(err)
}

// Read reads one LB's ELB and front group in full. Either may not exist.
func (c *Cloud) Read(ctx context.Context, name string) (model.Observed, error) {
	var (
		o          model.Observed
		tags       map[string]model.Tags
		attributes model.Attributes
		groups     []model.Group
	)
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		described, err := c.describeELBs(gctx, name)
		if err != nil || len(described) == 0 {
			return unless(err, elbNotFound)
		}
		more, gctx := errgroup.WithContext(gctx)
		more.Go(func() (err error) { o.ELB, err = c.withProxyPorts(gctx, described[0]); return err })
		more.Go(func() (err error) { tags, err = c.Tags(gctx, name); return err })
		more.Go(func() (err error) { attributes, err = c.Attributes(gctx, name); return err })
		more.Go(func() (err error) { groups, err = c.groupsByID(gctx, described[0].SecurityGroups); return err })
		if err := more.Wait(); err != nil {
			return err
		}
		if tags[name] == nil {
			return model.Problemf(model.Stale, "", "%s went away while it was being read", name)
		}
		o.ELB.Tags, o.ELB.Attributes = tags[name], attributes
		o.ELB = withAccess(o.ELB, groupEntries(groups))
		return nil
	})
	g.Go(func() (err error) { o.Front, err = c.ownGroup(gctx, c.Deployment.FrontGroup(name)); return err })
	if err := g.Wait(); err != nil {
		return model.Observed{}, explain(err)
	}
	return o, nil
}

// Tags returns the tags of those of the ELBs that exist.
func (c *Cloud) Tags(ctx context.Context, names ...string) (map[string]model.Tags, error) {
	described, err := inChunks(ctx, names, tagChunk, func(ctx context.Context, names []string) (found []types.TagDescription, _ error) {
		// One ELB deleted since it was listed fails the whole call.
		errs := batch.Isolate(names, func(names []string) error {
			reply, err := c.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
			found = append(found, deref(reply).TagDescriptions...)
			return err
		}, is(elbNotFound))
		return found, cmp.Or(model.Filter(errs, func(err error) bool { return !is(elbNotFound)(err) })...)
	})
	all := map[string]model.Tags{}
	for _, d := range described {
		tags := model.Tags{}
		for _, tag := range d.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		all[aws.ToString(d.LoadBalancerName)] = tags
	}
	return all, explain(err)
}

// Attributes reads an ELB's attributes, which no bulk call returns.
func (c *Cloud) Attributes(ctx context.Context, name string) (model.Attributes, error) {
	reply, err := c.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: &name})
	return attributesOf(deref(deref(reply).LoadBalancerAttributes)), explain(err)
}

// Health reads the state of an ELB's instances.
func (c *Cloud) Health(ctx context.Context, name string) ([]model.Health, error) {
	reply, err := c.elb.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &name})
	health := model.Map(deref(reply).InstanceStates, func(s types.InstanceState) model.Health {
		h := model.Health{InstanceID: aws.ToString(s.InstanceId), State: aws.ToString(s.State), Reason: aws.ToString(s.Description)}
		if h.Reason == "N/A" {
			h.Reason = ""
		}
		return h
	})
	slices.SortFunc(health, func(a, b model.Health) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return health, explain(err)
}

// describeELBs reads the named ELBs, or all with no names, and keeps the VPC's.
func (c *Cloud) describeELBs(ctx context.Context, names ...string) ([]types.LoadBalancerDescription, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{LoadBalancerNames: names})
	return collect(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) []types.LoadBalancerDescription {
		return model.Filter(page.LoadBalancerDescriptions, func(d types.LoadBalancerDescription) bool {
			return aws.ToString(d.VPCId) == c.Scope.VPC
		})
	})
}

// withProxyPorts converts a description, and finds out which node ports get the
// PROXY header. That takes a call only if someone else has named a policy.
func (c *Cloud) withProxyPorts(ctx context.Context, d types.LoadBalancerDescription) (model.ELB, error) {
	proxies := []string{model.ProxyPolicy}
	if slices.ContainsFunc(d.BackendServerDescriptions, func(b types.BackendServerDescription) bool {
		return model.Without(b.PolicyNames, proxies) != nil
	}) {
		reply, err := c.elb.DescribeLoadBalancerPolicies(ctx, &elb.DescribeLoadBalancerPoliciesInput{LoadBalancerName: d.LoadBalancerName})
		if err != nil {
			return model.ELB{}, err
		}
		for _, policy := range model.Filter(reply.PolicyDescriptions, turnsProxyOn) {
			proxies = append(proxies, aws.ToString(policy.PolicyName))
		}
	}
	e := c.elbOf(d)
	for _, backend := range d.BackendServerDescriptions {
		if model.Common(backend.PolicyNames, proxies) != nil {
			e.ProxyPorts = model.Union(e.ProxyPorts, []int32{aws.ToInt32(backend.InstancePort)})
		}
	}
	e.SetListeners(e.Listeners)
	return e, nil
}

// withAccess adds whom the ELB's groups let in.
func withAccess(e model.ELB, groups entries[model.Group]) model.ELB {
	for _, id := range e.Groups {
		for _, rule := range groups[id].value.Rules {
			for _, l := range e.Listeners {
				if rule.Range.Addr().Is4() && rule.AdmitsPort(l.Port) {
					e.Admits = append(e.Admits, rule.Range)
				}
				if rule.Range == model.Everyone && rule.AdmitsPort(l.Port) {
					e.OpenPorts = append(e.OpenPorts, l.Port)
				}
			}
		}
	}
	slices.SortFunc(e.Admits, netip.Prefix.Compare)
	e.Admits = slices.Compact(e.Admits)
	return e
}
