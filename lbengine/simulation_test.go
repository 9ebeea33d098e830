package lbengine_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store"
)

// Three clusters work at once on a shared LB and on their own, under throttling,
// read lag, faults, drift, restarts and crashes. The promises are checked after
// every write to AWS and to the store, and in the end all must converge.
func TestSimulation(t *testing.T) { eachKind(t, simulate) }

func simulate(t *testing.T, k kind) {
	for seed := range seedsToTry(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				s := newSimulation(f, k, rand.New(rand.NewPCG(seed, 1)))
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
	kind kind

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
	backend  lbaasv1.Protocol
}

func newSimulation(f *fixture, k kind, r *rand.Rand) *simulation {
	s := &simulation{
		fixture: f, Rand: r, kind: k,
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

	upset(f.aws, r)
	f.aws.OnCall(s.checkAWS)
	f.committed = s.checkStore
	return s
}

// upset makes AWS slow in each way that it can be.
func upset(aws *sandbox.Sandbox, r *rand.Rand) {
	aws.SetLatency(time.Duration(r.IntN(200)) * time.Millisecond)
	aws.SetReadLag(time.Duration(r.IntN(5)) * time.Second)
	aws.SetGroupHold(time.Duration(r.IntN(60)) * time.Second)
	aws.SetWarmUp(time.Duration(r.IntN(2)) * 30 * time.Second)
	aws.SetThrottling(true)
}

// round has each cluster make one call, all at once, while something goes wrong.
func (s *simulation) round() {
	mend := func() {}
	switch s.IntN(6) {
	case 0, 1:
		_, mend = s.strike(1+s.IntN(6), randomMishap(s.Rand))
	case 2:
		mend = s.aws.Inject(sandbox.Fault{Action: pick(s.Rand, "DescribeLoadBalancers", "DescribeTags", "DescribeSecurityGroups", "ListResourceRecordSets")})
	case 3:
		s.drift()
	}
	s.playRound(s.Rand, model.Map(simulatedClusters, s.nextCall), mend)
}

// playRound makes the calls at about the same time. Then it mends what was broken
// for them, restarts the engine if it crashed or now and then, and lets time pass.
func (f *fixture) playRound(r *rand.Rand, calls []func(context.Context), mend func()) {
	var running sync.WaitGroup
	for _, call := range calls {
		delay := time.Duration(r.IntN(300)) * time.Millisecond
		running.Go(func() {
			ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
			defer cancel()
			<-time.After(delay)
			call(ctx)
		})
	}
	running.Wait()
	if mend(); f.life.over.Load() || r.IntN(8) == 0 {
		f.restart()
	}
	f.advance(pick(r, 0, 0, time.Second, 15*time.Second, sweepInterval))
}

func (s *simulation) claimOf(cluster, service string, nodePort int32) claim {
	c := web(cluster).as(s.kind).named(service).ports(80, nodePort).with("hostname", cluster+"-"+service+".example.com")
	if service == "shared" {
		c = c.with("load-balancer-secret", aSecret)
	}
	if s.kind == nlb && cluster != "red" && service == "own" {
		c = c.with("name", cluster+"-chosen")
	}
	return c
}

func (s *simulation) nextCall(cluster string) func(context.Context) {
	c := s.claimOf(cluster, pick(s.Rand, "own", "shared", "shared", "shared"), pick(s.Rand, int32(30080), 30080, 30080, 31080, 32080))
	switch s.IntN(8) {
	case 0, 1:
		ids := model.Union(model.Map(s.Perm(3)[:1+s.IntN(3)], func(i int) string { return s.fleet[cluster][i] }))
		return func(ctx context.Context) {
			s.locked(func() { s.nodes[cluster] = nil })
			list := model.Map(ids, func(id string) model.Node { return model.Node{InstanceID: id} })
			if _, err := s.engine.SetNodes(ctx, model.Caller{Key: model.ClaimKey{Cluster: cluster}}, list); err == nil {
				s.locked(func() { s.nodes[cluster] = ids })
			}
		}
	case 2, 3:
		return func(ctx context.Context) {
			s.locked(func() { delete(s.promised, c.key()) })
			_, _ = s.engine.Delete(ctx, c.deletion())
		}
	case 4:
		c = c.with("hostname", "taken.example.com")
	case 5:
		c = c.with("ssl-cert", sandbox.Certificate)
		if s.kind == nlb {
			c = c.with("backend-protocol", pick(s.Rand, "tcp", "ssl"))
		}
	}
	return func(ctx context.Context) {
		s.locked(func() { delete(s.promised, c.key()) })
		if reply, err := s.tryWithin(ctx, c); err == nil {
			backend := lbaasv1.Protocol_PROTOCOL_TCP
			if c.Annotations["service.beta.kubernetes.io/aws-load-balancer-backend-protocol"] == "ssl" {
				backend = lbaasv1.Protocol_PROTOCOL_SSL
			}
			s.locked(func() { s.promised[c.key()] = promise{reply.Lb.AwsName, c.Ports[0].NodePort, backend} })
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
		lbs := liveLBs(*state)
		names := model.Without(slices.Sorted(maps.Keys(lbs)), []string{"foreign"})
		if names == nil {
			return
		}
		lb := lbs[pick(s.Rand, names...)]
		port, open := lb.ports[80]
		switch s.IntN(6) {
		case 0:
			lb.remove()
		case 1:
			lb.closePort(80)
		case 2:
			if open && len(port.targets) > 0 {
				port.setInstances(nil, port.targets[0].Port)
			}
		case 3:
			if lb.setCrossZone(true); open {
				*port.checkInterval = 300
			}
		case 4:
			*lb.groups = []string{sandbox.OfficeGroup}
		case 5:
			state.Groups[sandbox.NodeGroup("green")].Rules = nil
		}
	})
}

func (s *simulation) checkAWS(call sandbox.Call) {
	if !call.Write || call.Code != "" && call.Code != sandbox.ReplyLost {
		return
	}
	state := s.aws.State()
	s.checkPorts(call.Action, state)
	s.mu.Lock()
	defer s.mu.Unlock()
	name := subjectOf(call, state)
	for key, p := range s.promised {
		switch {
		case p.elb != name:
		case call.Action == "DeleteLoadBalancer" && liveLBs(state)[name].name == "":
			s.Errorf("%s was deleted under its owner %s", name, key)
		case strings.HasPrefix(call.Action, "Deregister") && s.agreesOn(p) && strings.HasSuffix(liveLBs(state)[name].ports[80].protocols, string(model.ProtocolOf(p.backend))):
			for _, t := range targets(p.nodePort, s.nodes[key.Cluster]...) {
				if slices.Contains(deregistered(call, state), t) {
					s.Errorf("%v of %s was taken out of %s", t, key, name)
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

// agreesOn reports whether the store has an LB's owners agreed on a claim's
// backend protocol; if not, the claim's instances cannot serve. It needs s.mu.
func (s *simulation) agreesOn(p promise) bool {
	for _, record := range s.records {
		if lb := record.GetLb(); lb.GetName() == p.elb && !lb.GetGone() {
			return lb.GetAgreed().GetListeners()[0].GetBackendProtocol() == p.backend
		}
	}
	return false
}

// subjectOf returns the name of the load balancer that a write is to.
func subjectOf(call sandbox.Call, state sandbox.State) string {
	if n := state.Users()[nameInARN(call.Params.Get("TargetGroupArn"))]; n != nil {
		return n.Name
	}
	return call.Params.Get("LoadBalancerName") + nameInARN(call.Params.Get("LoadBalancerArn"))
}

func nameInARN(arn string) string { return strings.Trim(path.Base(path.Dir(arn)), ".") }

// deregistered returns the targets that a call has taken out from behind port 80.
func deregistered(call sandbox.Call, state sandbox.State) (gone []sandbox.Target) {
	name := subjectOf(call, state)
	for i := 1; ; i++ {
		field := func(list, name string) string { return call.Params.Get(fmt.Sprintf("%s.member.%d.%s", list, i, name)) }
		if id := field("Instances", "InstanceId"); id != "" && state.ELBs[name] != nil {
			gone = append(gone, sandbox.Target{ID: id, Port: state.ELBs[name].Listeners[80].InstancePort})
		} else if port, err := strconv.ParseInt(field("Targets", "Port"), 10, 32); err == nil {
			gone = append(gone, sandbox.Target{ID: field("Targets", "Id"), Port: int32(port)})
		} else {
			return gone
		}
	}
}

func (s *simulation) checkPorts(after string, state sandbox.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lbs := liveLBs(state)
	for key, p := range s.promised {
		if wrong := model.Without(lbs[p.elb].ports[80].nodePorts(s.fleet[key.Cluster]), []int32{p.nodePort}); wrong != nil {
			s.Errorf("at %s, after %s, %s gets traffic on %d, and has %d", time.Now().Format(time.TimeOnly), after, key, wrong, p.nodePort)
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
		elb, listener := s.live(lb), lb.Settings.Listeners[0]
		port := elb.ports[80]
		equal(s.fixture, "ports", slices.Collect(maps.Keys(elb.ports)), []int32{80})
		equal(s.fixture, "protocols", port.protocols, fmt.Sprint(model.ProtocolOf(listener.Protocol), ">", model.ProtocolOf(listener.BackendProtocol)))
		equal(s.fixture, "other node ports", model.Without(port.nodePorts(s.fleet[lb.Cluster]), []int32{listener.NodePort}), nil)
		equal(s.fixture, "settings", []any{elb.crossZone, *port.checkInterval, len(*elb.groups)}, []any{false, int32(10), 2})
		if name := lb.Settings.Hostnames[0]; name != "taken.example.com" {
			equal(s.fixture, name, s.alias(sandbox.ZoneID, name), elb.address)
		}
		for _, owner := range lb.Owners {
			name, _, _ := strings.Cut(owner.Claim, "/")
			var want []string
			if cluster, _ := s.engine.Cluster(name); owner.Serving {
				want = cluster.Select(nil)
				equal(s.fixture, name+" admits the ELB", slices.ContainsFunc(state.Groups[sandbox.NodeGroup(name)].Rules,
					func(r sandbox.Rule) bool { return slices.Contains(*elb.groups, r.Group) }), true)
			}
			equal(s.fixture, "instances of "+owner.Claim, model.Common(port.instances(), s.fleet[name]), want)
		}
	}
	equal(s.fixture, "ELBs", slices.Sorted(maps.Keys(liveLBs(state))), elbs)
	equal(s.fixture, "target groups", len(state.TargetGroups), len(state.NLBs))

	s.locked(func() { clear(s.promised) })
	for _, cluster := range simulatedClusters {
		for _, service := range simulatedServices {
			s.delete(web(cluster).named(service))
		}
	}
	s.sweep()
	equal(s.fixture, "AWS in the end", s.aws.State(), s.seeded)
}
