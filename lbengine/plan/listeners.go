package plan

import (
	"math"
	"slices"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// acceptedListeners returns the wanted listeners, with a stand-in for each that
// AWS has refused, so that the rest of the plan can go ahead.
func (p *planner) acceptedListeners() []model.Listener {
	var accepted []model.Listener
	for _, l := range p.want.Listeners {
		// A stand-in may have been refused in its turn, further down the list.
		for _, r := range p.want.Rejections {
			if r.Wanted != l {
				continue
			}
			outcome := "the port stays closed"
			if r.Kept != (model.Listener{}) {
				outcome = "the port still serves " + r.Kept.String()
			}
			p.Problems.Addf(model.Conflict, model.ListenerSubject(l.Port), "%s; %s", r.Cause, outcome)
			l = r.Kept
		}
		if l != (model.Listener{}) {
			accepted = append(accepted, l)
		}
	}
	return accepted
}

// rewires reports whether instances will get traffic that they do not get now.
func (p *planner) rewires(want []model.Listener) bool {
	return slices.ContainsFunc(want, func(l model.Listener) bool {
		live, _ := model.ListenerOn(p.Result.ELB.Listeners, l.Port)
		return !live.SameBackend(l)
	})
}

// listeners touches only the ports that differ. New ports wait for guarded, and
// any new way to the instances for evicted. It returns the steps without which
// a new instance must get no traffic.
func (p *planner) listeners(want []model.Listener, guarded, evicted Steps) (wired Steps) {
	live := p.Result.ELB.Listeners
	proxied := p.proxyPorts(want, evicted)
	removed := map[int32]Steps{} // by node port
	remove := func(needs Steps, ls ...model.Listener) Steps {
		step := p.add(model.RemoveListener{Listener: ls[0], Others: ls[1:]}, needs)
		for _, l := range ls {
			removed[l.NodePort] = append(removed[l.NodePort], step...)
		}
		wired = append(wired, step...)
		return step
	}
	for _, l := range live {
		if _, wanted := model.ListenerOn(want, l.Port); !wanted {
			remove(nil, l)
		}
	}

	// AWS cannot edit a listener, so any change but the certificate's closes the
	// port for a moment. All that could fail is done before that.
	policy := p.tlsPolicy(want)
	proofs := proofs{planner: p, want: want, live: live, steps: map[string]Steps{}}
	readyFor := func(l model.Listener) Steps {
		return slices.Concat(evicted, proxied[l.NodePort], policy.readyFor(l), proofs.of(l))
	}
	// Ports that are in each other's way close in one call, or one could stay
	// closed while another's old listener does not go.
	knot, vacated := tangled(live, want), Steps(nil)
	if knot != nil {
		var needs Steps
		for _, old := range knot {
			l, _ := model.ListenerOn(want, old.Port)
			needs = slices.Concat(needs, readyFor(l), removed[l.NodePort])
		}
		vacated = remove(needs, knot...)
	}
	var additions []Step
	for _, l := range want {
		add := Step{Change: model.AddListener{Listener: l}}
		switch old, exists := model.ListenerOn(live, l.Port); {
		case !exists:
			add.Needs = slices.Concat(guarded, evicted, proxied[l.NodePort], policy.readyFor(l))
			add.IfRefused = []model.Rejection{{Wanted: l}}
			if old, replaced := model.ListenerOn(p.want.Footprint.Replaced, l.Port); replaced && old != l {
				add.IfRefused = []model.Rejection{{Wanted: l, Kept: old, Lasting: true}}
			}
		case needsReplacing(old, l):
			if add.Needs = vacated; !slices.Contains(knot, old) {
				add.Needs = remove(readyFor(l), old)
			}
			add.IfRefused = []model.Rejection{{Wanted: l, Kept: old, Lasting: true}}
		default:
			p.swapCertificate(old, l)
			continue
		}
		additions = append(additions, add)
	}
	added := map[int32]Steps{} // by port
	for _, add := range additions {
		l := add.Change.(model.AddListener).Listener
		if add.After = removed[l.NodePort]; clashes(l, live) {
			add.Needs = slices.Concat(add.Needs, add.After) // or AWS would refuse it, seemingly for good
		}
		added[l.Port] = p.addStep(add)
		if add.IfRefused[0].Lasting {
			wired = append(wired, added[l.Port]...)
		}
	}

	secured := p.secure(want, policy, added)
	if p.created != nil {
		wired = append(wired, secured...)
	}
	for _, port := range model.Without(p.Result.ELB.ProxyPorts, nodePorts(want)) {
		proxied[port] = p.add(model.SetProxy{NodePort: port}, removed[port])
	}
	var proxies Steps
	for _, steps := range proxied {
		proxies = append(proxies, steps...)
	}
	p.prunePolicies(slices.Concat(wired, secured, proxies))
	return slices.Concat(wired, proxies)
}

func needsReplacing(old, l model.Listener) bool {
	return old.Protocol != l.Protocol || old.BackendProtocol != l.BackendProtocol || old.NodePort != l.NodePort
}

// tangled returns the live listeners to be replaced that are in the way of a
// wanted one, or whose own replacement has one in its way.
func tangled(live, want []model.Listener) []model.Listener {
	return model.Filter(live, func(old model.Listener) bool {
		l, wanted := model.ListenerOn(want, old.Port)
		return wanted && needsReplacing(old, l) && (clashes(old, want) || clashes(l, live))
	})
}

// clashes reports whether a listener cannot exist beside those of other ports.
func clashes(l model.Listener, others []model.Listener) bool {
	return slices.ContainsFunc(others, func(other model.Listener) bool { return other.Port != l.Port && other.Clashes(l) })
}

func nodePorts(listeners []model.Listener) []int32 {
	return model.Map(listeners, func(l model.Listener) int32 { return l.NodePort })
}

func (p *planner) swapCertificate(old, l model.Listener) {
	if old.Certificate != l.Certificate {
		p.addStep(Step{
			Change:    model.SetCertificate{Port: l.Port, Certificate: l.Certificate},
			IfRefused: []model.Rejection{{Wanted: l, Kept: standIn(old, l)}},
		})
	}
}

// standIn keeps what clients see of the old listener, but follows the wanted
// node port: the old one may already be another Service's.
func standIn(old, wanted model.Listener) model.Listener {
	old.NodePort, old.Proxy = wanted.NodePort, wanted.Proxy
	return old
}

// proofs shows that AWS accepts a certificate before a live listener is deleted
// for it. The ELB API has no such check, so it opens a spare port for a moment.
type proofs struct {
	*planner

	want, live []model.Listener
	steps      map[string]Steps // by certificate
}

func (p proofs) of(l model.Listener) Steps {
	uses := func(other model.Listener) bool { return other.Certificate == l.Certificate }
	if l.Certificate == "" || slices.ContainsFunc(p.live, uses) {
		return nil
	}
	if steps, planned := p.steps[l.Certificate]; planned {
		return steps
	}
	var ifRefused []model.Rejection
	for _, wanted := range model.Filter(p.want, uses) {
		if old, exists := model.ListenerOn(p.live, wanted.Port); exists {
			ifRefused = append(ifRefused, model.Rejection{Wanted: wanted, Kept: standIn(old, wanted)})
		}
	}
	port := sparePort(slices.Concat(p.want, p.live), len(p.steps))
	probe := model.Listener{Port: port, NodePort: port, Protocol: model.SSL, BackendProtocol: model.TCP, Certificate: l.Certificate}
	p.steps[l.Certificate] = p.addStep(Step{Change: model.AddListener{Listener: probe, Probe: true}, IfRefused: ifRefused})
	p.add(model.RemoveListener{Listener: probe, Probe: true}, p.steps[l.Certificate])
	return p.steps[l.Certificate]
}

// sparePort returns the nth highest port that no listener uses on either side.
func sparePort(all []model.Listener, n int) int32 {
	for port := int32(math.MaxUint16); ; port-- {
		if slices.ContainsFunc(all, func(l model.Listener) bool { return l.Port == port || l.NodePort == port }) {
			continue
		}
		if n--; n < 0 {
			return port
		}
	}
}
