package replicas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// absent is the node port of a claim that does not exist.
const absent = 0

func request(name string, nodePort int32) *lbaasv1.EnsureLBRequest {
	return &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "shop", Name: name,
		Ports: []*lbaasv1.Port{{Port: 80, NodePort: nodePort}}, InstanceIds: sandbox.Nodes("blue"),
	}
}

// claim is what its one caller knows of a claim. Node ports tell its versions apart.
type claim struct {
	name string
	// possible is the last acknowledged node port, and those asked for since with no answer.
	possible []int32
	address  string // as acknowledged, unless a delete has been sent since
}

// load is callers that make, change and delete their own claims.
type load struct {
	d            *deployment
	claims       [][]*claim // by caller
	parked       []*claim   // still checked, but no longer sent
	named        int
	random       []*rand.Rand
	acknowledged atomic.Int64
	unanswered   atomic.Int64
}

func (d *deployment) newLoad() *load {
	l := &load{d: d, claims: make([][]*claim, 6)}
	for caller := range l.claims {
		l.random = append(l.random, rand.New(rand.NewPCG(1, uint64(caller))))
		for range 4 {
			l.claims[caller] = append(l.claims[caller], l.newClaim())
		}
	}
	return l
}

func (l *load) newClaim() *claim {
	l.named++
	return &claim{name: fmt.Sprint("web-", l.named), possible: []int32{absent}}
}

// park replaces the claims whose create or delete got no answer. A restarted
// server waits out AWS's read lag for those, and their callers would wait with it.
func (l *load) park() {
	for _, claims := range l.claims {
		for i, c := range claims {
			if len(c.possible) > 1 && c.address == "" {
				l.parked, claims[i] = append(l.parked, c), l.newClaim()
			}
		}
	}
}

// deleteParked keeps the account from filling up.
func (l *load) deleteParked(server *clients.Client) {
	var callers sync.WaitGroup
	for _, c := range l.parked {
		if !slices.Equal(c.possible, []int32{absent}) {
			callers.Go(func() { l.send(l.d.Context(), server, c, absent) })
		}
	}
	callers.Wait()
}

// start has the callers send to the servers, until the function returned is called.
func (l *load) start(servers ...*clients.Client) (stop func()) {
	ctx, cancel := context.WithCancel(l.d.Context())
	var callers sync.WaitGroup
	for caller, claims := range l.claims {
		callers.Go(func() {
			for random := l.random[caller]; ctx.Err() == nil; {
				c, nodePort := claims[random.IntN(len(claims))], 30000+random.Int32N(2000)
				if random.IntN(4) == 0 {
					nodePort = absent
				}
				if !l.send(ctx, servers[caller%len(servers)], c, nodePort) {
					select { // as any client backs off
					case <-ctx.Done():
					case <-time.After(100 * time.Millisecond):
					}
				}
			}
		})
	}
	stop = func() { cancel(); callers.Wait() }
	l.d.Cleanup(stop)
	return stop
}

func (l *load) send(ctx context.Context, server *clients.Client, c *claim, nodePort int32) (answered bool) {
	var reply *lbaasv1.EnsureLBResponse
	var err error
	if nodePort == absent {
		c.address = ""
		_, err = server.DeleteLB(ctx, &lbaasv1.DeleteLBRequest{Cluster: "blue", Namespace: "shop", Name: c.name})
	} else {
		reply, err = server.EnsureLB(ctx, request(c.name, nodePort))
	}
	if err != nil {
		if code := status.Code(err); code != codes.Unavailable && code != codes.Canceled {
			l.d.Errorf("%s: %v", c.name, err)
		}
		c.possible = append(c.possible, nodePort)
		l.unanswered.Add(1)
		return false
	}
	address := reply.GetLb().GetDnsName()
	if c.address != "" && c.address != address {
		l.d.Errorf("%s moved from %s to %s", c.name, c.address, address)
	}
	c.possible, c.address = []int32{nodePort}, address
	l.acknowledged.Add(1)
	return true
}

// progress waits until n more calls have been acknowledged.
func (l *load) progress(n int64) {
	l.d.Helper()
	goal := l.acknowledged.Load() + n
	l.d.eventually(func() error {
		if l.acknowledged.Load() < goal {
			return errors.New("too few calls are acknowledged")
		}
		return nil
	})
}

func (l *load) list(server *clients.Client) map[string]*lbaasv1.LB {
	l.d.Helper()
	lbs := map[string]*lbaasv1.LB{}
	for lb, err := range server.LBs(l.d.Context(), "") {
		rig.Check(l.d, err)
		if lb.GetState() != lbaasv1.State_STATE_DELETING { // a tombstone, and no claim
			lbs[lb.GetName()] = lb
		}
	}
	return lbs
}

func nodePortOf(lb *lbaasv1.LB) int32 {
	for _, listener := range lb.GetSettings().GetListeners() {
		return listener.GetNodePort()
	}
	return absent
}

// verifyClaims checks, while the callers are stopped, that the server has kept
// every acknowledged change. It returns the claims' LBs.
func (l *load) verifyClaims(server *clients.Client) map[string]*lbaasv1.LB {
	l.d.Helper()
	lbs := l.list(server)
	for _, c := range append(slices.Concat(l.claims...), l.parked...) {
		if got := nodePortOf(lbs[c.name]); !slices.Contains(c.possible, got) {
			l.d.Fatalf("%s has node port %d, want one of %v", c.name, got, c.possible)
		}
	}
	return lbs
}

// verify also checks that AWS comes to hold one ELB for each claim, and no other.
func (l *load) verify(server *clients.Client) {
	l.d.Helper()
	l.d.eventually(func() error {
		lbs := l.verifyClaims(server)
		var want, got []string
		for _, c := range append(slices.Concat(l.claims...), l.parked...) {
			if lb := lbs[c.name]; lb != nil {
				want = append(want, fmt.Sprint(cmp.Or(c.address, lb.GetDnsName()), " ", nodePortOf(lb), " blue/shop/", c.name))
			}
		}
		for _, elb := range l.d.aws.State().ELBs {
			words := []string{elb.DNSName, fmt.Sprint(elb.Listeners[80].InstancePort)}
			for key, owner := range elb.Tags {
				if strings.HasPrefix(key, "lbaas/owner/") {
					words = append(words, owner)
				}
			}
			got = append(got, strings.Join(words, " "))
		}
		return rig.Same("ELBs", got, want)
	})
}

func (l *load) report() {
	l.d.Helper()
	l.d.Logf("%d calls were acknowledged, and %d got no answer", l.acknowledged.Load(), l.unanswered.Load())
}
