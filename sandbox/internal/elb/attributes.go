package elb

import (
	"cmp"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const desyncModeKey = "elb.http.desyncmitigationmode"

type attributes struct {
	CrossZoneLoadBalancing *crossZone
	AccessLog              *world.AccessLog
	ConnectionDraining     *draining
	ConnectionSettings     *connectionSettings
	AdditionalAttributes   wire.Members[lbapi.Pair] `xml:",omitempty"`
}

type crossZone struct{ Enabled bool }

type draining struct {
	Enabled bool
	Timeout *int32
}

type connectionSettings struct{ IdleTimeout int32 }

type modifyAttributesInput struct {
	named
	LoadBalancerAttributes *attributes
}

// modifyAttributes keeps the blocks that it is not sent, and echoes the others.
func modifyAttributes(_ *world.Tx, e *world.ELB, in modifyAttributesInput) (modifyAttributesInput, error) {
	sent, a := in.LoadBalancerAttributes, &e.Attributes
	if sent == nil {
		return in, lbapi.Invalid("LoadBalancerAttributes cannot be empty.")
	}
	if block := sent.CrossZoneLoadBalancing; block != nil {
		a.CrossZone = block.Enabled
	}
	if block := sent.ConnectionSettings; block != nil {
		a.IdleTimeout = block.IdleTimeout
	}
	if block := sent.ConnectionDraining; block != nil {
		a.Draining = block.Enabled
		if block.Enabled && block.Timeout != nil {
			a.DrainingTimeout = *block.Timeout
		}
	}
	return in, cmp.Or(
		lbapi.Within("IdleTimeout", a.IdleTimeout, 1, 4000),
		lbapi.Within("ConnectionDraining.Timeout", a.DrainingTimeout, 1, 3600),
		setAccessLog(a, sent.AccessLog),
		setAdditional(a, sent.AdditionalAttributes),
	)
}

func setAccessLog(a *world.Attributes, log *world.AccessLog) error {
	switch {
	case log == nil:
	case !slices.Contains([]int32{0, 5, 60}, log.EmitInterval):
		return lbapi.Invalid("EmitInterval must be 5 or 60 minutes.")
	case !log.Enabled:
		a.AccessLog = world.AccessLog{}
	case log.S3BucketName == "":
		return lbapi.Invalid("S3BucketName is required to enable the access log.")
	default:
		a.AccessLog = *log
		a.AccessLog.EmitInterval = cmp.Or(log.EmitInterval, 60)
	}
	return nil
}

func setAdditional(a *world.Attributes, additional []lbapi.Pair) error {
	for _, attribute := range additional {
		if attribute.Key != desyncModeKey {
			return wire.Errorf("LoadBalancerAttributeNotFound", "There is no attribute %q.", attribute.Key)
		}
		if !slices.Contains([]string{"monitor", "defensive", "strictest"}, attribute.Value) {
			return lbapi.Invalid("%s must be monitor, defensive or strictest.", desyncModeKey)
		}
		a.DesyncMode = attribute.Value
	}
	return nil
}

type describeAttributesOutput struct{ LoadBalancerAttributes attributes }

func describeAttributes(tx *world.Tx, in named) (out describeAttributesOutput, err error) {
	e, err := find(tx.Seen, in.LoadBalancerName)
	if err != nil {
		return out, err
	}
	a := e.Attributes
	return describeAttributesOutput{attributes{
		CrossZoneLoadBalancing: &crossZone{a.CrossZone},
		AccessLog:              &a.AccessLog,
		ConnectionDraining:     &draining{a.Draining, &a.DrainingTimeout},
		ConnectionSettings:     &connectionSettings{a.IdleTimeout},
		AdditionalAttributes:   []lbapi.Pair{{Key: desyncModeKey, Value: a.DesyncMode}},
	}}, nil
}
