package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const maxReconnectDelay = 5 * time.Second

var errConnecting = errors.New("the agent is still connecting")

var connectedMetric = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "lbaas_agent_connected",
	Help: "1 while the agent is watching the lbaas server.",
})

// claims mirrors the cluster's claims on the server. A claim that is being
// deleted counts as gone.
type claims struct {
	server  *clients.Client
	cluster string

	mu        sync.Mutex
	byService map[client.ObjectKey]*lbaasv1.LB
	connects  int
	away      error // why the mirror cannot be trusted now
	listeners []listener
}

// A listener is called with the mirror locked, and must not block.
type listener struct {
	// reset follows each connect, and each new reason for being away.
	reset   func()
	changed func(client.ObjectKey, *lbaasv1.LB) // nil if the claim has gone
}

func newClaims(server *clients.Client, cluster string) *claims {
	return &claims{server: server, cluster: cluster, away: errConnecting}
}

// NeedLeaderElection is false, so that a standby's readiness shows that it could take over.
func (*claims) NeedLeaderElection() bool { return false }

// Start keeps the mirror up to date until ctx ends.
func (c *claims) Start(ctx context.Context) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxReconnectDelay
	for ctx.Err() == nil {
		if err := c.watch(ctx, pauses.Reset); ctx.Err() == nil {
			observeCall("WatchLBs", err)
			c.lose(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
	return nil
}

func (c *claims) watch(ctx context.Context, onSynced func()) error {
	// No one sees this map until it is complete.
	fresh := map[client.ObjectKey]*lbaasv1.LB{}
	for event, err := range c.server.Watch(ctx, &lbaasv1.WatchLBsRequest{Cluster: c.cluster, OmitInstanceIds: true}) {
		switch {
		case err != nil:
			return err
		case event.GetType() == lbaasv1.WatchLBsResponse_TYPE_SYNCED:
			c.connect(fresh)
			onSynced()
		default:
			c.apply(fresh, event)
		}
	}
	return nil
}

func (c *claims) apply(mirror map[client.ObjectKey]*lbaasv1.LB, event *lbaasv1.WatchLBsResponse) {
	lb := trimClaim(event.GetLb())
	key := client.ObjectKey{Namespace: lb.Namespace, Name: lb.Name}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case event.GetType() == lbaasv1.WatchLBsResponse_TYPE_DELETED, lb.State == lbaasv1.State_STATE_DELETING:
		delete(mirror, key)
	case proto.Equal(mirror[key], lb):
		return
	default:
		mirror[key] = lb
	}
	if c.away == nil {
		for _, l := range c.listeners {
			l.changed(key, mirror[key])
		}
	}
}

// trimClaim keeps what the agent reads.
func trimClaim(lb *lbaasv1.LB) *lbaasv1.LB {
	return &lbaasv1.LB{
		Cluster: lb.GetCluster(), Namespace: lb.GetNamespace(), Name: lb.GetName(),
		Uid: lb.GetUid(), ClusterUid: lb.GetClusterUid(), Etag: lb.GetEtag(),
		State: lb.GetState(), Restored: lb.GetRestored(), AwsName: lb.GetAwsName(), DnsName: lb.GetDnsName(),
		Owners: lb.GetOwners(), Problems: lb.GetProblems(),
		Settings: &lbaasv1.Settings{NodeLabels: lb.GetSettings().GetNodeLabels()},
	}
}

func (c *claims) connect(mirror map[client.ObjectKey]*lbaasv1.LB) {
	c.mu.Lock()
	defer c.mu.Unlock()
	log.Log.Info("Watching the lbaas server", "claims", len(mirror))
	connectedMetric.Set(1)
	c.byService, c.away = mirror, nil
	c.connects++
	for _, l := range c.listeners {
		c.replay(l)
	}
}

func (c *claims) lose(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.away != nil && messageOf(c.away) == messageOf(err) {
		return
	}
	log.Log.Error(err, "Cannot watch the lbaas server; retrying")
	connectedMetric.Set(0)
	c.byService, c.away = nil, err
	for _, l := range c.listeners {
		l.reset()
	}
}

// listen tells l of every claim, and from then on of every change.
func (c *claims) listen(l listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, l)
	c.replay(l)
}

func (c *claims) replay(l listener) {
	l.reset()
	for key, claim := range c.byService {
		l.changed(key, claim)
	}
}

// connection returns a number that changes with each connect, or why the server is away.
func (c *claims) connection() (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.connects, c.away
}

// of returns a Service's claim, nil if it has none, or why the server is away.
func (c *claims) of(key client.ObjectKey) (*lbaasv1.LB, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byService[key], c.away
}

func (c *claims) empty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.byService) == 0
}

func (c *claims) all() []*lbaasv1.LB {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.byService))
}
