package world

import (
	"net/netip"
	"slices"
)

// Placement is where a load balancer of either kind stands in the network.
type Placement struct {
	Scheme    string
	Subnets   []string
	Groups    []string
	Addresses map[string]NLBAddress
	Unguarded bool // it is an NLB without groups, which lets every client in
}

// Placement returns where the ELB stands in the network.
func (e *ELB) Placement() Placement { return Placement{e.Scheme, e.Subnets, e.Groups, nil, false} }

// Interface returns a load balancer's own address and groups in a zone, if it
// has a subnet there.
func (s State) Interface(p Placement, zone string) (Source, bool) {
	for _, id := range p.Subnets {
		if subnet := s.Subnets[id]; subnet != nil && subnet.Zone == zone {
			if fixed := p.Addresses[id].PrivateIP; fixed != "" {
				address, _ := netip.ParseAddr(fixed) // the zero address matches no rule
				return Source{address, p.Groups}, true
			}
			return Source{subnet.Host(4), p.Groups}, true
		}
	}
	return Source{}, false
}

// Covers reports whether a load balancer has a subnet in a zone.
func (s State) Covers(p Placement, zone string) bool {
	_, ok := s.Interface(p, zone)
	return ok
}

// Reach reports whether a load balancer gets through to a target by tcp or udp,
// and from which address: the client's if that is given, or else its own.
func (s State) Reach(p Placement, client netip.Addr, protocol string, t Target) (netip.Addr, bool) {
	i := s.Instances[t.ID]
	if !i.Listens(t.Port) {
		return netip.Addr{}, false
	}
	from, ok := s.Interface(p, i.Zone)
	if client.IsValid() {
		from.Address = client
	}
	return from.Address, ok && s.AdmitsProtocol(i.Groups, from, protocol, t.Port)
}

// Welcomes reports whether a client has a route to a load balancer, and is let in.
func (s State) Welcomes(p Placement, client netip.Addr, protocol string, port int32) bool {
	routed := client.IsPrivate()
	if p.Scheme == InternetFacing {
		routed = slices.ContainsFunc(p.Subnets, func(id string) bool { return s.Subnets[id] != nil && s.Subnets[id].Public })
	}
	return routed && (p.Unguarded || s.AdmitsProtocol(p.Groups, Source{Address: client}, protocol, port))
}

// Host returns the subnet's nth address.
func (s *Subnet) Host(n int) netip.Addr {
	prefix, _ := netip.ParsePrefix(s.CIDR) // the zero address matches no rule
	address := prefix.Addr()
	for range n {
		address = address.Next()
	}
	return address
}

// Listens reports whether an instance exists, runs and has a port open.
func (i *Instance) Listens(port int32) bool {
	return i != nil && i.State == Running && !slices.Contains(i.ClosedPorts, port)
}

// Reaches reports whether an ELB can connect to a port of an instance.
func (s State) Reaches(e *ELB, instance string, port int32) bool {
	_, ok := s.Reach(e.Placement(), netip.Addr{}, "tcp", Target{instance, port})
	return ok
}
