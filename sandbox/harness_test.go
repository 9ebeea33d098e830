package sandbox_test

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lbaas-project/lbaas/sandbox"
)

var (
	ctx   = context.Background()
	web   = aws.String("web")
	blue  = sandbox.Nodes("blue")
	green = sandbox.Nodes("green")
)

// account is a sandbox and the real SDK's clients for it. Its helpers work on
// the ELB named web.
type account struct {
	*sandbox.Sandbox
	t   testing.TB
	elb *elb.Client
	ec2 *ec2.Client
	r53 *route53.Client
	v2  *elbv2.Client
}

func newAccount(t testing.TB) *account { return openAccount(t, "") }

func openAccount(t testing.TB, dir string) *account {
	t.Helper()
	sb, err := sandbox.New(sandbox.Options{Dir: dir})
	succeed(t, err)
	t.Cleanup(func() { succeed(t, sb.Close()) })
	return connectTo(t, sb, config(nowhere))
}

// nowhere is the endpoint of clients that reach their sandbox in process.
const nowhere = "http://127.0.0.1:1"

func connectTo(t testing.TB, sb *sandbox.Sandbox, cfg aws.Config) *account {
	cfg.HTTPClient = sb.Client()
	return &account{sb, t, elb.NewFromConfig(cfg), ec2.NewFromConfig(cfg), route53.NewFromConfig(cfg), elbv2.NewFromConfig(cfg)}
}

func config(endpoint string) aws.Config {
	return aws.Config{
		Region:       sandbox.Region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider("fake", "fake", ""),
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
}

func errOf[T any](_ T, err error) error { return err }

func codeOf(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	unexported := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".noSmithyDocumentSerde" }, cmp.Ignore())
	if diff := cmp.Diff(want, got, unexported, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// refusal is a call that must fail with a code and change nothing.
type refusal struct {
	name, code string
	call       func() error
}

func (a *account) refuses(t *testing.T, refusals []refusal) {
	before := a.State()
	for _, r := range refusals {
		t.Run(r.name, func(t *testing.T) {
			equal(t, "code", codeOf(r.call()), r.code)
			equal(t, "state", a.State(), before)
		})
	}
}

func listener(front string, port int32, back string, instancePort int32) elbtypes.Listener {
	l := elbtypes.Listener{Protocol: &front, LoadBalancerPort: port, InstanceProtocol: &back, InstancePort: &instancePort}
	if front == "SSL" || front == "HTTPS" {
		l.SSLCertificateId = aws.String(sandbox.Certificate)
	}
	return l
}

// create makes web, with one TCP listener, unless edits say otherwise.
func (a *account) create(edits ...func(*elb.CreateLoadBalancerInput)) error {
	in := &elb.CreateLoadBalancerInput{
		LoadBalancerName: web,
		Listeners:        []elbtypes.Listener{listener("TCP", 80, "TCP", 30080)},
		Subnets:          sandbox.PublicSubnets(),
		SecurityGroups:   []string{sandbox.OfficeGroup},
	}
	for _, edit := range edits {
		edit(in)
	}
	return errOf(a.elb.CreateLoadBalancer(ctx, in))
}

func named(name string) func(*elb.CreateLoadBalancerInput) {
	return func(in *elb.CreateLoadBalancerInput) { in.LoadBalancerName = &name }
}

func inSubnets(ids ...string) func(*elb.CreateLoadBalancerInput) {
	return func(in *elb.CreateLoadBalancerInput) { in.Subnets = ids }
}

func (a *account) delete() error {
	return errOf(a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: web}))
}

func (a *account) describe(names ...string) ([]elbtypes.LoadBalancerDescription, error) {
	out, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerNames: names})
	if err != nil {
		return nil, err
	}
	return out.LoadBalancerDescriptions, nil
}

func (a *account) listen(listeners ...elbtypes.Listener) error {
	return errOf(a.elb.CreateLoadBalancerListeners(ctx, &elb.CreateLoadBalancerListenersInput{LoadBalancerName: web, Listeners: listeners}))
}

func (a *account) unlisten(ports ...int32) error {
	return errOf(a.elb.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: web, LoadBalancerPorts: ports}))
}

func (a *account) setCertificate(port int32, arn string) error {
	return errOf(a.elb.SetLoadBalancerListenerSSLCertificate(ctx, &elb.SetLoadBalancerListenerSSLCertificateInput{
		LoadBalancerName: web, LoadBalancerPort: port, SSLCertificateId: &arn,
	}))
}

func (a *account) createPolicy(name, policyType, attribute, value string) error {
	return errOf(a.elb.CreateLoadBalancerPolicy(ctx, &elb.CreateLoadBalancerPolicyInput{
		LoadBalancerName: web, PolicyName: &name, PolicyTypeName: &policyType,
		PolicyAttributes: []elbtypes.PolicyAttribute{{AttributeName: &attribute, AttributeValue: &value}},
	}))
}

func (a *account) createProxyPolicy() error {
	return a.createPolicy("proxy", "ProxyProtocolPolicyType", "ProxyProtocol", "true")
}

func (a *account) createTLSPolicy(name, reference string) error {
	return a.createPolicy(name, "SSLNegotiationPolicyType", "Reference-Security-Policy", reference)
}

func (a *account) deletePolicy(name string) error {
	return errOf(a.elb.DeleteLoadBalancerPolicy(ctx, &elb.DeleteLoadBalancerPolicyInput{LoadBalancerName: web, PolicyName: &name}))
}

func (a *account) setListenerPolicies(port int32, names ...string) error {
	return errOf(a.elb.SetLoadBalancerPoliciesOfListener(ctx, &elb.SetLoadBalancerPoliciesOfListenerInput{
		LoadBalancerName: web, LoadBalancerPort: port, PolicyNames: append([]string{}, names...),
	}))
}

func (a *account) setBackendPolicies(port int32, names ...string) error {
	return errOf(a.elb.SetLoadBalancerPoliciesForBackendServer(ctx, &elb.SetLoadBalancerPoliciesForBackendServerInput{
		LoadBalancerName: web, InstancePort: &port, PolicyNames: append([]string{}, names...),
	}))
}

func (a *account) modify(attributes elbtypes.LoadBalancerAttributes) error {
	return errOf(a.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerName: web, LoadBalancerAttributes: &attributes}))
}

func healthCheck(target string, interval int32) *elbtypes.HealthCheck {
	return &elbtypes.HealthCheck{Target: &target, Interval: &interval, Timeout: aws.Int32(5), HealthyThreshold: aws.Int32(3), UnhealthyThreshold: aws.Int32(2)}
}

func (a *account) checkHealth(target string, interval int32) error {
	return errOf(a.elb.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: web, HealthCheck: healthCheck(target, interval)}))
}

func instances(ids ...string) (list []elbtypes.Instance) {
	for _, id := range ids {
		list = append(list, elbtypes.Instance{InstanceId: &id})
	}
	return list
}

func (a *account) register(ids ...string) error {
	return errOf(a.elb.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: web, Instances: instances(ids...)}))
}

func (a *account) deregister(ids ...string) error {
	return errOf(a.elb.DeregisterInstancesFromLoadBalancer(ctx, &elb.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: web, Instances: instances(ids...)}))
}

// health returns the state of each instance that DescribeInstanceHealth lists.
func (a *account) health() map[string]string {
	a.t.Helper()
	out, err := a.elb.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: web})
	succeed(a.t, err)
	states := map[string]string{}
	for _, s := range out.InstanceStates {
		states[*s.InstanceId] = *s.State
	}
	return states
}

func (a *account) attach(subnets ...string) error {
	return errOf(a.elb.AttachLoadBalancerToSubnets(ctx, &elb.AttachLoadBalancerToSubnetsInput{LoadBalancerName: web, Subnets: subnets}))
}

func (a *account) detach(subnets ...string) error {
	return errOf(a.elb.DetachLoadBalancerFromSubnets(ctx, &elb.DetachLoadBalancerFromSubnetsInput{LoadBalancerName: web, Subnets: subnets}))
}

func (a *account) applyGroups(ids ...string) error {
	return errOf(a.elb.ApplySecurityGroupsToLoadBalancer(ctx, &elb.ApplySecurityGroupsToLoadBalancerInput{LoadBalancerName: web, SecurityGroups: append([]string{}, ids...)}))
}

// addTags takes keys and values in turn.
func (a *account) addTags(pairs ...string) error {
	in := &elb.AddTagsInput{LoadBalancerNames: []string{"web"}}
	for i := 0; i < len(pairs); i += 2 {
		in.Tags = append(in.Tags, elbtypes.Tag{Key: &pairs[i], Value: &pairs[i+1]})
	}
	return errOf(a.elb.AddTags(ctx, in))
}

func (a *account) createGroup(name string) (string, error) {
	out, err := a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &name, Description: aws.String("a test"), VpcId: aws.String(sandbox.VPC),
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: "security-group", Tags: []ec2types.Tag{{Key: aws.String("made"), Value: aws.String("<here>")}}}},
	})
	if err != nil {
		return "", err
	}
	return *out.GroupId, nil
}

func (a *account) deleteGroup(id string) error {
	return errOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
}

func fromRanges(port int32, cidrs ...string) ec2types.IpPermission {
	p := ec2types.IpPermission{IpProtocol: aws.String("tcp"), FromPort: &port, ToPort: &port}
	for _, cidr := range cidrs {
		p.IpRanges = append(p.IpRanges, ec2types.IpRange{CidrIp: &cidr})
	}
	return p
}

func fromGroup(id string) ec2types.IpPermission {
	return ec2types.IpPermission{IpProtocol: aws.String("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: &id}}}
}

func (a *account) authorize(group string, permissions ...ec2types.IpPermission) error {
	return errOf(a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}))
}

func (a *account) revoke(group string, permissions ...ec2types.IpPermission) error {
	return errOf(a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions}))
}

func alias(name, target string) *r53types.ResourceRecordSet {
	return &r53types.ResourceRecordSet{Name: &name, Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &target, HostedZoneId: aws.String(sandbox.ELBZoneID)}}
}

func record(name string, recordType r53types.RRType, value string) *r53types.ResourceRecordSet {
	return &r53types.ResourceRecordSet{Name: &name, Type: recordType, TTL: aws.Int64(300), ResourceRecords: []r53types.ResourceRecord{{Value: &value}}}
}

func change(action r53types.ChangeAction, set *r53types.ResourceRecordSet) r53types.Change {
	return r53types.Change{Action: action, ResourceRecordSet: set}
}

func (a *account) change(changes ...r53types.Change) error {
	return errOf(a.r53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: aws.String("/hostedzone/" + sandbox.ZoneID), ChangeBatch: &r53types.ChangeBatch{Changes: changes},
	}))
}
