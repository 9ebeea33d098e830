package traffic

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// front names a listener.
type front struct {
	key  string // of its load balancer; see world.NLBKey
	port int32
}

// listener is what traffic needs to know of a listener of either kind, in one World.
type listener struct {
	world.Placement
	tcp, udp  bool
	byRequest bool // it speaks HTTP
	idle      time.Duration
	// versions and certificate are set if it ends TLS.
	versions    world.TLSVersions
	certificate func(serverName string) (arn string)
	// lasts reports whether a later World lets its clients keep their connections.
	lasts func(*world.World) bool
	// route returns the way to the node whose turn it is.
	route func(client netip.Addr, turn uint64) (route, bool)
}

// route is how a client's traffic gets to a node.
type route struct {
	world.Target
	preserved netip.Addr // the client's address, if the node sees that
	proxy     byte       // the version of the PROXY header, or 0
	tls       bool
	fate      fate
}

func (f front) find(w *world.World) (listener, bool) {
	switch e, n := w.Balancer(f.key); {
	case e != nil:
		return classicListener(w, e, f.port)
	case n != nil:
		return networkListener(w, n, f.port)
	}
	return listener{}, false
}

// pick goes round targets. Without cross-zone balancing it goes round the
// zones, each of which gets an equal share.
func pick(w *world.World, targets []world.Target, crossZone bool, turn uint64) (world.Target, bool) {
	byZone := map[string][]world.Target{}
	for _, t := range targets {
		zone := w.Instances[t.ID].Zone
		if crossZone {
			zone = "all"
		}
		byZone[zone] = append(byZone[zone], t)
	}
	zones := uint64(len(byZone))
	if zones == 0 {
		return world.Target{}, false
	}
	targets = world.Sorted(byZone)[turn%zones]
	return targets[turn/zones%uint64(len(targets))], true
}

// hash gives a turn that stays the same for a client.
func hash(client fmt.Stringer) uint64 { return uint64(crc32.ChecksumIEEE([]byte(client.String()))) }
