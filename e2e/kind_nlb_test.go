package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// nlbs are an account's Network Load Balancers.
type nlbs struct{ *account }

// describedNLB has its listeners in the order of their ports.
type describedNLB struct {
	types.LoadBalancer

	listeners []types.Listener
}

func (a nlbs) describe(ctx context.Context, name string) (describedNLB, error) {
	reply, err := a.elbv2.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Names: []string{name}})
	if err != nil {
		return describedNLB{}, err
	}
	d := describedNLB{LoadBalancer: reply.LoadBalancers[0]}
	d.listeners, err = all(ctx, elbv2.NewDescribeListenersPaginator(a.elbv2, &elbv2.DescribeListenersInput{LoadBalancerArn: d.LoadBalancerArn}),
		func(page *elbv2.DescribeListenersOutput) []types.Listener { return page.Listeners })
	slices.SortFunc(d.listeners, func(a, b types.Listener) int { return int(*a.Port - *b.Port) })
	return d, err
}

func groupOf(l types.Listener) *string { return l.DefaultActions[0].TargetGroupArn }

func (a nlbs) read(ctx context.Context, name string) (shape, address, error) {
	d, err := a.describe(ctx, name)
	if err != nil {
		return shape{}, address{}, err
	}
	reply, err := a.elbv2.DescribeLoadBalancerAttributes(ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: d.LoadBalancerArn})
	if err != nil {
		return shape{}, address{}, err
	}
	attributes := map[string]string{}
	for _, attribute := range reply.Attributes {
		attributes[*attribute.Key] = aws.ToString(attribute.Value)
	}
	sh := shape{Scheme: string(d.Scheme), Groups: d.SecurityGroups, Listeners: map[int32]listener{}, CrossZone: attributes["load_balancing.cross_zone.enabled"] == "true"}
	if attributes["access_logs.s3.enabled"] == "true" {
		sh.AccessLog = attributes["access_logs.s3.bucket"] + "/" + attributes["access_logs.s3.prefix"]
	}
	for _, zone := range d.AvailabilityZones {
		sh.Subnets = append(sh.Subnets, *zone.SubnetId)
	}
	var first targeting
	for i, l := range d.listeners {
		group, errGroup := a.readTargetGroup(ctx, l, &sh)
		if i == 0 {
			first = group
			sh.Instances, sh.Draining, sh.HealthCheck = group.Instances, group.Draining, group.Check
			sh.HealthCheck.Target = strings.Replace(group.Check.Target, "traffic-port", fmt.Sprint(sh.Listeners[*l.Port].NodePort), 1)
		}
		err = errors.Join(err, errGroup, rig.Same(fmt.Sprintf("the target group of port %d, beside the first", *l.Port), group, first))
	}
	return sh, address{*d.DNSName, *d.CanonicalHostedZoneId}, err
}

// targeting is what an NLB has for each listener, and a Classic ELB once.
type targeting struct {
	Instances []string
	Check     healthCheck
	Draining  int32
}

// readTargetGroup adds a listener to a shape. Its node port is that of its targets.
func (a nlbs) readTargetGroup(ctx context.Context, l types.Listener, sh *shape) (got targeting, _ error) {
	groups, errGroup := a.elbv2.DescribeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{TargetGroupArns: []string{*groupOf(l)}})
	targets, errTargets := a.elbv2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: groupOf(l)})
	attributes, err := a.elbv2.DescribeTargetGroupAttributes(ctx, &elbv2.DescribeTargetGroupAttributesInput{TargetGroupArn: groupOf(l)})
	if err = errors.Join(err, errGroup, errTargets); err != nil {
		return got, err
	}
	g := groups.TargetGroups[0]
	got.Check = healthCheck{string(g.HealthCheckProtocol) + ":" + *g.HealthCheckPort, *g.HealthCheckIntervalSeconds, *g.HealthCheckTimeoutSeconds, *g.HealthyThresholdCount, *g.UnhealthyThresholdCount}
	if g.HealthCheckProtocol != types.ProtocolEnumTcp {
		got.Check.Target += aws.ToString(g.HealthCheckPath)
	}
	seen := listener{Front: string(l.Protocol), Back: string(g.Protocol)}
	if l.Protocol == types.ProtocolEnumTls {
		seen.Certificate, seen.TLSPolicy = *l.Certificates[0].CertificateArn, aws.ToString(l.SslPolicy)
	}
	for _, target := range targets.TargetHealthDescriptions {
		if target.TargetHealth.State == types.TargetHealthStateEnumDraining {
			continue
		}
		if seen.NodePort != 0 && seen.NodePort != *target.Target.Port {
			err = fmt.Errorf("port %d has targets on %d and %d", *l.Port, seen.NodePort, *target.Target.Port)
		}
		seen.NodePort, got.Instances = *target.Target.Port, append(got.Instances, *target.Target.Id)
	}
	sh.Listeners[*l.Port] = seen
	for _, attribute := range attributes.Attributes {
		switch value := aws.ToString(attribute.Value); {
		case *attribute.Key == "proxy_protocol_v2.enabled" && value == "true":
			sh.ProxyPorts = append(sh.ProxyPorts, seen.NodePort)
		case *attribute.Key == "deregistration_delay.timeout_seconds":
			seconds, errNumber := strconv.ParseInt(value, 10, 32)
			got.Draining, err = int32(seconds), errors.Join(err, errNumber)
		}
	}
	return got, err
}

func (a nlbs) tags(ctx context.Context, name string) (map[string]string, error) {
	d, err := a.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	return a.tagsAt(ctx, *d.LoadBalancerArn)
}

// tagsAt returns no tags for what has gone, as another scenario's may at any time.
func (a nlbs) tagsAt(ctx context.Context, arn string) (map[string]string, error) {
	reply, err := a.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: []string{arn}})
	tags := map[string]string{}
	if errors.As(err, new(*types.LoadBalancerNotFoundException)) || errors.As(err, new(*types.TargetGroupNotFoundException)) {
		return tags, nil
	} else if err != nil {
		return nil, err
	}
	for _, described := range reply.TagDescriptions {
		for _, tag := range described.Tags {
			tags[*tag.Key] = aws.ToString(tag.Value)
		}
	}
	return tags, nil
}

func (a nlbs) ours(ctx context.Context, vpc, arn *string) (bool, error) {
	if aws.ToString(vpc) != a.vpc {
		return false, nil
	}
	tags, err := a.tagsAt(ctx, *arn)
	return tags["lbaas/deployment"] == a.deployment, err
}

func (a nlbs) names(ctx context.Context) (names []string, _ error) {
	list, err := all(ctx, elbv2.NewDescribeLoadBalancersPaginator(a.elbv2, nil),
		func(page *elbv2.DescribeLoadBalancersOutput) []types.LoadBalancer { return page.LoadBalancers })
	for _, d := range list {
		ours, errTags := a.ours(ctx, d.VpcId, d.LoadBalancerArn)
		if err = errors.Join(err, errTags); ours {
			names = append(names, *d.LoadBalancerName)
		}
	}
	return names, err
}

// targetGroups returns the ARNs of the deployment's, by name.
func (a nlbs) targetGroups(ctx context.Context) (map[string]string, error) {
	list, err := all(ctx, elbv2.NewDescribeTargetGroupsPaginator(a.elbv2, nil),
		func(page *elbv2.DescribeTargetGroupsOutput) []types.TargetGroup { return page.TargetGroups })
	arns := map[string]string{}
	for _, g := range list {
		ours, errTags := a.ours(ctx, g.VpcId, g.TargetGroupArn)
		if err = errors.Join(err, errTags); ours {
			arns[*g.TargetGroupName] = *g.TargetGroupArn
		}
	}
	return arns, err
}

func (a nlbs) remove(ctx context.Context, name string) error {
	d, err := a.describe(ctx, name)
	if err != nil {
		return err
	}
	return errOf(a.elbv2.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: d.LoadBalancerArn}))
}

func (a nlbs) deregister(ctx context.Context, name, instance string) error {
	d, err := a.describe(ctx, name)
	if err != nil {
		return err
	}
	return errOf(a.elbv2.DeregisterTargets(ctx, &elbv2.DeregisterTargetsInput{
		TargetGroupArn: groupOf(d.listeners[0]), Targets: []types.TargetDescription{{Id: &instance, Port: new(int32(30080))}},
	}))
}

func (a nlbs) tamper(s *scenario, name string) {
	t, ctx, api := s.t, s.ctx, a.elbv2
	d := rig.Must(a.describe(ctx, name))(t)
	group := groupOf(d.listeners[0])
	rig.Must(api.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: d.listeners[1].ListenerArn}))(t)
	rig.Must(api.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{TargetGroupArn: group, Targets: []types.TargetDescription{{Id: &s.green[0], Port: new(int32(30080))}}}))(t)
	rig.Must(api.ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckPort: new("22")}))(t)
	rig.Must(api.ModifyTargetGroupAttributes(ctx, &elbv2.ModifyTargetGroupAttributesInput{
		TargetGroupArn: group, Attributes: []types.TargetGroupAttribute{{Key: new("proxy_protocol_v2.enabled"), Value: new("true")}},
	}))(t)
	rig.Must(api.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{*d.LoadBalancerArn}, TagKeys: []string{"team"}}))(t)
}
