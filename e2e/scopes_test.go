package e2e

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const externalID, dnsExternalID = "external-id-of-the-cluster", "external-id-of-the-zones"

// addRemote registers a cluster in another account and region, whose nodes are
// that sandbox's green ones.
func (s *scenario) addRemote(cluster string, flags ...string) *sandbox.Sandbox {
	s.t.Helper()
	remote := s.sandbox.AddScope("210987654321", "eu-west-1")
	s.lbaas(externalID+"\r\n", append([]string{
		"cluster", "register", cluster, "--region", remote.Region(), "--vpc", remote.VPC(),
		"--role", remote.AddRole("lbaas", externalID), "--external-id-file", "-",
	}, flags...)...)
	s.setNodes(cluster, remote.Nodes("green"))
	return remote
}

func namesIn(sb *sandbox.Sandbox) []string {
	state := sb.State()
	return slices.AppendSeq(slices.Collect(maps.Keys(state.ELBs)), maps.Keys(state.NLBs))
}

func (s *scenario) nodesBehind(v rig.Visitor) []string {
	s.t.Helper()
	var replies []rig.Reply
	for range 12 {
		replies = append(replies, rig.Must(v.Get(s.ctx))(s.t))
	}
	return rig.Distinct(replies, rig.ByInstance)
}

func TestClusterAndZonesInOtherAccounts(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, scopes)
		zones := s.sandbox.AddScope("333333333333", "us-east-1")
		zone := zones.AddZone("example.org", false)
		s.env = append(s.env, "LBAAS_CLUSTER_REGISTER_DNS_EXTERNAL_ID="+dnsExternalID)
		remote := s.addRemote("dublin", "--dns-role", zones.AddRole("dns", dnsExternalID))
		seed, records := remote.State(), zones.State().Zones[zone]

		c := s.shared("dublin").with(annotations{"hostname": "shop.example.org"})
		far, near := s.ensure(c), s.ensure(s.shared("blue"))
		rig.Check(t, rig.Same("in the cluster's account", namesIn(remote), []string{far.GetAwsName()}))
		rig.Check(t, rig.Same("in the server's account", namesIn(s.sandbox), []string{near.GetAwsName()}))
		if far.GetOwnerCount() != 1 || far.GetShareTag() == near.GetShareTag() {
			t.Errorf("want one secret to give two load balancers, got %v and %v", far, near)
		}
		rig.Check(t, rig.Same("nodes", s.nodesBehind(rig.VisitName(s.sandbox, "shop.example.org", customer)), remote.Nodes("green")))

		said := slices.Concat(s.lbaas("", "cluster", "list"), s.lbaas("", "cluster", "list", "-o", "json"), s.lbaas("", "get"),
			s.lbaas("", "describe", "dublin/shop/web", "--live"), s.lbaas(s.secret, "secret", "tag", "--vpc", remote.VPC()))
		for _, want := range []string{"role/lbaas", "role/dns", "210987654321/eu-west-1/" + remote.VPC(), "lbaas/share=" + far.GetShareTag()} {
			if !bytes.Contains(said, []byte(want)) {
				t.Errorf("the command line does not show %s:\n%s", want, said)
			}
		}

		s.lbaas("", "elb", "pause", far.GetAwsName(), "--vpc", remote.VPC())
		rig.Check(t, rig.Same("state", s.describe(c).GetState(), lbaasv1.State_STATE_PAUSED))
		s.lbaas("", "elb", "resume", far.GetAwsName(), "--vpc", remote.VPC())

		s.restart() // the roles come from the store
		s.delete(c)
		s.eventually(func() error {
			return errors.Join(rig.Same("the cluster's account", remote.State(), seed), rig.Same("the zone", zones.State().Zones[zone], records))
		})
		s.stop()
		if said = append(said, s.log.Bytes()...); bytes.Contains(said, []byte(externalID)) || bytes.Contains(said, []byte(dnsExternalID)) {
			t.Errorf("an external id is in the output or the log:\n%s", said)
		}
	})
}

func TestHostnameFailsOverBetweenRegions(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"latency", "weighted"} {
		t.Run(policy, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				s := newScenario(t, k, scopes)
				remote := s.addRemote("dublin", "--dns-role", s.sandbox.AddRole("dns", ""))
				name, far := s.hostname("shop"), remote.Nodes("green")
				for _, cluster := range []string{"blue", "dublin"} {
					s.ensure(s.shared(cluster).with(annotations{"hostname": name, "lbaas/dns-routing": policy}))
				}
				expect := func(when string, inVirginia, inDublin []string) {
					t.Helper()
					s.sandbox.SettleHealth()
					rig.Check(t, rig.Same("nodes for Virginia "+when, s.nodesBehind(rig.VisitName(s.sandbox, name, customer)), inVirginia))
					rig.Check(t, rig.Same("nodes for Dublin "+when, s.nodesBehind(rig.VisitName(remote, name, customer)), inDublin))
				}
				setBlue := func(healthy bool) {
					for _, node := range s.blue {
						s.sandbox.SetInstanceHealthy(node, healthy)
					}
				}
				setBlue(false)
				expect("while blue is down", far, far)
				setBlue(true)
				if both := slices.Concat(s.blue, far); policy == "weighted" {
					expect("while both are up", both, both)
				} else {
					expect("while both are up", s.blue, far)
				}
				s.delete(web("dublin"))
				expect("once Dublin has left", s.blue, s.blue)
			})
		})
	}
}

// This is the recipe in docs/scopes.md.
func TestTrafficSurvivesReplacingAnELBWithAnNLB(t *testing.T) {
	s := newScenario(t, classic, traffic)
	name := s.hostname("shop")
	old := s.shared("blue").with(annotations{"hostname": name})
	next := old.named("web-nlb").at(31000).with(annotations{typeKey: string(nlb)})
	weigh := func(c claim, weight string) *lbaasv1.LB {
		return s.ensure(c.with(annotations{"lbaas/dns-weight": weight}))
	}
	reaches := func(l *rig.Load, nodePorts ...int32) {
		t.Helper()
		var seen []int32
		for _, r := range l.Next() {
			seen = append(seen, r.Port)
		}
		rig.Check(t, rig.Same("node ports", slices.Compact(slices.Sorted(slices.Values(seen))), nodePorts))
	}
	s.ensure(old)
	v := rig.VisitName(s.sandbox, name, customer)
	var kept *lbaasv1.LB
	v.UnderLoad(s.ctx, t, func(l *rig.Load) {
		weigh(old, "1")
		weigh(next, "0")
		reaches(l, 30080)
		kept = weigh(next, "1")
		reaches(l, 30080, 31000)
		weigh(old, "0")
		reaches(l, 31000)
	})
	// The connection that was held open to the old one has ended, as it would within the wait.
	v.UnderLoad(s.ctx, t, func(l *rig.Load) {
		s.delete(old)
		s.ensure(next)
		reaches(l, 31000)
	})
	s.already(s.holds("ELB", kept.GetAwsName()))
	s.already(s.holds("record", name+"."))
}
