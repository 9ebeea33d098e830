package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

const tls12 = "ELBSecurityPolicy-TLS-1-2-2017-01"

func sorted(ids ...string) []string { return slices.Sorted(slices.Values(ids)) }

func TestELBReadsBackWhatWasWritten(t *testing.T) {
	a := newAccount(t)
	public := sandbox.PublicSubnets()
	group := a.AddGroup(sandbox.Group{Name: "front"})
	succeed(t,
		a.create(inSubnets(public[0], public[1])),
		a.listen(listener("SSL", 443, "tcp", 30443), listener("HTTPS", 8443, "HTTP", 30080), listener("TCP", 80, "TCP", 30080)),
		a.unlisten(80, 81),
		a.setCertificate(443, sandbox.SecondCertificate),
		a.createTLSPolicy("modern", tls12), a.createTLSPolicy("modern", tls12), a.setListenerPolicies(443, "modern"),
		a.createProxyPolicy(), a.setBackendPolicies(30443, "proxy"), a.setBackendPolicies(30999, "proxy"), a.setBackendPolicies(30999),
		a.createTLSPolicy("unused", tls12), a.deletePolicy("unused"), a.deletePolicy("unused"),
		a.checkHealth("HTTP:10256/healthz", 10),
		a.register(blue...), a.register(blue[0]), a.deregister(blue[1]),
		a.attach(public[2]), a.detach(public[0]),
		a.applyGroups(group),
	)
	got, err := a.describe("web")
	succeed(t, err)

	e := a.State().ELBs["web"]
	rotated := listener("SSL", 443, "TCP", 30443)
	rotated.SSLCertificateId = aws.String(sandbox.SecondCertificate)
	equal(t, "description", got, []types.LoadBalancerDescription{{
		LoadBalancerName: web, Scheme: aws.String("internet-facing"), VPCId: aws.String(sandbox.VPC),
		DNSName: &e.DNSName, CanonicalHostedZoneName: &e.DNSName, CanonicalHostedZoneNameID: aws.String("Z35SXDOTRQ7X7K"),
		CreatedTime: aws.Time(e.Created.Truncate(1e6)),
		ListenerDescriptions: []types.ListenerDescription{
			{Listener: &rotated, PolicyNames: []string{"modern"}},
			{Listener: new(listener("HTTPS", 8443, "HTTP", 30080)), PolicyNames: []string{"ELBSecurityPolicy-2016-08"}},
		},
		BackendServerDescriptions: []types.BackendServerDescription{{InstancePort: aws.Int32(30443), PolicyNames: []string{"proxy"}}},
		Policies:                  &types.Policies{OtherPolicies: []string{"ELBSecurityPolicy-2016-08", "modern", "proxy"}},
		HealthCheck:               healthCheck("HTTP:10256/healthz", 10),
		Instances:                 instances(sorted(blue[0], blue[2])...),
		AvailabilityZones:         []string{"us-east-1b", "us-east-1c"},
		Subnets:                   sorted(public[1], public[2]),
		SecurityGroups:            []string{group},
		SourceSecurityGroup:       &types.SourceSecurityGroup{OwnerAlias: aws.String(sandbox.Account), GroupName: aws.String("front")},
	}})
	equal(t, "TLS policy", e.TLSPolicy(443), tls12)
	equal(t, "PROXY by port", []bool{e.ProxyProtocol(30443), e.ProxyProtocol(30080)}, []bool{true, false})

	policies, err := a.elb.DescribeLoadBalancerPolicies(ctx, &elb.DescribeLoadBalancerPoliciesInput{LoadBalancerName: web, PolicyNames: []string{"modern"}})
	succeed(t, err)
	attributes := map[string]string{}
	for _, attribute := range policies.PolicyDescriptions[0].PolicyAttributeDescriptions {
		attributes[*attribute.AttributeName] = *attribute.AttributeValue
	}
	equal(t, "policy", attributes, map[string]string{
		"Reference-Security-Policy": tls12, "Protocol-TLSv1": "false", "Protocol-TLSv1.1": "false", "Protocol-TLSv1.2": "true",
	})
}

func TestAttributesKeepTheBlocksNotSent(t *testing.T) {
	a := newAccount(t)
	log := &types.AccessLog{Enabled: true, S3BucketName: aws.String("logs"), EmitInterval: aws.Int32(5)}
	succeed(t,
		a.create(),
		a.modify(types.LoadBalancerAttributes{ConnectionDraining: &types.ConnectionDraining{Enabled: true, Timeout: aws.Int32(30)}, AccessLog: log}),
		a.modify(types.LoadBalancerAttributes{ConnectionDraining: &types.ConnectionDraining{Timeout: aws.Int32(99)}}),
	)
	out, err := a.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerName: web})
	succeed(t, err)
	equal(t, "attributes", out.LoadBalancerAttributes, &types.LoadBalancerAttributes{
		AccessLog:              log,
		ConnectionDraining:     &types.ConnectionDraining{Timeout: aws.Int32(30)},
		ConnectionSettings:     &types.ConnectionSettings{IdleTimeout: aws.Int32(60)},
		CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{},
		AdditionalAttributes:   []types.AdditionalAttribute{{Key: aws.String("elb.http.desyncmitigationmode"), Value: aws.String("defensive")}},
	})
}

func TestELBTags(t *testing.T) {
	a := newAccount(t)
	succeed(t, a.create(), a.addTags("team", "shop", "old", "x", "empty", ""), a.addTags("team", "till"),
		errOf(a.elb.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{"web"}, Tags: []types.TagKeyOnly{{Key: aws.String("old")}}})))
	out, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{"web"}})
	succeed(t, err)
	equal(t, "tags", out.TagDescriptions, []types.TagDescription{{LoadBalancerName: web, Tags: []types.Tag{
		{Key: aws.String("empty"), Value: aws.String("")}, {Key: aws.String("team"), Value: aws.String("till")},
	}}})
}

func TestRepeatsSucceedAndARecreatedELBGetsANewAddress(t *testing.T) {
	a := newAccount(t)
	succeed(t, a.create())
	first := a.State().ELBs["web"].DNSName
	succeed(t, a.create())
	equal(t, "address after a repeat", a.State().ELBs["web"].DNSName, first)

	succeed(t, a.delete(), a.delete(), a.create())
	if second := a.State().ELBs["web"].DNSName; second == first || !strings.HasSuffix(second, ".us-east-1.elb.amazonaws.com") {
		t.Errorf("addresses are %s, then %s", first, second)
	}
}

func TestELBQuotaAndPaging(t *testing.T) {
	a := newAccount(t)
	for i := range 20 {
		succeed(t, a.create(named(fmt.Sprint("lb", i))))
	}
	equal(t, "the 21st", codeOf(a.create()), "TooManyLoadBalancers")
	a.SetQuotas(sandbox.Quotas{ELBs: 21})
	succeed(t, a.create())

	a.SetPageSize(8)
	var sizes []int
	for pages := elb.NewDescribeLoadBalancersPaginator(a.elb, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		succeed(t, err)
		sizes = append(sizes, len(page.LoadBalancerDescriptions))
	}
	equal(t, "page sizes", sizes, []int{8, 8, 5})
}

func TestELBRefusals(t *testing.T) {
	const (
		invalid       = "ValidationError"
		misconfigured = "InvalidConfigurationRequest"
	)
	a := newAccount(t)
	public, private := sandbox.PublicSubnets(), sandbox.PrivateSubnets()
	otherVPC := a.AddVPC()
	a.Edit(func(s *sandbox.State) { s.VPCs[otherVPC].InternetGateway = "" })
	foreignSubnet, foreignGroup := a.AddSubnet(sandbox.Subnet{VPC: otherVPC}), a.AddGroup(sandbox.Group{VPC: otherVPC})
	foreignInstance, fullSubnet := a.AddInstance(sandbox.Instance{VPC: otherVPC}), a.AddSubnet(sandbox.Subnet{FreeAddresses: 7})
	a.SetInstanceState(green[0], "stopped")
	succeed(t, a.create(), a.listen(listener("SSL", 443, "TCP", 30443)), a.register(blue[0]),
		a.createProxyPolicy(), a.setBackendPolicies(30080, "proxy"), a.createTLSPolicy("modern", tls12), a.setListenerPolicies(443, "modern"))
	var sixGroups, manyTags []string
	for range 6 {
		sixGroups = append(sixGroups, a.AddGroup(sandbox.Group{}))
	}
	for i := range 51 {
		manyTags = append(manyTags, fmt.Sprint("key", i), "")
	}
	noCertificate := listener("SSL", 444, "TCP", 30444)
	noCertificate.SSLCertificateId = nil

	a.refuses(t, []refusal{
		{"long name", invalid, func() error { return a.create(named(strings.Repeat("a", 33))) }},
		{"name ending in a hyphen", invalid, func() error { return a.create(named("a-")) }},
		{"reserved name", invalid, func() error { return a.create(named("internal-a")) }},
		{"name in another case", "DuplicateLoadBalancerName", func() error { return a.create(named("WEB")) }},
		{"name with other settings", "DuplicateLoadBalancerName", func() error { return a.create() }},
		{"unknown scheme", "InvalidScheme", func() error {
			return a.create(func(in *elb.CreateLoadBalancerInput) { in.Scheme = aws.String("public") })
		}},
		{"parameter that is not simulated", invalid, func() error {
			return a.create(named("b"), func(in *elb.CreateLoadBalancerInput) { in.AvailabilityZones = []string{"us-east-1a"} })
		}},
		{"unknown subnet", "SubnetNotFound", func() error { return a.create(inSubnets("subnet-00000000")) }},
		{"full subnet", "InvalidSubnet", func() error { return a.create(inSubnets(fullSubnet)) }},
		{"no internet gateway", "InvalidSubnet", func() error { return a.create(inSubnets(foreignSubnet)) }},
		{"one unknown name in a batch", "LoadBalancerNotFound", func() error { return errOf(a.describe("web", "gone")) }},
		{"21 names", invalid, func() error { return errOf(a.describe(slices.Repeat([]string{"web"}, 21)...)) }},
		{"comma in a tag", invalid, func() error { return a.addTags("fine", "x", "hosts", "a,b") }},
		{"reserved tag", invalid, func() error { return a.addTags("aws:x", "y") }},
		{"tag twice", "DuplicateTagKeys", func() error { return a.addTags("a", "1", "a", "2") }},
		{"51 tags", "TooManyTags", func() error { return a.addTags(manyTags...) }},
		{"changed listener", "DuplicateListener", func() error { return a.listen(listener("TCP", 81, "TCP", 1), listener("TCP", 80, "TCP", 1)) }},
		{"UDP", "UnsupportedProtocol", func() error { return a.listen(listener("UDP", 53, "UDP", 53)) }},
		{"port 70000", invalid, func() error { return a.listen(listener("TCP", 70000, "TCP", 1)) }},
		{"HTTP to TCP", invalid, func() error { return a.listen(listener("HTTP", 81, "TCP", 1)) }},
		{"TLS with no certificate", invalid, func() error { return a.listen(noCertificate) }},
		{"secure and plain on one instance port", misconfigured, func() error { return a.listen(listener("TCP", 81, "SSL", 30080)) }},
		{"unknown certificate", "CertificateNotFound", func() error { return a.setCertificate(443, sandbox.Certificate+"0") }},
		{"certificate on a plain listener", misconfigured, func() error { return a.setCertificate(80, sandbox.Certificate) }},
		{"certificate on no listener", "ListenerNotFound", func() error { return a.setCertificate(81, sandbox.Certificate) }},
		{"changed policy", "DuplicatePolicyName", func() error { return a.createTLSPolicy("modern", "ELBSecurityPolicy-2016-08") }},
		{"reserved policy name", invalid, func() error { return a.createTLSPolicy(tls12, tls12) }},
		{"unknown reference policy", misconfigured, func() error { return a.createTLSPolicy("p", "ELBSecurityPolicy-TLS13-1-2-2021-06") }},
		{"predefined policy set by name", "PolicyNotFound", func() error { return a.setListenerPolicies(443, tls12) }},
		{"TLS policy on a plain listener", misconfigured, func() error { return a.setListenerPolicies(80, "modern") }},
		{"PROXY policy on a listener", misconfigured, func() error { return a.setListenerPolicies(443, "proxy") }},
		{"deleting a listener's policy", misconfigured, func() error { return a.deletePolicy("modern") }},
		{"deleting a backend's policy", misconfigured, func() error { return a.deletePolicy("proxy") }},
		{"idle timeout 4001", invalid, func() error {
			return a.modify(types.LoadBalancerAttributes{ConnectionSettings: &types.ConnectionSettings{IdleTimeout: aws.Int32(4001)}})
		}},
		{"HTTP check with no path", invalid, func() error { return a.checkHealth("HTTP:80", 10) }},
		{"TCP check with a path", invalid, func() error { return a.checkHealth("TCP:80/", 10) }},
		{"timeout as long as the interval", invalid, func() error { return a.checkHealth("TCP:80", 5) }},
		{"one stopped instance", "InvalidInstance", func() error { return a.register(blue[1], green[0]) }},
		{"instance in another VPC", "InvalidInstance", func() error { return a.register(foreignInstance) }},
		{"deregistering a stranger", "InvalidInstance", func() error { return a.deregister(blue[0], blue[1]) }},
		{"second subnet in a zone", misconfigured, func() error { return a.attach(private[0]) }},
		{"detaching every subnet", misconfigured, func() error { return a.detach(public...) }},
		{"no groups", invalid, func() error { return a.applyGroups() }},
		{"six groups", misconfigured, func() error { return a.applyGroups(sixGroups...) }},
		{"unknown group", "InvalidSecurityGroup", func() error { return a.applyGroups("sg-00000000") }},
		{"group in another VPC", misconfigured, func() error { return a.applyGroups(foreignGroup) }},
		{"unknown action", "InvalidAction", func() error { return errOf(a.elb.DescribeLoadBalancerPolicyTypes(ctx, nil)) }},
	})
}
