package versus

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/lbaas-project/lbaas/sandbox"
)

// loadBalancer is an ELB or an NLB, as far as the check looks at it.
type loadBalancer struct {
	nlb             bool
	scheme          string
	subnets, groups []string
	listeners       map[int32]listener
	welcomes        func(client netip.Addr, port int32) bool
	reaches         func(sandbox.Target) bool
}

type listener struct {
	tls, proxy  bool
	certificate string
	targets     []sandbox.Target
	healthPort  int32
}

// loadBalancers returns all of an account's, by address.
func loadBalancers(state sandbox.State) map[string]loadBalancer {
	all := map[string]loadBalancer{}
	for _, e := range state.ELBs {
		all[e.DNSName] = ofELB(state, e)
	}
	for _, n := range state.NLBs {
		all[n.DNSName] = ofNLB(state, n)
	}
	return all
}

func ofELB(state sandbox.State, e *sandbox.ELB) loadBalancer {
	lb := loadBalancer{
		scheme: e.Scheme, subnets: e.Subnets, groups: e.Groups, listeners: map[int32]listener{},
		welcomes: func(client netip.Addr, port int32) bool { return state.Welcomes(e.Placement(), client, "tcp", port) },
		reaches:  func(t sandbox.Target) bool { return state.Reaches(e, t.ID, t.Port) },
	}
	for port, l := range e.Listeners {
		lb.listeners[port] = listener{l.Protocol == "SSL", e.ProxyProtocol(l.InstancePort), l.Certificate, targets(e.Instances, l.InstancePort), e.HealthCheck.Port()}
	}
	return lb
}

func ofNLB(state sandbox.State, n *sandbox.NLB) loadBalancer {
	lb := loadBalancer{
		nlb: true, scheme: n.Scheme, subnets: n.Subnets, groups: n.Groups, listeners: map[int32]listener{},
		welcomes: func(client netip.Addr, port int32) bool { return state.Welcomes(n.Placement(), client, "tcp", port) },
		// Health checks come from the NLB's own address, and traffic from the client's.
		reaches: func(t sandbox.Target) bool {
			_, checks := state.Reach(n.Placement(), netip.Addr{}, "tcp", t)
			_, traffic := state.Reach(n.Placement(), netip.MustParseAddr(visitors[0]), "tcp", t)
			return checks && traffic
		},
	}
	for port, l := range n.Listeners {
		group := state.TargetGroups[l.TargetGroup]
		healthPort, err := strconv.ParseInt(group.HealthCheck.Port, 10, 32)
		if err != nil && len(group.Targets) > 0 { // it is traffic-port
			healthPort = int64(group.Targets[0].Port)
		}
		lb.listeners[port] = listener{l.Protocol == "TLS", group.On("proxy_protocol_v2.enabled"), l.Certificate, group.Targets, int32(healthPort)}
	}
	return lb
}

func targets(instances []string, port int32) (all []sandbox.Target) {
	for _, id := range slices.Sorted(slices.Values(instances)) {
		all = append(all, sandbox.Target{ID: id, Port: port})
	}
	return all
}
