package sandbox_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	tls13Policy   = "ELBSecurityPolicy-TLS13-1-2-2021-06"
	misconfigured = "InvalidConfigurationRequest"
	invalid       = "ValidationError"
)

func TestNLBLifecycle(t *testing.T) {
	a := newAccount(t)
	subnets, eip := sandbox.PublicSubnets(), a.AddElasticIP()
	fixed := v2types.SubnetMapping{SubnetId: &subnets[0], AllocationId: &eip}
	succeed(t, a.create()) // a Classic ELB of the same name
	created, err := a.createNLB("web", mapped("", fixed))
	succeed(t, err)
	n := created.LoadBalancers[0]
	arn := n.LoadBalancerArn
	equal(t, "first state", n.State.Code, "provisioning")
	equal(t, "a repeat's ARN", a.nlb("web", mapped("", fixed)), arn)

	described, err := a.describeNLBs("web")
	succeed(t, err)
	equal(t, "description", described.LoadBalancers, []v2types.LoadBalancer{{
		LoadBalancerArn: arn, LoadBalancerName: web, DNSName: new("web-" + (*arn)[len(*arn)-16:] + ".elb.us-east-1.amazonaws.com"),
		CanonicalHostedZoneId: new("Z26RNL4JYFTOTI"), CreatedTime: n.CreatedTime, Scheme: "internet-facing", Type: "network", IpAddressType: "ipv4",
		VpcId: new(sandbox.VPC), State: &v2types.LoadBalancerState{Code: "active"}, SecurityGroups: []string{sandbox.OfficeGroup},
		AvailabilityZones: []v2types.AvailabilityZone{{
			ZoneName: new("us-east-1a"), SubnetId: &subnets[0],
			LoadBalancerAddresses: []v2types.LoadBalancerAddress{{AllocationId: &eip, IpAddress: new(a.State().ElasticIPs[eip])}},
		}},
	}})

	second := v2types.SubnetMapping{SubnetId: &subnets[1]}
	succeed(t, a.setMappings(arn, fixed, second), a.setMappings(arn, second), a.setNLBGroups(arn, sandbox.NodeGroup("blue")))
	equal(t, "subnets", a.State().NLBs["web"].Subnets, subnets[1:2])
	equal(t, "groups", a.State().NLBs["web"].Groups, []string{sandbox.NodeGroup("blue")})
	a.nlb("heir", mapped("", fixed))

	group := a.targetGroup("web", "TCP")
	a.listener(arn, "TCP", 80, group)
	succeed(t, a.setNLBAttribute(arn, "deletion_protection.enabled", "true"))
	equal(t, "protected", codeOf(a.deleteNLB(arn)), "OperationNotPermitted")
	succeed(t, a.setNLBAttribute(arn, "deletion_protection.enabled", "false"), a.deleteNLB(arn), a.deleteNLB(arn))
	equal(t, "ELBs, NLBs and target groups left", []int{len(a.State().ELBs), len(a.State().NLBs), len(a.State().TargetGroups)}, []int{1, 1, 1})
	succeed(t, a.deleteTargetGroup(group), a.deleteTargetGroup(group))
	equal(t, "target groups left", len(a.State().TargetGroups), 0)
}

func TestNLBRefusals(t *testing.T) {
	a := newAccount(t)
	public, private, eip := sandbox.PublicSubnets(), sandbox.PrivateSubnets(), a.AddElasticIP()
	fixed := v2types.SubnetMapping{SubnetId: &public[0], AllocationId: &eip}
	at := func(ip string) v2types.SubnetMapping {
		return v2types.SubnetMapping{SubnetId: &private[0], PrivateIPv4Address: &ip}
	}
	arn, bare := a.nlb("web", mapped("", fixed)), a.nlb("bare", withoutGroups, mapped("internal", at("10.0.16.200")))
	tcp, udp, foreign := a.targetGroup("tcp", "TCP"), a.targetGroup("udp", "UDP"), a.targetGroup("far", "TCP", func(in *groupInput) { in.VpcId = new(a.AddVPC()) })
	plain, secure := a.listener(arn, "TCP", 80, tcp), a.listener(arn, "TLS", 443, tcp)
	a.SetInstanceState(green[0], "stopped")
	a.SetQuotas(sandbox.Quotas{NLBs: 3, TargetGroups: 3, TargetsPerGroup: 2})
	nlb := func(name string, edits ...func(*nlbInput)) func() error {
		return func() error { return errOf(a.createNLB(name, edits...)) }
	}
	group := func(name string, edits ...func(*groupInput)) func() error {
		return func() error { return errOf(a.createTargetGroup(name, "TCP", edits...)) }
	}
	listen := func(nlb *string, protocol v2types.ProtocolEnum, port int32, group *string, edits ...func(*listenerInput)) func() error {
		return func() error { return errOf(a.createListener(nlb, protocol, port, group, edits...)) }
	}
	a.refuses(t, []refusal{
		{"no type", invalid, nlb("new", func(in *nlbInput) { in.Type = "" })},
		{"reserved name", invalid, nlb("internal-x")},
		{"same name, other settings", "DuplicateLoadBalancerName", nlb("web")},
		{"no subnets", invalid, nlb("new", mapped(""))},
		{"two subnets in a zone", misconfigured, nlb("new", func(in *nlbInput) { in.Subnets = []string{public[0], private[0]} })},
		{"Elastic IP in use", "ResourceInUse", nlb("new", mapped("", fixed))},
		{"Elastic IP inside", misconfigured, nlb("new", mapped("internal", fixed))},
		{"unknown Elastic IP", "AllocationIdNotFound", nlb("new", mapped("", v2types.SubnetMapping{SubnetId: &public[0], AllocationId: new("eipalloc-1")}))},
		{"private address outside", misconfigured, nlb("new", mapped("", at("10.0.16.201")))},
		{"private address in use", "ResourceInUse", nlb("new", mapped("internal", at("10.0.16.200")))},
		{"reserved address", misconfigured, nlb("new", mapped("internal", at("10.0.16.3")))},
		{"another subnet's address", misconfigured, nlb("new", mapped("internal", at("10.0.32.9")))},
		{"change a zone's subnet", misconfigured, func() error {
			return a.setMappings(arn, v2types.SubnetMapping{SubnetId: &private[0], AllocationId: &eip})
		}},
		{"change a zone's address", misconfigured, func() error { return a.setMappings(bare, at("10.0.16.201")) }},
		{"first group", misconfigured, func() error { return a.setNLBGroups(bare, sandbox.OfficeGroup) }},
		{"last group", invalid, func() error { return a.setNLBGroups(arn) }},
		{"one unknown name", "LoadBalancerNotFound", func() error { return errOf(a.describeNLBs("web", "gone")) }},
		{"another kind's ARN", invalid, func() error { return a.deleteNLB(tcp) }},
		{"another region's ARN", invalid, func() error { return a.deleteNLB(new(strings.Replace(*arn, "us-east-1", "eu-west-1", 1))) }},
		{"unknown attribute", invalid, func() error { return a.setNLBAttribute(arn, "idle_timeout.timeout_seconds", "60") }},
		{"log with no bucket", invalid, func() error { return a.setNLBAttribute(arn, "access_logs.s3.enabled", "true") }},

		{"same group name, other check", "DuplicateTargetGroupName", group("tcp", checkedOverHTTP)},
		{"group quota", "TooManyTargetGroups", group("new")},
		{"IP targets", invalid, group("new", func(in *groupInput) { in.TargetType = "ip" })},
		{"path on a TCP check", invalid, group("new", func(in *groupInput) { in.HealthCheckPath = new("/") })},
		{"UDP check", invalid, group("new", func(in *groupInput) { in.HealthCheckProtocol = "UDP" })},
		{"timeout past the interval", invalid, group("new", func(in *groupInput) { in.HealthCheckIntervalSeconds = aws.Int32(5) })},
		{"group in use", "ResourceInUse", func() error { return a.deleteTargetGroup(tcp) }},
		{"UDP without the client's address", invalid, func() error { return a.setGroupAttribute(udp, "preserve_client_ip.enabled", "false") }},
		{"delay out of range", invalid, func() error { return a.setGroupAttribute(tcp, "deregistration_delay.timeout_seconds", "3601") }},
		{"one stopped target", "InvalidTarget", func() error { return a.registerTargets(tcp, 30080, blue[0], green[0]) }},
		{"target quota", "TooManyTargets", func() error { return a.registerTargets(tcp, 30080, blue...) }},

		{"port taken", "DuplicateListener", listen(arn, "UDP", 80, udp)},
		{"move to a taken port", "DuplicateListener", func() error {
			return a.modifyListener(elbv2.ModifyListenerInput{ListenerArn: plain, Port: aws.Int32(443)})
		}},
		{"HTTP listener", "UnsupportedProtocol", listen(arn, "HTTP", 81, tcp)},
		{"unfitting protocols", "IncompatibleProtocols", listen(arn, "TCP_UDP", 53, udp)},
		{"unfitting change", "IncompatibleProtocols", func() error { return a.modifyListener(elbv2.ModifyListenerInput{ListenerArn: plain, Protocol: "UDP"}) }},
		{"second NLB of a group", "TargetGroupAssociationLimit", listen(bare, "TCP", 80, tcp)},
		{"another VPC's group", misconfigured, listen(arn, "TCP", 81, foreign)},
		{"TLS with no certificate", invalid, func() error { return a.modifyListener(elbv2.ModifyListenerInput{ListenerArn: plain, Protocol: "TLS"}) }},
		{"unknown TLS policy", "SSLPolicyNotFound", listen(arn, "TLS", 444, tcp, func(in *listenerInput) { in.SslPolicy = new("mine") })},
		{"unknown ALPN policy", "ALPNPolicyNotFound", listen(arn, "TLS", 444, tcp, func(in *listenerInput) { in.AlpnPolicy = []string{"h3"} })},
		{"unknown certificate", "CertificateNotFound", func() error { return a.addCertificate(secure, sandbox.Certificate+"0") }},
		{"certificate on TCP", invalid, func() error { return a.addCertificate(plain, sandbox.Certificate) }},
		{"remove the default certificate", "OperationNotPermitted", func() error { return a.removeCertificate(secure, sandbox.Certificate) }},
		{"idle timeout on TLS", invalid, func() error { return a.setIdleTimeout(secure, "60") }},
		{"absent listener", "ListenerNotFound", func() error { return a.deleteListener(new(*plain + "0")) }},
	})
	a.nlb("third")
	equal(t, "NLB quota", codeOf(nlb("fourth")()), "TooManyLoadBalancers")
	response, _ := errors.AsType[*awshttp.ResponseError](a.setNLBGroups(bare, sandbox.OfficeGroup))
	equal(t, "status, unlike Classic's 409", response.HTTPStatusCode(), 400)
}

func TestNLBListeners(t *testing.T) {
	a := newAccount(t)
	arn, group := a.nlb("web"), a.targetGroup("web", "TCP")
	listener := a.listener(arn, "TLS", 443, group)
	equal(t, "a repeat's ARN", a.listener(arn, "TLS", 443, group), listener)
	equal(t, "default policy", a.State().NLBs["web"].Listeners[443].TLSPolicy, "ELBSecurityPolicy-2016-08")
	succeed(t, a.modifyListener(elbv2.ModifyListenerInput{ListenerArn: listener, SslPolicy: new(tls13Policy), AlpnPolicy: []string{"HTTP2Preferred"}}),
		a.addCertificate(listener, sandbox.SecondCertificate), a.addCertificate(listener, sandbox.Certificate), a.removeCertificate(listener, sandbox.Certificate))

	described, err := a.v2.DescribeListeners(ctx, &elbv2.DescribeListenersInput{LoadBalancerArn: arn})
	succeed(t, err)
	actions := forwardTo(group)
	actions[0].ForwardConfig = &v2types.ForwardActionConfig{TargetGroups: []v2types.TargetGroupTuple{{TargetGroupArn: group}}}
	equal(t, "listeners", described.Listeners, []v2types.Listener{{
		ListenerArn: listener, LoadBalancerArn: arn, Port: aws.Int32(443), Protocol: "TLS", DefaultActions: actions,
		Certificates: certificates(sandbox.Certificate), SslPolicy: new(tls13Policy), AlpnPolicy: []string{"HTTP2Preferred"},
	}})
	listed, err := a.v2.DescribeListenerCertificates(ctx, &elbv2.DescribeListenerCertificatesInput{ListenerArn: listener})
	succeed(t, err)
	equal(t, "certificates", listed.Certificates, []v2types.Certificate{
		{CertificateArn: new(sandbox.Certificate), IsDefault: new(true)}, {CertificateArn: new(sandbox.SecondCertificate), IsDefault: new(false)},
	})

	succeed(t, a.modifyListener(elbv2.ModifyListenerInput{ListenerArn: listener, Protocol: "TCP", Port: aws.Int32(80), DefaultActions: actions}), a.setIdleTimeout(listener, "600"))
	equal(t, "after a change to TCP", a.State().NLBs["web"].Listeners, map[int32]sandbox.NLBListener{
		80: {ARN: *listener, Protocol: "TCP", TargetGroup: "web", Attributes: map[string]string{"tcp.idle_timeout.seconds": "600"}},
	})
	attributes, err := a.v2.DescribeListenerAttributes(ctx, &elbv2.DescribeListenerAttributesInput{ListenerArn: listener})
	succeed(t, err)
	equal(t, "idle timeout", *attributes.Attributes[0].Value, "600")
}

func TestTargetGroups(t *testing.T) {
	a := newAccount(t)
	arn, group, spare := a.nlb("web"), a.targetGroup("web", "TCP_UDP", checkedOverHTTP), a.targetGroup("spare", "TCP")
	a.listener(arn, "UDP", 53, group)
	succeed(t, errOf(a.v2.ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckPath: new("/healthz")})))
	want := []v2types.TargetGroup{{
		TargetGroupArn: group, TargetGroupName: web, Protocol: "TCP_UDP", Port: aws.Int32(30080), VpcId: new(sandbox.VPC), TargetType: "instance", IpAddressType: "ipv4",
		LoadBalancerArns: []string{*arn}, HealthCheckEnabled: new(true), HealthCheckProtocol: "HTTP", HealthCheckPort: new("10256"), HealthCheckPath: new("/healthz"),
		Matcher: &v2types.Matcher{HttpCode: new("200-399")}, HealthCheckIntervalSeconds: aws.Int32(30), HealthCheckTimeoutSeconds: aws.Int32(6),
		HealthyThresholdCount: aws.Int32(5), UnhealthyThresholdCount: aws.Int32(2),
	}}
	for by, in := range map[string]*elbv2.DescribeTargetGroupsInput{
		"NLB": {LoadBalancerArn: arn}, "name": {Names: []string{"web"}}, "ARN": {TargetGroupArns: []string{*group}},
	} {
		out, err := a.v2.DescribeTargetGroups(ctx, in)
		succeed(t, err)
		equal(t, "by "+by, out.TargetGroups, want)
	}
	a.SetPageSize(1)
	var all []*string
	for pages := elbv2.NewDescribeTargetGroupsPaginator(a.v2, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		succeed(t, err)
		all = append(all, page.TargetGroups[0].TargetGroupArn)
	}
	equal(t, "all, a page each", all, []*string{spare, group})

	succeed(t, errOf(a.v2.ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckProtocol: "TCP"})))
	equal(t, "a TCP check", a.State().TargetGroups["web"].HealthCheck, sandbox.TargetCheck{Protocol: "TCP", Port: "10256", Interval: 30, Timeout: 6, HealthyThreshold: 5, UnhealthyThreshold: 2})
}

func TestNLBTagsAndLimits(t *testing.T) {
	a := newAccount(t)
	tags := func(key string) []v2types.Tag { return []v2types.Tag{{Key: &key, Value: new("1")}} }
	arn := a.nlb("web", func(in *nlbInput) { in.Tags = tags("old") })
	group := a.targetGroup("web", "TCP", func(in *groupInput) { in.Tags = tags("old") })
	listener := a.listener(arn, "TCP", 80, group, func(in *listenerInput) { in.Tags = tags("old") })
	a.nlb("web", func(in *nlbInput) { in.Tags = tags("stranger") }) // succeeds, and tags nothing
	for _, resource := range []*string{arn, group, listener} {
		one := []string{*resource}
		has := func(want []v2types.Tag) {
			out, err := a.v2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: one})
			succeed(t, err)
			equal(t, "tags", out.TagDescriptions, []v2types.TagDescription{{ResourceArn: resource, Tags: want}})
		}
		has(tags("old"))
		succeed(t, errOf(a.v2.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: one, Tags: tags("new")})),
			errOf(a.v2.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: one, TagKeys: []string{"old"}})))
		equal(t, "a comma", codeOf(errOf(a.v2.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: one, Tags: tags("a,b")}))), invalid)
		has(tags("new"))
	}

	classic, err := a.elb.DescribeAccountLimits(ctx, &elb.DescribeAccountLimitsInput{})
	succeed(t, err)
	limits, err := a.v2.DescribeAccountLimits(ctx, &elbv2.DescribeAccountLimitsInput{})
	succeed(t, err)
	equal(t, "limits", []string{*classic.Limits[1].Name, *classic.Limits[1].Max, *limits.Limits[2].Name, *limits.Limits[2].Max},
		[]string{"classic-load-balancers", "20", "network-load-balancers", "50"})
}

func TestTargetHealthOverTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		a.SetWarmUp(time.Minute)
		arn, group := a.nlb("web"), a.targetGroup("web", "TCP", checkedOverHTTP)
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			equal(t, "state", a.targetHealth(group)[blue[0]+":31000"], want)
		}
		state := func() v2types.LoadBalancerStateEnum {
			out, err := a.describeNLBs()
			succeed(t, err)
			return out.LoadBalancers[0].State.Code
		}
		succeed(t, a.registerTargets(group, 31000, blue[0]))
		after(0, "unused")
		a.listener(arn, "TCP", 80, group)
		equal(t, "NLB", state(), "provisioning")
		after(119*time.Second, "initial")
		equal(t, "NLB", state(), "active")
		after(time.Second, "unhealthy")
		succeed(t, a.authorize(sandbox.NodeGroup("blue"), fromGroup(sandbox.OfficeGroup)))
		after(0, "healthy")

		succeed(t, a.setGroupAttribute(group, "proxy_protocol_v2.enabled", "true"))
		after(59*time.Second, "healthy")
		after(time.Second, "unhealthy")
		succeed(t, a.setGroupAttribute(group, "proxy_protocol_v2.enabled", "false"))
		after(149*time.Second, "unhealthy")
		after(time.Second, "healthy")

		succeed(t, a.deregisterTargets(group, 30080, blue[0])) // another port, so another target
		after(0, "healthy")
		succeed(t, a.deregisterTargets(group, 31000, blue[0]))
		after(0, "draining")
		succeed(t, a.registerTargets(group, 31000, blue[0]))
		after(0, "initial")
		after(time.Minute, "healthy")
		succeed(t, a.deregisterTargets(group, 31000, blue[0]))
		after(299*time.Second, "draining")
		after(time.Second, "")
	})
}

func TestNLBReadLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		front := a.AddGroup(sandbox.Group{})
		a.SetReadLag(time.Second)
		a.SetGroupHold(time.Minute)
		arn := a.nlb("web", func(in *nlbInput) { in.SecurityGroups = []string{front} })
		equal(t, "read", codeOf(errOf(a.describeNLBs("web"))), "LoadBalancerNotFound")
		equal(t, "write", codeOf(a.setNLBGroups(arn, front)), "LoadBalancerNotFound")
		time.Sleep(time.Second)
		group := a.targetGroup("web", "TCP")
		equal(t, "new group", codeOf(errOf(a.createListener(arn, "TCP", 80, group))), "TargetGroupNotFound")
		time.Sleep(time.Second)
		equal(t, "new listener", codeOf(a.deleteListener(a.listener(arn, "TCP", 80, group))), "ListenerNotFound")
		time.Sleep(time.Second)
		equal(t, "security group in use", codeOf(a.deleteGroup(front)), "DependencyViolation")
		succeed(t, a.deleteNLB(arn))
		equal(t, "target group just let go", codeOf(a.deleteTargetGroup(group)), "ResourceInUse")
		time.Sleep(time.Second)
		succeed(t, a.deleteTargetGroup(group))
		equal(t, "security group held", codeOf(a.deleteGroup(front)), "DependencyViolation")
		time.Sleep(time.Minute)
		succeed(t, a.deleteGroup(front))
	})
}

func TestEachELBAPIHasItsOwnBuckets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		a.SetThrottling(true)
		for i := range 10 {
			a.nlb(fmt.Sprint("n", i))
		}
		equal(t, "the eleventh", codeOf(errOf(a.createNLB("web"))), "Throttling")
		succeed(t, a.create())
		equal(t, "services", []string{a.Calls()[0].Service, a.Calls()[11].Service}, []string{"elbv2", "elb"})
	})
}

func TestNLBsWrittenByHandSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	a := openAccount(t, dir)
	a.AddElasticIP()
	a.Edit(func(s *sandbox.State) {
		s.TargetGroups["web"] = &sandbox.TargetGroup{Protocol: "TCP", Port: 30080, Targets: []sandbox.Target{{ID: blue[0], Port: 1}, {ID: blue[0], Port: 2}}}
		s.NLBs["web"] = &sandbox.NLB{Subnets: sandbox.PublicSubnets(), Listeners: map[int32]sandbox.NLBListener{80: {Protocol: "TCP", TargetGroup: "web"}}}
	})
	group := &a.State().TargetGroups["web"].ARN
	succeed(t, a.deregisterTargets(group, 2, blue[0]), a.authorize(sandbox.NodeGroup("blue"), fromRanges(1, "10.0.0.0/24")), a.Close())
	again := openAccount(t, dir)
	equal(t, "state", again.State(), a.State())
	equal(t, "health", again.targetHealth(group), map[string]string{blue[0] + ":1": "healthy", blue[0] + ":2": "draining"})
	succeed(t, again.deleteListener(new(a.State().NLBs["web"].Listeners[80].ARN)))
}
