package world

import "strings"

// LocalPorts are the ports on this machine that stand for a load balancer's
// listeners, past and present.
type LocalPorts struct{ ByFrontPort map[int32]int }

const nlbKeyPrefix = "net/"

// NLBKey tells an NLB from the Classic ELB of the same name, whose key is the name.
func NLBKey(name string) string { return nlbKeyPrefix + name }

// Balancer returns the ELB or the NLB that has a key, or neither.
func (w *World) Balancer(key string) (*ELB, *NLB) {
	if name, ok := strings.CutPrefix(key, nlbKeyPrefix); ok {
		return nil, w.NLBs[name]
	}
	return w.ELBs[key], nil
}

// HasBalancer reports whether a load balancer has a key.
func (w *World) HasBalancer(key string) bool {
	e, n := w.Balancer(key)
	return e != nil || n != nil
}

// LocalPort returns the port that stands for a listener, or 0.
func (w *World) LocalPort(key string, port int32) int {
	if ports := w.LocalPorts[key]; ports != nil {
		return ports.ByFrontPort[port]
	}
	return 0
}

// SetLocalPort notes in a forked World the port that stands for a listener.
func (w *World) SetLocalPort(key string, port int32, local int) {
	if w.LocalPort(key, port) == local {
		return
	}
	ports := map[int32]int{}
	if old := w.LocalPorts[key]; old != nil {
		ports = cloneMap(old.ByFrontPort)
	}
	ports[port] = local
	w.LocalPorts[key] = &LocalPorts{ports}
}
