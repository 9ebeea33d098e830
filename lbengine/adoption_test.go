package lbengine_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	serviceUID  = "12345678-9abc-def0-1234-56789abcdef0"
	servedName  = "a123456789abcdef0123456789abcdef"
	awsDefault  = "ELBSecurityPolicy-2016-08"
	clusterBlue = "kubernetes.io/cluster/blue"
)

// served is the Service of the ELB that servedELB makes.
func served() claim {
	return web("blue").ports(80, 30080, 443, 30443).with("ssl-cert", sandbox.Certificate, "ssl-ports", "443", "proxy-protocol", "*").
		edit(func(r *lbaasv1.EnsureLBRequest) { r.Uid = serviceUID })
}

// servedELB puts in AWS what cloud-provider-aws makes for blue's shop/web.
func (f *fixture) servedELB(adjust func(*sandbox.ELB)) *lbaasv1.LB {
	const proxy = "k8s-proxyprotocol-enabled"
	group := f.aws.AddGroup(sandbox.Group{
		Name: "k8s-elb-" + servedName, Tags: map[string]string{clusterBlue: "owned"},
		Rules: []sandbox.Rule{{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "0.0.0.0/0"}, {Protocol: "tcp", FromPort: 443, ToPort: 443, CIDR: "0.0.0.0/0"}},
	})
	elb := &sandbox.ELB{
		Name: servedName, DNSName: servedName + "-1.us-east-1.elb.amazonaws.com", Scheme: "internet-facing", VPC: sandbox.VPC,
		Listeners: map[int32]sandbox.Listener{
			80:  {Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 30080},
			443: {Protocol: "SSL", InstanceProtocol: "TCP", InstancePort: 30443, Certificate: sandbox.Certificate, Policies: []string{awsDefault}},
		},
		Policies: map[string]sandbox.Policy{
			proxy:      {Type: "ProxyProtocolPolicyType", Attributes: map[string]string{"ProxyProtocol": "true"}},
			awsDefault: {Type: "SSLNegotiationPolicyType", Attributes: map[string]string{"Reference-Security-Policy": awsDefault}},
		},
		BackendPolicies: map[int32][]string{30080: {proxy}, 30443: {proxy}},
		HealthCheck:     sandbox.HealthCheck{Target: "TCP:30080", Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 6},
		Attributes:      sandbox.Attributes{IdleTimeout: 60},
		Instances:       nodes("blue"),
		Subnets:         model.Union(sandbox.PublicSubnets()),
		Groups:          []string{group},
		Tags:            map[string]string{clusterBlue: "owned", "kubernetes.io/service-name": "shop/web"},
	}
	if adjust != nil {
		adjust(elb)
	}
	f.aws.Edit(func(s *sandbox.State) {
		s.ELBs[elb.Name] = elb
		s.Groups[sandbox.NodeGroup("blue")].Rules = []sandbox.Rule{{Protocol: "-1", Group: elb.Groups[0]}}
	})
	return &lbaasv1.LB{AwsName: elb.Name, DnsName: elb.DNSName}
}

func TestAdoptionKeepsTheELBAndItsNodesReachable(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(nil)
		before := f.elb(lb)
		f.aws.SetLatency(50 * time.Millisecond)
		f.aws.OnCall(func(call sandbox.Call) {
			state := f.aws.State()
			if elb := state.ELBs[servedName]; elb != nil {
				admitted := slices.ContainsFunc(state.Groups[sandbox.NodeGroup("blue")].Rules, func(r sandbox.Rule) bool { return slices.Contains(elb.Groups, r.Group) })
				equal(f, "the nodes admit the ELB after "+call.Action, admitted, true)
			}
		})

		var preview, done *lbaasv1.EnsureLBResponse
		equal(f, "writes of a dry run", f.writes(func() { preview, _ = f.try(served().dryRun()) }), nil)
		done, err := f.try(served())
		f.check(err)
		subjects := func(r *lbaasv1.EnsureLBResponse) []string { return model.Map(r.Changes, (*lbaasv1.Change).GetSubject) }
		equal(f, "the dry run", subjects(preview), subjects(done))
		f.wantText(model.List(preview.Warnings), "takes ELB "+servedName+" over")
		equal(f, "address", done.Lb.DnsName, lb.DnsName)
		equal(f, "listeners", f.elb(lb).Listeners, before.Listeners)
		equal(f, "backend policies", f.elb(lb).BackendPolicies, before.BackendPolicies)

		f.sweep()
		equal(f, "the old group is left", f.aws.State().Groups[before.Groups[0]] != nil, false)
		equal(f, "node rules", len(f.aws.State().Groups[sandbox.NodeGroup("blue")].Rules), 1)
		equal(f, "writes after a restart, and after a lost store", f.writes(func() {
			f.restart()
			f.ensure(served())
			f.loseStore()
			f.ensure(served())
			f.sweep()
		}), nil)
		f.delete(served())
		f.wantNothingLeft()
	})
}

func TestAGuessedUIDStealsNothing(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(nil)
		before := f.elb(lb)
		for _, thief := range []claim{served().named("api"), served().edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster = "green" })} {
			f.refused(thief.edit(func(r *lbaasv1.EnsureLBRequest) { r.Adoption = lbaasv1.Adoption_ADOPTION_REQUIRED }), model.Conflict, "whose tags name")
			equal(f, "it has an ELB of its own", f.ensure(thief).AwsName != servedName, true)
			f.delete(thief)
		}
		f.sweep()
		equal(f, "the ELB", f.elb(lb), before)
	})
}

func TestLookingForAnELBToAdoptCostsOneCallPerKind(t *testing.T) {
	for adoption, want := range map[lbaasv1.Adoption]int{lbaasv1.Adoption_ADOPTION_UNSPECIFIED: 8, lbaasv1.Adoption_ADOPTION_SKIPPED: 6} {
		t.Run(adoption.String(), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.ensure(web("blue").named("first"))
				calls, _ := f.cost(func() {
					f.ensure(web("blue").edit(func(r *lbaasv1.EnsureLBRequest) { r.Uid, r.Adoption = serviceUID, adoption }))
				})
				equal(f, "calls", len(calls), want)
			})
		})
	}
}

func TestAnAdoptedELBKeepsItsTLSPolicyUntilOneIsAskedFor(t *testing.T) {
	scenario(t, func(f *fixture) {
		const asked = "ELBSecurityPolicy-TLS-1-1-2017-01"
		lb := f.servedELB(nil)
		for _, step := range []struct {
			claim claim
			want  string
		}{
			{served(), awsDefault},
			{served().ports(80, 30080, 443, 31443), awsDefault},
			{served().with("ssl-negotiation-policy", asked), asked},
			{served(), model.DefaultTLSPolicy},
		} {
			f.ensure(step.claim)
			equal(f, "policy", f.elb(lb).TLSPolicy(443), step.want)
		}
	})
}

func TestAnAdoptedELBKeepsWhatItsAnnotationsWereTakenFor(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(func(elb *sandbox.ELB) { elb.Scheme, elb.Subnets = "internal", model.Union(sandbox.PrivateSubnets()) })
		misread := served().with("internal", "False", "ssl-ports", "443, 80")
		for range 2 {
			reply, err := f.try(misread)
			f.check(err)
			f.wantText(model.List(reply.Warnings), "is internal, and stays so", "listener 80: the request reads as SSL to TCP, but the adopted ELB keeps TCP to TCP")
			equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "SSL:443>TCP:30443"})
			f.restart()
		}
		f.ensure(misread.with("ssl-ports", "443"))
		f.ensure(misread)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"SSL:80>TCP:30080", "SSL:443>TCP:30443"})
	})
}

func TestAdoptionNeverOpensAnELBThatAGivenGroupGuards(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(func(elb *sandbox.ELB) { elb.Groups = []string{sandbox.OfficeGroup} })
		f.refused(served(), model.Conflict, sandbox.OfficeGroup, "open to everyone")
		f.ensure(served().with("security-groups", sandbox.OfficeGroup))
		equal(f, "groups", len(f.elb(lb).Groups), 2)
	})
}

func TestAnAdoptedELBLosesItsClusterTagOnceItIsShared(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(nil)
		hasTag := func() bool { return slices.Contains(slices.Collect(maps.Keys(f.elb(lb).Tags)), clusterBlue) }
		f.ensure(served())
		equal(f, "tagged", hasTag(), true)
		both := served().with("load-balancer-secret", aSecret)
		f.ensure(both)
		equal(f, "tagged", hasTag(), false)
		green := f.ensure(both.edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster, r.Uid = "green", "" }))
		equal(f, "green's address", green.DnsName, lb.DnsName)
	})
}

func TestAdoptionOpensNoPortThatWasGuardedByHand(t *testing.T) {
	scenario(t, func(f *fixture) {
		own := f.elb(f.servedELB(nil)).Groups[0]
		f.aws.Edit(func(s *sandbox.State) { s.Groups[own].Rules[1].CIDR = officeRange })
		f.refused(served(), model.Conflict, "port 443 of", "open to everyone")
	})
}

func TestAJoinerLeavesAnAdoptedELBsProtocolsAsTheyAre(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.servedELB(nil)
		blue := served().with("ssl-ports", "443, 80", "load-balancer-secret", aSecret)
		green := blue.with("ssl-ports", "443").edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster, r.Uid = "green", "" })
		for _, c := range []claim{blue, green, blue} {
			equal(f, "state", f.ensure(c).State, ready)
		}
		f.delete(green)
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:30080", "SSL:443>TCP:30443"})
	})
}

func TestADeleteFindsAnELBThatHasNoClaimOnlyWhenAskedTo(t *testing.T) {
	scenario(t, func(f *fixture) {
		remove := func(c claim, unclaimed bool) bool {
			reply, err := f.engine.Delete(f.Context(), lbengine.Deletion{Caller: model.Caller{Key: c.key(), UID: c.Uid}, Unclaimed: unclaimed})
			f.check(err)
			return reply.Found
		}
		blue, green := shared("blue").named("api").with("hostname", "api.example.com"), shared("green").named("api")
		lb := f.ensure(blue)
		f.ensure(green)
		f.loseStore()
		equal(f, "found unasked", remove(blue, false), false)
		equal(f, "found", remove(blue, true), true)
		equal(f, "instances", f.elb(lb).Instances, nodes("green"))
		equal(f, "found", remove(green, true), true)
		f.wantNothingLeft()

		f.servedELB(nil)
		equal(f, "found by another Service", remove(served().named("other"), true), false)
		equal(f, "found", remove(served(), true), true)
		f.wantNothingLeft()
	})
}
