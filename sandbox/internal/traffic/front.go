package traffic

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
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
	l, ok := d.find(c.World())
	if !ok || !l.tcp {
		socket.Close()
		return
	}
	lasts := l.lasts
	conn := c.track(socket, func(w *world.World) (bool, time.Time) { return !lasts(w), time.Time{} })
	conn, stated, _ := conns.AcceptProxy(closeWhenIdle(conn, l.idle))
	v := visit{c, d, cmp.Or(stated, l.assumedSource(socket.RemoteAddr()))}

	w := c.World()
	if l, ok = d.find(w); !ok || !l.tcp || !w.Welcomes(l.Placement, v.client.Addr(), "tcp", d.port) {
		conn.Close()
		return
	}
	if l.certificate != nil {
		conn = tls.Server(conn, c.serverTLS(l.versions, l.certificate))
	}
	admit := func() { _ = socket.SetLinger(-1) }
	if l.byRequest {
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

func (l listener) assumedSource(peer net.Addr) netip.AddrPort {
	address := InternetClient
	if l.Scheme == world.Internal {
		address = VPCClient
	}
	return netip.AddrPortFrom(netip.MustParseAddr(address), conns.AddrPort(peer).Port())
}

func (c *Carrier) serverTLS(versions world.TLSVersions, certificate func(serverName string) string) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS10 + uint16(versions.Oldest),
		MaxVersion:             tls.VersionTLS10 + uint16(versions.Newest),
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			arn := certificate(hello.ServerName)
			return c.authority.Issue(arn, c.World().NamesOf(arn))
		},
	}
}
