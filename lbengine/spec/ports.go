package spec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const maxPorts = 100 // AWS's quota of listeners for one ELB

// port is a port of the Service. One without a node port gets no listener.
type port struct {
	index    int // in the request
	name     string
	number   int32
	nodePort int32
}

// is reports whether the text is the port's name or number.
func (p port) is(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n == int(p.number) || strings.EqualFold(text, p.name)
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
			name:     strings.TrimSpace(w.GetName()),
			number:   portNumber(c.item("ports[].port", i), w.GetPort()),
			nodePort: read(c.item("ports[].nodePort", i), w.GetNodePort(), portNumber).value,
		}
		if !isTCP(w) {
			c.item("ports[].protocol", i).errorf("a Classic ELB cannot carry %q; use TCP, or move the port to another Service", clip(strings.TrimSpace(w.GetProtocol())))
		}
		if p.number != 0 && slices.ContainsFunc(ports, func(q port) bool { return q.number == p.number }) {
			c.item("ports[].port", i).errorf("port %d is listed twice; remove one", p.number)
			continue
		}
		if w.GetNodePort() == 0 {
			c.item("ports[].nodePort", i).warnf("port %d has no nodePort to send traffic to, so it is skipped", w.GetPort())
		}
		ports = append(ports, p)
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
		NodePorts:           map[int32]int32{},
		HealthCheckNodePort: read(r.at("healthCheckNodePort"), req.GetHealthCheckNodePort(), portNumber).value,
	}
	for i, p := range req.GetPorts() {
		if p.GetNodePort() != 0 && isTCP(p) && r.errors == 0 {
			ports.NodePorts[portNumber(r.item("ports[].port", i), p.GetPort())] = portNumber(r.item("ports[].nodePort", i), p.GetNodePort())
		}
	}
	return ports, r.problems.Err()
}

func isTCP(p *lbaasv1.Port) bool {
	return keyword(p.GetProtocol()) == "" || keyword(p.GetProtocol()) == "tcp"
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
