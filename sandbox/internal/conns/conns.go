// Package conns holds the handling of connections that the sandbox's load
// balancers, nodes and name server have in common.
package conns

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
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

// ListenBoth is Listen for TCP and UDP on one port. It tries several, since one
// that is free for TCP may be taken for UDP.
func ListenBoth(port int) (tcp *net.TCPListener, udp net.PacketConn, err error) {
	for range 10 {
		if tcp, err = Listen(port); err != nil {
			break
		}
		if udp, err = net.ListenPacket("udp4", tcp.Addr().String()); err == nil {
			break
		}
		tcp.Close()
		port = 0
	}
	return tcp, udp, err
}

// Port returns the port that a listener got.
func Port(l *net.TCPListener) int { return int(AddrPort(l.Addr()).Port()) }

// AddrPort converts an address. One that is not an IP address gives the zero value.
func AddrPort(addr net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed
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
