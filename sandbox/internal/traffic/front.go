package traffic

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Where a client that states no address comes from. Not 127.0.0.1, since that
// is the source range with which an ELB is closed to everyone.
const (
	InternetClient = "192.0.2.1"
	VPCClient      = "10.0.255.254"
)

// visit is one client's connection to a listener.
type visit struct {
	*Carrier
	door   *door
	client netip.AddrPort
}

func (c *Carrier) accept(d *door) {
	for {
		socket, err := d.socket.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // out of file descriptors, until some are closed
		default:
			go c.serve(d, socket)
		}
	}
}

func (c *Carrier) serve(d *door, socket *net.TCPConn) {
	// The kernel has accepted the connection already, so the nearest thing to
	// refusing it is a reset. That is what closing does until it is admitted.
	_ = socket.SetLinger(0)
	e, _, ok := d.find(c.World())
	if !ok {
		socket.Close()
		return
	}
	conn := c.track(socket, func(w *world.World) (bool, time.Time) {
		_, _, ok := d.find(w)
		return !ok, time.Time{}
	})
	conn, stated := conns.AcceptProxy(closeWhenIdle(conn, world.Seconds(e.Attributes.IdleTimeout)))
	v := visit{c, d, cmp.Or(stated, assumedSource(e, socket))}

	w := c.World()
	e, l, ok := d.find(w)
	if !ok || !admits(w, e, d.port, v.client.Addr()) {
		conn.Close()
		return
	}
	if world.Secure(l.Protocol) {
		conn = tls.Server(conn, c.frontTLS(e, d.port))
	}
	admit := func() { _ = socket.SetLinger(-1) }
	if world.SpeaksHTTP(l.Protocol) {
		admit()
		conns.ServeHTTP(conn, v.forwardRequest)
		return
	}
	defer conn.Close()
	if secured, ok := conn.(*tls.Conn); ok && secured.Handshake() != nil {
		admit() // so that the alert arrives
		return
	}
	if backend, err := v.dialNode(); err == nil {
		admit()
		splice(conn, backend)
	}
}

func assumedSource(e *world.ELB, socket net.Conn) netip.AddrPort {
	address := InternetClient
	if e.Scheme == world.Internal {
		address = VPCClient
	}
	return netip.AddrPortFrom(netip.MustParseAddr(address), conns.AddrPort(socket.RemoteAddr()).Port())
}

// admits reports whether a client has a route to an ELB, and a rule that lets it in.
func admits(w *world.World, e *world.ELB, port int32, client netip.Addr) bool {
	routed := client.IsPrivate()
	if e.Scheme == world.InternetFacing {
		routed = slices.ContainsFunc(e.Subnets, func(id string) bool { return w.Subnets[id] != nil && w.Subnets[id].Public })
	}
	return routed && w.Admits(e.Groups, world.Source{Address: client}, port)
}

func (c *Carrier) frontTLS(e *world.ELB, port int32) *tls.Config {
	config := c.serverTLS(e.Listeners[port].Certificate)
	config.MinVersion = tls.VersionTLS10 + uint16(world.PredefinedTLSPolicies[e.TLSPolicy(port)])
	return config
}

// serverTLS stops at TLS 1.2, as a Classic ELB does.
func (c *Carrier) serverTLS(name string) *tls.Config {
	return &tls.Config{
		MaxVersion:             tls.VersionTLS12,
		SessionTicketsDisabled: true,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.authority.Issue(name) },
	}
}
