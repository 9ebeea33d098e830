package spec

import (
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// readAttributes reads the two keys that name an NLB's attributes as AWS does.
// It runs last, as most of those have a key of their own to agree with.
func (c *compiler) readAttributes() {
	a := &c.annotated
	for _, key := range []string{keyAttributes, keyTargetAttributes} {
		at := c.at(key)
		written := nlbOnly(c, read(at, strings.TrimSpace(c.req.GetAnnotations()[key]), pairs)).value
		for _, name := range sortedKeys(written) {
			switch value := written[name]; strings.TrimPrefix(key, awsPrefix) + " " + keyword(name) {
			case "attributes load_balancing.cross_zone.enabled":
				give(a, at, fieldCrossZone, &a.CrossZone, boolean(at, value))
			case "attributes access_logs.s3.enabled":
				give(a, at, fieldLog, &a.AccessLog.Enabled, boolean(at, value))
			case "attributes access_logs.s3.bucket":
				give(a, at, fieldLogBucket, &a.AccessLog.Bucket, value)
			case "attributes access_logs.s3.prefix":
				give(a, at, fieldLogPrefix, &a.AccessLog.Prefix, value)
			case "target-group-attributes proxy_protocol_v2.enabled":
				give(a, at, fieldProxyProtocol, &a.listening.proxy, boolean(at, value))
			case "target-group-attributes preserve_client_ip.enabled":
				give(a, at, fieldPreserveClient, &a.listening.preserveClient, boolean(at, value))
			case "target-group-attributes deregistration_delay.timeout_seconds":
				a.giveDelay(at, a.ConnectionDraining, integer(at, value))
			default:
				at.warnf("%q has no effect, as lbaas does not manage it; a value set in AWS by hand stays", clip(name))
			}
		}
	}
}

func (a *annotated) giveDelay(at origin, draining *lbaasv1.ConnectionDraining, seconds *int32) {
	if seconds == nil {
		return
	}
	if give(a, at, fieldDrain, &draining.Enabled, new(*seconds != 0)); *seconds != 0 {
		give(a, at, fieldDrainTimeout, &draining.TimeoutSeconds, seconds)
	}
}

// give sets a field that another annotation may have set too.
func give[T any](a *annotated, at origin, f field, to *T, value T) {
	given := agree(read(at, value, asIs), read(at.report.at(a.keys[f]), *to, asIs))
	*to, a.keys[f] = given.value, given.name
}
