package share

import (
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Found returns the party of an ELB that the store did not have, before the
// request that found it joins.
func Found(scope model.Scope, d model.Deployment, elb model.ELB, req model.Request) Party {
	_, managed := elb.Tags[model.DeploymentTag]
	adopting := !managed && elb.Name == model.AdoptableName(req.UID) && elb.Tags.Name(req.Key)
	p := Party{Scope: scope, Deployment: d, ELB: elb, LB: model.LB{
		Name:      elb.Name,
		Agreed:    req.Spec.Config,
		External:  !adopting && !d.Made(elb.Tags),
		Unagreed:  true,
		Footprint: model.Footprint{Subnets: elb.Subnets},
	}}
	p.Agreed.ShareTag, p.Agreed.Internal, p.Agreed.Listeners = elb.Tags[model.ShareTag], elb.Internal, elb.Listeners
	if p.Agreed.NLB = elb.NLB; !p.Adopted() {
		return p
	}

	p.Agreed.TLSPolicy = ""
	for _, live := range elb.Listeners {
		for _, name := range elb.ListenerPolicies[live.Port] {
			if predefined, ours := strings.CutPrefix(name, model.TLSPolicyPrefix); ours {
				p.Agreed.TLSPolicy = predefined
			}
		}
		// Under cloud-provider-aws, a port never carries both TCP and UDP: that is an edit.
		asked, ok := model.ListenerOn(req.Spec.Listeners, live.Port)
		if ok && asked.Protocol.Datagrams() == live.Protocol.Datagrams() && asked.Protocol != model.TCPUDP && wire(asked, elb.NLB) != wire(live, elb.NLB) {
			p.Inherited = append(p.Inherited, model.Inheritance{Asked: asked, Kept: live})
		}
	}
	return p
}

// Fit returns the Spec that a request stands for on this LB, the inheritances
// that still hold, and warnings. lbaas reads some annotations more carefully than
// cloud-provider-aws, and has other defaults; on an adopted ELB neither may
// change what clients and nodes speak, or who can reach it.
func (p Party) Fit(req model.Request) (spec model.Spec, inherited []model.Inheritance, warnings model.Problems) {
	spec = req.Spec
	if !p.Adopted() {
		return spec, nil, nil
	}
	if spec.Name != "" {
		spec.Name = ""
		warnings.Addf(model.Warning, "name", "the adopted NLB keeps its name, %s", p.Name)
	}
	if p.Agreed.Internal && !spec.Internal {
		spec.Internal, spec.Addresses = true, nil
		warnings.Addf(model.Warning, "internal", "the adopted ELB is internal, and stays so; for a public one, with a new address, re-create the Service")
	}
	spec.Listeners = model.Map(spec.Listeners, func(l model.Listener) model.Listener {
		was, ok := model.Find(p.Inherited, func(h model.Inheritance) bool { return h.Asked.Port == l.Port })
		if !ok {
			return l
		}
		kept := inherit(was, l, spec.NLB)
		if kept != l {
			inherited = append(inherited, model.Inheritance{Asked: l, Kept: kept})
			warnings.Addf(model.Warning, model.ListenerSubject(l.Port), "the request reads as %s, but the adopted ELB keeps %s; "+
				"to change that, first ask for what it has, and then for what you want", describe(wire(l, spec.NLB)), describe(wire(kept, spec.NLB)))
		}
		return kept
	})
	if p.others(req.Key) != nil {
		inherited = p.Inherited // another owner may rely on the rest
	}
	if keepsPolicy := model.HasTLS(p.Agreed.Listeners) && p.Agreed.TLSPolicy == ""; keepsPolicy && !req.TLSPolicyAsked || !model.HasTLS(spec.Listeners) {
		spec.TLSPolicy = ""
	}
	return spec, inherited, warnings
}
