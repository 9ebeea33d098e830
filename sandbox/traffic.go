package sandbox

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/ca"
	"github.com/lbaas-project/lbaas/sandbox/internal/nameserver"
	"github.com/lbaas-project/lbaas/sandbox/internal/node"
	"github.com/lbaas-project/lbaas/sandbox/internal/traffic"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Where a client comes from unless it states an address, as DialFrom does.
const (
	InternetClient = traffic.InternetClient // on an internet-facing load balancer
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

// ProxyVersionHeader is the HTTP header in which a sample node tells the version
// of the PROXY header that it got.
const ProxyVersionHeader = node.ProxyVersionHeader

// Answer is the line with which a sample node replies to an HTTP request or a datagram.
type Answer = node.Answer

// ParseAnswer reads a sample node's reply.
func ParseAnswer(line string) (Answer, error) { return node.Parse(line) }

// dataPlane is what StartTraffic starts.
type dataPlane struct {
	authority *ca.Authority
	carrier   *traffic.Carrier
	dns       *nameserver.Server
}

// StartTraffic makes the load balancers carry traffic and starts the name
// server, on free ports of 127.0.0.1, until Close. It does so for all siblings,
// later ones too. It opens sockets, so it is not for a synctest bubble. A second
// call does nothing.
func (sb *Sandbox) StartTraffic() error {
	authority, err := sb.family.openAuthority()
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	for _, member := range sb.family.all() {
		err = errors.Join(err, member.startTraffic(authority))
	}
	return err
}

func (f *family) openAuthority() (_ *ca.Authority, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.authority == nil {
		f.authority, err = ca.Open(f.members[0].dir)
	}
	return f.authority, err
}

func (sb *Sandbox) startTraffic(authority *ca.Authority) error {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if sb.plane != nil {
		return nil
	}
	next := sb.current().Fork()
	carrier := traffic.New(authority, sb.current())
	server, err := nameserver.Start(next.DNSPort, sb.scope, sb.family.worlds)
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

// LocalAddress returns the host:port that stands for a listener, for TCP and UDP
// alike, from the moment it is created. The address lasts as long as the load
// balancer, even if the listener is deleted and re-created, and across a restart
// if it is still free. It reports false if there is no such listener, or traffic
// is off. If a Classic ELB and an NLB share a name, the NLB is "net/" + name.
func (sb *Sandbox) LocalAddress(name string, port int32) (string, bool) {
	if !sb.current().HasBalancer(name) {
		name = world.NLBKey(name)
	}
	if plane := sb.dataPlane(); plane != nil {
		return plane.carrier.Address(name, port)
	}
	return "", false
}

// DNSAddress returns the name server's host:port, for UDP and TCP, or "" if
// traffic is off. It knows the zones and load balancers of all siblings, and
// answers as in this one's VPC and region.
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
