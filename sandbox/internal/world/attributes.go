package world

import (
	"slices"
	"strconv"
	"time"
)

// The attributes of NLBs, listeners and target groups that have an effect.
const (
	CrossZoneKey          = "load_balancing.cross_zone.enabled"
	DeletionProtectionKey = "deletion_protection.enabled"
	AccessLogKey          = "access_logs.s3.enabled"
	AccessLogBucketKey    = "access_logs.s3.bucket"
	IdleTimeoutKey        = "tcp.idle_timeout.seconds"
	ProxyV2Key            = "proxy_protocol_v2.enabled"
	PreserveClientKey     = "preserve_client_ip.enabled"
	StickinessKey         = "stickiness.enabled"
	DrainKey              = "deregistration_delay.timeout_seconds"
	CutDrainedKey         = "deregistration_delay.connection_termination.enabled"
	CutUnhealthyKey       = "target_health_state.unhealthy.connection_termination.enabled"
	DrainUnhealthyKey     = "target_health_state.unhealthy.draining_interval_seconds"
)

// Schema lists the attributes that a kind of resource has, by key.
type Schema map[string]Attribute

// Attribute is a setting's default, and the test of the values that it takes.
type Attribute struct {
	Default string
	Takes   func(string) bool
}

// NLBAttributes are those of an NLB.
var NLBAttributes = Schema{
	CrossZoneKey:                 flag(false),
	DeletionProtectionKey:        flag(false),
	AccessLogKey:                 flag(false),
	AccessLogBucketKey:           text(),
	"access_logs.s3.prefix":      text(),
	"zonal_shift.config.enabled": flag(false),
	"dns_record.client_routing_policy": choice(
		"any_availability_zone", "availability_zone_affinity", "partial_availability_zone_affinity"),
}

// ListenerAttributes returns those of a listener. The idle timeouts of TLS and
// UDP are fixed.
func ListenerAttributes(protocol string) Schema {
	if protocol == TLS || protocol == UDP {
		return nil
	}
	return Schema{IdleTimeoutKey: number(350, 60, 6000)}
}

// TargetGroupAttributes returns those of a target group.
func TargetGroupAttributes(protocol string) Schema {
	s := Schema{
		ProxyV2Key:        flag(false),
		PreserveClientKey: flag(true),
		StickinessKey:     flag(false),
		"stickiness.type": choice("source_ip"),
		CrossZoneKey:      choice("use_load_balancer_configuration", "true", "false"),
		DrainKey:          number(300, 0, 3600),
		CutDrainedKey:     flag(CarriesUDP(protocol)),
		CutUnhealthyKey:   flag(true),
		DrainUnhealthyKey: number(0, 0, 360000),
	}
	if CarriesUDP(protocol) {
		s[PreserveClientKey], s[CutUnhealthyKey] = choice("true"), choice("true")
	}
	if protocol == TLS {
		s[StickinessKey] = choice("false")
	}
	return s
}

// complete returns a value for each of the schema's keys, and for no other.
func (s Schema) complete(values map[string]string) map[string]string {
	all := map[string]string{}
	for key, attribute := range s {
		all[key] = attribute.Default
		if value, ok := values[key]; ok {
			all[key] = value
		}
	}
	return all
}

// choice takes one of values, and by default the first.
func choice(values ...string) Attribute {
	return Attribute{values[0], func(v string) bool { return slices.Contains(values, v) }}
}

func flag(on bool) Attribute { return choice(strconv.FormatBool(on), strconv.FormatBool(!on)) }

func text() Attribute { return Attribute{"", func(v string) bool { return len(v) <= 1024 }} }

func number(initial, least, most int) Attribute {
	return Attribute{strconv.Itoa(initial), func(v string) bool {
		n, err := strconv.Atoi(v)
		return err == nil && least <= n && n <= most
	}}
}

// Duration reads an attribute that counts seconds.
func Duration(attribute string) time.Duration {
	n, _ := strconv.Atoi(attribute) // the schema admits only numbers
	return time.Duration(n) * time.Second
}
