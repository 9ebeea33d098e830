package lbengine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// Load balancers of both kinds and in two accounts join, reweigh and leave one
// hostname at once, under read lag, faults and crashes. After every write, no
// alias may dangle and none that was acknowledged may be missing.
func TestSimulationOfASharedHostname(t *testing.T) {
	t.Parallel()
	for seed := range seedsToTry(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				s := newHostnameSimulation(f, rand.New(rand.NewPCG(seed, 2)))
				for range 12 {
					s.round()
				}
				s.converge()
			})
		})
	}
}

type hostnameSimulation struct {
	*fixture
	*rand.Rand

	scopes []*sandbox.Sandbox
	seeded []sandbox.State

	mu       sync.Mutex
	promised map[string]route // by cluster; acknowledged, and not touched since
}

type route struct{ address, weight string }

func newHostnameSimulation(f *fixture, r *rand.Rand) *hostnameSimulation {
	s := &hostnameSimulation{fixture: f, Rand: r, promised: map[string]route{}}
	s.scopes = []*sandbox.Sandbox{f.aws, f.abroad("red", otherAccount, otherRegion)}
	f.aws.AddZone(sandbox.Zone, true)
	s.seeded = model.Map(s.scopes, (*sandbox.Sandbox).State)
	for _, scope := range s.scopes {
		upset(scope, r)
		scope.OnCall(s.checkRoutes)
	}
	return s
}

func (s *hostnameSimulation) round() {
	_, mend := s.strikeIn(pick(s.Rand, s.scopes...), 1+s.IntN(8), randomMishap(s.Rand))
	s.playRound(s.Rand, model.Map(simulatedClusters, s.nextCall), mend)
}

func (s *hostnameSimulation) nextCall(cluster string) func(context.Context) {
	weight, leave, elsewhere := pick(s.Rand, 0, 10, 20), s.IntN(4) == 0, s.IntN(5) == 0
	c := weighing(cluster, weight).as(map[string]kind{"blue": classic, "green": nlb, "red": nlb}[cluster])
	if elsewhere {
		c = c.with("hostname", "other.example.com")
	}
	return func(ctx context.Context) {
		s.promise(cluster, route{})
		if leave {
			_, _ = s.engine.Delete(ctx, c.deletion())
		} else if reply, err := s.tryWithin(ctx, c); err == nil && !elsewhere {
			s.promise(cluster, route{reply.Lb.DnsName, fmt.Sprint(weight)})
		}
	}
}

func (s *hostnameSimulation) promise(cluster string, r route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.promised[cluster] = r
}

func (s *hostnameSimulation) checkRoutes(call sandbox.Call) {
	if !call.Write {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// In this order, an LB that is made or deleted between the reads raises no alarm.
	before, routes, after := s.addresses(), s.routes(), s.addresses()
	for address := range routes {
		if !before[address] && !after[address] {
			s.Errorf("after %s, the alias to %s dangles", call.Action, address)
		}
	}
	for cluster, want := range s.promised {
		if got := routes[want.address]; got != want.weight {
			s.Errorf("after %s, the weight of %s is %q, not %s", call.Action, cluster, got, want.weight)
		}
	}
}

func (s *hostnameSimulation) addresses() map[string]bool {
	all := map[string]bool{}
	for _, scope := range s.scopes {
		for _, lb := range liveLBs(scope.State()) {
			all[lb.address] = true
		}
	}
	return all
}

// converge first lets the engine finish by itself, and then has all leave.
func (s *hostnameSimulation) converge() {
	s.advance(7 * time.Minute)
	lbs, _ := s.engine.List("", model.ClaimKey{}, 100)
	want := map[string]string{}
	for _, lb := range lbs {
		if lb.State != ready {
			s.Errorf("%s is %s: %v", lb.Cluster, lb.State, lb.Problems)
		}
		if lb.Settings.Hostnames[0] == "shop.example.com" {
			want[lb.DnsName] = fmt.Sprint(lb.Settings.DnsRouting.GetWeight())
		}
	}
	equal(s.fixture, "routes", s.routes(), want)
	equal(s.fixture, "load balancers", len(s.addresses()), len(lbs))

	for _, cluster := range simulatedClusters {
		s.promise(cluster, route{})
		s.delete(shop(cluster))
	}
	s.sweep()
	equal(s.fixture, "AWS in the end", model.Map(s.scopes, (*sandbox.Sandbox).State), s.seeded)
}
