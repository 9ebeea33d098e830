package lbengine_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// servedByNLB is the Service of the NLB that servedNLB makes.
func servedByNLB() claim {
	return site("blue").as(nlb).tlsOn443(sandbox.Certificate).from(officeRange).withUID(serviceUID)
}

// servedNLB puts in AWS what cloud-provider-aws makes for that Service. Only in
// its Managed mode does the NLB have a group.
func (f *fixture) servedNLB(managed bool) *lbaasv1.LB {
	tags := map[string]string{clusterBlue: "owned", "kubernetes.io/service-name": "shop/web"}
	tcp := func(port int32, cidr, description string) sandbox.Rule {
		return sandbox.Rule{Protocol: "tcp", FromPort: port, ToPort: port, CIDR: cidr, Description: description}
	}
	n := &sandbox.NLB{Subnets: model.Union(sandbox.PublicSubnets()), Tags: tags, Listeners: map[int32]sandbox.NLBListener{
		80:  {Protocol: "TCP", TargetGroup: "k8s-shop-web-80"},
		443: {Protocol: "TLS", TargetGroup: "k8s-shop-web-443", Certificate: sandbox.Certificate, TLSPolicy: awsDefault},
	}}
	if managed {
		n.Groups = []string{f.aws.AddGroup(sandbox.Group{
			Name: "k8s-shop-web-f25cbeddec", Description: "[k8s] Managed SecurityGroup for LoadBalancer", Tags: map[string]string{clusterBlue: "owned"},
			Rules: []sandbox.Rule{tcp(80, officeRange, ""), tcp(443, officeRange, "")},
		})}
	}
	f.aws.Edit(func(s *sandbox.State) {
		s.NLBs[servedName] = n
		nodeGroup := s.Groups[sandbox.NodeGroup("blue")]
		for port, l := range n.Listeners {
			s.TargetGroups[l.TargetGroup] = &sandbox.TargetGroup{
				Protocol: "TCP", Port: 30000 + port, Targets: at("blue", 30000+port), Tags: maps.Clone(tags),
				HealthCheck: sandbox.TargetCheck{HealthyThreshold: 3, UnhealthyThreshold: 3},
			}
			nodeGroup.Rules = append(nodeGroup.Rules, tcp(30000+port, officeRange, "kubernetes.io/rule/nlb/client="+servedName))
			for _, id := range n.Subnets {
				nodeGroup.Rules = append(nodeGroup.Rules, tcp(30000+port, s.Subnets[id].CIDR, "kubernetes.io/rule/nlb/health="+servedName))
			}
		}
		nodeGroup.Rules = append(nodeGroup.Rules, sandbox.Rule{Protocol: "icmp", FromPort: 3, ToPort: 4, CIDR: officeRange, Description: "kubernetes.io/rule/nlb/mtu"})
	})
	f.settle()
	return &lbaasv1.LB{AwsName: servedName}
}

// carries reports whether a client gets through a port of the adopted NLB to each
// of its targets, and so does the health check.
func carries(s sandbox.State, client string, port int32) bool {
	n, from := s.NLBs[servedName], netip.MustParseAddr(client)
	g := s.TargetGroups[n.Listeners[port].TargetGroup]
	return s.Welcomes(n.Placement(), from, "tcp", port) && len(g.Targets) > 0 && !slices.ContainsFunc(g.Targets, func(t sandbox.Target) bool {
		_, reached := s.Reach(n.Placement(), from, "tcp", t)
		_, checked := s.Reach(n.Placement(), netip.Addr{}, "tcp", t)
		return !reached || !checked
	})
}

func eachServedNLB(t *testing.T, test func(f *fixture, lb *lbaasv1.LB, managed bool)) {
	t.Parallel()
	for _, managed := range []bool{false, true} {
		t.Run(fmt.Sprint("with a group ", managed), func(t *testing.T) {
			nlbScenario(t, func(f *fixture) { test(f, f.servedNLB(managed), managed) })
		})
	}
}

func TestAdoptingAnNLBStopsNoTrafficAndLeavesNothing(t *testing.T) {
	for _, spelling := range []kind{nlb, "external"} {
		t.Run(string(spelling), func(t *testing.T) {
			eachServedNLB(t, func(f *fixture, lb *lbaasv1.LB, managed bool) {
				c, before := servedByNLB().as(spelling), f.nlb(lb)
				want := []string{"AddTags", "ModifyTargetGroup"}
				if managed {
					want = model.Union(want, []string{"AuthorizeSecurityGroupIngress", "CreateSecurityGroup", "CreateTags", "RevokeSecurityGroupIngress", "SetSecurityGroups"})
				}
				f.slow("AuthorizeSecurityGroupIngress", "SetSecurityGroups")
				f.throughout("the office gets through, and nobody else", func(s sandbox.State) bool {
					return carries(s, officeClient, 80) && carries(s, officeClient, 443) && !carries(s, anyClient, 80)
				}, func() {
					equal(f, "writes", model.Without(f.edits(c), []string{"DeleteSecurityGroup"}), want)
					f.sweep()
				})
				equal(f, "listeners", f.nlb(lb).Listeners, before.Listeners)
				equal(f, "node rules", len(f.blueNodeRules()), map[bool]int{true: 1, false: 9}[managed])
				equal(f, "writes after a restart, and after a lost store", f.writes(func() {
					f.restart()
					f.ensure(c)
					f.loseStore()
					equal(f, "address", f.ensure(c).DnsName, before.DNSName)
					f.sweep()
				}), nil)
				f.delete(c)
				f.wantNothingLeft()
			})
		})
	}
}

func TestAnAdoptedNLBKeepsWhatWasSetByHandAndStartsNoPROXY(t *testing.T) {
	eachServedNLB(t, func(f *fixture, lb *lbaasv1.LB, _ bool) {
		f.aws.Edit(func(s *sandbox.State) {
			l := s.NLBs[servedName].Listeners[443]
			l.SNICertificates, s.TargetGroups[l.TargetGroup].Attributes[proxyKey] = []string{sandbox.SecondCertificate}, "true"
			s.NLBs[servedName].Listeners[443] = l
			s.TargetGroups["k8s-shop-web-80"].Attributes[preserveKey] = "false"
		})
		wire := func() []any {
			return []any{f.nlb(lb).Listeners, f.behind(lb, 80).Attributes, f.behind(lb, 443).Attributes}
		}
		// Without client IP preservation, the nodes had to admit everyone who reached the NLB.
		f.aws.Edit(func(s *sandbox.State) {
			for _, g := range s.Groups {
				for i, r := range g.Rules {
					if r.CIDR == officeRange && g.ID != sandbox.OfficeGroup {
						g.Rules[i].CIDR = "0.0.0.0/0"
					}
				}
			}
		})
		f.settle()
		before, c := wire(), servedByNLB().from()
		for _, c := range []claim{c.with("proxy-protocol", "*"), c.with("proxy-protocol", "*").ports(80, 31080, 443, 31443)} {
			reply, err := f.try(c)
			f.check(err)
			f.wantText(fmt.Sprint(reply.Warnings), "listener 80", "keeps TCP to TCP without client IP preservation", sandbox.SecondCertificate)
			f.settle()
			f.restart()
			f.sweep()
			equal(f, "listeners and attributes", wire(), before)
		}
		f.wantHealthy(c, nodes("blue"))
	})
}

func TestAnAdoptedNLBKeepsPROXYThatNoAnnotationAsksFor(t *testing.T) {
	eachServedNLB(t, func(f *fixture, lb *lbaasv1.LB, _ bool) {
		f.aws.Edit(func(s *sandbox.State) { s.TargetGroups["k8s-shop-web-443"].Attributes[proxyKey] = "true" })
		f.settle()
		proxied := func(c claim) []string {
			f.serve(c)
			return []string{f.behind(lb, 80).Attributes[proxyKey], f.behind(lb, 443).Attributes[proxyKey]}
		}
		equal(f, "at first", proxied(servedByNLB()), []string{"false", "true"})
		equal(f, "asked for", proxied(servedByNLB().with("proxy-protocol", "*")), []string{"true", "true"})
		equal(f, "no longer", proxied(servedByNLB()), []string{"false", "false"})
	})
}

func TestAdoptionOpensNoNLBForWantOfItsRanges(t *testing.T) {
	eachServedNLB(t, func(f *fixture, _ *lbaasv1.LB, _ bool) {
		f.refused(servedByNLB().from(), model.Conflict, "open to everyone")
	})
}

func TestAnAdoptedNLBThatIsDeletedByHandLeavesNothing(t *testing.T) {
	eachServedNLB(t, func(f *fixture, lb *lbaasv1.LB, _ bool) {
		f.serve(servedByNLB())
		f.tamper(lb, func(lb liveLB) { lb.remove() })
		f.sweep()
		f.settle()
		equal(f, "the new one carries the office", carries(f.aws.State(), officeClient, 443), true)
		f.delete(servedByNLB())
		f.wantNothingLeft()
	})
}

func TestTheNodesEnforceTheRangesOfAnNLBWithNoGroup(t *testing.T) {
	nlbScenario(t, func(f *fixture) {
		f.servedNLB(false)
		others := []sandbox.Rule{{Protocol: "tcp", FromPort: 32000, ToPort: 32000, CIDR: officeRange, Description: "kubernetes.io/rule/nlb/client=another"}}
		nodeRules := func(cluster string) []sandbox.Rule { return f.aws.State().Groups[sandbox.NodeGroup(cluster)].Rules }
		f.aws.Edit(func(s *sandbox.State) {
			g := s.Groups[sandbox.NodeGroup("blue")]
			others = append(others, g.Rules[len(g.Rules)-1]) // for ICMP, which that NLB needs too
			g.Rules = append(others[:1:1], g.Rules...)
		})
		f.settle()
		c := servedByNLB()
		f.serve(c)
		f.refused(c.from().with("security-groups", sandbox.OfficeGroup), model.Conflict, "made without any")
		f.refused(c.with("target-group-attributes", preserveKey+"=false"), model.Conflict, "cannot tell clients apart")

		c = c.from("192.0.2.0/24").ports(80, 31080, 443, 30443)
		f.serve(c)
		equal(f, "who gets through", []bool{carries(f.aws.State(), "192.0.2.1", 80), carries(f.aws.State(), officeClient, 443)}, []bool{true, false})

		f.serve(c.on(nodes("green")...))
		equal(f, "green's nodes get traffic", carries(f.aws.State(), "192.0.2.1", 80), true)
		equal(f, "blue's rules", nodeRules("blue"), others)
		f.aws.Edit(func(s *sandbox.State) { s.Groups[sandbox.NodeGroup("green")].Rules = nil })
		f.sweep()
		equal(f, "after drift", carries(f.aws.State(), "192.0.2.1", 80), true)
		f.delete(c)
		equal(f, "green's rules", nodeRules("green"), nil)
	})
}

func TestOneGroupForAllELBsSparesAnNLBThatCanHaveNone(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedNLB(false)
		f.opts.ELBSecurityGroup = sandbox.OfficeGroup
		f.restart()
		c := servedByNLB().with("load-balancer-secret", aSecret)
		f.serve(c)
		f.restart()
		equal(f, "writes of a repeat", f.edits(c), nil)
		equal(f, "a joiner", f.serve(c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster, r.Uid = "green", "" })).AwsName, lb.AwsName)
		equal(f, "who gets through", []bool{carries(f.aws.State(), officeClient, 80), carries(f.aws.State(), anyClient, 80)}, []bool{true, false})
		equal(f, "a new NLB has it", slices.Contains(f.nlb(f.ensure(web("blue").as(nlb).named("new"))).Groups, sandbox.OfficeGroup), true)
	})
}
