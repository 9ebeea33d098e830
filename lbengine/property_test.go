package lbengine_test

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

var (
	seeds     = flag.Uint64("seeds", 0, "how many seeds each random test tries, in place of its few")
	firstSeed = flag.Uint64("first-seed", 0, "the seed to begin with")
)

func seedsToTry(few uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range cmp.Or(*seeds, few) {
			if !yield(*firstSeed + i) {
				return
			}
		}
	}
}

// After any history, AWS is as a fresh create of the final claims would have it,
// a repeat writes nothing, and deleting everything leaves nothing.
func TestHistoryLeavesNoTrace(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) { testHistories(t, k, false) })
}

// The same holds if changes break off half-way, and the next ones build on the ruins.
func TestHistoryWithMishapsLeavesNoTrace(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) { testHistories(t, k, true) })
}

func testHistories(t *testing.T, k kind, unlucky bool) {
	for seed := range seedsToTry(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			scenario(t, func(f *fixture) {
				h := history{fixture: f, kind: k, unlucky: unlucky, Rand: rand.New(rand.NewPCG(seed, 0)), claims: map[model.ClaimKey]claim{}}
				extras := addExtras(f.aws)
				if seed%2 == 1 {
					f.aws.SetLatency(30 * time.Millisecond)
					f.aws.SetReadLag(2 * time.Second)
					f.aws.SetGroupHold(30 * time.Second)
					f.aws.SetThrottling(true)
					f.aws.SetWarmUp(20 * time.Second)
				}
				for range 25 {
					h.step(extras)
				}
				final := model.Map(slices.SortedFunc(maps.Keys(h.claims), model.ClaimKey.Compare), func(k model.ClaimKey) claim { return h.claims[k] })
				f.sweep()
				f.sweep()
				if unlucky {
					f.advance(7 * time.Minute) // retries have backed off
				}

				fresh := newFixture(f.T, newSandbox(f.T), "lbaas")
				addExtras(fresh.aws)
				seeded := fresh.aws.State()
				for cluster, ids := range h.nodes {
					fresh.setNodes(cluster, ids...)
				}
				for _, c := range final {
					fresh.ensure(c)
				}
				equal(f, "AWS", f.shape(final), fresh.shape(final))

				equal(f, "writes of a repeat", f.writes(func() {
					f.restart()
					for _, c := range final {
						equal(f, "state", f.ensure(c).State, ready)
					}
					f.sweep()
				}), nil)

				for _, c := range final {
					f.delete(c)
				}
				f.sweep()
				equal(f, "AWS after deleting all", f.aws.State(), seeded)
			})
		})
	}
}

// extras are things in AWS, beyond the seeded ones, that claims can name.
type extras struct{ groups, subnets, certificates []string }

func addExtras(aws *sandbox.Sandbox) (x extras) {
	for i := range 4 {
		x.groups = append(x.groups, aws.AddGroup(sandbox.Group{Name: fmt.Sprint("extra-", i)}))
	}
	x.subnets = []string{aws.AddSubnet(sandbox.Subnet{Public: true})}
	x.certificates = []string{sandbox.Certificate, sandbox.SecondCertificate, aws.AddCertificate()}
	aws.AddZone("example.com", true)
	return x
}

type history struct {
	*fixture
	*rand.Rand
	kind    kind
	unlucky bool

	claims map[model.ClaimKey]claim
	nodes  map[string][]string
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// step does one random thing. The Service "shared" is one LB for both clusters.
func (h *history) step(x extras) {
	cluster, name := pick(h.Rand, "blue", "green"), pick(h.Rand, "public", "private", "shared", "shared")
	switch c := web(cluster).named(name); h.IntN(10) {
	case 0:
		h.restart()
	case 1:
		h.advance(time.Duration(h.IntN(90)) * time.Second)
	case 2:
		if h.nodes == nil {
			h.nodes = map[string][]string{}
		}
		h.nodes[cluster] = model.Map(h.Perm(3)[:1+h.IntN(3)], func(i int) string { return sandbox.Nodes(cluster)[i] })
		list := model.Map(h.nodes[cluster], func(id string) model.Node { return model.Node{InstanceID: id} })
		h.call(func() (bool, error) {
			reply, err := h.engine.SetNodes(h.Context(), model.Caller{Key: model.ClaimKey{Cluster: cluster}}, list)
			return reply != nil, err
		})
	case 3, 4:
		h.call(func() (bool, error) {
			_, err := h.engine.Delete(h.Context(), c.deletion())
			return !h.life.over.Load(), err
		})
		delete(h.claims, c.key())
	default:
		c = h.configure(c, x)
		// The owners of a shared LB make a change one after the other.
		var owners []string
		for _, other := range []string{"blue", "green"} {
			if _, owns := h.claims[web(other).named(name).key()]; owns && name == "shared" {
				owners = append(owners, other)
			}
		}
		for _, owner := range append(owners, model.Without([]string{cluster}, owners)...) {
			own := c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Cluster = owner })
			own = own.with("hostname", pick(h.Rand, "", owner+name+".example.com", "*."+owner+name+".example.com,b."+owner+name+".example.com"))
			if h.kind == nlb {
				own = own.edit(func(r *lbaasv1.EnsureLBRequest) {
					shift := pick[int32](h.Rand, 0, 100)
					for _, port := range r.Ports {
						port.NodePort += shift
					}
				})
			}
			h.call(func() (bool, error) {
				reply, err := h.try(own)
				return reply != nil, err
			})
			h.claims[own.key()] = own
		}
	}
}

// call makes a call that must succeed, unless the history is unlucky. Then one of
// its writes may go wrong, and it is made again only if it may not have been stored.
func (h *history) call(do func() (stored bool, _ error)) {
	h.Helper()
	if !h.unlucky {
		_, err := do()
		h.check(err)
		return
	}
	_, mend := h.strike(1+h.IntN(16), randomMishap(h.Rand))
	stored, _ := do()
	if mend(); h.life.over.Load() {
		h.restart()
	}
	for tries := 0; !stored; tries++ {
		var err error
		if stored, err = do(); stored {
			return
		}
		if model.KindOf(err) != model.Unavailable || tries == 10 {
			h.Fatal(err)
		}
		h.advance(10 * time.Second) // a name is not free until its last NLB has gone
	}
}

func (h *history) configure(c claim, x extras) claim {
	c = c.ports(pick(h.Rand, []int32{80, 30080}, []int32{80, 31080}, []int32{80, 30080, 443, 30443}, []int32{443, 30080, 80, 30443}, []int32{443, 30443})...)
	switch c.Name {
	case "private":
		c = c.with("internal", "true")
	case "shared":
		c = c.with("load-balancer-secret", aSecret)
	}
	choices := [][]string{
		{"ssl-cert", sandbox.Certificate, sandbox.SecondCertificate},
		{"backend-protocol", "http", "https", "ssl"},
		{"ssl-negotiation-policy", "ELBSecurityPolicy-TLS-1-1-2017-01", "ELBSecurityPolicy-2016-08"},
		{"proxy-protocol", "*"},
		{"connection-idle-timeout", "30", "900"},
		{"connection-draining-enabled", "false"},
		{"cross-zone-load-balancing-enabled", "true"},
		{"healthcheck-interval", "7", "20"},
		{"additional-resource-tags", "team=a", "team=b,env=prod"},
		{"extra-security-groups", x.groups[0], strings.Join(x.groups[:3], ",")},
	}
	if h.kind == nlb {
		c = h.configureNLB(c, x)
	} else {
		choices = append(choices, []string{"subnets", x.subnets[0], x.subnets[0] + "," + sandbox.PublicSubnets()[1]})
	}
	for _, options := range choices {
		if h.IntN(3) == 0 {
			c = c.with(options[0], pick(h.Rand, options[1:]...))
		}
	}
	switch h.IntN(6) {
	case 0:
		c = c.with("security-groups", sandbox.OfficeGroup)
	case 1:
		c = c.with("extra-security-groups", strings.Join(x.groups, ","))
	case 2:
		c = c.from("10.0.0.0/8", pick(h.Rand, "192.0.2.0/24", "198.51.100.0/24"))
	case 3:
		c = c.with("access-log-enabled", "true", "access-log-s3-bucket-name", "logs", "access-log-s3-bucket-prefix", pick(h.Rand, "", "edge"))
	}
	return c
}

// configureNLB adds what only an NLB has. Its subnet in a zone never changes.
func (h *history) configureNLB(c claim, x extras) claim {
	subnets := sandbox.PublicSubnets()
	if c.Name == "private" {
		subnets = sandbox.PrivateSubnets()
	} else {
		c = c.with("name", c.Name+"-"+map[string]string{"public": c.Cluster, "shared": "all"}[c.Name])
	}
	c = c.as(nlb).with("subnets", strings.Join(pick(h.Rand, subnets, subnets, subnets[:1], subnets[1:]), ","))
	secure := fmt.Sprint(c.Ports[len(c.Ports)-1].Port)
	switch first := c.Ports[0]; h.IntN(5) {
	case 0:
		c = c.udp(53, 30053)
	case 1:
		c = c.ports(8443, 30443).udp(first.Port, first.NodePort)
		secure = "8443"
	case 2:
		c = c.ports(8443, 30443, first.Port, first.NodePort).udp(first.Port, first.NodePort)
		secure = "8443"
	case 3:
		c = c.with("target-group-attributes", preserveKey+"=false")
	}
	if h.IntN(2) == 0 {
		some := model.Map(h.Perm(3)[:1+h.IntN(3)], func(i int) string { return x.certificates[i] })
		c = c.with("ssl-cert", strings.Join(some, ","), "backend-protocol", pick(h.Rand, "tcp", "ssl"))
	}
	return c.with("ssl-ports", secure, "healthcheck-protocol", pick(h.Rand, "", "", "http"))
}
