package traffic

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"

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

// reach returns the route to the node whose turn it is, and what that node can
// tell without reading anything.
func (l listener) reach(w *world.World, protocol string, client netip.Addr, turn uint64) (route, node.Answer, error) {
	r, ok := l.route(client, turn)
	if !ok {
		return r, node.Answer{}, errNoInstance
	}
	from, ok := w.Reach(l.Placement, r.preserved, protocol, r.Target)
	if !ok {
		return r, node.Answer{}, errUnreachable
	}
	return r, node.Answer{Cluster: cmp.Or(w.Instances[r.ID].Cluster(), "none"), Instance: r.ID, Port: r.Port, Client: from.String()}, nil
}

// dialNode connects to the node whose turn it is.
func (v visit) dialNode() (backend, error) {
	w := v.World()
	l, ok := v.door.find(w)
	if !ok {
		return backend{}, errNoInstance
	}
	r, answer, err := l.reach(w, "tcp", v.client.Addr(), v.door.turn.Add(1))
	if err != nil {
		return backend{}, err
	}
	near, far := conns.Pipe()
	go node.Serve(far, answer, v.serverTLS(world.TLSVersions{Oldest: 2, Newest: 2}, func(string) string { return "sample node" }))

	b := backend{v.track(near, r.fate), near.CloseWrite}
	if r.proxy != 0 {
		if err := conns.SendProxy(b, r.proxy, v.client, uint16(v.door.port)); err != nil {
			return backend{}, errors.Join(err, b.Close())
		}
	}
	if r.tls {
		// An NLB, or an ELB with no backend authentication policy, accepts any certificate.
		b.Conn = tls.Client(b.Conn, &tls.Config{InsecureSkipVerify: true})
	}
	return b, nil
}
