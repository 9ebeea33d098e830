package elb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type listener struct {
	Protocol         string
	LoadBalancerPort int32
	InstanceProtocol string
	InstancePort     int32
	SSLCertificateID string `xml:"SSLCertificateId,omitempty"`
}

func (in listener) parse(tx *world.Tx) (world.Listener, error) {
	l := world.Listener{
		Protocol:         strings.ToUpper(in.Protocol),
		InstanceProtocol: strings.ToUpper(cmp.Or(in.InstanceProtocol, in.Protocol)),
		InstancePort:     in.InstancePort,
		Certificate:      in.SSLCertificateID,
	}
	for _, protocol := range []string{l.Protocol, l.InstanceProtocol} {
		if !slices.Contains([]string{"TCP", "SSL", "HTTP", "HTTPS"}, protocol) {
			return l, wire.Errorf("UnsupportedProtocol", "The protocol %q is not one of TCP, SSL, HTTP and HTTPS.", protocol)
		}
	}
	if err := cmp.Or(lbapi.CheckPort("LoadBalancerPort", in.LoadBalancerPort), lbapi.CheckPort("InstancePort", in.InstancePort)); err != nil {
		return l, err
	}
	switch {
	case world.SpeaksHTTP(l.Protocol) != world.SpeaksHTTP(l.InstanceProtocol):
		return l, lbapi.Invalid("A %s listener cannot talk %s to its instances.", l.Protocol, l.InstanceProtocol)
	case world.Secure(l.Protocol) != (l.Certificate != ""):
		return l, lbapi.Invalid("SSLCertificateId is required on HTTPS and SSL listeners, and not allowed on others.")
	case world.Secure(l.Protocol):
		return l, lbapi.CheckCertificate(tx, l.Certificate)
	}
	return l, nil
}

func sameListener(a, b world.Listener) bool {
	return a.Protocol == b.Protocol && a.InstanceProtocol == b.InstanceProtocol &&
		a.InstancePort == b.InstancePort && a.Certificate == b.Certificate
}

func addListeners(tx *world.Tx, e *world.ELB, listeners []listener) error {
	for _, in := range listeners {
		l, err := in.parse(tx)
		if err != nil {
			return err
		}
		if err := addListener(e, in.LoadBalancerPort, l); err != nil {
			return err
		}
		if len(e.Listeners) > tx.Quotas.ListenersPerELB {
			return lbapi.Misconfigured("A load balancer can have at most %d listeners.", tx.Quotas.ListenersPerELB)
		}
	}
	return lbapi.Required("Listeners", listeners)
}

func addListener(e *world.ELB, port int32, l world.Listener) error {
	if existing, ok := e.Listeners[port]; ok {
		if !sameListener(existing, l) {
			return duplicateListener(e, port)
		}
		return nil
	}
	for _, other := range e.Listeners {
		if other.InstancePort == l.InstancePort && world.Secure(other.InstanceProtocol) != world.Secure(l.InstanceProtocol) {
			return lbapi.Misconfigured("Listeners can't talk to InstancePort %d with secure and insecure protocols at the same time", l.InstancePort)
		}
	}
	if world.Secure(l.Protocol) {
		e.Policies[world.DefaultTLSPolicy] = predefinedPolicy(world.DefaultTLSPolicy)
		l.Policies = []string{world.DefaultTLSPolicy}
	}
	e.Listeners[port] = l
	return nil
}

func duplicateListener(e *world.ELB, port int32) error {
	return wire.Errorf("DuplicateListener", "A listener already exists for %s with LoadBalancerPort %d, but with a different InstancePort, Protocol, or SSLCertificateId", e.Name, port)
}

func findListener(e *world.ELB, port int32) (world.Listener, error) {
	l, ok := e.Listeners[port]
	if !ok {
		return l, wire.Errorf("ListenerNotFound", "Unable to find a listener on LoadBalancerPort %d for %s", port, e.Name)
	}
	return l, nil
}

type createListenersInput struct {
	named
	Listeners []listener
}

func createListeners(tx *world.Tx, e *world.ELB, in createListenersInput) (wire.None, error) {
	// A deleted listener keeps its port until reads have caught up.
	lingering := tx.Seen.ELBs[e.Name].Clone().Listeners
	for port := range e.Listeners {
		delete(lingering, port)
	}
	if err := addListeners(tx, e, in.Listeners); err != nil {
		return wire.None{}, err
	}
	for port, old := range lingering {
		if l, ok := e.Listeners[port]; ok && !sameListener(old, l) {
			return wire.None{}, duplicateListener(e, port)
		}
	}
	return wire.None{}, nil
}

type deleteListenersInput struct {
	named
	LoadBalancerPorts []int32
}

func deleteListeners(_ *world.Tx, e *world.ELB, in deleteListenersInput) (wire.None, error) {
	for _, port := range in.LoadBalancerPorts {
		delete(e.Listeners, port)
	}
	return wire.None{}, lbapi.Required("LoadBalancerPorts", in.LoadBalancerPorts)
}

type setCertificateInput struct {
	named
	LoadBalancerPort int32
	SSLCertificateID string
}

func setCertificate(tx *world.Tx, e *world.ELB, in setCertificateInput) (none wire.None, err error) {
	l, err := findListener(e, in.LoadBalancerPort)
	if err != nil {
		return none, err
	}
	if !world.Secure(l.Protocol) {
		return none, lbapi.Misconfigured("The listener on port %d is not an HTTPS or SSL listener.", in.LoadBalancerPort)
	}
	l.Certificate = in.SSLCertificateID
	e.Listeners[in.LoadBalancerPort] = l
	return none, lbapi.CheckCertificate(tx, l.Certificate)
}
