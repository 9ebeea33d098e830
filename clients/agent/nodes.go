package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// nodes keeps the server's node list up to date. The list has only the labels
// that some claim selects on, so that other labels' changes cost no call.
type nodes struct {
	*agent

	sent atomic.Pointer[sentNodes] // nil if the server may have no list

	sending  sync.Mutex
	failure  error
	failedAt time.Time
	reported sets.Set[types.UID] // Nodes that are no instances
}

type sentNodes struct {
	connection int
	labels     sets.Set[string]
	digest     digest
}

func (n *nodes) register(mgr manager.Manager) error {
	// One request stands for the whole list, so changes made during a call share the next.
	var list reconcile.Request
	matters := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, is := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
		return excluded(was) != excluded(is) || was.Spec.ProviderID != is.Spec.ProviderID || !maps.Equal(was.Labels, is.Labels)
	}}
	return builder.ControllerManagedBy(mgr).Named("nodes").
		Watches(&corev1.Node{},
			handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{list} }),
			builder.WithPredicates(matters)).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			n.claims.listen(listener{
				reset: func() { q.Add(list) },
				changed: func(_ client.ObjectKey, claim *lbaasv1.LB) {
					// No Service announces the selector of a claim made by hand.
					if len(claim.GetSettings().GetNodeLabels()) > 0 {
						q.Add(list)
					}
				},
			})
			return nil
		})).
		WithOptions(controller.Options{RateLimiter: newBackoff()}).
		Complete(n)
}

func (n *nodes) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	connection, away := n.claims.connection()
	if away != nil {
		return reconcile.Result{}, nil // the next connect wakes the controller
	}
	n.sending.Lock()
	defer n.sending.Unlock()
	return reconcile.Result{}, n.send(ctx, connection)
}

// prepare returns once the server has a node list with the labels that svc selects on.
func (n *nodes) prepare(ctx context.Context, svc *corev1.Service) error {
	connection, away := n.claims.connection()
	covered := func() bool {
		sent := n.sent.Load()
		return sent != nil && sent.connection == connection && sent.labels.HasAll(selectedLabels(svc)...)
	}
	if away != nil || covered() {
		return away
	}
	n.sending.Lock()
	defer n.sending.Unlock()
	switch {
	case covered():
		return nil
	case n.failure != nil && time.Since(n.failedAt) < time.Second:
		return n.failure // one answer does for all the Services that wait
	}
	return n.send(ctx, connection)
}

// forget has the list sent again before the next claim.
func (n *nodes) forget() { n.sent.Store(nil) }

// send needs n.sending. Its reads wait for the cache to be synced.
func (n *nodes) send(ctx context.Context, connection int) error {
	labels, err := n.labelsInUse(ctx)
	if err != nil {
		return err
	}
	var all corev1.NodeList
	if err := n.kube.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	list, strangers := nodeList(all.Items, labels)
	n.report(strangers)

	// Services wait for this call, so it must not wait for the slowest ELB.
	req := &lbaasv1.SetNodesRequest{Cluster: n.cluster, ClusterUid: n.clusterUID, Nodes: list, NoWait: true}
	next := &sentNodes{connection, labels, digestOf(req)}
	if last := n.sent.Load(); last == nil || last.connection != connection || last.digest != next.digest {
		reply, err := n.server.SetNodes(ctx, req)
		if n.failure, n.failedAt = err, time.Now(); err != nil {
			n.forget() // a call that timed out may have been stored
			return err
		}
		log.FromContext(ctx).Info("Sent the nodes", "count", len(list), "warnings", reply.GetWarnings())
	}
	n.sent.Store(next)
	return nil
}

// labelsInUse counts the claims too: one whose edit was refused keeps its old selector.
func (n *nodes) labelsInUse(ctx context.Context) (sets.Set[string], error) {
	var all corev1.ServiceList
	err := n.kube.List(ctx, &all, client.UnsafeDisableDeepCopy)
	labels := sets.New[string]()
	for i := range all.Items {
		labels.Insert(selectedLabels(&all.Items[i])...)
	}
	for _, claim := range n.claims.all() {
		labels.Insert(slices.Collect(maps.Keys(claim.GetSettings().GetNodeLabels()))...)
	}
	return labels, err
}

func (n *nodes) report(strangers []*corev1.Node) {
	reported := sets.New[types.UID]()
	for _, node := range strangers {
		reported.Insert(node.UID)
		if !n.reported.Has(node.UID) {
			n.tell(node, corev1.EventTypeWarning, reasonNodeSkipped,
				"spec.providerID names no EC2 instance, so the node gets no traffic from load balancers until it does")
		}
	}
	n.reported = reported
}
