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
	renumbered := map[int32]bool{} // node ports whose port has no listener
	for port, nodePort := range now.NodePorts {
		_, listens := model.ListenerOn(config.Listeners, port)
		renumbered[nodePort] = !listens
	}
	var listeners []model.Listener
	moved := map[int32]int32{} // zero for a node port that has no successor
	for _, l := range config.Listeners {
		old := l.NodePort
		if nodePort, ok := now.NodePorts[l.Port]; ok || !renumbered[old] {
			l.NodePort = nodePort
		}
		if moved[old] = l.NodePort; l.NodePort != 0 {
			listeners = append(listeners, l)
		}
	}
	if claim.HealthCheckNodePort != 0 {
		moved[claim.HealthCheckNodePort] = now.HealthCheckNodePort
	}

	check := &config.HealthCheck
	switch port, concerned := moved[check.Port]; {
	case port != 0:
		check.Port = port
	case concerned && listeners != nil:
		check.Protocol, check.Port, check.Path = model.TCP, listeners[0].NodePort, ""
	}
	if config.Listeners = listeners; !model.HasTLS(listeners) {
		config.TLSPolicy = ""
	}
	claim.HealthCheckNodePort = now.HealthCheckNodePort
	return claim
}
