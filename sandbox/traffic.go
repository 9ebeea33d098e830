package sandbox

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/ca"
	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/nameserver"
	"github.com/lbaas-project/lbaas/sandbox/internal/node"
	"github.com/lbaas-project/lbaas/sandbox/internal/traffic"
)

// Where a client comes from unless it states an address, as DialFrom does.
const (
	InternetClient = traffic.InternetClient // on an internet-facing ELB
	VPCClient      = traffic.VPCClient      // on an internal one
)

// The values of Answer.Via.
const (
	ViaConnection   = node.ViaConnection
	ViaProxy        = node.ViaProxy
	ViaForwardedFor = node.ViaForwardedFor
)

// HoldPath is the path for which a sample node sends its answer and then keeps
// the response open, until the connection is cut.
const HoldPath = node.HoldPath

// Answer is the line with which a sample node replies to an HTTP request.
type Answer = node.Answer

// ParseAnswer reads a sample node's reply.
func ParseAnswer(line string) (Answer, error) { return node.Parse(line) }

// dataPlane is what StartTraffic starts.
type dataPlane struct {
	authority *ca.Authority
	carrier   *traffic.Carrier
	dns       *nameserver.Server
}

// StartTraffic makes the ELBs carry traffic and starts the name server, on
// free ports of 127.0.0.1, until Close. It opens sockets, so it is not for a
// synctest bubble. A second call does nothing.
func (sb *Sandbox) StartTraffic() error {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if sb.plane != nil {
		return nil
	}
	authority, err := ca.Open(sb.dir)
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	next := sb.current().Fork()
	carrier := traffic.New(authority, sb.current())
	server, err := nameserver.Start(next.DNSPort, carrier.World)
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	next.DNSPort = server.Port
	sb.plane = &dataPlane{authority, carrier, server}
	if err := sb.commit(next, time.Now()); err != nil {
		sb.plane = nil
		return errors.Join(err, carrier.Close(), server.Close())
	}
	sb.closers = append(sb.closers, carrier, server)
	return nil
}

// LocalAddress returns the host:port that stands for an ELB's listener, from
// the moment it is created. The address lasts as long as the ELB, even if the
// listener is deleted and re-created, and across a restart if it is still free.
// It reports false if there is no such listener, or traffic is off.
func (sb *Sandbox) LocalAddress(elbName string, port int32) (string, bool) {
	if plane := sb.dataPlane(); plane != nil {
		return plane.carrier.Address(elbName, port)
	}
	return "", false
}

// DNSAddress returns the name server's host:port, for UDP and TCP, or "" if
// traffic is off.
func (sb *Sandbox) DNSAddress() string {
	if plane := sb.dataPlane(); plane != nil {
		return plane.dns.Address
	}
	return ""
}

// CAFile returns the PEM file of the authority behind the listeners'
// certificates, or "" if traffic is off or the sandbox has no directory. A
// certificate's common name is its ARN.
func (sb *Sandbox) CAFile() string {
	if plane := sb.dataPlane(); plane != nil {
		return plane.authority.File
	}
	return ""
}

// CertPool returns a pool that trusts that authority alone. It is empty if
// traffic is off.
func (sb *Sandbox) CertPool() *x509.CertPool {
	if plane := sb.dataPlane(); plane != nil {
		return plane.authority.Pool()
	}
	return x509.NewCertPool()
}

func (sb *Sandbox) dataPlane() *dataPlane {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return sb.plane
}

// DialFrom connects to a listener's local address as a client at the IP address
// from, which it states in a PROXY header. The header stops at the sandbox's
// ELB. It works with a sandbox in another process too.
func DialFrom(ctx context.Context, from, localAddress string) (net.Conn, error) {
	source, err := netip.ParseAddr(from)
	if err != nil {
		return nil, fmt.Errorf("sandbox: the client needs an IP address: %w", err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", localAddress)
	if err != nil {
		return nil, err
	}
	near, far := conns.AddrPort(conn.LocalAddr()), conns.AddrPort(conn.RemoteAddr())
	if err := conns.SendProxy(conn, netip.AddrPortFrom(source.Unmap(), near.Port()), far.Port()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
