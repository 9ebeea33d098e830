package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// elbs are an account's Classic ELBs.
type elbs struct{ *account }

func (a elbs) read(ctx context.Context, name string) (shape, address, error) {
	reply, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerNames: []string{name}})
	if err != nil {
		return shape{}, address{}, err
	}
	d := reply.LoadBalancerDescriptions[0]
	sh := shape{Scheme: aws.ToString(d.Scheme), Subnets: d.Subnets, Groups: d.SecurityGroups}
	if c := d.HealthCheck; c != nil && c.Target != nil {
		sh.HealthCheck = healthCheck{*c.Target, *c.Interval, *c.Timeout, *c.HealthyThreshold, *c.UnhealthyThreshold}
	}
	for _, instance := range d.Instances {
		sh.Instances = append(sh.Instances, *instance.InstanceId)
	}
	err = errors.Join(a.readListeners(ctx, d, &sh), a.readAttributes(ctx, d, &sh))
	zoneID := cmp.Or(aws.ToString(d.CanonicalHostedZoneNameID), sandbox.ELBZoneID) // moto leaves it out
	return sh, address{*d.DNSName, zoneID}, err
}

// readListeners goes by what each policy says, and not by its name.
func (a elbs) readListeners(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
	reply, err := a.elb.DescribeLoadBalancerPolicies(ctx, &elb.DescribeLoadBalancerPoliciesInput{LoadBalancerName: d.LoadBalancerName})
	if err != nil {
		return err
	}
	attribute := func(policies []string, name string) (value string) {
		for _, policy := range reply.PolicyDescriptions {
			for _, described := range policy.PolicyAttributeDescriptions {
				if slices.Contains(policies, *policy.PolicyName) && *described.AttributeName == name {
					value += *described.AttributeValue
				}
			}
		}
		return value
	}
	for _, policy := range reply.PolicyDescriptions {
		// AWS adds one of its own with the first TLS listener.
		if !strings.HasPrefix(*policy.PolicyName, "ELBSecurityPolicy-") {
			sh.Policies++
		}
	}
	sh.Listeners = map[int32]listener{}
	for _, described := range d.ListenerDescriptions {
		l := described.Listener
		sh.Listeners[l.LoadBalancerPort] = listener{
			Front: *l.Protocol, Back: *l.InstanceProtocol, NodePort: *l.InstancePort,
			Certificate: aws.ToString(l.SSLCertificateId), TLSPolicy: attribute(described.PolicyNames, "Reference-Security-Policy"),
		}
	}
	for _, backend := range d.BackendServerDescriptions {
		if attribute(backend.PolicyNames, "ProxyProtocol") == "true" {
			sh.ProxyPorts = append(sh.ProxyPorts, *backend.InstancePort)
		}
	}
	slices.Sort(sh.ProxyPorts)
	return nil
}

func (a elbs) readAttributes(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
	reply, err := a.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: d.LoadBalancerName})
	if err != nil {
		return err
	}
	attributes := reply.LoadBalancerAttributes
	sh.IdleTimeout, sh.CrossZone = *attributes.ConnectionSettings.IdleTimeout, attributes.CrossZoneLoadBalancing.Enabled
	if draining := attributes.ConnectionDraining; draining.Enabled {
		sh.Draining = *draining.Timeout
	}
	if log := attributes.AccessLog; log.Enabled {
		sh.AccessLog = fmt.Sprintf("%s/%s every %d", *log.S3BucketName, aws.ToString(log.S3BucketPrefix), *log.EmitInterval)
	}
	return nil
}

func (a elbs) tags(ctx context.Context, elbName string) (map[string]string, error) {
	reply, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{elbName}})
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for _, described := range reply.TagDescriptions {
		for _, tag := range described.Tags {
			tags[*tag.Key] = aws.ToString(tag.Value)
		}
	}
	return tags, nil
}

func (a elbs) names(ctx context.Context) (ours []string, _ error) {
	list, err := all(ctx, elb.NewDescribeLoadBalancersPaginator(a.elb, nil),
		func(page *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancerDescription {
			return page.LoadBalancerDescriptions
		})
	if err != nil {
		return nil, err
	}
	for _, described := range list {
		if aws.ToString(described.VPCId) != a.vpc {
			continue
		}
		// One at a time, since another scenario's may go in between.
		tags, err := a.tags(ctx, *described.LoadBalancerName)
		if _, gone := errors.AsType[*elbtypes.AccessPointNotFoundException](err); err != nil && !gone {
			return nil, err
		}
		if tags["lbaas/deployment"] == a.deployment {
			ours = append(ours, *described.LoadBalancerName)
		}
	}
	return ours, nil
}

func (a elbs) remove(ctx context.Context, name string) error {
	return errOf(a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &name}))
}

func (a elbs) deregister(ctx context.Context, name, instance string) error {
	return errOf(a.elb.DeregisterInstancesFromLoadBalancer(ctx, &elb.DeregisterInstancesFromLoadBalancerInput{
		LoadBalancerName: &name, Instances: []elbtypes.Instance{{InstanceId: &instance}},
	}))
}

func (a elbs) tamper(s *scenario, elbName string) {
	t, ctx, api, name := s.t, s.ctx, a.elb, &elbName
	rig.Must(api.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: name, LoadBalancerPorts: []int32{81}}))(t)
	rig.Must(api.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
		LoadBalancerName: name, Instances: []elbtypes.Instance{{InstanceId: &s.green[0]}},
	}))(t)
	rig.Must(api.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: name, HealthCheck: &elbtypes.HealthCheck{
		Target: new("TCP:22"), Interval: new(int32(30)), Timeout: new(int32(5)), HealthyThreshold: new(int32(9)), UnhealthyThreshold: new(int32(9)),
	}}))(t)
	rig.Must(api.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerName: name, LoadBalancerAttributes: &elbtypes.LoadBalancerAttributes{ConnectionSettings: &elbtypes.ConnectionSettings{IdleTimeout: new(int32(5))}},
	}))(t)
	rig.Must(api.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{*name}, Tags: []elbtypes.TagKeyOnly{{Key: new("team")}}}))(t)
}
