package nameserver

import (
	"strings"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// balancer is a load balancer of either kind, and the World that it is in.
type balancer struct {
	*world.World
	key, dnsName string
}

// balancerNamed finds a load balancer in any account and region. An NLB has no
// name in DNS while it is provisioning.
func (r resolver) balancerNamed(name string) *balancer {
	name = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name), "dualstack."), ".")
	for _, w := range r.worlds {
		for _, e := range w.ELBs {
			if strings.EqualFold(e.DNSName, name) {
				return &balancer{w, e.Name, e.DNSName}
			}
		}
		for _, n := range w.NLBs {
			if strings.EqualFold(n.DNSName, name) && !r.now.Before(n.Active) {
				return &balancer{w, world.NLBKey(n.Name), n.DNSName}
			}
		}
	}
	return nil
}

// listens reports whether there is a listener on a tcp or udp port.
func (b *balancer) listens(protocol string, port int32) bool {
	e, n := b.Balancer(b.key)
	if e != nil {
		return protocol == "tcp" && e.Listeners[port].Protocol != ""
	}
	l, ok := n.Listeners[port]
	if protocol == "udp" {
		return world.CarriesUDP(l.Protocol)
	}
	return ok && l.Protocol != world.UDP
}

// healthy is Route 53's verdict: a Classic ELB needs an instance in service, and
// an NLB a healthy target in every one of its groups.
func (b *balancer) healthy(now time.Time) bool {
	e, n := b.Balancer(b.key)
	if e != nil {
		return len(b.InService(e, now)) > 0
	}
	for _, l := range n.Listeners {
		if g := b.TargetGroups[l.TargetGroup]; g == nil || len(b.TargetsIn(world.Healthy, n, g, now)) == 0 {
			return false
		}
	}
	return len(n.Listeners) > 0
}
