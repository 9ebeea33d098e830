package world

// LocalPorts are the ports on this machine that stand for an ELB's listeners,
// past and present.
type LocalPorts struct{ ByFrontPort map[int32]int }

// LocalPort returns the port that stands for a listener, or 0.
func (w *World) LocalPort(elb string, port int32) int {
	if ports := w.LocalPorts[elb]; ports != nil {
		return ports.ByFrontPort[port]
	}
	return 0
}

// SetLocalPort notes in a forked World the port that stands for a listener.
func (w *World) SetLocalPort(elb string, port int32, local int) {
	if w.LocalPort(elb, port) == local {
		return
	}
	ports := map[int32]int{}
	if old := w.LocalPorts[elb]; old != nil {
		ports = cloneMap(old.ByFrontPort)
	}
	ports[port] = local
	w.LocalPorts[elb] = &LocalPorts{ports}
}
