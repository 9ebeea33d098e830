package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

func (c *Cloud) applyToClassic(ctx context.Context, lb string, change model.Change) (_ model.Change, err error) {
	switch change := change.(type) {
	case model.CreateELB:
		change.ELB, err = c.create(ctx, change.ELB)
		return model.Whole(change, err)
	case model.Register:
		return c.register(ctx, lb, change)
	case model.Deregister:
		return model.Whole(change, c.deregister(ctx, lb, change))
	case model.AttachSubnets, model.DetachSubnets:
		return model.Whole(change, c.moveSubnets(ctx, lb, change))
	}
	return model.Whole(change, c.edit(ctx, lb, change))
}

func (c *Cloud) create(ctx context.Context, e model.ELB) (model.ELB, error) {
	err := c.patiently(ctx, func() error {
		reply, err := c.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
			LoadBalancerName: &e.Name,
			Scheme:           new(model.Scheme(e.Internal)),
			Listeners:        model.Map(e.Listeners, elbListener),
			Subnets:          e.Subnets,
			SecurityGroups:   e.Groups,
			Tags:             elbTags(e.Tags),
		})
		e.DNSName, e.ZoneID = aws.ToString(deref(reply).DNSName), zoneIDs[c.Scope.Region]
		return err
	}, youngGroups(e.Groups))
	if err != nil {
		return e, err
	}
	c.recent.mark(e.Name)
	if e.DNSName != "" && e.ZoneID != "" {
		return e, nil
	}
	// The reply to a repeated create can lack the address.
	err = c.patiently(ctx, func() error {
		described, err := c.describeELBs(ctx, e.Name)
		for _, d := range described {
			e.DNSName, e.ZoneID = d.DNSName, d.ZoneID
		}
		return err
	}, youngELB(e.Name))
	return e, err
}

func (c *Cloud) register(ctx context.Context, lb string, change model.Register) (model.Change, error) {
	errs := c.perInstance(ctx, lb, change.Instances, func(instances []types.Instance) error {
		return errOf(c.elb.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: &lb, Instances: instances}))
	})
	if change.Instances = accepted(c, change.Instances, errs, func(id string) string { return id }); change.Instances == nil {
		return nil, cmp.Or(errs...)
	}
	return change, cmp.Or(errs...)
}

// deregister takes an instance that the ELB does not know for one that is out.
func (c *Cloud) deregister(ctx context.Context, lb string, change model.Deregister) error {
	errs := c.perInstance(ctx, lb, change.Instances, func(instances []types.Instance) error {
		return errOf(c.elb.DeregisterInstancesFromLoadBalancer(ctx, &elb.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: &lb, Instances: instances}))
	})
	return cmp.Or(model.Map(errs, func(err error) error { return unless(err, invalidInstance) })...)
}

func (c *Cloud) perInstance(ctx context.Context, lb string, ids []string, call func([]types.Instance) error) []error {
	return batch.Isolate(ids, func(ids []string) error {
		return c.patiently(ctx, func() error { return call(elbInstances(ids)) }, youngELB(lb))
	}, is(invalidInstance))
}

// moveSubnets looks before it believes a refusal. AWS may refuse the repeat of a
// call whose reply was lost, with the code that it has for any other objection.
func (c *Cloud) moveSubnets(ctx context.Context, lb string, change model.Change) error {
	err := c.edit(ctx, lb, change)
	if !is(invalidRequest)(err) {
		return err
	}
	described, _ := c.describeELBs(ctx, lb) // if this fails too, the refusal stands
	for _, now := range described {
		then := model.Observed{ELB: *now.ELB}
		if change.Apply(&then); slices.Equal(then.ELB.Subnets, now.Subnets) {
			return nil
		}
	}
	return err
}

// edit makes a change that takes one call, waiting out the refusals that AWS is
// known to give just after a related write.
func (c *Cloud) edit(ctx context.Context, lb string, change model.Change) error {
	freedZone := lb + " freed a zone"
	excuses := []excuse{youngELB(lb)}
	switch change := change.(type) {
	case model.AddListener:
		excuses = append(excuses, excuse{is(duplicateListener), []string{freedPort(lb, change.Listener.Port)}})
		if c.recent.has(freedPort(lb, change.Listener.Port)) {
			ctx = prepaid(ctx)
		}
	case model.RemoveListener:
		for _, port := range change.Ports() {
			defer c.recent.mark(freedPort(lb, port))
		}
	case model.AttachSubnets:
		excuses = append(excuses, excuse{is(invalidRequest), []string{freedZone}})
	case model.DetachSubnets:
		defer c.recent.mark(freedZone)
	case model.SetGroups:
		excuses = append(excuses, youngGroups(change.Groups))
	}
	return c.patiently(ctx, func() error { return c.call(ctx, &lb, change) }, excuses...)
}

func youngELB(name string) excuse { return excuse{is(elbNotFound), []string{name}} }

func (c *Cloud) call(ctx context.Context, lb *string, change model.Change) error {
	switch change := change.(type) {
	case model.DeleteELB:
		return errOf(c.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: lb}))
	case model.AddListener:
		return errOf(c.elb.CreateLoadBalancerListeners(ctx, &elb.CreateLoadBalancerListenersInput{
			LoadBalancerName: lb, Listeners: []types.Listener{elbListener(change.Listener)},
		}))
	case model.RemoveListener:
		return errOf(c.elb.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{
			LoadBalancerName: lb, LoadBalancerPorts: change.Ports(),
		}))
	case model.SetCertificate:
		return errOf(c.elb.SetLoadBalancerListenerSSLCertificate(ctx, &elb.SetLoadBalancerListenerSSLCertificateInput{
			LoadBalancerName: lb, LoadBalancerPort: change.Port, SSLCertificateId: &change.Certificate,
		}))
	case model.CreatePolicy:
		// A policy's name fixes its content, so a duplicate is the same policy.
		return unless(errOf(c.elb.CreateLoadBalancerPolicy(ctx, policyInput(lb, change.Name))), "DuplicatePolicyName")
	case model.DeletePolicy:
		return errOf(c.elb.DeleteLoadBalancerPolicy(ctx, &elb.DeleteLoadBalancerPolicyInput{LoadBalancerName: lb, PolicyName: &change.Name}))
	case model.SetListenerPolicy:
		return errOf(c.elb.SetLoadBalancerPoliciesOfListener(ctx, &elb.SetLoadBalancerPoliciesOfListenerInput{
			LoadBalancerName: lb, LoadBalancerPort: change.Port, PolicyNames: []string{change.Policy},
		}))
	case model.SetProxy:
		policies := []string{} // the SDK refuses nil
		if change.On {
			policies = append(policies, model.ProxyPolicy)
		}
		return errOf(c.elb.SetLoadBalancerPoliciesForBackendServer(ctx, &elb.SetLoadBalancerPoliciesForBackendServerInput{
			LoadBalancerName: lb, InstancePort: &change.NodePort, PolicyNames: policies,
		}))
	case model.SetHealthCheck:
		return errOf(c.elb.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: lb, HealthCheck: elbHealthCheck(change.Check)}))
	case model.SetAttributes:
		return errOf(c.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerName: lb, LoadBalancerAttributes: elbAttributes(change.Attributes),
		}))
	case model.AttachSubnets:
		return errOf(c.elb.AttachLoadBalancerToSubnets(ctx, &elb.AttachLoadBalancerToSubnetsInput{LoadBalancerName: lb, Subnets: change.Subnets}))
	case model.DetachSubnets:
		return errOf(c.elb.DetachLoadBalancerFromSubnets(ctx, &elb.DetachLoadBalancerFromSubnetsInput{LoadBalancerName: lb, Subnets: change.Subnets}))
	case model.SetGroups:
		return errOf(c.elb.ApplySecurityGroupsToLoadBalancer(ctx, &elb.ApplySecurityGroupsToLoadBalancerInput{LoadBalancerName: lb, SecurityGroups: change.Groups}))
	case model.AddTags:
		return errOf(c.elb.AddTags(ctx, &elb.AddTagsInput{LoadBalancerNames: []string{*lb}, Tags: elbTags(change.Tags)}))
	case model.RemoveTags:
		keys := model.Map(change.Keys, func(key string) types.TagKeyOnly { return types.TagKeyOnly{Key: &key} })
		return errOf(c.elb.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{*lb}, Tags: keys}))
	}
	return fmt.Errorf("%T is not a change to a Classic ELB", change)
}

func policyInput(lb *string, name string) *elb.CreateLoadBalancerPolicyInput {
	kind, attribute, value := proxyPolicyType, proxyAttribute, "true"
	if predefined, ok := strings.CutPrefix(name, model.TLSPolicyPrefix); ok {
		kind, attribute, value = "SSLNegotiationPolicyType", "Reference-Security-Policy", predefined
	}
	return &elb.CreateLoadBalancerPolicyInput{
		LoadBalancerName: lb,
		PolicyName:       &name,
		PolicyTypeName:   &kind,
		PolicyAttributes: []types.PolicyAttribute{{AttributeName: &attribute, AttributeValue: &value}},
	}
}
