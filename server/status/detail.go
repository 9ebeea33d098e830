package status

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	// healthPatience is how long a visitor waits for AWS, before getting the page without it.
	healthPatience = 5 * time.Second
	nodesInView    = 8
)

// detail is one claim's load balancer.
type detail struct {
	*lbaasv1.LB

	Events   []*lbaasv1.Event // newest first
	Clusters []owner
	Held     []heldChange
	Nodes    []nodeGroup
	Healthy  int
	NoHealth string // why AWS could not be asked
}

type owner struct {
	*lbaasv1.Owner

	Cluster, Service string // the API withholds the Service from other clusters
}

type heldChange struct {
	*lbaasv1.Difference

	Claim string
}

// nodeGroup is the nodes of one cluster, the worst first. Without health, or for
// nodes that no claim put there, the cluster is not known.
type nodeGroup struct {
	Cluster     string
	Shown, More []node
}

type node struct {
	ID, Cluster, State, Reason string
	Health                     health
}

type health int

const (
	unhealthy health = iota
	unknown
	healthy
)

func (h health) String() string { return [...]string{"unhealthy", "unknown", "healthy"}[h] }

func (s *site) detail(ctx context.Context, r *http.Request) (page, error) {
	part := func(name string) string { return strings.ToValidUTF8(r.PathValue(name), "\ufffd") } // as protobuf requires
	describe := func(ctx context.Context, live bool) (*lbaasv1.DescribeLBResponse, error) {
		return s.api.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: part("cluster"), Namespace: part("namespace"), Name: part("name"), Live: live})
	}
	reply, err := describe(ctx, false)
	if err != nil {
		return page{}, err
	}
	// The page is needed most when AWS is failing, so it does not depend on this.
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	live, err := describe(ctx, true)
	d := newDetail(cmp.Or(live, reply))
	if err != nil {
		d.NoHealth = status.Convert(err).Message()
	}
	return page{template: detailTemplate, Title: claimOf(d.LB), Body: d}, nil
}

func newDetail(reply *lbaasv1.DescribeLBResponse) *detail {
	d := &detail{LB: reply.GetLb(), Events: reply.GetEvents()}
	slices.Reverse(d.Events)
	for _, o := range d.GetOwners() {
		cluster, service, _ := strings.Cut(o.GetClaim(), "/")
		d.Clusters = append(d.Clusters, owner{o, cluster, service})
		for _, difference := range o.GetDifferences() {
			d.Held = append(d.Held, heldChange{difference, o.GetClaim()})
		}
	}
	byCluster := map[string][]node{}
	for _, n := range nodesOf(d.LB) {
		if byCluster[n.Cluster] = append(byCluster[n.Cluster], n); n.Health == healthy {
			d.Healthy++
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		nodes := byCluster[cluster]
		inView := min(len(nodes), max(1, nodesInView/len(byCluster)))
		d.Nodes = append(d.Nodes, nodeGroup{cluster, nodes[:inView], nodes[inView:]})
	}
	return d
}

func nodesOf(lb *lbaasv1.LB) (nodes []node) {
	verdicts := map[string]*lbaasv1.InstanceHealth{}
	for _, h := range lb.GetInstanceHealth() {
		verdicts[h.GetInstanceId()] = h
	}
	for _, id := range lb.GetInstanceIds() {
		n := node{ID: id, Cluster: verdicts[id].GetCluster(), State: cmp.Or(verdicts[id].GetState(), "Unknown"), Reason: verdicts[id].GetReason(), Health: unknown}
		switch n.State {
		case "InService":
			n.Health = healthy
		case "OutOfService":
			n.Health = unhealthy
		}
		nodes = append(nodes, n)
	}
	slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Compare(a.Health, b.Health) })
	return nodes
}
