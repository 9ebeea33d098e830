package spec

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// AWS's quotas of listeners.
const maxPorts, maxNLBPorts = 100, model.MaxNLBListeners

// port is a port of the Service. One without a node port gets no listener.
type port struct {
	index    int      // in the request
	names    []string // two, if it is listed as TCP and as UDP
	protocol model.Protocol
	number   int32
	nodePort int32
}

// is reports whether the text is the port's name or number.
func (p port) is(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n == int(p.number) || p.isNamed(text)
}

func (p port) isNamed(text string) bool {
	return slices.ContainsFunc(p.names, func(name string) bool { return strings.EqualFold(text, name) })
}

// ports returns the request's ports in the order written.
func (c *compiler) ports() []port {
	written := c.req.GetPorts()
	if len(written) == 0 || len(written) > maxPorts {
		c.at("ports").errorf("has %d ports; a load balancer needs 1 to %d", len(written), maxPorts)
		return nil
	}
	before := c.errors
	ports := make([]port, 0, len(written))
	for i, w := range written {
		p := port{
			index:    i,
			names:    []string{strings.TrimSpace(w.GetName())},
			protocol: transport(w),
			number:   portNumber(c.item("ports[].port", i), w.GetPort()),
			nodePort: read(c.item("ports[].nodePort", i), w.GetNodePort(), portNumber).value,
		}
		switch at := c.item("ports[].protocol", i); {
		case p.protocol == model.UDP && !c.nlb:
			at.errorf(`a Classic ELB cannot carry "UDP"; set %s to nlb, or move the port to another Service`, keyType)
		case p.protocol != model.UDP && p.protocol != model.TCP:
			at.errorf("%s cannot carry %q; use TCP, or move the port to another Service", model.KindName(c.nlb), clip(strings.TrimSpace(w.GetProtocol())))
		}
		if w.GetNodePort() == 0 {
			c.item("ports[].nodePort", i).warnf("port %d has no nodePort to send traffic to, so it is skipped", w.GetPort())
		}
		if j := slices.IndexFunc(ports, func(q port) bool { return q.number == p.number }); p.number != 0 && j >= 0 {
			c.pair(&ports[j], p)
			continue
		}
		ports = append(ports, p)
	}
	if c.nlb && len(ports) > maxNLBPorts {
		c.at("ports").errorf("has %d ports, and an NLB can have %d; move some to another Service", len(ports), maxNLBPorts)
	}
	if firstNodePort(ports) == 0 && c.errors == before {
		c.at("ports").errorf("no port has a nodePort, so traffic has nowhere to go; give them, or let Kubernetes allocate them")
	}
	return ports
}

// Ports validates a SetPorts call. Since that follows a refused request, it takes
// what it can: a port that no ELB could serve counts as gone.
func Ports(req *lbaasv1.SetPortsRequest) (model.Ports, error) {
	var r report
	ports := model.Ports{
		Caller:              r.caller(req),
		TCP:                 map[int32]int32{},
		UDP:                 map[int32]int32{},
		HealthCheckNodePort: read(r.at("healthCheckNodePort"), req.GetHealthCheckNodePort(), portNumber).value,
	}
	byProtocol := map[model.Protocol]map[int32]int32{model.TCP: ports.TCP, model.UDP: ports.UDP}
	for i, p := range req.GetPorts() {
		if nodePorts := byProtocol[transport(p)]; p.GetNodePort() != 0 && nodePorts != nil && r.errors == 0 {
			nodePorts[portNumber(r.item("ports[].port", i), p.GetPort())] = portNumber(r.item("ports[].nodePort", i), p.GetNodePort())
		}
	}
	return ports, r.problems.Err()
}

func transport(p *lbaasv1.Port) model.Protocol {
	return cmp.Or(model.Protocol(strings.ToUpper(strings.TrimSpace(p.GetProtocol()))), model.TCP)
}

// pair makes one port of a TCP and a UDP one, as an NLB has one listener for both.
func (c *compiler) pair(first *port, second port) {
	switch {
	case first.protocol == second.protocol || first.protocol == model.TCPUDP:
		c.item("ports[].port", second.index).errorf("port %d is listed twice; remove one", second.number)
	case second.nodePort == 0: // it is skipped
	case first.nodePort == 0:
		*first = second
	case c.nlb && first.nodePort != second.nodePort:
		c.item("ports[].nodePort", second.index).errorf("differs from ports[%d].nodePort, and an NLB sends TCP and UDP on port %d to one node port; "+
			"give both the same", first.index, first.number)
	case c.nlb:
		first.protocol, first.names = model.TCPUDP, append(first.names, second.names...)
	}
}

func firstNodePort(ports []port) int32 {
	for _, p := range ports {
		if p.nodePort != 0 {
			return p.nodePort
		}
	}
	return 0
}

var optionalPort = between(1, math.MaxUint16)

func portNumber(at origin, n int32) int32 {
	if optionalPort(at, &n) == nil {
		return 0
	}
	return n
}
