package lbengine_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store"
)

var (
	simulations     = flag.Int("simulations", 20, "how many seeds to simulate")
	firstSimulation = flag.Int("first-simulation", 0, "the seed to begin with")
)

// Three clusters work at once on a shared LB and on their own, under throttling,
// read lag, faults, drift, restarts and crashes. The promises are checked after
// every write to AWS and to the store, and in the end all must converge.
func TestSimulation(t *testing.T) {
	for seed := *firstSimulation; seed < *firstSimulation+*simulations; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				s := newSimulation(f, rand.New(rand.NewPCG(uint64(seed), 1)))
				for range 12 {
					s.round()
				}
				s.converge()
			})
		})
	}
}

var (
	simulatedClusters = []string{"blue", "green", "red"}
	simulatedServices = []string{"own", "shared"}
)

type simulation struct {
	*fixture
	*rand.Rand

	fleet  map[string][]string // every instance of each cluster
	seeded sandbox.State

	mu sync.Mutex
	// Only what a call has acknowledged, and no call has touched since, is promised.
	promised map[model.ClaimKey]promise
	nodes    map[string][]string
	records  map[string]*storev1.Record
}

type promise struct {
	elb      string
	nodePort int32
}

func newSimulation(f *fixture, r *rand.Rand) *simulation {
	s := &simulation{
		fixture: f, Rand: r,
		fleet:    map[string][]string{"blue": nodes("blue"), "green": nodes("green"), "red": model.Union(f.aws.AddInstances("red", 3))},
		promised: map[model.ClaimKey]promise{}, records: map[string]*storev1.Record{},
	}
	s.nodes = maps.Clone(s.fleet)
	f.setNodes("red", s.fleet["red"]...)
	f.aws.Edit(func(state *sandbox.State) {
		state.ELBs["foreign"] = &sandbox.ELB{
			Name: "foreign", DNSName: "foreign-1.us-east-1.elb.amazonaws.com", Scheme: "internet-facing", VPC: sandbox.VPC,
			Instances: s.fleet["blue"], Subnets: sandbox.PublicSubnets()[:1], Groups: []string{sandbox.OfficeGroup},
		}
		state.Groups[sandbox.NodeGroup("blue")].Rules = []sandbox.Rule{{Protocol: "-1", Group: sandbox.OfficeGroup}}
	})
	f.aws.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "taken.example.com", Type: "A", TTL: 60, Values: []string{"192.0.2.9"}})
	s.seeded = f.aws.State()

	f.aws.SetLatency(time.Duration(r.IntN(200)) * time.Millisecond)
	f.aws.SetReadLag(time.Duration(r.IntN(5)) * time.Second)
	f.aws.SetGroupHold(time.Duration(r.IntN(60)) * time.Second)
	f.aws.SetThrottling(true)
	f.aws.OnCall(s.checkAWS)
	f.committed = s.checkStore
	return s
}

// round has each cluster make one call, all at once, while something goes wrong.
func (s *simulation) round() {
	mend := func() {}
	switch s.IntN(6) {
	case 0, 1:
		_, mend = s.strike(1+s.IntN(6), mishap{afterEffect: s.IntN(2) == 0, crash: s.IntN(2) == 0})
	case 2:
		mend = s.aws.Inject(sandbox.Fault{Action: pick(s.Rand, "DescribeLoadBalancers", "DescribeTags", "DescribeSecurityGroups", "ListResourceRecordSets")})
	case 3:
		s.drift()
	}
	calls := model.Map(simulatedClusters, s.nextCall)
	together(len(calls), func(i int) {
		ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
		defer cancel()
		calls[i](ctx)
	})
	if mend(); s.life.over.Load() || s.IntN(8) == 0 {
		s.restart()
	}
	s.advance(pick(s.Rand, 0, 0, time.Second, 15*time.Second, sweepInterval))
}

func (s *simulation) claimOf(cluster, service string, nodePort int32) claim {
	c := web(cluster).named(service).ports(80, nodePort).with("hostname", cluster+"-"+service+".example.com")
	if service == "shared" {
		c = c.with("load-balancer-secret", aSecret)
	}
	return c
}

func (s *simulation) nextCall(cluster string) func(context.Context) {
	c := s.claimOf(cluster, pick(s.Rand, "own", "shared", "shared", "shared"), pick(s.Rand, int32(30080), 30080, 30080, 31080, 32080))
	delay := time.Duration(s.IntN(300)) * time.Millisecond
	switch s.IntN(8) {
	case 0, 1:
		ids := model.Union(model.Map(s.Perm(3)[:1+s.IntN(3)], func(i int) string { return s.fleet[cluster][i] }))
		return func(ctx context.Context) {
			<-time.After(delay)
			s.locked(func() { s.nodes[cluster] = nil })
			list := model.Map(ids, func(id string) model.Node { return model.Node{InstanceID: id} })
			if _, err := s.engine.SetNodes(ctx, model.Caller{Key: model.ClaimKey{Cluster: cluster}}, list); err == nil {
				s.locked(func() { s.nodes[cluster] = ids })
			}
		}
	case 2, 3:
		return func(ctx context.Context) {
			<-time.After(delay)
			s.locked(func() { delete(s.promised, c.key()) })
			_, _ = s.engine.Delete(ctx, lbengine.Deletion{Caller: model.Caller{Key: c.key()}})
		}
	case 4:
		c = c.with("hostname", "taken.example.com")
	case 5:
		c = c.with("ssl-cert", sandbox.Certificate)
	}
	return func(ctx context.Context) {
		<-time.After(delay)
		s.locked(func() { delete(s.promised, c.key()) })
		if reply, err := s.tryWithin(ctx, c); err == nil {
			s.locked(func() { s.promised[c.key()] = promise{reply.Lb.AwsName, c.Ports[0].NodePort} })
			s.checkPorts("the reply", s.aws.State())
		}
	}
}

func (s *simulation) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *simulation) drift() {
	s.aws.Edit(func(state *sandbox.State) {
		names := model.Without(slices.Sorted(maps.Keys(state.ELBs)), []string{"foreign"})
		if names == nil {
			return
		}
		switch elb := state.ELBs[pick(s.Rand, names...)]; s.IntN(6) {
		case 0:
			delete(state.ELBs, elb.Name)
		case 1:
			clear(elb.Listeners)
		case 2:
			elb.Instances = nil
		case 3:
			elb.Attributes.IdleTimeout, elb.HealthCheck.Interval = 5, 300
		case 4:
			elb.Groups = []string{sandbox.OfficeGroup}
		case 5:
			state.Groups[sandbox.NodeGroup("green")].Rules = nil
		}
	})
}

func (s *simulation) checkAWS(call sandbox.Call) {
	if !call.Write || call.Code != "" && call.Code != sandbox.ReplyLost {
		return
	}
	state, name := s.aws.State(), call.Params.Get("LoadBalancerName")
	s.checkPorts(call.Action, state)
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, p := range s.promised {
		switch {
		case p.elb != name:
		case call.Action == "DeleteLoadBalancer":
			s.Errorf("%s was deleted under its owner %s", name, key)
		case call.Action == "DeregisterInstancesFromLoadBalancer" && state.ELBs[name] != nil && state.ELBs[name].Listeners[80].InstancePort == p.nodePort:
			for _, id := range s.nodes[key.Cluster] {
				if strings.Contains(call.Params.Encode(), id) {
					s.Errorf("%s of %s was taken out of %s", id, key, name)
				}
			}
		}
	}
	foreign := func(state sandbox.State) []any {
		record, _ := state.Zones[sandbox.ZoneID].Record("taken.example.com", "A")
		return []any{state.ELBs["foreign"], state.Groups[sandbox.OfficeGroup], state.Groups[sandbox.NodeGroup("blue")].Rules[0], record}
	}
	if diff := cmp.Diff(foreign(s.seeded), foreign(state)); diff != "" {
		s.Errorf("%s changed what is not lbaas's:\n%s", call.Action, diff)
	}
}

func (s *simulation) checkPorts(after string, state sandbox.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, p := range s.promised {
		if elb := state.ELBs[p.elb]; elb != nil && model.Common(elb.Instances, s.fleet[key.Cluster]) != nil {
			if l, open := elb.Listeners[80]; open && l.InstancePort != p.nodePort {
				s.Errorf("at %s, after %s, %s gets traffic on %d, and has %d", time.Now().Format(time.TimeOnly), after, key, l.InstancePort, p.nodePort)
			}
		}
	}
}

func (s *simulation) checkStore(writes []store.Write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range writes {
		if s.records[store.Key(w.Record)] = w.Record; w.Delete {
			delete(s.records, store.Key(w.Record))
		}
	}
	surplus := map[string]int32{}
	for _, record := range s.records {
		surplus[record.GetLb().GetName()] += record.GetLb().GetOwnerCount()
		if claim := record.GetClaim(); claim != nil {
			surplus[claim.GetLb()]--
		}
	}
	for name, n := range surplus {
		if n != 0 {
			s.Errorf("the stored owner count of %s is off by %d", name, n)
		}
	}
}

// converge first lets the engine finish by itself, and then has all leave.
func (s *simulation) converge() {
	s.advance(7 * time.Minute)
	lbs, _ := s.engine.List("", model.ClaimKey{}, 100)
	if strings.Contains(fmt.Sprint(lbs), "does not keep it") {
		s.advance(15 * time.Minute) // the same drift struck three sweeps in a row, so its repair has paused
		lbs, _ = s.engine.List("", model.ClaimKey{}, 100)
	}
	state, elbs := s.aws.State(), []string{"foreign"}
	for _, lb := range lbs {
		if elbs = model.Union(elbs, []string{lb.AwsName}); lb.State != ready && lb.State != held && lb.Settings.Hostnames[0] != "taken.example.com" {
			s.Errorf("%s/%s is %s: %v", lb.Cluster, lb.Name, lb.State, lb.Problems)
			continue
		}
		elb, listener := s.elb(lb), lb.Settings.Listeners[0]
		equal(s.fixture, "listeners", listeners(elb), []string{fmt.Sprintf("%s:80>TCP:%d", model.ProtocolOf(listener.Protocol), listener.NodePort)})
		equal(s.fixture, "settings", []int32{elb.Attributes.IdleTimeout, elb.HealthCheck.Interval, int32(len(elb.Groups))}, []int32{60, 10, 2})
		if name := lb.Settings.Hostnames[0]; name != "taken.example.com" {
			equal(s.fixture, name, s.alias(sandbox.ZoneID, name), elb.DNSName)
		}
		for _, owner := range lb.Owners {
			name, _, _ := strings.Cut(owner.Claim, "/")
			var want []string
			if cluster, _ := s.engine.Cluster(name); owner.Serving {
				want = cluster.Select(nil)
				equal(s.fixture, name+" admits the ELB", slices.ContainsFunc(state.Groups[sandbox.NodeGroup(name)].Rules,
					func(r sandbox.Rule) bool { return slices.Contains(elb.Groups, r.Group) }), true)
			}
			equal(s.fixture, "instances of "+owner.Claim, model.Common(elb.Instances, s.fleet[name]), want)
		}
	}
	equal(s.fixture, "ELBs", slices.Sorted(maps.Keys(state.ELBs)), elbs)

	s.locked(func() { clear(s.promised) })
	for _, cluster := range simulatedClusters {
		for _, service := range simulatedServices {
			s.delete(web(cluster).named(service))
		}
	}
	s.sweep()
	equal(s.fixture, "AWS in the end", s.aws.State(), s.seeded)
}
