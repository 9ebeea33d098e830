package world

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// TrafficPort as a health check's port stands for each target's own.
const TrafficPort = "traffic-port"

// The states of a target.
const (
	Unused            = "unused"
	Initial           = "initial"
	Healthy           = "healthy"
	Unhealthy         = "unhealthy"
	UnhealthyDraining = "unhealthy.draining"
	Draining          = "draining"
)

// TargetGroup is a set of instance ports that an NLB's listeners can point at.
type TargetGroup struct {
	Name        string
	ARN         string
	Protocol    string // TCP, UDP, TCP_UDP or TLS
	Port        int32  // for targets that are registered without one
	VPC         string
	HealthCheck TargetCheck
	Targets     []Target          // sorted, and without those that are draining
	Attributes  map[string]string // by AWS's keys, such as proxy_protocol_v2.enabled
	Tags        map[string]string
}

// Target is a port of an instance.
type Target struct {
	ID   string
	Port int32
}

// TargetCheck is how an NLB probes a group's targets. Times are in seconds.
type TargetCheck struct {
	Protocol           string // TCP, HTTP or HTTPS
	Port               string // a number, or traffic-port
	Path               string // empty for TCP, like Matcher
	Matcher            string // the status codes that pass, such as 200-399
	Interval           int32
	Timeout            int32
	HealthyThreshold   int32
	UnhealthyThreshold int32
}

// Or returns c with what it leaves out taken from other.
func (c TargetCheck) Or(other TargetCheck) TargetCheck {
	c.Protocol = cmp.Or(c.Protocol, other.Protocol)
	c.Port = cmp.Or(c.Port, other.Port)
	c.Interval = cmp.Or(c.Interval, other.Interval)
	c.Timeout = cmp.Or(c.Timeout, other.Timeout)
	c.HealthyThreshold = cmp.Or(c.HealthyThreshold, other.HealthyThreshold)
	c.UnhealthyThreshold = cmp.Or(c.UnhealthyThreshold, other.UnhealthyThreshold)
	if SpeaksHTTP(c.Protocol) {
		c.Path = cmp.Or(c.Path, other.Path, "/")
		c.Matcher = cmp.Or(c.Matcher, other.Matcher, "200-399")
	}
	return c
}

// DefaultCheck returns the check of a new group that states only the protocol.
func DefaultCheck(protocol string) TargetCheck {
	c := TargetCheck{Protocol: TCP, Port: TrafficPort, Interval: 30, Timeout: 10, HealthyThreshold: 5, UnhealthyThreshold: 2}
	if protocol == "HTTP" {
		c.Timeout = 6
	}
	return c
}

// PortOf returns the port on which a target is probed, or 0 if Port is malformed.
func (c TargetCheck) PortOf(t Target) int32 {
	if c.Port == TrafficPort {
		return t.Port
	}
	return parsePort(c.Port)
}

func parsePort(digits string) int32 {
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// MarshalText lets a Target be the key of a JSON object.
func (t Target) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d %s", t.Port, t.ID), nil }

// UnmarshalText undoes MarshalText.
func (t *Target) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d %s", &t.Port, &t.ID)
	return err
}

// TargetSet returns the targets of lists, sorted and without repeats.
func TargetSet(lists ...[]Target) []Target {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(lists...)), func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Port, b.Port))
	}))
}

// Clone returns a copy that shares nothing with g.
func (g *TargetGroup) Clone() *TargetGroup {
	c := *g
	c.Targets = slices.Clone(g.Targets)
	c.Attributes = cloneMap(g.Attributes)
	c.Tags = cloneMap(g.Tags)
	return &c
}

// On reports whether one of the group's attributes is true.
func (g *TargetGroup) On(key string) bool { return g.Attributes[key] == "true" }

// CompleteTargetGroup gives a group the ARN and the defaults that it lacks.
func (w *World) CompleteTargetGroup(g *TargetGroup) {
	if g.ARN == "" {
		g.ARN = w.newARN("targetgroup/" + g.Name)
	}
	g.VPC = cmp.Or(g.VPC, w.VPC())
	g.HealthCheck = g.HealthCheck.Or(DefaultCheck(g.HealthCheck.Protocol))
	g.Targets = TargetSet(g.Targets)
	g.Attributes = TargetGroupAttributes(g.Protocol).complete(g.Attributes)
}

// TargetState returns the state of a group's target and, unless it is healthy,
// AWS's code for the reason. n is the group's user, or nil.
func (w *World) TargetState(n *NLB, g *TargetGroup, t Target, now time.Time) (state, reason string) {
	pool, i := w.TargetPools[g.Name], w.Instances[t.ID]
	m, registered := pool.Members[t]
	switch {
	case now.Before(pool.Draining[t]):
		return Draining, "Target.DeregistrationInProgress"
	case !registered:
		return Unused, "Target.NotRegistered"
	case i == nil || i.State != Running:
		return Unused, "Target.InvalidState"
	case n == nil || m.Joined.IsZero():
		return Unused, "Target.NotInUse"
	case now.Before(m.Initial):
		return Initial, "Elb.InitialHealthChecking"
	case m.InService(now):
		return Healthy, ""
	case m.Proven && !m.Passing && now.Before(m.Heeded.Add(Duration(g.Attributes[DrainUnhealthyKey]))):
		return UnhealthyDraining, "Target.FailedHealthChecks"
	}
	return Unhealthy, "Target.FailedHealthChecks"
}

// TargetsIn returns the targets of a group that are in a state.
func (w *World) TargetsIn(state string, n *NLB, g *TargetGroup, now time.Time) []Target {
	return slices.DeleteFunc(slices.Clone(g.Targets), func(t Target) bool {
		is, _ := w.TargetState(n, g, t, now)
		return is != state
	})
}

// checkTargets returns a group's pool after a change that may bear on it.
func (w *World) checkTargets(n *NLB, g *TargetGroup, now time.Time, warmUp time.Duration) *Pool[Target] {
	c := g.HealthCheck
	limits := thresholds{Seconds(c.Interval * c.HealthyThreshold), Seconds(c.Interval * c.UnhealthyThreshold)}
	check := func(t Target, m Member) Member {
		if i := w.Instances[t.ID]; n == nil || i == nil || i.State != Running || !w.Covers(n.Placement(), i.Zone) {
			return Member{}
		}
		// Checks carry the PROXY header too, which only the traffic port expects.
		garbled := g.On(ProxyV2Key) && SpeaksHTTP(c.Protocol) && c.PortOf(t) != t.Port
		_, reached := w.Reach(n.Placement(), netip.Addr{}, "tcp", Target{t.ID, c.PortOf(t)})
		passing := reached && !garbled && !w.Instances[t.ID].Unhealthy
		if m.Joined.IsZero() {
			m = Member{Joined: now, Initial: now.Add(warmUp + limits.fall)}
		}
		if warm := m.Joined.Add(warmUp); passing && warm.Before(m.Initial) {
			m.Initial = warm
		}
		return m.observe(passing, limits, now)
	}
	return w.TargetPools[g.Name].next(g.Targets, check, now, func(m Member) time.Duration {
		if m.Joined.IsZero() {
			return 0
		}
		return Duration(g.Attributes[DrainKey])
	})
}
