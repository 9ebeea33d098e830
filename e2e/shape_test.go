package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	everyone   = "0.0.0.0/0"
	defaultTLS = "ELBSecurityPolicy-TLS-1-2-2017-01"
)

// shape is a load balancer as AWS has it, without the names that lbaas chose.
type shape struct {
	Scheme      string
	Subnets     []string
	Listeners   map[int32]listener
	ProxyPorts  []int32
	Policies    int // so that one left behind shows
	HealthCheck healthCheck
	IdleTimeout int32
	Draining    int32 // seconds, or 0 if off
	CrossZone   bool
	AccessLog   string // empty if off
	Tags        map[string]string
	Instances   []string
	Unreachable []string // instances whose groups do not admit the ELB
	Groups      []string // "front", "backend" or an id
	Ingress     []string // of the front and backend groups
	Hostnames   []string
}

type listener struct {
	Front, Back            string
	NodePort               int32
	Certificate, TLSPolicy string
}

type healthCheck struct {
	Target                                string
	Interval, Timeout, Healthy, Unhealthy int32
}

// plain returns what a claim from web should give.
func (s *scenario) plain(instances []string) shape {
	return shape{
		Scheme:      "internet-facing",
		Subnets:     s.aws.subnets[publicRole],
		Listeners:   map[int32]listener{80: {Front: "TCP", Back: "TCP", NodePort: 30080}},
		HealthCheck: healthCheck{Target: "TCP:30080", Interval: 10, Timeout: 5, Healthy: 2, Unhealthy: 6},
		IdleTimeout: 60,
		Draining:    300,
		Instances:   instances,
		Groups:      []string{"front", "backend"},
		Ingress:     ingress(everyone, 80),
	}
}

// https is what claim.https changes.
func (sh shape) https(certificate string) shape {
	sh.Listeners = map[int32]listener{443: {"HTTPS", "HTTPS", 30443, certificate, defaultTLS}}
	sh.Policies, sh.HealthCheck.Target, sh.Ingress = 1, "SSL:30443", ingress(everyone, 443)
	return sh
}

// ingress returns the rules that admit a range to some ports.
func ingress(source string, ports ...int32) []string {
	rules := []string{"icmp 3-4 from " + source}
	for _, port := range ports {
		rules = append(rules, fmt.Sprintf("tcp %d-%[1]d from %s", port, source))
	}
	return rules
}

// has returns a check that AWS has a load balancer in some shape, at the
// address that lbaas gave for it.
func (s *scenario) has(lb *lbaasv1.LB, want shape) func() error {
	return func() error {
		described, err := s.aws.describe(s.ctx, lb.GetAwsName())
		if err != nil {
			return err
		}
		got, err := s.aws.shapeOf(s.ctx, described)
		return errors.Join(err, rig.Same("address", lb.GetDnsName(), *described.DNSName), rig.Same("load balancer", got, want))
	}
}

func (s *scenario) expect(lb *lbaasv1.LB, want shape) {
	s.t.Helper()
	s.already(s.has(lb, want))
}

func (a *account) describe(ctx context.Context, name string) (elbtypes.LoadBalancerDescription, error) {
	reply, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerNames: []string{name}})
	if err != nil {
		return elbtypes.LoadBalancerDescription{}, err
	}
	return reply.LoadBalancerDescriptions[0], nil
}

func (a *account) shapeOf(ctx context.Context, d elbtypes.LoadBalancerDescription) (shape, error) {
	sh := shape{Scheme: aws.ToString(d.Scheme), Subnets: d.Subnets}
	if c := d.HealthCheck; c != nil && c.Target != nil {
		sh.HealthCheck = healthCheck{*c.Target, *c.Interval, *c.Timeout, *c.HealthyThreshold, *c.UnhealthyThreshold}
	}
	for _, instance := range d.Instances {
		sh.Instances = append(sh.Instances, *instance.InstanceId)
	}
	var err error
	sh.Tags, err = a.tags(ctx, *d.LoadBalancerName)
	maps.DeleteFunc(sh.Tags, func(key, _ string) bool { return strings.HasPrefix(key, "lbaas/") })
	err = errors.Join(err, a.readListeners(ctx, d, &sh), a.readAttributes(ctx, d, &sh), a.readGroups(ctx, d, &sh), a.readHostnames(ctx, d, &sh))
	return sh, err
}

// readListeners goes by what each policy says, and not by its name.
func (a *account) readListeners(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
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

func (a *account) readAttributes(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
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

func (a *account) readGroups(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
	groups, err := a.groups(ctx)
	roles := map[string]string{a.deployment + "-" + *d.LoadBalancerName: "front", a.deployment + "-backend": "backend"}
	for _, id := range d.SecurityGroups {
		role := roles[aws.ToString(groups[id].GroupName)]
		sh.Groups = append(sh.Groups, cmp.Or(role, id))
		if role != "" {
			sh.Ingress = append(sh.Ingress, rulesOf(groups[id])...)
		}
	}
	for _, instance := range sh.Instances {
		if !slices.ContainsFunc(a.groupsOf[instance], func(id string) bool { return admitsNodePorts(groups[id], d.SecurityGroups) }) {
			sh.Unreachable = append(sh.Unreachable, instance)
		}
	}
	return err
}

func rulesOf(group ec2types.SecurityGroup) (rules []string) {
	for _, rule := range group.IpPermissions {
		ports := fmt.Sprintf("%s %d-%d from ", *rule.IpProtocol, aws.ToInt32(rule.FromPort), aws.ToInt32(rule.ToPort))
		for _, source := range rule.IpRanges {
			rules = append(rules, ports+*source.CidrIp)
		}
		for _, source := range rule.UserIdGroupPairs {
			rules = append(rules, ports+*source.GroupId)
		}
	}
	return rules
}

func admitsNodePorts(group ec2types.SecurityGroup, sources []string) bool {
	return slices.ContainsFunc(group.IpPermissions, func(rule ec2types.IpPermission) bool {
		covers := *rule.IpProtocol == "-1" || *rule.IpProtocol == "tcp" && *rule.FromPort <= 30000 && *rule.ToPort >= 32767
		return covers && slices.ContainsFunc(rule.UserIdGroupPairs, func(p ec2types.UserIdGroupPair) bool { return slices.Contains(sources, *p.GroupId) })
	})
}

func (a *account) readHostnames(ctx context.Context, d elbtypes.LoadBalancerDescription, sh *shape) error {
	sets, err := a.records(ctx)
	zoneID := cmp.Or(aws.ToString(d.CanonicalHostedZoneNameID), sandbox.ELBZoneID) // moto leaves it out
	for _, set := range sets {
		if alias := set.AliasTarget; alias != nil && set.Type == "A" && *alias.HostedZoneId == zoneID && bare(*alias.DNSName) == bare(*d.DNSName) {
			sh.Hostnames = append(sh.Hostnames, bare(*set.Name))
		}
	}
	return err
}

func bare(dnsName string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(dnsName), "dualstack."), ".")
}
