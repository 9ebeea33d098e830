package lbengine_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	// unknownCertificate is well formed, and AWS does not have it.
	unknownCertificate = "arn:aws:acm:us-east-1:123456789012:certificate/99999999-9999-4999-8999-999999999999"
	tls12              = "ELBSecurityPolicy-TLS-1-2-2017-01"

	officeClient = "203.0.113.7" // sandbox.OfficeGroup admits it
	anyClient    = "198.18.0.1"  // no test names its range
)

// throughout requires that something holds after every AWS write that do causes.
func (f *fixture) throughout(what string, holds func(sandbox.State) bool, do func()) {
	f.Helper()
	var over, checked atomic.Bool
	f.aws.OnCall(func(call sandbox.Call) {
		if call.Write && !over.Load() {
			if checked.Store(true); !holds(f.aws.State()) {
				f.Errorf("after %s it is not so that %s", call.Action, what)
			}
		}
	})
	do()
	if over.Store(true); !checked.Load() {
		f.Errorf("nothing was written, so nothing shows that %s", what)
	}
}

// slow delays the actions, so that a step that fails to wait for one overtakes it.
func (f *fixture) slow(actions ...string) {
	for _, action := range actions {
		f.aws.Inject(sandbox.Fault{Action: action, Match: func(sandbox.Call) bool { <-time.After(time.Second); return false }})
	}
}

// deny has AWS answer an action with an error code until allow is called.
func (f *fixture) deny(action, code string) (allow func()) {
	return f.aws.Inject(sandbox.Fault{Action: action, Code: code})
}

// denyListener has AWS refuse to make listeners with the given value in a field.
func (f *fixture) denyListener(field, value string) (allow func()) {
	return f.aws.Inject(sandbox.Fault{Action: "CreateLoadBalancerListeners", Code: "InvalidConfigurationRequest", Match: func(c sandbox.Call) bool {
		return c.Params.Get("Listeners.member.1."+field) == value
	}})
}

// wantState requires a claim's state, and problems that say each phrase.
func (f *fixture) wantState(c claim, state lbaasv1.State, phrases ...string) {
	f.Helper()
	lb := f.describe(c)
	problems := strings.Join(model.Map(lb.Problems, func(p *lbaasv1.Problem) string { return p.Subject + ": " + p.Message }), "; ")
	equal(f, fmt.Sprintf("state, with problems %q", problems), lb.State, state)
	f.wantText(problems, phrases...)
}

func (f *fixture) wantNoClaim(c claim) {
	f.Helper()
	_, err := f.engine.Describe(f.Context(), c.key(), false)
	f.wantError(err, model.NotFound, c.key().String())
}

// admits reports whether an LB's groups let a client in on a port.
func admits(s sandbox.State, lb *lbaasv1.LB, client string, port int32) bool {
	return s.Admits(*liveLBs(s)[lb.AwsName].groups, sandbox.Source{Address: netip.MustParseAddr(client)}, port)
}

// reachesNodes reports whether an LB has instances, and all let it in.
func reachesNodes(s sandbox.State, lb *lbaasv1.LB) bool {
	elb := s.ELBs[lb.AwsName]
	return len(elb.Instances) > 0 && !slices.ContainsFunc(elb.Instances, func(id string) bool {
		return !s.Admits(s.Instances[id].Groups, sandbox.Source{Groups: elb.Groups}, elb.HealthCheck.Port())
	})
}

// frontGroup returns nil if the LB has none.
func frontGroup(s sandbox.State, lb *lbaasv1.LB) *sandbox.Group {
	return groupNamed(s, "lbaas-"+lb.AwsName)
}

func backendGroup(s sandbox.State) *sandbox.Group { return groupNamed(s, "lbaas-backend") }

func groupNamed(s sandbox.State, name string) *sandbox.Group {
	for _, group := range s.Groups {
		if group.Name == name {
			return group
		}
	}
	return nil
}

// blueNodeRules returns the groups that blue's nodes admit.
func (f *fixture) blueNodeRules() []string {
	return model.Map(f.aws.State().Groups[sandbox.NodeGroup("blue")].Rules, func(r sandbox.Rule) string { return r.Group })
}

func count(calls []sandbox.Call, action string) int {
	return len(model.Filter(calls, func(c sandbox.Call) bool { return c.Action == action }))
}
