package sandbox_test

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

type (
	nlbInput      = elbv2.CreateLoadBalancerInput
	groupInput    = elbv2.CreateTargetGroupInput
	listenerInput = elbv2.CreateListenerInput
)

func edited[T any](in *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(in)
	}
	return in
}

// createNLB makes an NLB in the public subnets and the office's group, unless edits say otherwise.
func (a *account) createNLB(name string, edits ...func(*nlbInput)) (*elbv2.CreateLoadBalancerOutput, error) {
	return a.v2.CreateLoadBalancer(ctx, edited(&nlbInput{
		Name: &name, Type: "network", Subnets: a.PublicSubnets(), SecurityGroups: []string{a.OfficeGroup()},
	}, edits))
}

func (a *account) nlb(name string, edits ...func(*nlbInput)) *string {
	a.t.Helper()
	out, err := a.createNLB(name, edits...)
	succeed(a.t, err)
	return out.LoadBalancers[0].LoadBalancerArn
}

func withoutGroups(in *nlbInput) { in.SecurityGroups = nil }

func mapped(scheme v2types.LoadBalancerSchemeEnum, mappings ...v2types.SubnetMapping) func(*nlbInput) {
	return func(in *nlbInput) { in.Scheme, in.Subnets, in.SubnetMappings = scheme, nil, mappings }
}

func (a *account) deleteNLB(arn *string) error {
	return errOf(a.v2.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: arn}))
}

func (a *account) describeNLBs(names ...string) (*elbv2.DescribeLoadBalancersOutput, error) {
	return a.v2.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Names: names})
}

func (a *account) createTargetGroup(name string, protocol v2types.ProtocolEnum, edits ...func(*groupInput)) (*elbv2.CreateTargetGroupOutput, error) {
	return a.v2.CreateTargetGroup(ctx, edited(&groupInput{Name: &name, Protocol: protocol, Port: aws.Int32(30080), VpcId: new(a.VPC())}, edits))
}

func (a *account) targetGroup(name string, protocol v2types.ProtocolEnum, edits ...func(*groupInput)) *string {
	a.t.Helper()
	out, err := a.createTargetGroup(name, protocol, edits...)
	succeed(a.t, err)
	return out.TargetGroups[0].TargetGroupArn
}

func checkedOverHTTP(in *groupInput) {
	in.HealthCheckProtocol, in.HealthCheckPort = "HTTP", new("10256")
}

func (a *account) deleteTargetGroup(arn *string) error {
	return errOf(a.v2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: arn}))
}

func forwardTo(group *string) []v2types.Action {
	return []v2types.Action{{Type: "forward", TargetGroupArn: group}}
}

func certificates(arn string) []v2types.Certificate {
	return []v2types.Certificate{{CertificateArn: &arn}}
}

func (a *account) createListener(nlb *string, protocol v2types.ProtocolEnum, port int32, group *string, edits ...func(*listenerInput)) (*elbv2.CreateListenerOutput, error) {
	in := &listenerInput{LoadBalancerArn: nlb, Protocol: protocol, Port: &port, DefaultActions: forwardTo(group)}
	if protocol == "TLS" {
		in.Certificates = certificates(a.Certificate())
	}
	return a.v2.CreateListener(ctx, edited(in, edits))
}

func (a *account) listener(nlb *string, protocol v2types.ProtocolEnum, port int32, group *string, edits ...func(*listenerInput)) *string {
	a.t.Helper()
	out, err := a.createListener(nlb, protocol, port, group, edits...)
	succeed(a.t, err)
	return out.Listeners[0].ListenerArn
}

func (a *account) modifyListener(in elbv2.ModifyListenerInput) error {
	return errOf(a.v2.ModifyListener(ctx, &in))
}

func (a *account) deleteListener(arn *string) error {
	return errOf(a.v2.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: arn}))
}

func (a *account) addCertificate(listener *string, arn string) error {
	return errOf(a.v2.AddListenerCertificates(ctx, &elbv2.AddListenerCertificatesInput{ListenerArn: listener, Certificates: certificates(arn)}))
}

func (a *account) removeCertificate(listener *string, arn string) error {
	return errOf(a.v2.RemoveListenerCertificates(ctx, &elbv2.RemoveListenerCertificatesInput{ListenerArn: listener, Certificates: certificates(arn)}))
}

func (a *account) setNLBAttribute(arn *string, key, value string) error {
	return errOf(a.v2.ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: arn, Attributes: []v2types.LoadBalancerAttribute{{Key: &key, Value: &value}},
	}))
}

func (a *account) setGroupAttribute(arn *string, key, value string) error {
	return errOf(a.v2.ModifyTargetGroupAttributes(ctx, &elbv2.ModifyTargetGroupAttributesInput{
		TargetGroupArn: arn, Attributes: []v2types.TargetGroupAttribute{{Key: &key, Value: &value}},
	}))
}

func (a *account) setIdleTimeout(arn *string, seconds string) error {
	return errOf(a.v2.ModifyListenerAttributes(ctx, &elbv2.ModifyListenerAttributesInput{
		ListenerArn: arn, Attributes: []v2types.ListenerAttribute{{Key: new("tcp.idle_timeout.seconds"), Value: &seconds}},
	}))
}

func (a *account) setMappings(arn *string, mappings ...v2types.SubnetMapping) error {
	return errOf(a.v2.SetSubnets(ctx, &elbv2.SetSubnetsInput{LoadBalancerArn: arn, SubnetMappings: mappings}))
}

func (a *account) setNLBGroups(arn *string, ids ...string) error {
	return errOf(a.v2.SetSecurityGroups(ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: arn, SecurityGroups: append([]string{}, ids...)}))
}

func targets(port int32, ids []string) (list []v2types.TargetDescription) {
	for _, id := range ids {
		list = append(list, v2types.TargetDescription{Id: &id, Port: &port})
	}
	return list
}

func (a *account) registerTargets(group *string, port int32, ids ...string) error {
	return errOf(a.v2.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{TargetGroupArn: group, Targets: targets(port, ids)}))
}

func (a *account) deregisterTargets(group *string, port int32, ids ...string) error {
	return errOf(a.v2.DeregisterTargets(ctx, &elbv2.DeregisterTargetsInput{TargetGroupArn: group, Targets: targets(port, ids)}))
}

// targetHealth returns the state of each target that DescribeTargetHealth lists, by id:port.
func (a *account) targetHealth(group *string) map[string]string {
	a.t.Helper()
	out, err := a.v2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: group})
	succeed(a.t, err)
	states := map[string]string{}
	for _, d := range out.TargetHealthDescriptions {
		states[fmt.Sprintf("%s:%d", *d.Target.Id, *d.Target.Port)] = string(d.TargetHealth.State)
	}
	return states
}
