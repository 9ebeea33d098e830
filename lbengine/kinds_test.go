package lbengine_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// kind is a kind of load balancer, as the type annotation spells it.
type kind string

const classic, nlb kind = "classic", "nlb"

// The attributes of NLBs and target groups that tests look at.
const (
	crossZoneKey = "load_balancing.cross_zone.enabled"
	proxyKey     = "proxy_protocol_v2.enabled"
	preserveKey  = "preserve_client_ip.enabled"
	delayKey     = "deregistration_delay.timeout_seconds"
)

func (c claim) as(k kind) claim { return c.with("type", string(k)) }

// udp adds a UDP port.
func (c claim) udp(port, nodePort int32) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) {
		r.Ports = append(r.Ports, &lbaasv1.Port{Protocol: "UDP", Port: port, NodePort: nodePort})
	})
}

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for _, k := range []kind{classic, nlb} {
		t.Run(string(k), func(t *testing.T) { t.Parallel(); test(t, k) })
	}
}

// kindScenario runs a scenario for each kind.
func kindScenario(t *testing.T, test func(*fixture, kind)) {
	t.Parallel()
	for _, k := range []kind{classic, nlb} {
		t.Run(string(k), func(t *testing.T) { scenario(t, func(f *fixture) { test(f, k) }) })
	}
}

// liveLB is a load balancer of either kind in a State. What it refers to is
// part of that State, so inside Edit it serves to make drift.
type liveLB struct {
	name, address   string
	groups, subnets *[]string
	tags            map[string]string
	ports           map[int32]livePort
	crossZone       bool
	// settings are all the rest, less what AWS draws at random.
	settings []any

	remove       func()
	closePort    func(int32)
	setCrossZone func(bool)
}

type livePort struct {
	protocols     string // such as "SSL>TCP"
	targets       []sandbox.Target
	checkInterval *int32
	setInstances  func(ids []string, nodePort int32)
}

func liveLBs(s sandbox.State) map[string]liveLB {
	all := map[string]liveLB{}
	for name, elb := range s.ELBs {
		all[name] = liveClassic(s, elb)
	}
	for name, n := range s.NLBs {
		all[name] = liveNLB(s, n)
	}
	return all
}

func liveClassic(s sandbox.State, elb *sandbox.ELB) liveLB {
	// AWS keeps the values of a feature that is off, and its own default policy.
	attributes, policies := elb.Attributes, maps.Clone(elb.Policies)
	if delete(policies, awsDefault); !attributes.AccessLog.Enabled {
		attributes.AccessLog = sandbox.AccessLog{}
	}
	lb := liveLB{
		name: elb.Name, address: elb.DNSName, groups: &elb.Groups, subnets: &elb.Subnets, tags: elb.Tags,
		ports: map[int32]livePort{}, crossZone: attributes.CrossZone,
		settings:     []any{elb.Scheme, elb.Listeners, policies, elb.BackendPolicies, attributes, elb.HealthCheck, elb.Instances},
		remove:       func() { delete(s.ELBs, elb.Name) },
		closePort:    func(port int32) { delete(elb.Listeners, port) },
		setCrossZone: func(on bool) { elb.Attributes.CrossZone = on },
	}
	for port, l := range elb.Listeners {
		lb.ports[port] = livePort{
			l.Protocol + ">" + l.InstanceProtocol, targets(l.InstancePort, elb.Instances...), &elb.HealthCheck.Interval,
			func(ids []string, nodePort int32) {
				l.InstancePort = nodePort
				elb.Instances, elb.Listeners[port] = ids, l
			},
		}
	}
	return lb
}

func liveNLB(s sandbox.State, n *sandbox.NLB) liveLB {
	attributes := maps.Clone(n.Attributes)
	maps.DeleteFunc(attributes, func(key, _ string) bool {
		return strings.HasPrefix(key, "access_logs.") && n.Attributes["access_logs.s3.enabled"] != "true"
	})
	lb := liveLB{
		name: n.Name, address: n.DNSName, groups: &n.Groups, subnets: &n.Subnets, tags: n.Tags,
		ports: map[int32]livePort{}, crossZone: attributes[crossZoneKey] == "true",
		settings:     []any{n.Scheme, n.Addresses, attributes},
		remove:       func() { delete(s.NLBs, n.Name) },
		closePort:    func(port int32) { delete(n.Listeners, port) },
		setCrossZone: func(on bool) { n.Attributes[crossZoneKey] = strconv.FormatBool(on) },
	}
	for _, port := range slices.Sorted(maps.Keys(n.Listeners)) {
		l := n.Listeners[port]
		g := s.TargetGroups[l.TargetGroup]
		// The default certificate serves its names whether or not it is in the list too.
		lb.settings = append(lb.settings, port, l.Protocol, l.Certificate, model.Without(l.SNICertificates, []string{l.Certificate}), l.TLSPolicy,
			g.Protocol, g.HealthCheck, g.Targets, g.Attributes, g.Tags)
		lb.ports[port] = livePort{
			strings.ReplaceAll(l.Protocol+">"+g.Protocol, "TLS", "SSL"), g.Targets, &g.HealthCheck.Interval,
			func(ids []string, nodePort int32) { g.Targets = targets(nodePort, ids...) },
		}
	}
	return lb
}

func targets(nodePort int32, ids ...string) []sandbox.Target {
	return model.Map(model.Union(ids), func(id string) sandbox.Target { return sandbox.Target{ID: id, Port: nodePort} })
}

// nodePorts returns those on which any of the instances get the port's traffic.
func (p livePort) nodePorts(instances []string) []int32 {
	on := model.Filter(p.targets, func(t sandbox.Target) bool { return slices.Contains(instances, t.ID) })
	return model.Union(model.Map(on, func(t sandbox.Target) int32 { return t.Port }))
}

func (p livePort) instances() []string {
	return model.Union(model.Map(p.targets, func(t sandbox.Target) string { return t.ID }))
}

// listeners returns them as text, such as "443 SSL>TCP [30443]".
func (lb liveLB) listeners() []string {
	return model.Map(slices.Sorted(maps.Keys(lb.ports)), func(port int32) string {
		p := lb.ports[port]
		return fmt.Sprint(port, " ", p.protocols, " ", p.nodePorts(p.instances()))
	})
}

// live returns what the sandbox has for an LB of either kind.
func (f *fixture) live(lb *lbaasv1.LB) liveLB {
	f.Helper()
	live, ok := liveLBs(f.aws.State())[lb.AwsName]
	if !ok {
		f.Fatalf("AWS has no load balancer %q", lb.AwsName)
	}
	return live
}

// tamper changes an LB by hand.
func (f *fixture) tamper(lb *lbaasv1.LB, change func(liveLB)) {
	f.aws.Edit(func(s *sandbox.State) { change(liveLBs(*s)[lb.AwsName]) })
}

// shape returns all that lbaas has made in AWS as sorted lines, with the names
// that are drawn at random replaced by the claims' own.
func (f *fixture) shape(claims []claim) []string {
	state := f.aws.State()
	var random []string
	for _, c := range claims {
		lb, name := f.describe(c), c.Cluster+"/"+c.Name
		if c.Name == "shared" {
			name = c.Name
		}
		random = append(random, lb.DnsName, "address of "+name, lb.AwsName, name)
	}
	groupName := func(id string) string {
		if id == "" {
			return ""
		}
		return state.Groups[id].Name
	}
	var lines []string
	add := func(of string, values ...any) { lines = append(lines, of+": "+fmt.Sprintln(values...)) }
	for name, lb := range liveLBs(state) {
		add(name, lb.settings...)
		add(name, *lb.subnets, lb.tags)
		for _, id := range *lb.groups {
			add(name, "carries", groupName(id))
		}
	}
	for name := range state.TargetGroups {
		if state.Users()[name] == nil {
			add(name, "is an unused target group")
		}
	}
	for _, group := range state.Groups {
		add(group.Name, group.Tags)
		for _, rule := range group.Rules {
			rule.Group = groupName(rule.Group)
			add(group.Name, rule)
		}
	}
	for _, zone := range state.Zones {
		for _, record := range zone.Records {
			add(zone.Name, zone.Private, record)
		}
	}
	return slices.Sorted(slices.Values(model.Map(lines, strings.NewReplacer(random...).Replace)))
}
