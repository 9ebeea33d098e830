package sandbox

import (
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
)

// charge is what a call takes from one of AWS's token buckets.
type charge struct {
	bucket    string
	burst     int
	perSecond rate.Limit
	tokens    int
}

// charges follows AWS's pages on request throttling, taking the lower figure
// where they give two.
func charges(c Call) []charge {
	switch c.Service {
	case "elb", "elbv2":
		return []charge{{"account", 40, 10, 1}, elbCharge(c)}
	case "ec2":
		return []charge{ec2Charge(c)}
	case "route53":
		changes := strings.Count(c.Body, "<Action>") + strings.Count(c.Body, "<Action>UPSERT")
		return []charge{{"account", 5, 5, 1}, {"changes", 1500, 100, min(changes, 1500)}}
	}
	return nil
}

func elbCharge(c Call) charge {
	switch c.Action {
	case "CreateLoadBalancer", "AttachLoadBalancerToSubnets", "DetachLoadBalancerFromSubnets", "SetSubnets":
		return charge{"resource-intensive", 10, 0.2, 1}
	case "RegisterInstancesWithLoadBalancer", "DeregisterInstancesFromLoadBalancer", "RegisterTargets", "DeregisterTargets":
		return charge{"registration", 20, 4, 1}
	}
	if c.Write {
		return charge{"mutating", 20, 3, 1}
	}
	return charge{"non-mutating", 40, 10, 1}
}

func ec2Charge(c Call) charge {
	switch {
	case c.Action == "CreateTags" || c.Action == "DeleteTags":
		return charge{c.Action, 100, 10, 1}
	case c.Write:
		return charge{c.Action, 50, 5, 1}
	case (c.Action == "DescribeInstances" || c.Action == "DescribeSecurityGroups") &&
		!c.Params.Has("Filter.1.Name") && !c.Params.Has("MaxResults"):
		return charge{"unfiltered " + c.Action, 50, 10, 1}
	}
	return charge{c.Action, 100, 20, 1}
}

// throttle charges a call to all its buckets or, if one is short, to none.
func (sb *Sandbox) throttle(c Call) error {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if sb.buckets == nil {
		return nil
	}
	// A caller that mirrors the buckets exactly must not fail on rounding.
	const rounding = 1e-6
	now, due := time.Now(), charges(c)
	for _, ch := range due {
		if sb.bucket(c, ch).TokensAt(now)+rounding >= float64(ch.tokens) {
			continue
		}
		if c.Service == "ec2" {
			return wire.Errorf("RequestLimitExceeded", "Request limit exceeded.")
		}
		return wire.Errorf("Throttling", "Rate exceeded")
	}
	for _, ch := range due {
		sb.bucket(c, ch).ReserveN(now, ch.tokens)
	}
	return nil
}

func (sb *Sandbox) bucket(c Call, ch charge) *rate.Limiter {
	key := c.Service + " " + ch.bucket
	if sb.buckets[key] == nil {
		sb.buckets[key] = rate.NewLimiter(ch.perSecond, ch.burst)
	}
	return sb.buckets[key]
}
