package spec

import (
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const defaultWeight = 100

var dnsWeight = between(0, 255)

func (c *compiler) routing() model.Routing {
	typed, annotated := optional(c.typed.GetDnsRouting()), c.annotated.DnsRouting
	policy := merge(c, fieldRouting, typed.Policy, annotated.Policy, routingPolicy)
	weight := merge(c, fieldWeight, typed.Weight, annotated.Weight, dnsWeight)
	at := policy.origin
	switch {
	case policy.given():
	case weight.given():
		at = weight.origin
	default:
		return model.Routing{}
	}
	if !c.hasSecret() {
		at.errorf("only load balancers with the same secret may share a hostname; add a load-balancer-secret, or remove this")
	}
	if policy.value == model.Latency {
		weight.warnUnused("the routing is by latency")
		return model.Routing{Policy: model.Latency}
	}
	return model.Routing{Policy: model.Weighted, Weight: valueOr(weight, defaultWeight)}
}

func routingPolicy(at origin, policy lbaasv1.DNSRouting_Policy) lbaasv1.DNSRouting_Policy {
	if policy != model.Weighted && policy != model.Latency {
		at.errorf("%d is not a policy; use POLICY_WEIGHTED or POLICY_LATENCY", policy)
		return lbaasv1.DNSRouting_POLICY_UNSPECIFIED
	}
	return policy
}

func (a *annotated) readRouting(at origin, value string) {
	switch keyword(value) {
	case "weighted":
		a.DnsRouting.Policy = model.Weighted
	case "latency":
		a.DnsRouting.Policy = model.Latency
	default:
		at.errorf("%q is not a policy; write weighted or latency", clip(value))
	}
}
