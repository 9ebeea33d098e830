package versus

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// built returns a site on which the peer has served a Service, and the state before.
func built(t *testing.T, service rig.Service) (*site, sandbox.State) {
	t.Helper()
	account, err := rig.NewAccount()
	if err != nil {
		t.Fatal(err)
	}
	s, seeded := newSite(account, newPeer(1, account)), account.State()
	t.Cleanup(func() { s.product.Close(); account.Close() })
	if err := errors.Join(s.resume(t.Context()), s.apply(t.Context(), []rig.Service{service})); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.want.checkAll(account.State()), checkNoLitter(account.State(), seeded)); err != nil {
		t.Fatal(err)
	}
	return s, seeded
}

func wantFault(t *testing.T, s *site, state, seeded sandbox.State, fault string) {
	t.Helper()
	if err := errors.Join(s.want.checkAll(state), checkNoLitter(state, seeded)); err == nil || !strings.Contains(err.Error(), fault) {
		t.Errorf("got %v, want an error that says %q", err, fault)
	}
}

func TestTheCheckFindsEachFaultOfAnELB(t *testing.T) {
	s, seeded := built(t, rig.Full(blue, 0))
	onTLS := func(edit func(*sandbox.Listener)) func(sandbox.State, *sandbox.ELB) {
		return func(_ sandbox.State, e *sandbox.ELB) {
			l := e.Listeners[rig.TLSPort]
			edit(&l)
			e.Listeners[rig.TLSPort] = l
		}
	}
	for fault, spoil := range map[string]func(sandbox.State, *sandbox.ELB){
		"has its address":          func(s sandbox.State, e *sandbox.ELB) { delete(s.ELBs, e.Name) },
		"number of load balancers": func(s sandbox.State, _ *sandbox.ELB) { s.ELBs["stray"] = &sandbox.ELB{} },
		"unused groups":            func(s sandbox.State, _ *sandbox.ELB) { s.Groups["stray"] = &sandbox.Group{} },
		"scheme":                   func(_ sandbox.State, e *sandbox.ELB) { e.Scheme = "internal" },
		"subnets":                  func(_ sandbox.State, e *sandbox.ELB) { e.Subnets = sandbox.PrivateSubnets() },
		"targets":                  func(_ sandbox.State, e *sandbox.ELB) { e.Instances = e.Instances[1:] },
		"number of listeners":      func(_ sandbox.State, e *sandbox.ELB) { e.Listeners[22] = sandbox.Listener{} },
		"health check":             func(_ sandbox.State, e *sandbox.ELB) { e.HealthCheck.Target = "TCP:80" },
		"PROXY":                    func(_ sandbox.State, e *sandbox.ELB) { e.BackendPolicies = nil },
		"certificate":              onTLS(func(l *sandbox.Listener) { l.Certificate = sandbox.SecondCertificate }),
		"TLS":                      onTLS(func(l *sandbox.Listener) { l.Protocol = "TCP" }),
		"30002}":                   onTLS(func(l *sandbox.Listener) { l.InstancePort++ }),
		"reaches":                  func(s sandbox.State, _ *sandbox.ELB) { s.Groups[sandbox.NodeGroup(blue)].Rules = nil },
		"admits 192.0.2.1":         func(_ sandbox.State, e *sandbox.ELB) { e.Groups = []string{sandbox.OfficeGroup} },
		"admits 100.64.0.1": func(s sandbox.State, _ *sandbox.ELB) {
			s.Groups[sandbox.OfficeGroup].Rules[0].CIDR = "0.0.0.0/0"
		},
		"extra group": func(_ sandbox.State, e *sandbox.ELB) {
			e.Groups = slices.DeleteFunc(e.Groups, func(id string) bool { return id == sandbox.OfficeGroup })
		},
	} {
		state := s.account.State()
		spoil(state, slices.Collect(maps.Values(state.ELBs))[0])
		wantFault(t, s, state, seeded, fault)
	}
}

func TestTheCheckFindsEachFaultOfAnNLB(t *testing.T) {
	service := rig.Plain(blue, 0)
	service.NLB = true
	s, seeded := built(t, service)
	for fault, spoil := range map[string]func(sandbox.State, *sandbox.TargetGroup){
		"has its address":      func(s sandbox.State, _ *sandbox.TargetGroup) { clear(s.NLBs) },
		"unused target groups": func(s sandbox.State, _ *sandbox.TargetGroup) { s.TargetGroups["stray"] = &sandbox.TargetGroup{} },
		"targets":              func(_ sandbox.State, g *sandbox.TargetGroup) { g.Targets = g.Targets[1:] },
		"health check":         func(_ sandbox.State, g *sandbox.TargetGroup) { g.HealthCheck.Port = "22" },
		"PROXY":                func(_ sandbox.State, g *sandbox.TargetGroup) { g.Attributes["proxy_protocol_v2.enabled"] = "true" },
		"reaches":              func(s sandbox.State, _ *sandbox.TargetGroup) { s.Groups[sandbox.NodeGroup(blue)].Rules = nil },
	} {
		state := s.account.State()
		spoil(state, slices.Collect(maps.Values(state.TargetGroups))[0])
		wantFault(t, s, state, seeded, fault)
	}
}
