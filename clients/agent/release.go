package agent

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

var abandonedMetric = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "lbaas_agent_abandoned_total",
	Help: "Services that were let go although their load balancer may be left in AWS.",
})

// release is for a Service that should have no claim. It drops the claim, and
// only then the finalizers.
func (v *visit) release(ctx context.Context) (err error) {
	if !v.ownClaim() && !v.hasFinalizer(finalizer) && !v.inheritsFinalizer() {
		return nil
	}
	// Deleting is for good, and a new leader's cache may be older than the claim.
	if v.svc, err = getService(ctx, v.live, v.key); err != nil || v.serves() {
		return err
	}
	if v.ownClaim() && (v.svc == nil || !v.claimed()) {
		if _, err := v.deleteClaim(ctx, v.claim.GetUid()); err != nil {
			return err
		}
	}
	if v.svc == nil {
		return nil
	}

	finalizers := []string{finalizer}
	if v.inheritsFinalizer() {
		finalizers = append(finalizers, incumbentFinalizer)
	}
	if !wantsLB(v.svc) && (v.claimed() || v.hasFinalizer(finalizer) || v.inheritsFinalizer()) {
		if err := v.dropLB(ctx); err != nil {
			return v.postpone(err)
		}
	}
	v.memo.verdict = verdict{}
	if v.svc.DeletionTimestamp == nil {
		if err := v.clearConditions(ctx); err != nil {
			return err
		}
	}
	return v.removeFinalizers(ctx, finalizers...)
}

// inheritsFinalizer reports whether cloud-provider-aws has left its finalizer to the agent.
func (v *visit) inheritsFinalizer() bool {
	return v.hasFinalizer(incumbentFinalizer) && (v.responsible() || v.readyFor(reasonDeleting))
}

// dropLB deletes the Service's claim. A Service that has none may still have an
// ELB, if it was never adopted or the server lost its store. That ELB is claimed
// in order to be deleted.
func (v *visit) dropLB(ctx context.Context) error {
	if v.claim != nil && v.claim.GetUid() == "" {
		return nil // made by hand, and no UID would protect it
	}
	if v.claimed() {
		return v.dropClaim(ctx)
	}
	found, err := v.deleteClaim(ctx, string(v.svc.UID))
	if found || err != nil || v.readyFor(reasonDeleting) || !v.responsible() || adoptionOf(v.svc) == lbaasv1.Adoption_ADOPTION_SKIPPED {
		return err
	}
	switch err := v.reclaim(ctx); {
	case err == nil:
		return v.dropClaim(ctx)
	case !refused(err) || clusterRefused(err) || status.Code(err) == codes.ResourceExhausted:
		return err
	default:
		v.abandon(ctx, err)
		return nil
	}
}

func (v *visit) reclaim(ctx context.Context) error {
	req, err := v.request(ctx)
	if err != nil {
		return err
	}
	req.Adoption = lbaasv1.Adoption_ADOPTION_REQUIRED // never make one
	return errOf(stored(v.server.EnsureLB(ctx, req)))
}

// dropClaim first notes on the Service that there was a claim, so that a later
// visit which finds none does not go looking for its ELB.
func (v *visit) dropClaim(ctx context.Context) error {
	if !v.readyFor(reasonDeleting) {
		if err := v.show(ctx, standing{reason: reasonDeleting, message: "giving up the load balancer"}); err != nil {
			return err
		}
	}
	return errOf(v.deleteClaim(ctx, string(v.svc.UID)))
}

// deleteClaim succeeds only once AWS has nothing left of the claim.
func (v *visit) deleteClaim(ctx context.Context, uid string) (found bool, _ error) {
	reply, err := v.server.DeleteLB(ctx, &lbaasv1.DeleteLBRequest{
		Cluster: v.cluster, ClusterUid: v.clusterUID, Namespace: v.key.Namespace, Name: v.key.Name, Uid: uid,
	})
	if reply.GetFound() {
		log.FromContext(ctx).Info("Dropped the claim", "uid", uid)
	}
	return reply.GetFound(), err
}

// abandon reports a leak in every way that outlasts the Service.
func (v *visit) abandon(ctx context.Context, cause error) {
	elb := incumbentELB(v.svc)
	if hasAddress(v.svc) {
		elb = v.svc.Status.LoadBalancer.Ingress[0].Hostname
	}
	abandonedMetric.Inc()
	log.FromContext(ctx).Error(cause, "A load balancer may be left in AWS; delete it by hand", "loadBalancer", elb)
	v.tell(v.svc, corev1.EventTypeWarning, reasonAbandoned,
		fmt.Sprintf("if load balancer %s still exists, delete it by hand; lbaas could not take it over to delete it: %s", elb, messageOf(cause)))
}
