package traffic

import (
	"net/netip"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

func classicListener(w *world.World, e *world.ELB, port int32) (listener, bool) {
	l, ok := e.Listeners[port]
	found := listener{
		Placement: e.Placement(),
		tcp:       true,
		byRequest: world.SpeaksHTTP(l.Protocol),
		idle:      world.Seconds(e.Attributes.IdleTimeout),
		lasts: func(later *world.World) bool {
			return later.ELBs[e.Name] != nil && later.ELBs[e.Name].Listeners[port].Protocol != ""
		},
		route: func(_ netip.Addr, turn uint64) (route, bool) { return classicRoute(w, e, l, turn) },
	}
	if world.Secure(l.Protocol) {
		found.versions = world.TLSVersions{Oldest: world.PredefinedTLSPolicies[e.TLSPolicy(port)], Newest: 2}
		found.certificate = func(string) string { return l.Certificate }
	}
	return found, ok
}

func classicRoute(w *world.World, e *world.ELB, l world.Listener, turn uint64) (route, bool) {
	targets := wire.Map(w.InService(e, time.Now()), func(id string) world.Target { return world.Target{ID: id, Port: l.InstancePort} })
	t, ok := pick(w, targets, e.Attributes.CrossZone, turn)
	r := route{Target: t, tls: world.Secure(l.InstanceProtocol), fate: classicFate(e.Name, t)}
	if !world.SpeaksHTTP(l.Protocol) && e.ProxyProtocol(l.InstancePort) {
		r.proxy = 1
	}
	return r, ok
}

// classicFate ends a connection at once if the node goes away, and when
// draining is over if the node is deregistered.
func classicFate(elb string, t world.Target) fate {
	return func(w *world.World) (bool, time.Time) {
		pool := w.Pools[elb]
		if pool == nil || !w.Instances[t.ID].Listens(t.Port) {
			return true, time.Time{}
		}
		_, registered := pool.Members[t.ID]
		return !registered, pool.Draining[t.ID]
	}
}
