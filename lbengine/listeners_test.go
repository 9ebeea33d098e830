package lbengine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// site has a plain port 80 and a port 443 that is plain until it gets a certificate.
func site(cluster string) claim { return web(cluster).ports(80, 30080, 443, 30443) }

func (c claim) tlsOn443(certificate string) claim {
	return c.with("ssl-cert", certificate, "ssl-ports", "443")
}

func (c claim) perPort(listeners ...*lbaasv1.Listener) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Settings = &lbaasv1.Settings{Listeners: listeners} })
}

func TestCertarnDecidesBothProtocols(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").ports(443, 30443)
		equal(f, "no certificate", listeners(f.elb(f.ensure(c))), []string{"TCP:443>TCP:30443"})
		for i, test := range []struct{ prefix, want string }{
			{"", "HTTPS:443>HTTP:30443"},
			{"https=", "HTTPS:443>HTTPS:30443"},
			{"http=", "HTTPS:443>HTTP:30443"},
			{"ssl=", "SSL:443>SSL:30443"},
			{"tcp=", "SSL:443>TCP:30443"},
		} {
			edited := c.with("certarn", test.prefix+sandbox.Certificate)
			for _, c := range []claim{edited, edited.named(fmt.Sprint("new-", i))} {
				elb := f.elb(f.ensure(c))
				equal(f, c.Name+" with "+test.prefix, listeners(elb), []string{test.want})
				equal(f, "certificate", elb.Listeners[443].Certificate, sandbox.Certificate)
				equal(f, "policy", elb.TLSPolicy(443), tls12)
			}
		}
	})
}

func TestABadCertarnLeavesNoClaimAndWritesNothing(t *testing.T) {
	scenario(t, func(f *fixture) {
		for _, value := range []string{"=foo", "bacon=foo", "=="} {
			f.refused(web("blue").with("certarn", value), model.Invalid, "aws-load-balancer-certarn", "[protocol=]ARN")
			f.wantNoClaim(web("blue"))
		}
	})
}

func TestEachPortHasItsOwnProtocolAndKeepsItThroughARestart(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").ports(80, 30080, 443, 30443, 2222, 32222).tlsOn443(sandbox.Certificate).perPort(
			&lbaasv1.Listener{Port: 80, Protocol: lbaasv1.Protocol_PROTOCOL_HTTP},
			&lbaasv1.Listener{Port: 443, BackendProtocol: lbaasv1.Protocol_PROTOCOL_HTTP},
			&lbaasv1.Listener{Port: 2222, ProxyProtocol: new(true)},
		).edit(func(r *lbaasv1.EnsureLBRequest) { r.Ports[2].Protocol = "tcp" })
		equal(f, "listeners", listeners(f.elb(f.ensure(c))), []string{"HTTP:80>HTTP:30080", "HTTPS:443>HTTP:30443", "TCP:2222>TCP:32222"})
		equal(f, "writes", f.writes(func() { f.restart(); f.ensure(c); f.sweep() }), nil)
	})
}

func TestTLSIsAddedAndRemovedOnOnePortBehindOneAddress(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(site("blue"))
		before := f.elb(lb)
		f.throughout("port 80 is open", func(s sandbox.State) bool { return s.ELBs[lb.AwsName].Listeners[80].InstancePort == 30080 }, func() {
			f.ensure(site("blue").tlsOn443(sandbox.Certificate))
			equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "SSL:443>TCP:30443"})
			f.ensure(site("blue"))
		})
		after := f.elb(lb)
		delete(after.Policies, "ELBSecurityPolicy-2016-08") // AWS's own
		equal(f, "the ELB", after, before)
	})
}

func TestANewELBGetsInstancesOnlyOncePROXYAndTheTLSPolicyAreSet(t *testing.T) {
	for _, late := range []string{"SetLoadBalancerPoliciesForBackendServer", "SetLoadBalancerPoliciesOfListener"} {
		t.Run(late, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.slow(late)
				f.throughout("an ELB with instances has its policies", func(s sandbox.State) bool {
					return !slices.ContainsFunc(slices.Collect(maps.Values(s.ELBs)), func(elb *sandbox.ELB) bool {
						return len(elb.Instances) > 0 && (!elb.ProxyProtocol(30080) || !elb.ProxyProtocol(30443) || elb.TLSPolicy(443) != tls12)
					})
				}, func() {
					lb := f.ensure(site("blue").tlsOn443(sandbox.Certificate).with("proxy-protocol", "*"))
					equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
				})
			})
		})
	}
}

func TestPROXYFollowsItsPortToANewNodePort(t *testing.T) {
	for _, late := range []string{"SetLoadBalancerPoliciesForBackendServer", "DeleteLoadBalancerListeners"} {
		t.Run(late, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				c := web("blue").perPort(&lbaasv1.Listener{Port: 443, ProxyProtocol: new(true)})
				lb := f.ensure(c.ports(443, 30443, 2222, 32222))
				f.slow(late)
				f.throughout("443 alone sends PROXY", func(s sandbox.State) bool {
					elb := s.ELBs[lb.AwsName]
					l, open := elb.Listeners[443]
					return (!open || elb.ProxyProtocol(l.InstancePort)) && !elb.ProxyProtocol(32222)
				}, func() { f.ensure(c.ports(443, 31443, 2222, 32222)) })
				equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:443>TCP:31443", "TCP:2222>TCP:32222"})
				equal(f, "the old node port has PROXY", f.elb(lb).ProxyProtocol(30443), false)
			})
		})
	}
}

func TestPoliciesGoWithTheirAnnotations(t *testing.T) {
	scenario(t, func(f *fixture) {
		const tls11 = "ELBSecurityPolicy-TLS-1-1-2017-01"
		c := site("blue").tlsOn443(sandbox.Certificate)
		lb := f.ensure(c.with("ssl-negotiation-policy", tls11, "proxy-protocol", "*"))
		equal(f, "policy", f.elb(lb).TLSPolicy(443), tls11)

		equal(f, "listeners deleted", count(f.calls(func() { f.ensure(c) }), "DeleteLoadBalancerListeners"), 0)
		elb := f.elb(lb)
		equal(f, "policy", elb.TLSPolicy(443), tls12)
		equal(f, "PROXY", elb.ProxyProtocol(30080) || elb.ProxyProtocol(30443), false)
		equal(f, "policies", slices.Sorted(maps.Keys(elb.Policies)), []string{"ELBSecurityPolicy-2016-08", "lbaas-tls-" + tls12})
	})
}

func TestAnUnknownCertificateClosesNoLivePort(t *testing.T) {
	for name, test := range map[string]struct{ from, to claim }{
		"added":               {site("blue"), site("blue").tlsOn443(unknownCertificate)},
		"swapped":             {site("blue").tlsOn443(sandbox.Certificate), site("blue").tlsOn443(unknownCertificate)},
		"with a new protocol": {site("blue").tlsOn443(sandbox.Certificate), site("blue").with("certarn", unknownCertificate, "ssl-ports", "443")},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(test.from)
				before := f.elb(lb).Listeners
				f.slow("CreateLoadBalancerListeners")
				calls := f.calls(func() {
					f.unfulfilled(test.to.with("connection-idle-timeout", "90"), model.Conflict, "listener 443", "CertificateNotFound", "still serves")
					f.sweep()
				})
				equal(f, "listeners deleted", count(calls, "DeleteLoadBalancerListeners"), 0)
				equal(f, "listeners", f.elb(lb).Listeners, before)
				equal(f, "the rest of the edit", f.elb(lb).Attributes.IdleTimeout, 90)
				f.wantState(test.to, degraded, "CertificateNotFound")

				f.aws.Edit(func(s *sandbox.State) { s.Certificates = append(s.Certificates, unknownCertificate) })
				f.sweep()
				equal(f, "certificate, once AWS has it", f.elb(lb).Listeners[443].Certificate, unknownCertificate)
				equal(f, "ports", len(f.elb(lb).Listeners), 2)
				f.wantState(test.to, ready)
			})
		})
	}
}

func TestANewLBWithAnUnknownCertificateServesItsOtherPorts(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.unfulfilled(site("blue").tlsOn443(unknownCertificate), model.Conflict, "listener 443", "CertificateNotFound", "stays closed")
		equal(f, "state", lb.State, degraded)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080"})
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))

		f.ensure(site("blue").tlsOn443(sandbox.Certificate))
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "SSL:443>TCP:30443"})
	})
}

func TestARefusedReplacementIsUndoneAndNotTriedAgainUnasked(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := site("blue").with("ssl-ports", "443", "proxy-protocol", "*")
		lb := f.ensure(c.with("certarn", "tcp="+sandbox.Certificate))
		before := f.elb(lb)
		allow := f.denyListener("InstanceProtocol", "SSL")
		c = c.with("certarn", "ssl="+sandbox.Certificate)
		f.unfulfilled(c, model.Conflict, "listener 443", "InvalidConfigurationRequest", "still serves SSL:443 to TCP:30443")
		equal(f, "the ELB", f.elb(lb), before)

		allow()
		equal(f, "writes", f.writes(func() { f.sweep(); f.restart(); f.sweep() }), nil)
		equal(f, "writes for a node list", f.writes(func() { f.setNodes("blue", nodes("blue")[:2]...) }), []string{"DeregisterInstancesFromLoadBalancer"})
		f.wantState(c, degraded, "InvalidConfigurationRequest")

		equal(f, "state when asked again", f.ensure(c).State, ready)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "SSL:443>SSL:30443"})
	})
}

func TestOneUnknownCertificateOfTwoClosesOnlyItsPort(t *testing.T) {
	for bad, good := range map[int32]string{443: "SSL:8443>TCP:31443", 8443: "SSL:443>TCP:30443"} {
		t.Run(fmt.Sprint(bad), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.unfulfilled(web("blue").ports(443, 30443, 8443, 31443).perPort(
					&lbaasv1.Listener{Port: bad, CertificateArn: unknownCertificate},
					&lbaasv1.Listener{Port: 443 + 8443 - bad, CertificateArn: sandbox.Certificate},
				), model.Conflict, "CertificateNotFound")
				equal(f, "listeners", listeners(f.elb(lb)), []string{good})
			})
		})
	}
}

func TestATLSListenerThatIsPutBackKeepsItsPolicy(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(site("blue").tlsOn443(sandbox.Certificate))
		f.denyListener("Protocol", "TCP")
		f.unfulfilled(site("blue"), model.Conflict, "still serves SSL:443")
		equal(f, "policy", f.elb(lb).TLSPolicy(443), tls12)
	})
}

func TestAListenerIsPutBackEvenIfItsReplacementFirstFailsInPassing(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		allow := f.deny("CreateLoadBalancerListeners", "InternalFailure")
		f.unfulfilled(web("blue").with("backend-protocol", "http"), model.Unavailable)
		f.denyListener("Protocol", "HTTP")
		f.restart()
		allow()
		f.sweep()
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080"})
	})
}

// Neither new listener of 80 and 443 can be added while the other old one is there.
func TestPortsThatSwapNodePortsAndDropTLSStayOpenUntilBothCanMove(t *testing.T) {
	for _, action := range []string{"SetLoadBalancerPoliciesForBackendServer", "DeleteLoadBalancerListeners"} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue").ports(80, 30443, 443, 30080, 2222, 32222).
					with("certarn", "ssl="+sandbox.Certificate, "ssl-ports", "80,443", "proxy-protocol", "*"))
				mend := f.aws.Inject(sandbox.Fault{Action: action, Match: func(c sandbox.Call) bool {
					const closed = "LoadBalancerPorts.member."
					return c.Params.Get("InstancePort") == "30443" || c.Params.Get(closed+"1") == "443" || c.Params.Get(closed+"2") == "443"
				}})
				f.unfulfilled(web("blue").ports(80, 30080, 443, 30443, 2222, 31222), model.Unavailable)
				f.sweep()
				equal(f, "listeners meanwhile", listeners(f.elb(lb)), []string{"SSL:80>SSL:30443", "SSL:443>SSL:30080", "TCP:2222>TCP:31222"})
				mend()
				f.sweep()
				equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "TCP:443>TCP:30443", "TCP:2222>TCP:31222"})
			})
		})
	}
}

func TestAPortDoesNotStayClosedBehindOtherLBsWork(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.ensureMany(30, web("blue"))
		f.aws.SetLatency(50 * time.Millisecond)
		f.aws.SetThrottling(true)
		closed, longest := map[string]time.Time{}, time.Duration(0)
		for _, call := range f.calls(func() { f.ensureMany(30, web("blue").ports(80, 31080)) }) {
			switch name := call.Params.Get("LoadBalancerName"); {
			case call.Code != "":
			case call.Action == "DeleteLoadBalancerListeners":
				closed[name] = call.End
			case call.Action == "CreateLoadBalancerListeners":
				longest = max(longest, call.Start.Sub(closed[name]))
			}
		}
		equal(f, "ports closed", len(closed), 30)
		equal(f, "the longest wait to open one again", longest, 0)
	})
}
