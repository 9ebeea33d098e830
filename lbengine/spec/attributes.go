package spec

import (
	"strings"
	"unicode"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	defaultIdleTimeout  = 60
	defaultDrainTimeout = 300
	defaultLogInterval  = 60
)

var (
	idleTimeout  = between(1, 4000)
	drainTimeout = between(1, 3600)
)

func (c *compiler) attributes() model.Attributes {
	typed, annotated := optional(c.typed), c.annotated.Settings
	return model.Attributes{
		IdleTimeout:  c.classicOnly(merge(c, fieldIdleTimeout, typed.IdleTimeoutSeconds, annotated.IdleTimeoutSeconds, idleTimeout), defaultIdleTimeout),
		DrainTimeout: c.drainTimeout(),
		CrossZone:    valueOr(merge(c, fieldCrossZone, typed.CrossZone, annotated.CrossZone, asIs), false),
		AccessLog:    c.accessLog(),
	}
}

// classicOnly returns a setting or its default, and for an NLB zero.
func (c *compiler) classicOnly(s setting[*int32], byDefault int32) int32 {
	if c.nlb {
		s.warnUnused("it is for Classic ELBs")
		return 0
	}
	return valueOr(s, byDefault)
}

func (c *compiler) drainTimeout() int32 {
	typed, annotated := optional(c.typed.GetConnectionDraining()), c.annotated.ConnectionDraining
	enabled := merge(c, fieldDrain, typed.Enabled, annotated.Enabled, asIs)
	timeout := merge(c, fieldDrainTimeout, typed.TimeoutSeconds, annotated.TimeoutSeconds, drainTimeout)
	if !valueOr(enabled, true) {
		timeout.warnUnused("connection draining is off")
		return 0
	}
	return valueOr(timeout, defaultDrainTimeout)
}

func (c *compiler) accessLog() model.AccessLog {
	typed, annotated := optional(c.typed.GetAccessLog()), c.annotated.AccessLog
	enabled := merge(c, fieldLog, typed.Enabled, annotated.Enabled, asIs)
	bucket := merge(c, fieldLogBucket, typed.Bucket, annotated.Bucket, bucketName)
	prefix := merge(c, fieldLogPrefix, typed.Prefix, annotated.Prefix, bucketPrefix)
	interval := merge(c, fieldLogInterval, typed.IntervalMinutes, annotated.IntervalMinutes, logInterval)
	if !valueOr(enabled, false) {
		const off = "the access log is not enabled"
		bucket.warnUnused(off)
		prefix.warnUnused(off)
		interval.warnUnused(off)
		return model.AccessLog{}
	}
	if !bucket.given() && !bucket.refused {
		enabled.errorf("the access log needs a bucket; set %s or %s", keyLogBucket, fieldLogBucket)
	}
	return model.AccessLog{Bucket: bucket.value, Prefix: prefix.value, IntervalMinutes: c.classicOnly(interval, defaultLogInterval)}
}

// bucketName allows the capitals, underscores and length of S3's oldest buckets.
func bucketName(at origin, name string) string {
	name = strings.TrimSpace(name)
	if name != "" && (len(name) < 3 || len(name) > 255 || !consistsOf(name, "-_.")) {
		at.errorf(`%q is not a bucket name; give the name alone, with no "s3://", ARN or path`, clip(name))
		return ""
	}
	return name
}

// bucketPrefix drops the slashes at either end, as the ELB adds its own.
func bucketPrefix(at origin, prefix string) string {
	return text(1024)(at, strings.TrimFunc(prefix, func(r rune) bool { return r == '/' || unicode.IsSpace(r) }))
}

func logInterval(at origin, minutes *int32) *int32 {
	if *minutes != 5 && *minutes != 60 {
		at.errorf("an ELB cannot write its log every %d minutes; use 5 or 60", *minutes)
		return nil
	}
	return minutes
}
