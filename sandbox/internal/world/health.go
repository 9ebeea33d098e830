package world

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Pool is what an ELB knows of its instances.
//
// The outcome of a health check follows from the World, so nothing has to
// probe: it is enough to note when the outcome changed.
type Pool struct {
	Members map[string]Member
	// Draining tells until when each deregistered instance keeps its connections.
	Draining map[string]time.Time
}

// Member is a registered instance's record of health checks.
type Member struct {
	Passing bool // the outcome of its checks now
	// Heeded is when enough checks in a row will have had that outcome for the
	// ELB to act on it. Until then the ELB believes the opposite.
	Heeded time.Time
	Proven bool // it has passed a check since it was registered
}

// InService reports whether the ELB sends the member traffic.
func (m Member) InService(now time.Time) bool { return m.Passing != now.Before(m.Heeded) }

// Clone returns a copy that shares nothing with p.
func (p *Pool) Clone() *Pool { return &Pool{cloneMap(p.Members), cloneMap(p.Draining)} }

// Interface returns an ELB's own address and groups in a zone, if it has a
// subnet there.
func (s State) Interface(e *ELB, zone string) (Source, bool) {
	for _, id := range e.Subnets {
		if subnet := s.Subnets[id]; subnet != nil && subnet.Zone == zone {
			return Source{Address: subnet.Host(4), Groups: e.Groups}, true
		}
	}
	return Source{}, false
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
	i := s.Instances[instance]
	if !i.Listens(port) {
		return false
	}
	from, ok := s.Interface(e, i.Zone)
	return ok && s.Admits(i.Groups, from, port)
}

// Settle brings a forked World's books up to date with how it differs from before.
func (w *World) Settle(before *World, now time.Time) {
	dropPassed(w.Held, now)
	maps.DeleteFunc(w.Pools, func(name string, _ *Pool) bool { return w.ELBs[name] == nil })
	maps.DeleteFunc(w.LocalPorts, func(name string, _ *LocalPorts) bool { return w.ELBs[name] == nil })

	changed := map[string]bool{}
	groupChanged := func(id string) bool { return w.Groups[id] != before.Groups[id] }
	for id, i := range before.Instances {
		if w.Instances[id] != i || slices.ContainsFunc(i.Groups, groupChanged) {
			changed[id] = true
		}
	}
	for name, e := range w.ELBs {
		if e != before.ELBs[name] || len(changed) > 0 && slices.ContainsFunc(e.Instances, func(id string) bool { return changed[id] }) {
			w.Pools[name] = w.check(e, now)
		}
	}
}

// check returns an ELB's pool after a change that may bear on it.
func (w *World) check(e *ELB, now time.Time) *Pool {
	var old Pool
	if p := w.Pools[e.Name]; p != nil {
		old = *p
	}
	pool := &Pool{Members: map[string]Member{}, Draining: cloneMap(old.Draining)}
	for _, id := range e.Instances {
		pool.Members[id] = w.checkMember(e, id, old.Members[id], now)
		delete(pool.Draining, id)
	}
	for id, m := range old.Members {
		if _, stays := pool.Members[id]; !stays && e.Attributes.Draining && m.InService(now) {
			pool.Draining[id] = now.Add(Seconds(e.Attributes.DrainingTimeout))
		}
	}
	dropPassed(pool.Draining, now)
	return pool
}

func (w *World) checkMember(e *ELB, id string, m Member, now time.Time) Member {
	i := w.Instances[id]
	if i == nil || i.State != Running {
		return Member{Proven: m.Proven}
	}
	if _, ok := w.Interface(e, i.Zone); !ok {
		return Member{}
	}
	check := e.HealthCheck
	// An HTTP check carries no PROXY header, so a port that expects one fails it.
	headerless := strings.HasPrefix(strings.ToUpper(check.Target), "HTTP") && e.ProxyProtocol(check.Port())
	passing := !i.Unhealthy && !headerless && w.Reaches(e, id, check.Port())
	switch {
	case passing == m.Passing:
		return m
	case !m.Proven, passing == m.InService(now):
		// One pass admits a newcomer, and a short run of the other outcome is forgotten.
		return Member{Passing: passing, Proven: true}
	case passing:
		return Member{Passing: true, Proven: true, Heeded: now.Add(Seconds(check.Interval * check.HealthyThreshold))}
	default:
		return Member{Proven: true, Heeded: now.Add(Seconds(check.Interval * check.UnhealthyThreshold))}
	}
}

// HeedChecks makes the ELBs of a forked World act on their health checks now.
func (w *World) HeedChecks() {
	for name := range w.Pools {
		members := Edit(w.Pools, name).Members
		for id, m := range members {
			m.Heeded = time.Time{}
			members[id] = m
		}
	}
}

// Seconds converts one of AWS's times.
func Seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func dropPassed(deadlines map[string]time.Time, now time.Time) {
	maps.DeleteFunc(deadlines, func(_ string, until time.Time) bool { return !now.Before(until) })
}
