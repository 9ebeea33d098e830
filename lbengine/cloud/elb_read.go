package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// readClassic reads a Classic ELB in full, if there is one.
func (c *Cloud) readClassic(ctx context.Context, name string) (model.ELB, error) {
	described, err := c.describeELBs(ctx, name)
	if err != nil || len(described) == 0 {
		return model.ELB{}, unless(err, elbNotFound)
	}
	var (
		e          model.ELB
		tags       map[string]model.Tags
		attributes model.Attributes
		groups     []model.Group
	)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { e, err = c.withProxyPorts(ctx, described[0]); return err })
	g.Go(func() (err error) { tags, err = c.classicTags(ctx, name); return err })
	g.Go(func() (err error) { attributes, err = c.classicAttributes(ctx, name); return err })
	g.Go(func() (err error) { groups, err = c.groupsByID(ctx, described[0].Groups); return err })
	if err := g.Wait(); err != nil {
		return model.ELB{}, err
	}
	if e.Tags, e.Attributes = tags[name], attributes; e.Tags == nil {
		return model.ELB{}, wentAway(name)
	}
	return withAccess(e, groupEntries(groups)), nil
}

// classicTags returns the tags of those of the ELBs that exist.
func (c *Cloud) classicTags(ctx context.Context, names ...string) (map[string]model.Tags, error) {
	described, err := existing(ctx, names, is(elbNotFound), func(ctx context.Context, names []string) ([]types.TagDescription, error) {
		reply, err := c.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
		return deref(reply).TagDescriptions, err
	})
	all := map[string]model.Tags{}
	for _, d := range described {
		all[aws.ToString(d.LoadBalancerName)] = keyed(d.Tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
	}
	return all, err
}

func (c *Cloud) classicAttributes(ctx context.Context, name string) (model.Attributes, error) {
	reply, err := c.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: &name})
	return attributesOf(deref(deref(reply).LoadBalancerAttributes)), err
}

func (c *Cloud) classicHealth(ctx context.Context, e model.ELB) ([]model.Health, error) {
	reply, err := c.elb.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &e.Name})
	return model.Map(deref(reply).InstanceStates, func(s types.InstanceState) model.Health {
		h := model.Health{InstanceID: aws.ToString(s.InstanceId), State: aws.ToString(s.State), Reason: aws.ToString(s.Description)}
		if h.Reason == "N/A" {
			h.Reason = ""
		}
		return h
	}), err
}

// describeELBs reads the named ELBs, or all with no names, and keeps the VPC's.
func (c *Cloud) describeELBs(ctx context.Context, names ...string) ([]description, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{LoadBalancerNames: names})
	return collect(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) (found []description) {
		for _, d := range page.LoadBalancerDescriptions {
			if aws.ToString(d.VPCId) == c.Scope.VPC {
				found = append(found, description{new(c.elbOf(d)), d.BackendServerDescriptions})
			}
		}
		return found
	})
}

// description is a Classic ELB whose PROXY settings are yet to be made out.
type description struct {
	*model.ELB
	backends []types.BackendServerDescription
}

// withProxyPorts finds out which node ports get the PROXY header. That takes a
// call only if someone else has named a policy.
func (c *Cloud) withProxyPorts(ctx context.Context, d description) (model.ELB, error) {
	proxies := []string{model.ProxyPolicy}
	if slices.ContainsFunc(d.backends, func(b types.BackendServerDescription) bool {
		return model.Without(b.PolicyNames, proxies) != nil
	}) {
		reply, err := c.elb.DescribeLoadBalancerPolicies(ctx, &elb.DescribeLoadBalancerPoliciesInput{LoadBalancerName: &d.Name})
		if err != nil {
			return model.ELB{}, err
		}
		for _, policy := range model.Filter(reply.PolicyDescriptions, turnsProxyOn) {
			proxies = append(proxies, aws.ToString(policy.PolicyName))
		}
	}
	e := *d.ELB
	for _, backend := range d.backends {
		if model.Common(backend.PolicyNames, proxies) != nil {
			e.ProxyPorts = model.Union(e.ProxyPorts, []int32{aws.ToInt32(backend.InstancePort)})
		}
	}
	e.SetListeners(e.Listeners)
	return e, nil
}
