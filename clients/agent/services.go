package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// workers is how many Services may wait for the server at once.
const workers = 16

// services is the controller of Services.
type services struct {
	*agent

	nodes        *nodes
	defaultClass bool
	refusals     workqueue.TypedRateLimiter[reconcile.Request] // paces the retries of refused requests

	mu    sync.Mutex
	memos map[client.ObjectKey]*memo
}

// memo is what the agent remembers of a Service.
type memo struct {
	uid     types.UID
	verdict verdict
	told    map[reason]telling

	unmovable      int32 // a health check port that the API server would not give
	unmovableUntil time.Time
}

// visit is one reconcile of one Service.
type visit struct {
	*services

	key   client.ObjectKey
	svc   *corev1.Service // nil if it has gone
	claim *lbaasv1.LB     // nil if there is none
	memo  *memo
	again time.Duration // when to come back unasked, if at all
}

func newServices(a *agent, n *nodes, defaultClass bool) *services {
	return &services{agent: a, nodes: n, defaultClass: defaultClass, refusals: newBackoff(), memos: map[client.ObjectKey]*memo{}}
}

func (s *services) register(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("services").
		For(&corev1.Service{}).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			wake := func(key client.ObjectKey) { q.Add(reconcile.Request{NamespacedName: key}) }
			s.claims.listen(listener{
				reset:   func() { go s.forEach(ctx, wake) },
				changed: func(key client.ObjectKey, _ *lbaasv1.LB) { wake(key) },
			})
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: newBackoff()}).
		Complete(s)
}

func (s *services) forEach(ctx context.Context, do func(client.ObjectKey)) {
	var all corev1.ServiceList
	if err := s.kube.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.Log.Error(err, "Cannot list the cached Services")
	}
	for i := range all.Items {
		do(client.ObjectKeyFromObject(&all.Items[i]))
	}
}

func (s *services) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	svc, err := getService(ctx, s.kube, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	v := &visit{services: s, key: req.NamespacedName, svc: svc, memo: s.memoOf(req, svc)}
	// A write that lost a race needs no retry: the winner's comes through the cache.
	if err := v.run(ctx); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

func (v *visit) run(ctx context.Context) error {
	// Finishing a move needs no server.
	if v.svc != nil && v.svc.Annotations[movingKey] != "" && (v.hasFinalizer(finalizer) || v.responsible()) {
		return v.finishMove(ctx)
	}
	var away error
	switch v.claim, away = v.claims.of(v.key); {
	case away != nil:
		v.wait(away)
		return nil
	case v.serves():
		return v.serve(ctx)
	}
	if wantsLB(v.svc) && (!hasAddress(v.svc) || v.svc.Annotations[adoptKey] != "") {
		if _, whyNot := assigned(v.svc, v.defaultClass); whyNot != "" {
			v.remind(corev1.EventTypeNormal, reasonNotServed, whyNot)
		}
	}
	return v.release(ctx)
}

// serves reports whether the Service should have a claim. One that has had its
// claim stays ours, so that a dropped flag or annotation never deletes or orphans an ELB.
func (v *visit) serves() bool { return wantsLB(v.svc) && v.responsible() }

func (v *visit) responsible() bool {
	ours, _ := assigned(v.svc, v.defaultClass)
	return ours || v.claimed() || v.wasServed()
}

// wasServed goes by the Service alone, since the server may have lost the claim.
func (v *visit) wasServed() bool {
	// A hand-over that never went through can still be called off.
	if v.readyFor(reasonRefused) && (v.hasFinalizer(incumbentFinalizer) || !hasAddress(v.svc)) {
		return false
	}
	return v.hasFinalizer(finalizer) && (hasAddress(v.svc) || v.condition(readyCondition) != nil)
}

// ownClaim reports whether this cluster made the claim, rather than another of its name.
func (v *visit) ownClaim() bool { return v.claim.GetClusterUid() == v.clusterUID }

// claimed reports whether the claim is for this very Service.
func (v *visit) claimed() bool { return v.ownClaim() && v.claim.GetUid() == string(v.svc.UID) }

func (v *visit) revisit(after time.Duration) {
	if after = max(after, time.Millisecond); v.again == 0 || after < v.again {
		v.again = after
	}
}

// memoOf needs no lock past its return, since a Service has one visit at a time.
func (s *services) memoOf(req reconcile.Request, svc *corev1.Service) *memo {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.memos[req.NamespacedName]
	if svc != nil && m != nil && m.uid == svc.UID {
		return m
	}
	delete(s.memos, req.NamespacedName)
	s.refusals.Forget(req)
	m = &memo{told: map[reason]telling{}}
	if svc != nil && (svc.Spec.Type == corev1.ServiceTypeLoadBalancer || len(svc.Finalizers) > 0) {
		m.uid, s.memos[req.NamespacedName] = svc.UID, m
	}
	return m
}

func getService(ctx context.Context, from client.Reader, key client.ObjectKey) (*corev1.Service, error) {
	var svc corev1.Service
	if err := from.Get(ctx, key, &svc); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &svc, nil
}

// patch edits the Service, unless it has changed since it was read.
func (v *visit) patch(ctx context.Context, edit func(*corev1.Service)) error {
	edited := v.svc.DeepCopy()
	edit(edited)
	if err := v.kube.Patch(ctx, edited, unlessChanged(v.svc)); err != nil {
		return err
	}
	v.svc = edited
	return nil
}

func unlessChanged(svc *corev1.Service) client.Patch {
	return client.MergeFromWithOptions(svc, client.MergeFromWithOptimisticLock{})
}

func (v *visit) hasFinalizer(name string) bool {
	return v.svc != nil && slices.Contains(v.svc.Finalizers, name)
}

func (v *visit) addFinalizer(ctx context.Context) error {
	if v.hasFinalizer(finalizer) {
		return nil
	}
	return v.patch(ctx, func(svc *corev1.Service) { svc.Finalizers = append(svc.Finalizers, finalizer) })
}

func (v *visit) removeFinalizers(ctx context.Context, names ...string) error {
	if !slices.ContainsFunc(names, v.hasFinalizer) {
		return nil
	}
	return v.patch(ctx, func(svc *corev1.Service) {
		svc.Finalizers = slices.DeleteFunc(svc.Finalizers, func(name string) bool { return slices.Contains(names, name) })
	})
}
