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

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	everyone   = "0.0.0.0/0"
	defaultTLS = "ELBSecurityPolicy-TLS-1-2-2017-01"
	nlbTLS     = "ELBSecurityPolicy-TLS13-1-2-2021-06"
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
		HealthCheck: healthCheck{Target: "TCP:30080", Interval: 10, Timeout: 5, Healthy: 2, Unhealthy: pick[int32](s.kind, 6, 2)},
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

// onNLB returns what the claim that gives a Classic ELB this shape gives an NLB.
func (sh shape) onNLB() shape {
	front := map[string]string{"TCP": "TCP", "HTTP": "TCP", "SSL": "TLS", "HTTPS": "TLS"}
	back := map[string]string{"TCP": "TCP", "HTTP": "TCP", "SSL": "TLS", "HTTPS": "TLS"} // as certarn has it
	sh.Listeners = maps.Clone(sh.Listeners)
	for port, l := range sh.Listeners {
		sh.Listeners[port] = listener{front[l.Front], back[l.Back], l.NodePort, l.Certificate, strings.Replace(l.TLSPolicy, defaultTLS, nlbTLS, 1)}
	}
	sh.HealthCheck.Target = strings.Replace(sh.HealthCheck.Target, "SSL:", "TCP:", 1)
	sh.AccessLog, _, _ = strings.Cut(sh.AccessLog, " every ")
	sh.Policies, sh.IdleTimeout = 0, 0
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
	if s.kind == nlb {
		want = want.onNLB()
	}
	return func() error {
		name := lb.GetAwsName()
		got, at, err := s.lbs.read(s.ctx, name)
		if err != nil {
			return err
		}
		got.Tags, err = s.lbs.tags(s.ctx, name)
		maps.DeleteFunc(got.Tags, func(key, _ string) bool { return strings.HasPrefix(key, "lbaas/") })
		err = errors.Join(err, s.aws.readGroups(s.ctx, name, &got), s.aws.readHostnames(s.ctx, at, &got))
		return errors.Join(err, rig.Same("address", lb.GetDnsName(), at.dnsName), rig.Same("load balancer", got, want))
	}
}

func (s *scenario) expect(lb *lbaasv1.LB, want shape) {
	s.t.Helper()
	s.already(s.has(lb, want))
}

// readGroups puts roles in place of the ids of the groups that lbaas made.
func (a *account) readGroups(ctx context.Context, name string, sh *shape) error {
	groups, err := a.groups(ctx)
	roles := map[string]string{a.deployment + "-" + name: "front", a.deployment + "-backend": "backend"}
	attached := slices.Clone(sh.Groups)
	for i, id := range attached {
		role := roles[aws.ToString(groups[id].GroupName)]
		sh.Groups[i] = cmp.Or(role, id)
		if role != "" {
			sh.Ingress = append(sh.Ingress, rulesOf(groups[id])...)
		}
	}
	for _, instance := range sh.Instances {
		if !slices.ContainsFunc(a.groupsOf[instance], func(id string) bool { return admitsNodePorts(groups[id], attached) }) {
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

func (a *account) readHostnames(ctx context.Context, at address, sh *shape) error {
	sets, err := a.records(ctx)
	for _, set := range sets {
		if alias := set.AliasTarget; alias != nil && set.Type == "A" && *alias.HostedZoneId == at.zoneID && bare(*alias.DNSName) == bare(at.dnsName) {
			sh.Hostnames = append(sh.Hostnames, bare(*set.Name))
		}
	}
	return err
}

func bare(dnsName string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(dnsName), "dualstack."), ".")
}
