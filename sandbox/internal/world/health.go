package world

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Pool is what an ELB knows of its instances, by id, or a target group of its
// Targets.
//
// The outcome of a health check follows from the World, so nothing has to
// probe: it is enough to note when the outcome changed.
type Pool[K comparable] struct {
	Members map[K]Member
	// Draining tells until when each deregistered member keeps its connections.
	Draining map[K]time.Time
}

// Member is a registered instance's record of health checks.
type Member struct {
	Passing bool // the outcome of its checks now
	// Heeded is when enough checks in a row will have had that outcome for the
	// load balancer to act on it. Until then it believes the opposite.
	Heeded time.Time
	Proven bool // it has passed a check since it was registered
	// Joined is when an NLB began to check the target, and Initial is when it
	// has its first verdict.
	Joined, Initial time.Time `json:",omitzero"`
}

// InService reports whether the load balancer holds the member to be healthy.
func (m Member) InService(now time.Time) bool { return m.Passing != now.Before(m.Heeded) }

// thresholds are how long checks must pass, or fail, to change a verdict.
type thresholds struct{ rise, fall time.Duration }

// observe returns the record of a member whose checks have an outcome from now on.
func (m Member) observe(passing bool, limits thresholds, now time.Time) Member {
	switch {
	case passing == m.Passing:
		return m
	case !m.Proven, passing == m.InService(now):
		// One pass admits a newcomer, and a short run of the other outcome is forgotten.
		m.Heeded = time.Time{}
	case passing:
		m.Heeded = now.Add(limits.rise)
	default:
		m.Heeded = now.Add(limits.fall)
	}
	m.Passing, m.Proven = passing, true
	return m
}

// Clone returns a copy that shares nothing with p.
func (p *Pool[K]) Clone() *Pool[K] { return &Pool[K]{cloneMap(p.Members), cloneMap(p.Draining)} }

// next returns the pool that follows p, which may be nil. Each member is
// checked, and each that has left drains for as long as drain says.
func (p *Pool[K]) next(members []K, check func(K, Member) Member, now time.Time, drain func(Member) time.Duration) *Pool[K] {
	if p == nil {
		p = &Pool[K]{}
	}
	next := &Pool[K]{Members: map[K]Member{}, Draining: cloneMap(p.Draining)}
	for _, key := range members {
		next.Members[key] = check(key, p.Members[key])
		delete(next.Draining, key)
	}
	for key, m := range p.Members {
		if _, stays := next.Members[key]; !stays {
			next.Draining[key] = now.Add(drain(m))
		}
	}
	dropPassed(next.Draining, now)
	return next
}

// Settle brings a forked World's books up to date with how it differs from
// before. A target that an NLB begins to check is initial for warmUp.
func (w *World) Settle(before *World, now time.Time, warmUp time.Duration) {
	dropPassed(w.Held, now)
	dropOrphans(w.Pools, w.ELBs)
	dropOrphans(w.TargetPools, w.TargetGroups)
	maps.DeleteFunc(w.LocalPorts, func(key string, _ *LocalPorts) bool { return !w.HasBalancer(key) })

	changed := map[string]bool{}
	groupChanged := func(id string) bool { return w.Groups[id] != before.Groups[id] }
	for id, i := range before.Instances {
		if w.Instances[id] != i || slices.ContainsFunc(i.Groups, groupChanged) {
			changed[id] = true
		}
	}
	for name, e := range w.ELBs {
		if e != before.ELBs[name] || len(changed) > 0 && slices.ContainsFunc(e.Instances, func(id string) bool { return changed[id] }) {
			w.Pools[name] = w.checkInstances(e, now)
		}
	}
	users, formerUsers := w.Users(), before.Users()
	for name, g := range w.TargetGroups {
		if g != before.TargetGroups[name] || users[name] != formerUsers[name] ||
			len(changed) > 0 && slices.ContainsFunc(g.Targets, func(t Target) bool { return changed[t.ID] }) {
			w.TargetPools[name] = w.checkTargets(users[name], g, now, warmUp)
		}
	}
}

// checkInstances returns an ELB's pool after a change that may bear on it.
func (w *World) checkInstances(e *ELB, now time.Time) *Pool[string] {
	c := e.HealthCheck
	limits := thresholds{Seconds(c.Interval * c.HealthyThreshold), Seconds(c.Interval * c.UnhealthyThreshold)}
	// An HTTP check carries no PROXY header, so a port that expects one fails it.
	headerless := strings.HasPrefix(strings.ToUpper(c.Target), "HTTP") && e.ProxyProtocol(c.Port())
	check := func(id string, m Member) Member {
		i := w.Instances[id]
		switch {
		case i == nil || i.State != Running:
			return Member{Proven: m.Proven}
		case !w.Covers(e.Placement(), i.Zone):
			return Member{}
		}
		return m.observe(!i.Unhealthy && !headerless && w.Reaches(e, id, c.Port()), limits, now)
	}
	return w.Pools[e.Name].next(e.Instances, check, now, func(m Member) time.Duration {
		if !e.Attributes.Draining || !m.InService(now) {
			return 0
		}
		return Seconds(e.Attributes.DrainingTimeout)
	})
}

// InService returns the instances that an ELB sends traffic to.
func (w *World) InService(e *ELB, now time.Time) []string {
	return slices.DeleteFunc(slices.Clone(e.Instances), func(id string) bool { return !w.Pools[e.Name].Members[id].InService(now) })
}

// HeedChecks makes the load balancers of a forked World finish provisioning
// and act on their health checks now.
func (w *World) HeedChecks(now time.Time) {
	heed(w.Pools, now)
	heed(w.TargetPools, now)
	for name, n := range w.NLBs {
		if now.Before(n.Active) {
			Edit(w.NLBs, name).Active = now
		}
	}
}

func heed[K comparable](pools map[string]*Pool[K], now time.Time) {
	for name := range pools {
		members := Edit(pools, name).Members
		for key, m := range members {
			if m.Initial = (time.Time{}); now.Before(m.Heeded) {
				m.Heeded = now
			}
			members[key] = m
		}
	}
}

// Seconds converts one of AWS's times.
func Seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func dropPassed[K comparable](deadlines map[K]time.Time, now time.Time) {
	maps.DeleteFunc(deadlines, func(_ K, until time.Time) bool { return !now.Before(until) })
}

func dropOrphans[B, R any](books map[string]B, resources map[string]*R) {
	maps.DeleteFunc(books, func(name string, _ B) bool { return resources[name] == nil })
}
