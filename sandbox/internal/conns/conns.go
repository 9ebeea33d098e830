// Package conns holds the handling of connections that the sandbox's ELBs,
// nodes and name server have in common.
package conns

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"

	"github.com/pires/go-proxyproto"
)

// Quiet is the log for servers whose peers are expected to be cut off.
var Quiet = log.New(io.Discard, "", 0)

// Listen opens a port on 127.0.0.1: the preferred one if it is free, else any.
func Listen(preferred int) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: preferred})
	if err != nil && preferred != 0 {
		return Listen(0)
	}
	return listener, err
}

// Port returns the port that a listener got.
func Port(l *net.TCPListener) int { return int(AddrPort(l.Addr()).Port()) }

// AddrPort converts an address. One that is not an IP address gives the zero value.
func AddrPort(addr net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed
}

// AcceptProxy reads a PROXY header, if the connection starts with one, and
// returns the source that it states. It waits for the peer's first bytes.
func AcceptProxy(conn net.Conn) (rest net.Conn, source netip.AddrPort) {
	proxied := proxyproto.NewConn(conn, proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(0))
	if header := proxied.ProxyHeader(); header != nil && header.SourceAddr != nil {
		source = AddrPort(header.SourceAddr)
	}
	return proxied, source
}

// SendProxy writes a version 1 PROXY header for a connection from source to a port.
func SendProxy(w io.Writer, source netip.AddrPort, port uint16) error {
	destination := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if source.Addr().Is6() {
		destination = netip.IPv6Loopback()
	}
	from, to := net.TCPAddrFromAddrPort(source), net.TCPAddrFromAddrPort(netip.AddrPortFrom(destination, port))
	_, err := proxyproto.HeaderProxyFromAddrs(1, from, to).WriteTo(w)
	return err
}

// ServeHTTP starts answering the requests on one connection, and closes it
// when they end.
func ServeHTTP(conn net.Conn, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ErrorLog: Quiet}
	_ = server.Serve(&single{conn: conn}) // the error says that there is no second connection
}

// single is a listener with one connection to give.
type single struct {
	conn  net.Conn
	given bool
}

func (s *single) Accept() (net.Conn, error) {
	if s.given {
		return nil, net.ErrClosed
	}
	s.given = true
	return s.conn, nil
}

func (s *single) Addr() net.Addr { return s.conn.LocalAddr() }
func (s *single) Close() error   { return nil }
