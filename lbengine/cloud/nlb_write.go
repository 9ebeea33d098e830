package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// targetChunk is how many targets go in one call. AWS publishes no limit, and this
// is what its own controller sends.
const targetChunk = 200

// applyToNLB finds in e the ARN of whatever a change names.
func (c *Cloud) applyToNLB(ctx context.Context, e model.ELB, change model.Change) (done model.Change, err error) {
	switch change := change.(type) {
	case model.RegisterTargets:
		return c.registerTargets(ctx, e, change)
	case model.DeregisterTargets:
		errs := c.perTarget(ctx, e, change.Group, change.Targets, func(group *string, targets []types.TargetDescription) error {
			return errOf(c.nlb.DeregisterTargets(ctx, &elbv2.DeregisterTargetsInput{TargetGroupArn: group, Targets: targets}))
		})
		return model.Whole(change, cmp.Or(model.Map(errs, func(err error) error { return unless(err, invalidTarget) })...))
	case model.CreateELB:
		err = c.patiently(ctx, func() (err error) { done, err = c.createNLB(ctx, change); return err }, youngGroups(change.ELB.Groups))
	case model.CreateTargetGroup:
		done, err = c.createTargetGroup(ctx, change)
	case model.SetRoute:
		err = c.patiently(ctx, func() (err error) { done, err = c.setRoute(ctx, e, change); return err }, youngNLB(e), youngRoute(e, change.Port))
	case model.RemoveListener:
		done, err = change, unless(c.editNLB(ctx, e, change), listenerNotFound)
		c.recent.mark(freedPort(e.Name, change.Listener.Port))
	case model.DeleteELB, model.DeleteTargetGroup:
		done, err = change, unless(c.editNLB(ctx, e, change), elbNotFound, targetGroupNotFound)
	default:
		return model.Whole(change, c.editNLB(ctx, e, change))
	}
	if err == nil {
		c.recent.mark(e.Name)
	}
	return model.Whole(done, err)
}

// youngNLB excuses what AWS says while it has yet to hear that a part of the NLB
// was made or removed.
func youngNLB(e model.ELB) excuse {
	return excuse{is(elbNotFound, targetGroupNotFound, listenerNotFound, resourceInUse, groupAssociated), []string{e.Name}}
}

func youngRoute(e model.ELB, port int32) excuse {
	return excuse{is(duplicateListener), []string{freedPort(e.Name, port)}}
}

func (c *Cloud) createNLB(ctx context.Context, change model.CreateELB) (model.Change, error) {
	e := &change.ELB
	reply, err := c.nlb.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name:           &e.Name,
		Type:           types.LoadBalancerTypeEnumNetwork,
		Scheme:         types.LoadBalancerSchemeEnum(model.Scheme(e.Internal)),
		SubnetMappings: subnetMappings(e.Subnets, e.Addresses),
		SecurityGroups: e.Groups,
		Tags:           nlbTags(e.Tags),
	})
	if err != nil {
		return nil, err
	}
	// AWS may answer with an NLB that had the name already. Nobody else has our groups.
	made, _ := model.Find(model.Map(reply.LoadBalancers, nlbOf), func(made model.ELB) bool { return slices.Equal(made.Groups, e.Groups) })
	if !made.Exists() {
		return nil, model.Problemf(model.Stale, "", "another load balancer is named %s; delete the claim, and ensure it with another name", e.Name)
	}
	e.ARN, e.DNSName, e.ZoneID = made.ARN, made.DNSName, made.ZoneID
	return change, nil
}

func (c *Cloud) createTargetGroup(ctx context.Context, change model.CreateTargetGroup) (model.Change, error) {
	group := &change.Group
	check := targetCheck("", group.HealthCheck)
	reply, err := c.nlb.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
		Name:                       &group.Name,
		VpcId:                      &c.Scope.VPC,
		TargetType:                 types.TargetTypeEnumInstance,
		Protocol:                   nlbProtocol(group.Protocol),
		Port:                       &group.Port,
		HealthCheckProtocol:        check.HealthCheckProtocol,
		HealthCheckPort:            check.HealthCheckPort,
		HealthCheckPath:            check.HealthCheckPath,
		HealthCheckIntervalSeconds: check.HealthCheckIntervalSeconds,
		HealthCheckTimeoutSeconds:  check.HealthCheckTimeoutSeconds,
		HealthyThresholdCount:      check.HealthyThresholdCount,
		UnhealthyThresholdCount:    check.UnhealthyThresholdCount,
		Tags:                       nlbTags(group.Tags),
	})
	for _, made := range deref(reply).TargetGroups {
		group.ARN = aws.ToString(made.TargetGroupArn)
	}
	return change, err
}

func (c *Cloud) setRoute(ctx context.Context, e model.ELB, change model.SetRoute) (model.Change, error) {
	route := &change.Route
	group, _ := e.TargetGroup(route.TargetGroup)
	actions := []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &group.ARN}}
	if !change.New {
		return change, errOf(c.nlb.ModifyListener(ctx, &elbv2.ModifyListenerInput{
			ListenerArn: &route.ARN, DefaultActions: actions,
			Protocol: nlbProtocol(route.Protocol), Certificates: nlbCertificates(route.Certificate), SslPolicy: unlessEmpty(route.TLSPolicy),
		}))
	}
	reply, err := c.nlb.CreateListener(ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: &e.ARN, Port: &change.Port, DefaultActions: actions, Tags: nlbTags(model.Tags{model.DeploymentTag: string(c.Deployment)}),
		Protocol: nlbProtocol(route.Protocol), Certificates: nlbCertificates(route.Certificate), SslPolicy: unlessEmpty(route.TLSPolicy),
	})
	for _, made := range deref(reply).Listeners {
		route.ARN = aws.ToString(made.ListenerArn)
	}
	return change, err
}

func (c *Cloud) registerTargets(ctx context.Context, e model.ELB, change model.RegisterTargets) (model.Change, error) {
	errs := c.perTarget(ctx, e, change.Group, change.Targets, func(group *string, targets []types.TargetDescription) error {
		return errOf(c.nlb.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{TargetGroupArn: group, Targets: targets}))
	})
	if change.Targets = accepted(c, change.Targets, errs, func(t model.Target) string { return t.Instance }); change.Targets == nil {
		return nil, cmp.Or(errs...)
	}
	return change, cmp.Or(errs...)
}

func (c *Cloud) perTarget(ctx context.Context, e model.ELB, name string, targets []model.Target, call func(*string, []types.TargetDescription) error) (errs []error) {
	group, _ := e.TargetGroup(name)
	for chunk := range slices.Chunk(targets, targetChunk) {
		errs = append(errs, batch.Isolate(chunk, func(targets []model.Target) error {
			return c.patiently(ctx, func() error { return call(&group.ARN, nlbTargets(targets)) }, youngNLB(e))
		}, is(invalidTarget))...)
	}
	return errs
}

func (c *Cloud) editNLB(ctx context.Context, e model.ELB, change model.Change) error {
	excuses := []excuse{youngNLB(e)}
	if change, ok := change.(model.SetGroups); ok {
		excuses = append(excuses, youngGroups(change.Groups))
	}
	return c.patiently(ctx, func() error { return c.callNLB(ctx, e, change) }, excuses...)
}

func (c *Cloud) callNLB(ctx context.Context, e model.ELB, change model.Change) error {
	listener := func(port int32) *string { return new(e.Routes[port].ARN) }
	group := func(name string) model.TargetGroup { g, _ := e.TargetGroup(name); return g }
	tag := func(arn string, tags model.Tags) error {
		return errOf(c.nlb.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: []string{arn}, Tags: nlbTags(tags)}))
	}
	untag := func(arn string, keys []string) error {
		return errOf(c.nlb.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: keys}))
	}
	switch change := change.(type) {
	case model.DeleteELB:
		if !e.Exists() {
			return nil
		}
		return errOf(c.nlb.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &e.ARN}))
	case model.RemoveListener:
		return errOf(c.nlb.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: listener(change.Listener.Port)}))
	case model.AddCertificates:
		return eachCertificate(change.Certificates, func(one []types.Certificate) error {
			return errOf(c.nlb.AddListenerCertificates(ctx, &elbv2.AddListenerCertificatesInput{ListenerArn: listener(change.Port), Certificates: one}))
		})
	case model.RemoveCertificates:
		return eachCertificate(change.Certificates, func(one []types.Certificate) error {
			return errOf(c.nlb.RemoveListenerCertificates(ctx, &elbv2.RemoveListenerCertificatesInput{ListenerArn: listener(change.Port), Certificates: one}))
		})
	case model.SetAttributes:
		return errOf(c.nlb.ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &e.ARN, Attributes: nlbAttributes(change.Attributes)}))
	case model.SetSubnets:
		return errOf(c.nlb.SetSubnets(ctx, &elbv2.SetSubnetsInput{LoadBalancerArn: &e.ARN, SubnetMappings: subnetMappings(change.Subnets, change.Addresses)}))
	case model.SetGroups:
		return errOf(c.nlb.SetSecurityGroups(ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: &e.ARN, SecurityGroups: change.Groups}))
	case model.AddTags:
		return tag(e.ARN, change.Tags)
	case model.RemoveTags:
		return untag(e.ARN, change.Keys)
	case model.TagTargetGroup:
		return tag(group(change.Group).ARN, change.Tags)
	case model.UntagTargetGroup:
		return untag(group(change.Group).ARN, change.Keys)
	case model.SetTargetCheck:
		return errOf(c.nlb.ModifyTargetGroup(ctx, targetCheck(group(change.Group).ARN, change.Check)))
	case model.SetTargetAttributes:
		g := group(change.Group)
		return errOf(c.nlb.ModifyTargetGroupAttributes(ctx, &elbv2.ModifyTargetGroupAttributesInput{
			TargetGroupArn: &g.ARN, Attributes: targetAttributes(change.Attributes, g.Protocol),
		}))
	case model.DeleteTargetGroup:
		return errOf(c.nlb.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: new(group(change.Group).ARN)}))
	}
	return fmt.Errorf("%T is not a change to an NLB", change)
}

// eachCertificate makes a call for each, as AWS takes one at a time.
func eachCertificate(arns []string, call func([]types.Certificate) error) error {
	return cmp.Or(model.Map(arns, func(arn string) error { return call(nlbCertificates(arn)) })...)
}
