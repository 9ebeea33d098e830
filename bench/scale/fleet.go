package scale

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	// Clusters is how many clusters the claims are spread over.
	Clusters = 100
	// sharers is how many clusters own the widely shared load balancer.
	sharers = 20
	// callers is how many calls are under way at once, where more than one is.
	callers = 16
)

// cluster is one caller of a fleet.
type cluster struct {
	name, token string
	nodes       []string
	// own are the Services that it shares with nobody.
	own []rig.Service
	// shared, if it has a name, is its claim on a shared load balancer.
	shared rig.Service
}

func (c *cluster) services() []rig.Service {
	if c.shared.Name == "" {
		return c.own
	}
	return append(slices.Clip(c.own), c.shared)
}

// fleet is a server with its store, its account and its clusters. The first
// cluster is the large one, and shares a load balancer with the last.
type fleet struct {
	account  *rig.Account
	server   *rig.Server
	store    backend
	admin    *clients.Client
	clusters []*cluster
}

func (f *fleet) large() *cluster { return f.clusters[0] }
func (f *fleet) small() *cluster { return f.clusters[1] }

func (f *fleet) services() (all []rig.Service) {
	for _, c := range f.clusters {
		all = append(all, c.services()...)
	}
	return all
}

// plan makes the clusters and their instances. One claim in ten has TLS, PROXY
// protocol, source ranges, an extra group and a hostname.
func (f *fleet) plan(claims, largeNodes int) {
	for i := range Clusters {
		c, nodes := &cluster{name: fmt.Sprint("cluster-", i)}, 3
		if i == 0 {
			nodes = largeNodes
		}
		c.nodes = f.account.AddInstances(c.name, nodes)
		for n := range claims / Clusters {
			s := rig.Plain(c.name, n)
			if (i+n)%10 == 9 {
				s = withHostname(rig.Full(c.name, n))
			}
			c.own = append(c.own, s)
		}
		f.clusters = append(f.clusters, c)
	}
	share := func(secret string, owners ...*cluster) {
		for _, c := range owners {
			c.shared = rig.Plain(c.name, 1000)
			c.shared.Name, c.shared.Secret = "shared", secret
		}
	}
	share("the-secret-of-two", f.large(), f.clusters[Clusters-1])
	share("the-secret-of-twenty", f.clusters[1:1+sharers]...)
}

func withHostname(s rig.Service) rig.Service {
	s.Hostname = s.Name + "." + s.Cluster + "." + sandbox.Zone
	return s
}

func (f *fleet) flags() []string {
	// Neither limit is the subject here.
	return append(f.store.flags(), rig.Unpaced, "--call-rate=1000000")
}

// ensureAll makes each Service's claim, several at a time.
func (f *fleet) ensureAll(ctx context.Context, services []rig.Service) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(callers)
	for _, s := range services {
		g.Go(func() error { return ready(f.admin.EnsureLB(ctx, s.Request())) })
	}
	return g.Wait()
}

func ready(reply interface{ GetLb() *lbaasv1.LB }, err error) error {
	if lb := reply.GetLb(); err == nil && (lb.GetState() != lbaasv1.State_STATE_READY || lb.GetDnsName() == "") {
		return fmt.Errorf("%s/%s is %s at %q", lb.GetCluster(), lb.GetName(), lb.GetState(), lb.GetDnsName())
	}
	return err
}

// checkAccount fails unless the account has the fleet's load balancers and no
// others, with as many instances as they should have.
func (f *fleet) checkAccount() error {
	elbs, members := 2, 0
	for _, c := range f.clusters {
		elbs, members = elbs+len(c.own), members+len(c.nodes)*len(c.services())
	}
	state := f.account.State()
	registered := 0
	for _, elb := range state.ELBs {
		registered += len(elb.Instances)
	}
	if len(state.ELBs) != elbs || registered != members {
		return fmt.Errorf("the account has %d ELBs with %d instances in all, and should have %d with %d", len(state.ELBs), registered, elbs, members)
	}
	return nil
}

// expect returns err, or else an error unless a count is as it should be.
func expect(what string, got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("%s: got %d, want %d", what, got, want)
	}
	return err
}
