package share

import (
	"fmt"
	"slices"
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

// inherit keeps each part of a listener that is still asked for as it was.
func inherit(h model.Inheritance, l model.Listener, nlb bool) model.Listener {
	if l.Protocol == h.Asked.Protocol && l.BackendProtocol == h.Asked.BackendProtocol {
		if h.Kept.Protocol.Secure() != l.Protocol.Secure() {
			l.Certificate = h.Kept.Certificate
		}
		l.Protocol, l.BackendProtocol = h.Kept.Protocol, h.Kept.BackendProtocol
	}
	if nlb && l.Proxy == h.Asked.Proxy {
		l.Proxy = h.Kept.Proxy
	}
	if l.HideClient == h.Asked.HideClient && !l.Protocol.Datagrams() {
		l.HideClient = h.Kept.HideClient
	}
	if !l.Protocol.Secure() {
		l.ExtraCertificates = ""
	} else if l.ExtraCertificates == "" && h.Asked.ExtraCertificates == "" {
		l.ExtraCertificates = model.ARNsOf(model.Without(h.Kept.ExtraCertificates.List(), []string{l.Certificate}))
	}
	return l
}

// wire returns what clients and nodes rely on in a listener. On an NLB that
// includes what cloud-provider-aws leaves to be set by hand.
func wire(l model.Listener, nlb bool) model.Listener {
	w := model.Listener{Port: l.Port, Protocol: l.Protocol, BackendProtocol: l.BackendProtocol}
	if nlb {
		w.Proxy, w.HideClient, w.ExtraCertificates = l.Proxy, l.HideClient, l.ExtraCertificates
	}
	return w
}

func describe(l model.Listener) string {
	text := fmt.Sprintf("%s to %s", l.Protocol, l.BackendProtocol)
	if l.Proxy {
		text += " with PROXY protocol"
	}
	if l.HideClient {
		text += " without client IP preservation"
	}
	if l.ExtraCertificates != "" {
		text += " with the extra certificates " + model.List(l.ExtraCertificates.List())
	}
	return text
}

// Recognise returns an NLB as it was read or, if it is another by the same name,
// what the LB has beside it. A name that a user chose proves nothing.
func (p Party) Recognise(elb model.ELB) model.ELB {
	ours := p.External || p.Adopted() || !elb.NLB || p.Deployment.Made(elb.Tags) || slices.Contains(p.Footprint.Addresses, strings.ToLower(elb.DNSName))
	if elb.Exists() && (!ours || elb.NLB != p.Agreed.NLB) {
		elb.TargetGroups = model.Filter(elb.TargetGroups, func(g model.TargetGroup) bool { return !g.Attached })
		return elb.Remains()
	}
	return elb
}
