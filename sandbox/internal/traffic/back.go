package traffic

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/node"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var (
	errNoInstance  = errors.New("no instance is in service")
	errUnreachable = errors.New("the instance refused the connection")
)

// backend is a connection to a node.
type backend struct {
	net.Conn
	closeWrite func() error
}

// dialNode connects to the instance whose turn it is.
func (v visit) dialNode() (backend, error) {
	w := v.World()
	e, l, ok := v.door.find(w)
	if !ok {
		return backend{}, errNoInstance
	}
	i := pick(w, e, v.door.turn.Add(1))
	if i == nil {
		return backend{}, errNoInstance
	}
	if !w.Reaches(e, i.ID, l.InstancePort) {
		return backend{}, errUnreachable
	}
	near, far := conns.Pipe()
	from, _ := w.Interface(e.Placement(), i.Zone)
	answer := node.Answer{Cluster: cmp.Or(i.Cluster(), "none"), Instance: i.ID, Port: l.InstancePort, Client: from.Address.String()}
	go node.Serve(far, answer, v.serverTLS("sample node"))

	b := backend{v.track(near, draining(e.Name, i.ID, l.InstancePort)), near.CloseWrite}
	if !world.SpeaksHTTP(l.Protocol) && e.ProxyProtocol(l.InstancePort) {
		if err := conns.SendProxy(b, v.client, uint16(v.door.port)); err != nil {
			return backend{}, errors.Join(err, b.Close())
		}
	}
	if world.Secure(l.InstanceProtocol) {
		// An ELB with no backend authentication policy accepts any certificate.
		b.Conn = tls.Client(b.Conn, &tls.Config{InsecureSkipVerify: true})
	}
	return b, nil
}

// pick goes round the instances in service. Without cross-zone balancing it
// goes round the zones, each of which gets an equal share.
func pick(w *world.World, e *world.ELB, turn uint64) *world.Instance {
	now := time.Now()
	byZone := map[string][]*world.Instance{}
	for _, id := range e.Instances {
		if i := w.Instances[id]; w.Pools[e.Name].Members[id].InService(now) {
			zone := i.Zone
			if e.Attributes.CrossZone {
				zone = "all"
			}
			byZone[zone] = append(byZone[zone], i)
		}
	}
	zones := uint64(len(byZone))
	if zones == 0 {
		return nil
	}
	instances := world.Sorted(byZone)[turn%zones]
	return instances[turn/zones%uint64(len(instances))]
}

// draining is the fate of a connection to a node. It ends at once if the node
// goes away, and when draining is over if the node is deregistered.
func draining(elb, instance string, port int32) func(*world.World) (bool, time.Time) {
	return func(w *world.World) (bool, time.Time) {
		pool := w.Pools[elb]
		if pool == nil || !w.Instances[instance].Listens(port) {
			return true, time.Time{}
		}
		_, registered := pool.Members[instance]
		return !registered, pool.Draining[instance]
	}
}
