package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
)

// DialFrom connects to a listener's local address as a client at the IP address
// from, which it states in a PROXY header. The header stops at the sandbox's
// load balancer. It works with a sandbox in another process too.
func DialFrom(ctx context.Context, from, localAddress string) (net.Conn, error) {
	conn, source, err := dial(ctx, "tcp", from, localAddress)
	if err != nil {
		return nil, err
	}
	if err := conns.SendProxy(conn, 1, source, conns.AddrPort(conn.RemoteAddr()).Port()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// DialUDPFrom is DialFrom for datagrams, each of which gets the header.
func DialUDPFrom(ctx context.Context, from, localAddress string) (net.Conn, error) {
	conn, source, err := dial(ctx, "udp", from, localAddress)
	if err != nil {
		return nil, err
	}
	var header bytes.Buffer
	if err := conns.SendDatagramProxy(&header, source, conns.AddrPort(conn.RemoteAddr()).Port()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return prefixed{conn, header.Bytes()}, nil
}

func dial(ctx context.Context, network, from, address string) (conn net.Conn, source netip.AddrPort, err error) {
	ip, err := netip.ParseAddr(from)
	if err != nil {
		return nil, source, fmt.Errorf("sandbox: the client needs an IP address: %w", err)
	}
	if conn, err = new(net.Dialer).DialContext(ctx, network, address); err != nil {
		return nil, source, err
	}
	return conn, netip.AddrPortFrom(ip.Unmap(), conns.AddrPort(conn.LocalAddr()).Port()), nil
}

type prefixed struct {
	net.Conn
	header []byte
}

func (p prefixed) Write(datagram []byte) (int, error) {
	n, err := p.Conn.Write(slices.Concat(p.header, datagram))
	return max(0, n-len(p.header)), err
}
