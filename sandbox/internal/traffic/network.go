package traffic

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const tlsIdleTimeout = 350 * time.Second

func networkListener(w *world.World, n *world.NLB, port int32) (listener, bool) {
	l, ok := n.Listeners[port]
	active := !time.Now().Before(n.Active)
	found := listener{
		Placement: n.Placement(),
		tcp:       active && l.Protocol != world.UDP,
		udp:       active && world.CarriesUDP(l.Protocol),
		idle:      cmp.Or(world.Duration(l.Attributes[world.IdleTimeoutKey]), tlsIdleTimeout),
		lasts: func(later *world.World) bool {
			same := func(other world.NLBListener) bool { return other.ARN == l.ARN }
			return later.NLBs[n.Name] != nil && slices.ContainsFunc(world.Sorted(later.NLBs[n.Name].Listeners), same)
		},
		route: func(client netip.Addr, turn uint64) (route, bool) {
			return networkRoute(w, n, w.TargetGroups[l.TargetGroup], client, turn)
		},
	}
	if l.Protocol == world.TLS {
		found.versions, _ = world.NLBTLSPolicy(cmp.Or(l.TLSPolicy, world.DefaultTLSPolicy))
		found.certificate = func(serverName string) string { return certificateFor(w, l, serverName) }
	}
	return found, ok
}

// certificateFor prefers an exact name to a wildcard. As in AWS, the default
// certificate is used only if none of the added ones fits.
func certificateFor(w *world.World, l world.NLBListener, serverName string) string {
	serverName = strings.ToLower(serverName)
	_, parent, _ := strings.Cut(serverName, ".")
	for _, name := range []string{serverName, "*." + parent} {
		for _, arn := range l.SNICertificates {
			if slices.Contains(w.NamesOf(arn), name) {
				return arn
			}
		}
	}
	return l.Certificate
}

func networkRoute(w *world.World, n *world.NLB, g *world.TargetGroup, client netip.Addr, turn uint64) (route, bool) {
	if g == nil {
		return route{}, false
	}
	now := time.Now()
	targets := w.TargetsIn(world.Healthy, n, g, now)
	failOpen := len(targets) == 0
	if failOpen {
		targets = w.TargetsIn(world.Unhealthy, n, g, now)
	}
	if g.On(world.StickinessKey) {
		turn = hash(client)
	}
	crossZone := g.On(world.CrossZoneKey) || g.Attributes[world.CrossZoneKey] != "false" && n.Attributes[world.CrossZoneKey] == "true"
	t, ok := pick(w, targets, crossZone, turn)
	r := route{Target: t, tls: g.Protocol == world.TLS, fate: networkFate(g.Name, t, failOpen)}
	if g.On(world.PreserveClientKey) {
		r.preserved = client
	}
	if g.On(world.ProxyV2Key) {
		r.proxy = 2
	}
	return r, ok
}

// networkFate ends a connection at once if the node goes away. If the group's
// attributes say so, it also ends when the target has drained or turns unhealthy.
func networkFate(group string, t world.Target, wasUnhealthy bool) fate {
	return func(w *world.World) (bool, time.Time) {
		g, pool := w.TargetGroups[group], w.TargetPools[group]
		if gone := !w.Instances[t.ID].Listens(t.Port); gone || g == nil {
			return gone, time.Time{}
		}
		m, registered := pool.Members[t]
		if !registered {
			return g.On(world.CutDrainedKey), pool.Draining[t]
		}
		return g.On(world.CutUnhealthyKey) && !wasUnhealthy && m.Proven && !m.Passing, m.Heeded
	}
}
