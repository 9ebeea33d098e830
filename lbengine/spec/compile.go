// Package spec turns what callers send into validated values in the model's
// canonical form. It is pure: it knows neither AWS's state nor the store's.
//
// A claim is compiled in two steps. One table turns its annotations into
// lbaasv1.Settings. Those and the request's own settings are then checked by
// the same code, merged field by field, and completed with the defaults.
//
// Every error is a model.Problems that lists all bad fields at once. No error
// or warning holds a secret.
package spec

import (
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const maxInstances = 1000 // AWS's quota for one ELB

// compiler holds one request while it becomes a Spec.
type compiler struct {
	report

	req       *lbaasv1.EnsureLBRequest
	typed     *lbaasv1.Settings // the request's own; may be nil
	annotated annotated

	nlb, internalByDefault bool
}

// Compile validates a claim and returns it in canonical form, with warnings
// about what in it has no effect. It does not change req or keep any of its
// lists or maps. For a Doubtful claim it must be told what exists, if anything.
func Compile(req *lbaasv1.EnsureLBRequest, existing *Existing) (model.Request, []string, error) {
	c := &compiler{req: req, typed: req.GetSettings()}
	caller := c.caller(req)
	c.checkService()
	c.kind(existing)
	ports := c.ports()
	c.readAnnotations(ports)

	request := model.Request{
		Caller:              caller,
		Etag:                token(c.at("etag"), req.GetEtag()),
		DryRun:              req.GetDryRun(),
		Adoption:            req.GetAdoption(),
		Secret:              merge(c, fieldSecret, c.typed.GetSecret(), c.annotated.Secret, secret).value,
		Spec:                c.spec(ports),
		HealthCheckNodePort: req.GetHealthCheckNodePort(),
		TLSPolicyAsked:      strings.TrimSpace(c.typed.GetTlsPolicy()+c.annotated.TlsPolicy) != "",
	}
	retain := merge(c, fieldRetain, optional(c.typed).Retain, c.annotated.Retain, asIs)
	if request.Spec.Retain = valueOr(retain, false); request.Spec.Retain && !c.hasSecret() {
		retain.errorf("only a secret can lead a later claim to a retained load balancer; add a load-balancer-secret, or remove this")
	}
	if request.Adoption == lbaasv1.Adoption_ADOPTION_REQUIRED && model.AdoptableName(caller.UID) == "" {
		c.at("uid").errorf("adoption finds the ELB by the Service's UID; send metadata.uid")
	}
	warnings := model.Map(c.problems.Warnings(), model.Problem.Error)
	if err := c.problems.Err(); err != nil {
		return model.Request{}, warnings, err
	}
	return request, warnings, nil
}

func (c *compiler) hasSecret() bool { return c.typed.GetSecret()+c.annotated.Secret != "" }

func (c *compiler) spec(ports []port) model.Spec {
	typed, annotated := c.typed, c.annotated.Settings
	listeners := c.listeners(ports)
	s := model.Spec{
		Config: model.Config{
			NLB:         c.nlb,
			Name:        nlbOnly(c, merge(c, fieldName, typed.GetName(), annotated.Name, nlbName)).value,
			Internal:    c.internal(),
			Listeners:   listeners,
			TLSPolicy:   c.tlsPolicy(listeners),
			HealthCheck: c.healthCheck(listeners, firstNodePort(ports)),
			Attributes:  c.attributes(),
			Routing:     c.routing(),
			Tags:        merge(c, fieldTags, typed.GetTags(), annotated.Tags, tags).value,
		},
		Hostnames:   merge(c, fieldHostnames, typed.GetHostnames(), annotated.Hostnames, hostnames).value,
		InstanceIDs: set(maxInstances, instanceID)(c.at("instanceIds"), c.req.GetInstanceIds()),
		NodeLabels:  merge(c, fieldNodeLabels, typed.GetNodeLabels(), annotated.NodeLabels, labels).value,
	}
	c.addPlacement(&s.Config)
	c.addAccess(&s.Config)
	return s
}

// checkService refuses the parts of a Service that no ELB can honour.
func (c *compiler) checkService() {
	if strings.TrimSpace(c.req.GetLoadBalancerIp()) != "" {
		c.at("loadBalancerIp").errorf("an ELB has an address in each zone; remove the field, and use a hostname for a stable name, or an NLB with %s", keyEIPs)
	}
	if affinity := c.req.GetSessionAffinity(); keyword(affinity) != "" && keyword(affinity) != "none" {
		c.at("sessionAffinity").errorf("an ELB cannot give %q affinity, as it spreads one client over many nodes; use None", clip(affinity))
	}
}
