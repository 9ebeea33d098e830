package versus

import (
	"context"
	"fmt"
	"time"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// Both clusters are seeded in the sandbox.
const blue, green = "blue", "green"

// A Case is a row of the table.
type Case struct {
	Name, title string
	// given is what exists before the clock starts, beside one Service that has
	// warmed the caches.
	given []rig.Service
	// stopped has the product stopped before the clock starts.
	stopped bool
	do      step
	// bound is the least time in which AWS's buckets admit the writes that no
	// product can do without.
	bound time.Duration
	// behind, if set, starts lead before do, and is given up once do has ended.
	// Such a case is run only with AWS's rates on.
	behind step
	lead   time.Duration
}

type step func(context.Context, *site) error

// Cases returns all cases, with n load balancers in the bulk ones.
func Cases(n int) []Case {
	var many []rig.Service
	for i := range n {
		many = append(many, rig.Plain(blue, i+1))
	}
	plain, full, nlb := rig.Plain(blue, 1), rig.Full(blue, 1), rig.Plain(blue, 1)
	newCertificate, newRanges := full, full
	newCertificate.Certificate = sandbox.SecondCertificate
	newRanges.Ranges = []string{full.Ranges[0], "10.0.0.0/8"}
	nlb.NLB = true
	// With the one that warms the caches, these make n.
	others := many[1:]
	// AWS's buckets for CreateLoadBalancer and for RegisterInstancesWithLoadBalancer.
	creates, registers := drain(n, 10, 0.2), drain(n, 20, 4)

	return []Case{
		{Name: "create", title: "Create, plain", do: apply(plain)},
		{Name: "create-full", title: "Create with TLS, PROXY, ranges, extra group", do: apply(full)},
		{Name: "unchanged", title: "Unchanged request", given: []rig.Service{plain}, do: apply(plain)},
		{Name: "certificate", title: "Certificate change", given: []rig.Service{full}, do: apply(newCertificate)},
		{Name: "ranges", title: "Source-range change", given: []rig.Service{full}, do: apply(newRanges)},
		{Name: "node", title: fmt.Sprintf("Add a node to %d LBs", n), given: others, do: addNode(blue), bound: registers},
		{Name: "restart", title: fmt.Sprintf("Restart with %d LBs", n), given: others, stopped: true, do: resume},
		{Name: "delete", title: "Delete", given: []rig.Service{plain}, do: remove(plain)},
		{Name: "nlb", title: "Create an NLB", do: apply(nlb)},
		{Name: "create-many", title: fmt.Sprint("Create ", n), do: apply(many...), bound: creates},
		// With 50, it begins once the burst is spent, midway between two tokens.
		{
			Name: "create-behind", title: fmt.Sprint("Create, behind another cluster's ", n), given: []rig.Service{rig.Plain(green, 0)},
			do: apply(rig.Plain(green, 1)), behind: apply(many...), lead: creates * 17 / 80,
		},
		{
			Name: "node-behind", title: fmt.Sprint("Add a node, behind another cluster's ", n), given: append([]rig.Service{rig.Plain(green, 0)}, others...),
			do: addNode(green), behind: addNode(blue), lead: registers / 4,
		},
	}
}

// drain returns how long a full token bucket takes to admit n calls.
func drain(n, burst int, perSecond float64) time.Duration {
	return time.Duration(float64(max(0, n-burst)) / perSecond * float64(time.Second))
}

func apply(services ...rig.Service) step {
	return func(ctx context.Context, s *site) error { return s.apply(ctx, services) }
}

func remove(service rig.Service) step {
	return func(ctx context.Context, s *site) error { return s.remove(ctx, service) }
}

func addNode(cluster string) step {
	return func(ctx context.Context, s *site) error { return s.addNode(ctx, cluster) }
}

func resume(ctx context.Context, s *site) error { return s.resume(ctx) }
