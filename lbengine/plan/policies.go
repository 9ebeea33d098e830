package plan

import (
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// policy is an ELB policy, and the step that defines it if it is new.
type policy struct {
	name      string
	made      Steps
	inherited bool // listeners that stay keep whatever they have
}

func (p *planner) define(name string) policy {
	if slices.Contains(p.Result.ELB.Policies, name) {
		return policy{name: name}
	}
	return policy{name: name, made: p.add(model.CreatePolicy{Name: name})}
}

// proxyPorts gives each wanted node port its PROXY setting, and returns the
// steps by node port.
func (p *planner) proxyPorts(want []model.Listener, evicted Steps) map[int32]Steps {
	var proxy policy
	if slices.ContainsFunc(want, func(l model.Listener) bool { return l.Proxy }) {
		proxy = p.define(model.ProxyPolicy)
	}
	steps := map[int32]Steps{}
	for _, l := range want {
		if l.Proxy != slices.Contains(p.Result.ELB.ProxyPorts, l.NodePort) {
			steps[l.NodePort] = p.add(model.SetProxy{NodePort: l.NodePort, On: l.Proxy}, proxy.made, evicted)
		}
	}
	return steps
}

// tlsPolicy returns the zero policy if no listener needs one of ours.
func (p *planner) tlsPolicy(want []model.Listener) policy {
	switch {
	case !model.HasTLS(want):
		return policy{}
	case p.want.TLSPolicy != "":
		return p.define(model.TLSPolicyPrefix + p.want.TLSPolicy)
	}
	// The ELB keeps the policy that it has, also for listeners that are added.
	for _, l := range p.was.ELB.Listeners {
		if names := p.was.ELB.ListenerPolicies[l.Port]; l.Protocol.Secure() && len(names) > 0 && !strings.HasPrefix(names[0], "ELBSecurityPolicy-") {
			return policy{name: names[0], inherited: true}
		}
	}
	// A TLS listener that is put back finds the policy that it had.
	for _, name := range p.was.ELB.Policies {
		if strings.HasPrefix(name, model.TLSPolicyPrefix) {
			return policy{name: name, inherited: true}
		}
	}
	return policy{} // AWS's default, on which a new listener starts
}

// readyFor returns what a listener waits for so that its time on AWS's default
// policy is as short as can be.
func (tls policy) readyFor(l model.Listener) Steps {
	if l.Protocol.Secure() {
		return tls.made
	}
	return nil
}

// secure puts the TLS listeners on the policy, each once it has been added.
func (p *planner) secure(want []model.Listener, tls policy, added map[int32]Steps) (steps Steps) {
	for _, l := range want {
		if tls.name == "" || tls.inherited && added[l.Port] == nil {
			continue
		}
		if l.Protocol.Secure() && !slices.Equal(p.Result.ELB.ListenerPolicies[l.Port], []string{tls.name}) {
			steps = append(steps, p.add(model.SetListenerPolicy{Port: l.Port, Policy: tls.name}, tls.made, added[l.Port])...)
		}
	}
	return steps
}

// prunePolicies deletes lbaas's own policies once nothing uses them.
func (p *planner) prunePolicies(released Steps) {
	elb := p.Result.ELB
	var used []string
	for _, names := range elb.ListenerPolicies {
		used = append(used, names...)
	}
	if elb.ProxyPorts != nil {
		used = append(used, model.ProxyPolicy)
	}
	for _, name := range model.Without(elb.Policies, used) {
		if name == model.ProxyPolicy || strings.HasPrefix(name, model.TLSPolicyPrefix) {
			p.add(model.DeletePolicy{Name: name}, released)
		}
	}
}

func (p *planner) takesPolicies(listeners []model.Listener) bool {
	return !p.want.NLB && slices.ContainsFunc(listeners, func(l model.Listener) bool { return l.Proxy || l.Protocol.Secure() })
}
