package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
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
		if err := v.delete(ctx, v.deletion(v.claim.GetUid())); err != nil {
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
	return v.hasFinalizer(incumbentFinalizer) && v.responsible() && !contested(v.svc, v.defaultClass)
}

// dropLB gives up the Service's ELB. It may have one without a claim, if it was
// never adopted or the server lost its store.
func (v *visit) dropLB(ctx context.Context) error {
	if v.claim != nil && v.claim.GetUid() == "" {
		return nil // made by hand, and no UID would protect it
	}
	// The condition tells a later visit that an ELB which is missing is no leak.
	if !v.readyFor(reasonDeleting) {
		if found, err := v.findLB(ctx); !found {
			return err
		}
		if err := v.show(ctx, standing{reason: reasonDeleting, message: "giving up the load balancer"}); err != nil {
			return err
		}
	}
	req := v.deletion(string(v.svc.UID))
	req.Unclaimed = !mayRetain(v.svc)
	return v.delete(ctx, req)
}

// findLB reports whether the Service has an ELB that a delete would do right by.
func (v *visit) findLB(ctx context.Context) (bool, error) {
	if v.claimed() {
		return true, nil
	}
	trial := v.deletion(string(v.svc.UID))
	trial.Unclaimed, trial.DryRun = true, true
	switch reply, err := stored(v.server.DeleteLB(ctx, trial)); {
	case err != nil:
		return false, err
	case !reply.GetFound():
		if v.responsible() && adoptionOf(v.svc) != lbaasv1.Adoption_ADOPTION_SKIPPED {
			v.abandon(ctx, "lbaas finds no load balancer whose tags name this cluster and this Service; if it still exists, delete it by hand")
		}
		return false, nil
	case !mayRetain(v.svc):
		return true, nil
	}
	err := v.reclaim(ctx)
	if refused(err) && !clusterRefused(err) {
		v.abandon(ctx, fmt.Sprintf("the Service has %s, but no claim, and was refused one (%s); delete it by hand once it is not wanted", retainKey, messageOf(err)))
		return false, nil
	}
	return err == nil, err
}

// reclaim is for an ELB that is to be retained, which the server learns only from a claim.
func (v *visit) reclaim(ctx context.Context) error {
	req, err := v.request(ctx)
	if err != nil {
		return err
	}
	req.Adoption = lbaasv1.Adoption_ADOPTION_REQUIRED // never make one
	return errOf(stored(v.server.EnsureLB(ctx, req)))
}

func (v *visit) deletion(uid string) *lbaasv1.DeleteLBRequest {
	return &lbaasv1.DeleteLBRequest{Cluster: v.cluster, ClusterUid: v.clusterUID, Namespace: v.key.Namespace, Name: v.key.Name, Uid: uid}
}

// delete succeeds only once AWS has nothing left of the claim.
func (v *visit) delete(ctx context.Context, req *lbaasv1.DeleteLBRequest) error {
	reply, err := v.server.DeleteLB(ctx, req)
	if reply.GetFound() {
		log.FromContext(ctx).Info("Dropped the claim", "uid", req.GetUid())
	}
	return err
}

// abandon reports a leak in every way that outlasts the Service.
func (v *visit) abandon(ctx context.Context, why string) {
	elb := "the load balancer"
	if hasAddress(v.svc) {
		elb = "load balancer " + v.svc.Status.LoadBalancer.Ingress[0].Hostname
	} else if v.hasFinalizer(incumbentFinalizer) {
		elb = "load balancer " + incumbentELB(v.svc)
	}
	note := elb + " is left as it is: " + why
	abandonedMetric.Inc()
	log.FromContext(ctx).Error(errors.New(note), "A load balancer may be left in AWS")
	v.tell(v.svc, corev1.EventTypeWarning, reasonAbandoned, note)
}
