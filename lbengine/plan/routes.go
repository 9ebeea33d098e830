package plan

import (
	"cmp"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// kubeProxyPort is where kube-proxy reports on its own health.
const kubeProxyPort = 10256

// wireNLB is wireClassic for an NLB. Each listener has a target group of its own,
// and both change in place.
func (p *planner) wireNLB(listeners []model.Listener, subnets []model.Subnet, guarded, glued Steps) (left Steps) {
	if p.was.ELB.Failure != "" {
		p.Problems.Addf(model.Conflict, "load balancer", "AWS could not set it up (%s); delete the claim and ensure it again", p.was.ELB.Failure)
	}
	p.setSubnets(subnets)
	p.checkInstances()
	rules := p.nodeRules(listeners)
	glued = slices.Concat(glued, p.openNodes(rules))

	var routed Steps
	for _, l := range p.was.ELB.Listeners {
		if _, wanted := model.ListenerOn(listeners, l.Port); !wanted {
			routed = append(routed, p.add(model.RemoveListener{Listener: l})...)
		}
	}
	var used []string
	for i, l := range listeners {
		old, _ := p.was.ELB.TargetGroup(p.was.ELB.Routes[l.Port].TargetGroup)
		name := p.want.Deployment.TargetGroup(p.want.Name, l.Port, l.BackendProtocol)
		if old.CameWith(p.was.ELB) && old.Protocol == l.BackendProtocol && !slices.Contains(used, old.Name) {
			name = old.Name
		}
		used = append(used, name)

		ready, filled, emptied := p.targetGroup(name, l, glued)
		change := p.route(l, name)
		var set Steps
		if old.Name != "" && old.Name != name {
			stale := p.phaseOut(old, l.Port)
			set = p.swap(change, sparePort(slices.Concat(listeners, p.was.ELB.Listeners), i), slices.Concat(guarded, ready, filled, stale))
			emptied = slices.Concat(emptied, set)
		} else {
			set = p.setRoute(change, slices.Concat(guarded, ready))
		}
		left = slices.Concat(left, emptied)
		p.certificates(l, set)
		routed = slices.Concat(routed, set)
	}
	p.pruneTargetGroups(used, routed)
	return slices.Concat(left, p.closeNodes(rules, slices.Concat(guarded, glued, left, routed)))
}

// route returns the change that would make a port's listener right.
func (p *planner) route(l model.Listener, group string) model.SetRoute {
	live, exists := p.was.ELB.Routes[l.Port]
	route := model.Route{ARN: live.ARN, Protocol: l.Protocol, Certificate: l.Certificate, TargetGroup: group}
	if l.Protocol.Secure() {
		// An adopted NLB keeps its policies, and gives one of them to a new listener.
		secure, _ := model.Find(p.was.ELB.Listeners, func(l model.Listener) bool { return l.Protocol.Secure() })
		route.TLSPolicy = cmp.Or(p.want.TLSPolicy, live.TLSPolicy, p.was.ELB.Routes[secure.Port].TLSPolicy, model.DefaultNLBTLSPolicy)
	}
	return model.SetRoute{Port: l.Port, Route: route, New: !exists}
}

func (p *planner) setRoute(change model.SetRoute, needs Steps) Steps {
	live, want := p.was.ELB.Routes[change.Port], change.Route
	if live.Protocol == want.Protocol && live.Certificate == want.Certificate && live.TLSPolicy == want.TLSPolicy && live.TargetGroup == want.TargetGroup {
		return nil
	}
	// Clients that ask for the old default by name must find it among the others.
	if l, _ := model.ListenerOn(p.want.Listeners, change.Port); slices.Contains(l.ExtraCertificates.List(), live.Certificate) {
		needs = slices.Concat(needs, p.addCertificates(l.Port, []string{live.Certificate}, nil))
	}
	return p.add(change, needs)
}

// swap moves a listener to another target group. AWS checks no target until a
// listener leads to it, and that takes minutes, so a spare port does meanwhile.
func (p *planner) swap(change model.SetRoute, spare int32, needs Steps) Steps {
	if p.want.Targets[change.Port] == nil || len(p.Result.ELB.Listeners) >= model.MaxNLBListeners {
		return p.setRoute(change, needs)
	}
	probe := model.SetRoute{Port: spare, Route: change.Route, New: true, Probe: true}
	probed := p.add(probe, needs)
	change.WarmUp = true
	swapped := p.setRoute(change, probed)
	listener, _ := model.ListenerOn(p.Result.ELB.Listeners, spare)
	p.addStep(Step{Change: model.RemoveListener{Listener: listener, Probe: true}, Needs: probed, After: swapped})
	return swapped
}

// certificates adds a listener's new extra certificates before it removes the old.
func (p *planner) certificates(l model.Listener, set Steps) {
	want := l.ExtraCertificates.List()
	added := p.addCertificates(l.Port, want, set)
	// AWS does not let the default one be removed from the list.
	if surplus := model.Without(p.Result.ELB.Routes[l.Port].ExtraCertificates, append(want, l.Certificate)); surplus != nil {
		p.add(model.RemoveCertificates{Port: l.Port, Certificates: surplus}, set, added)
	}
}

func (p *planner) addCertificates(port int32, want []string, needs Steps) Steps {
	if missing := model.Without(want, p.Result.ELB.Routes[port].ExtraCertificates); missing != nil {
		return p.add(model.AddCertificates{Port: port, Certificates: missing}, needs)
	}
	return nil
}

// checkOf returns the health check of a listener's targets. No check speaks UDP,
// so such a port would fail it on every node.
func (p *planner) checkOf(l model.Listener) model.HealthCheck {
	check := p.want.HealthCheck
	if l.Protocol == model.UDP && check.Port == 0 {
		check.Protocol, check.Port, check.Path = model.TCP, kubeProxyPort, ""
	}
	return check
}
