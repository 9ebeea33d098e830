package spec

import "reflect"

// field is the JSON path of a setting that an annotation can give too.
type field string

const (
	fieldInternal          field = "settings.internal"
	fieldCertificate       field = "settings.listeners[].certificateArn"
	fieldBackendProtocol   field = "settings.listeners[].backendProtocol"
	fieldProxyProtocol     field = "settings.listeners[].proxyProtocol"
	fieldTLSPolicy         field = "settings.tlsPolicy"
	fieldHostnames         field = "settings.hostnames"
	fieldSecret            field = "settings.secret"
	fieldSourceRanges      field = "settings.sourceRanges"
	fieldGroups            field = "settings.securityGroups"
	fieldExtraGroups       field = "settings.extraSecurityGroups"
	fieldSubnets           field = "settings.subnets"
	fieldCheckProtocol     field = "settings.healthCheck.protocol"
	fieldCheckPort         field = "settings.healthCheck.port"
	fieldCheckPath         field = "settings.healthCheck.path"
	fieldCheckInterval     field = "settings.healthCheck.intervalSeconds"
	fieldCheckTimeout      field = "settings.healthCheck.timeoutSeconds"
	fieldCheckHealthy      field = "settings.healthCheck.healthyThreshold"
	fieldCheckUnhealthy    field = "settings.healthCheck.unhealthyThreshold"
	fieldIdleTimeout       field = "settings.idleTimeoutSeconds"
	fieldCrossZone         field = "settings.crossZone"
	fieldDrain             field = "settings.connectionDraining.enabled"
	fieldDrainTimeout      field = "settings.connectionDraining.timeoutSeconds"
	fieldLog               field = "settings.accessLog.enabled"
	fieldLogBucket         field = "settings.accessLog.bucket"
	fieldLogPrefix         field = "settings.accessLog.prefix"
	fieldLogInterval       field = "settings.accessLog.intervalMinutes"
	fieldTags              field = "settings.tags"
	fieldRetain            field = "settings.retain"
	fieldNodeLabels        field = "settings.nodeLabels"
	fieldType              field = "settings.type"
	fieldName              field = "settings.name"
	fieldEIPs              field = "settings.eipAllocations"
	fieldPrivateAddresses  field = "settings.privateIpv4Addresses"
	fieldExtraCertificates field = "settings.listeners[].extraCertificateArns"
	fieldPreserveClient    field = "settings.listeners[].preserveClientIp"
	fieldRouting           field = "settings.dnsRouting.policy"
	fieldWeight            field = "settings.dnsRouting.weight"
)

const disagrees = "disagrees with %s; make them equal, or remove one"

// setting is a parsed value with its origin. The value is zero if the caller
// left it out, or if it was refused.
type setting[T any] struct {
	origin
	value   T
	refused bool
}

func (s setting[T]) given() bool { return !isZero(s.value) }

// warnUnused reports a setting that was given but has no effect.
func (s setting[T]) warnUnused(why string) {
	if s.given() {
		s.warnf("has no effect, as %s", why)
	}
}

// merge parses a field as the settings give it and as the annotations do, and
// returns the one value that they stand for.
func merge[In, Out any](c *compiler, f field, typed, annotated In, parse parser[In, Out]) setting[Out] {
	return agree(read(c.at(string(f)), typed, parse), read(c.annotation(f), annotated, parse))
}

func read[In, Out any](at origin, value In, parse parser[In, Out]) setting[Out] {
	s := setting[Out]{origin: at}
	if !isZero(value) {
		before := at.report.errors
		s.value = parse(at, value)
		s.refused = at.report.errors > before
	}
	return s
}

// agree returns whichever of two settings was given. Its error shows neither
// value, as they may be secrets.
func agree[T any](a, b setting[T]) setting[T] {
	switch {
	case a.refused:
		return a
	case b.refused || b.given() && !a.given():
		return b
	case b.given() && !reflect.DeepEqual(a.value, b.value):
		a.errorf(disagrees, b.origin)
		a.refused = true
	}
	return a
}

func valueOr[T any](s setting[*T], fallback T) T {
	if s.value == nil {
		return fallback
	}
	return *s.value
}

// optional lets the optional fields of a message be read though it is absent.
func optional[T any](message *T) *T {
	if message == nil {
		return new(T)
	}
	return message
}

func isZero[T any](value T) bool { return reflect.ValueOf(&value).Elem().IsZero() }
