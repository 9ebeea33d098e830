package elbv2

import (
	"cmp"
	"regexp"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var (
	pathPattern    = regexp.MustCompile(`^/[!-~]*$`)
	matcherPattern = regexp.MustCompile(`^[2-5]\d\d((,[2-5]\d\d)*|-[2-5]\d\d)$`)
)

// healthCheck is a target group's check, in requests and replies alike.
type healthCheck struct {
	HealthCheckEnabled         *bool
	HealthCheckProtocol        string
	HealthCheckPort            string
	HealthCheckPath            *string
	Matcher                    *matcher
	HealthCheckIntervalSeconds *int32
	HealthCheckTimeoutSeconds  *int32
	HealthyThresholdCount      *int32
	UnhealthyThresholdCount    *int32
}

type matcher struct {
	HTTPCode string `xml:"HttpCode"`
}

// over returns the check that results from sending in to a group that has old.
func (in healthCheck) over(old world.TargetCheck) (world.TargetCheck, error) {
	c := world.TargetCheck{Protocol: in.HealthCheckProtocol, Port: in.HealthCheckPort}.Or(old)
	override(&c.Path, in.HealthCheckPath)
	override(&c.Interval, in.HealthCheckIntervalSeconds)
	override(&c.Timeout, in.HealthCheckTimeoutSeconds)
	override(&c.HealthyThreshold, in.HealthyThresholdCount)
	override(&c.UnhealthyThreshold, in.UnhealthyThresholdCount)
	if in.Matcher != nil {
		c.Matcher = in.Matcher.HTTPCode
	}
	switch web := world.SpeaksHTTP(c.Protocol); {
	case in.HealthCheckEnabled != nil && !*in.HealthCheckEnabled:
		return c, lbapi.Invalid("Health checks cannot be disabled for the target type instance.")
	case !web && c.Protocol != world.TCP:
		return c, lbapi.Invalid("HealthCheckProtocol %q must be TCP, HTTP or HTTPS.", c.Protocol)
	case !web && (in.HealthCheckPath != nil || in.Matcher != nil):
		return c, lbapi.Invalid("A path and a matcher are not supported for health checks with the TCP protocol.")
	case web && (!pathPattern.MatchString(c.Path) || len(c.Path) > 1024):
		return c, lbapi.Invalid("HealthCheckPath %q must begin with / and be at most 1024 printable characters, with no space.", c.Path)
	case web && !matcherPattern.MatchString(c.Matcher):
		return c, lbapi.Invalid("Matcher %q must be a list or a range of codes from 200 to 599.", c.Matcher)
	case c.Port != world.TrafficPort && c.PortOf(world.Target{}) == 0:
		return c, lbapi.Invalid("HealthCheckPort %q must be traffic-port or from 1 to 65535.", c.Port)
	}
	return c, cmp.Or(
		lbapi.Within("HealthCheckIntervalSeconds", c.Interval, 5, 300),
		lbapi.Within("HealthCheckTimeoutSeconds, which cannot exceed the interval,", c.Timeout, 2, min(120, c.Interval)),
		lbapi.Within("HealthyThresholdCount", c.HealthyThreshold, 2, 10),
		lbapi.Within("UnhealthyThresholdCount", c.UnhealthyThreshold, 2, 10),
	)
}

func override[T any](value, sent *T) {
	if sent != nil {
		*value = *sent
	}
}

func describeCheck(c world.TargetCheck) healthCheck {
	out := healthCheck{new(true), c.Protocol, c.Port, nil, nil, &c.Interval, &c.Timeout, &c.HealthyThreshold, &c.UnhealthyThreshold}
	if world.SpeaksHTTP(c.Protocol) {
		out.HealthCheckPath, out.Matcher = &c.Path, &matcher{c.Matcher}
	}
	return out
}
