package share

import (
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Follow returns a claim with its settings kept and its traffic sent to its
// Service's current node ports, and to none that the Service has given up.
func Follow(claim model.Claim, now model.Ports) model.Claim {
	if now.UID != "" && claim.UID != "" && now.UID != claim.UID {
		now = model.Ports{} // another Service, which may want other guards
	}
	config := &claim.Spec.Config
	var listeners []model.Listener
	moved := map[int32]int32{} // zero for a node port that has no successor
	for _, l := range config.Listeners {
		old := l.NodePort
		if l = follow(l, config.Listeners, now); l.NodePort != 0 {
			listeners = append(listeners, l)
		}
		moved[old] = l.NodePort
	}
	if claim.HealthCheckNodePort != 0 {
		moved[claim.HealthCheckNodePort] = now.HealthCheckNodePort
	}

	check := &config.HealthCheck
	switch port, concerned := moved[check.Port]; {
	case port != 0:
		check.Port = port
	case concerned && config.NLB:
		check.Protocol, check.Port, check.Path = model.TCP, 0, ""
	case concerned && listeners != nil:
		check.Protocol, check.Port, check.Path = model.TCP, listeners[0].NodePort, ""
	}
	if config.Listeners = listeners; !model.HasTLS(listeners) {
		config.TLSPolicy = ""
	}
	claim.HealthCheckNodePort = now.HealthCheckNodePort
	return claim
}

// follow returns a listener with its current node port, or with none.
func follow(l model.Listener, all []model.Listener, now model.Ports) model.Listener {
	current := func(nodePorts map[int32]int32) int32 {
		if nodePort, ok := nodePorts[l.Port]; ok {
			return nodePort
		}
		for port, nodePort := range nodePorts {
			if _, listens := model.ListenerOn(all, port); nodePort == l.NodePort && !listens {
				return nodePort // only its port was renumbered
			}
		}
		return 0
	}
	tcp, udp := current(now.TCP), current(now.UDP)
	switch l.NodePort = tcp; {
	case l.Protocol == model.UDP, l.Protocol == model.TCPUDP && tcp == 0:
		l.NodePort, l.Protocol, l.BackendProtocol = udp, model.UDP, model.UDP
	case l.Protocol == model.TCPUDP && udp != tcp:
		l.Protocol, l.BackendProtocol = model.TCP, model.TCP
	}
	return l
}
