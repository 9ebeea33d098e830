package spec

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	defaultCheckInterval = 10
	defaultCheckTimeout  = 5
	defaultHealthy       = 2
	defaultUnhealthy     = 6
	defaultNLBUnhealthy  = 2
	maxCheckPathLen      = 1024
)

var (
	checkInterval   = between(5, 300)
	checkTimeout    = between(2, 60)
	nlbCheckTimeout = between(2, 120)
	nlbCheckPort    = between(0, math.MaxUint16)
	checkThreshold  = between(2, 10)
)

func (c *compiler) healthCheck(listeners []model.Listener, firstNodePort int32) model.HealthCheck {
	typed, annotated := optional(c.typed.GetHealthCheck()), c.annotated.HealthCheck
	parseTimeout, parsePort, unhealthy := checkTimeout, optionalPort, int32(defaultUnhealthy)
	if c.nlb {
		parseTimeout, parsePort, unhealthy, firstNodePort = nlbCheckTimeout, nlbCheckPort, defaultNLBUnhealthy, 0
	}
	check := c.checkTarget(listeners, merge(c, fieldCheckPort, typed.Port, annotated.Port, parsePort), firstNodePort)
	interval := merge(c, fieldCheckInterval, typed.IntervalSeconds, annotated.IntervalSeconds, checkInterval)
	timeout := merge(c, fieldCheckTimeout, typed.TimeoutSeconds, annotated.TimeoutSeconds, parseTimeout)
	check.Interval = valueOr(interval, defaultCheckInterval)
	check.Timeout = valueOr(timeout, min(defaultCheckTimeout, check.Interval-1))
	if check.Timeout >= check.Interval && !interval.refused {
		timeout.errorf("%d seconds is not below the health check's interval of %d; shorten it, or lengthen the interval", check.Timeout, check.Interval)
	}
	check.HealthyThreshold = valueOr(merge(c, fieldCheckHealthy, typed.HealthyThreshold, annotated.HealthyThreshold, checkThreshold), defaultHealthy)
	check.UnhealthyThreshold = valueOr(merge(c, fieldCheckUnhealthy, typed.UnhealthyThreshold, annotated.UnhealthyThreshold, checkThreshold), unhealthy)
	return check
}

// checkTarget returns a health check with only its protocol, port and path.
func (c *compiler) checkTarget(listeners []model.Listener, port setting[*int32], defaultPort int32) model.HealthCheck {
	typed, annotated := optional(c.typed.GetHealthCheck()), c.annotated.HealthCheck
	speaks := merge(c, fieldCheckProtocol, typed.Protocol, annotated.Protocol, protocol)
	path := merge(c, fieldCheckPath, typed.Path, annotated.Path, checkPath)
	// With externalTrafficPolicy: Local, kube-proxy tells there whether the node has pods.
	localPort := read(c.at("healthCheckNodePort"), c.req.GetHealthCheckNodePort(), portNumber).value

	check := model.HealthCheck{Port: valueOr(port, cmp.Or(localPort, defaultPort))}
	var checked model.Listener // stays zero if the port takes no traffic
	if i := slices.IndexFunc(listeners, func(l model.Listener) bool { return l.NodePort == check.Port || check.Port == 0 }); i >= 0 {
		checked = listeners[i]
	}
	web := localPort != 0 && (checked.NodePort == 0 || path.given())
	check.Protocol = cmp.Or(speaks.value, protocolFor(web, checked.BackendProtocol.Secure() && (web || !c.nlb)))
	if check.Protocol.Datagrams() || c.nlb && check.Protocol == model.SSL {
		speaks.errorf("%s has no %s health check; use TCP, HTTP or HTTPS", model.KindName(c.nlb), check.Protocol)
	}
	if !check.Protocol.Web() {
		path.warnUnused("the health check's protocol is not HTTP or HTTPS")
		return check
	}

	check.Path = cmp.Or(path.value, "/")
	if !path.given() && localPort != 0 {
		check.Path = "/healthz"
	}
	if c.nlb && !checked.Proxy && slices.ContainsFunc(listeners, func(l model.Listener) bool { return l.Proxy }) {
		c.at("healthCheck").warnf("an NLB sends the PROXY header in its health checks too, which kube-proxy and most else on port %d will not take; "+
			"use externalTrafficPolicy: Cluster, or check %s over TCP", check.Port, model.TrafficPort)
	} else if !c.nlb && checked.Proxy {
		speaks.warnf("an %s health check sends no PROXY header, so nodes that expect one on port %d will fail it; use TCP, or check another port",
			check.Protocol, check.Port)
	}
	return check
}

func checkPath(at origin, written string) string {
	path := strings.TrimSpace(written)
	if path == "" {
		return ""
	}
	scheme, _, isURL := strings.Cut(path, "://")
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	if isURL && consistsOf(scheme, "") || len(path) > maxCheckPathLen ||
		strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' }) {
		at.errorf("%q is not a path; write one such as /healthz, percent-encoded and of at most %d characters", clip(written), maxCheckPathLen)
		return ""
	}
	return path
}
