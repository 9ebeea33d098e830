package conns

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/netip"

	"github.com/pires/go-proxyproto"
)

// AcceptProxy reads a PROXY header, if the connection starts with one, and
// returns the source that it states and its version. It waits for the peer's
// first bytes.
func AcceptProxy(conn net.Conn) (rest net.Conn, source netip.AddrPort, version byte) {
	proxied := proxyproto.NewConn(conn, proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(0))
	if header := proxied.ProxyHeader(); header != nil && header.SourceAddr != nil {
		return proxied, AddrPort(header.SourceAddr), header.Version
	}
	return proxied, netip.AddrPort{}, 0
}

// StatedSource returns the source in a datagram's PROXY header, if it has one.
func StatedSource(datagram []byte) netip.AddrPort {
	header, err := proxyproto.Read(bufio.NewReader(bytes.NewReader(datagram)))
	if err != nil || header.SourceAddr == nil {
		return netip.AddrPort{}
	}
	return AddrPort(header.SourceAddr)
}

// SendProxy writes a PROXY header for a connection from source to a port.
func SendProxy(w io.Writer, version byte, source netip.AddrPort, port uint16) error {
	from, to := net.TCPAddrFromAddrPort(source), net.TCPAddrFromAddrPort(destination(source, port))
	_, err := proxyproto.HeaderProxyFromAddrs(version, from, to).WriteTo(w)
	return err
}

// SendDatagramProxy is SendProxy for UDP, which only version 2 can state.
func SendDatagramProxy(w io.Writer, source netip.AddrPort, port uint16) error {
	from, to := net.UDPAddrFromAddrPort(source), net.UDPAddrFromAddrPort(destination(source, port))
	_, err := proxyproto.HeaderProxyFromAddrs(2, from, to).WriteTo(w)
	return err
}

func destination(source netip.AddrPort, port uint16) netip.AddrPort {
	if source.Addr().Is6() {
		return netip.AddrPortFrom(netip.IPv6Loopback(), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}
