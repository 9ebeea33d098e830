package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// takenPoll is how often to look whether a node port has become free.
const takenPoll = 30 * time.Second

// unmovablePause is longer, since each try at a health check port edits the Service twice.
const unmovablePause = 5 * time.Minute

// movePorts makes a move, or returns advice if that is for the Service's owner to do.
//
// A healthCheckNodePort is immutable while it is in use, so externalTrafficPolicy
// goes to Cluster and back. An annotation records the second step together with
// the first, so that it is taken even if the agent dies in between.
func (v *visit) movePorts(ctx context.Context, move portMove) (advice string, _ error) {
	// Only the API server has the managedFields.
	live, err := getService(ctx, v.live, v.key)
	if err != nil || live == nil || live.ResourceVersion != v.svc.ResourceVersion {
		return "", err // the cache will bring the newer Service
	}
	v.svc = live
	wanted := move.describe(live)
	advice = "to share the ELB, this Service needs " + wanted
	if move.pinned(live) {
		return advice + "; its manifest chose the present ports, so set these there", nil
	}
	if port, holder, err := v.holderOf(ctx, move.targets()); err != nil {
		return "", err
	} else if holder != "" {
		v.revisit(takenPoll)
		return fmt.Sprintf("%s, but Service %s has node port %d; free it, or set other ports in every cluster", advice, holder, port), nil
	}
	if pause := time.Until(v.memo.unmovableUntil); pause > 0 && move.healthPort != 0 && move.healthPort == v.memo.unmovable {
		v.revisit(pause)
		return advice + ", but the API server refused that port; if that lasts, set another in every cluster", nil
	}

	err = v.patch(ctx, move.begin)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		v.revisit(takenPoll)
		return fmt.Sprintf("%s, but the API server refuses (%v); set other ports in every cluster", advice, err), nil
	}
	if err == nil && move.healthPort != 0 {
		err = v.finishMove(ctx)
	}
	if err != nil {
		return "", err
	}
	if move.healthPort == 0 || move.healthPort == v.svc.Spec.HealthCheckNodePort {
		v.tell(v.svc, corev1.EventTypeNormal, reasonPortsMoved, "set "+wanted+", to match the shared ELB")
	}
	// The edits made the agent a manager of these fields, which would stand in
	// the way of the owner's next server-side apply.
	return "", v.patch(ctx, func(svc *corev1.Service) { svc.ManagedFields = live.ManagedFields })
}

func (m portMove) begin(svc *corev1.Service) {
	for i, p := range svc.Spec.Ports {
		if nodePort, moves := m.nodePorts[p.Port]; moves {
			svc.Spec.Ports[i].NodePort = nodePort
		}
	}
	if m.healthPort != 0 {
		svc.Spec.ExternalTrafficPolicy, svc.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyCluster, 0
		metav1.SetMetaDataAnnotation(&svc.ObjectMeta, movingKey, strconv.Itoa(int(m.healthPort)))
	}
}

// finishMove puts externalTrafficPolicy back to Local, on the noted port or else on any.
func (v *visit) finishMove(ctx context.Context) error {
	restore := func(port int32) error {
		return v.patch(ctx, func(svc *corev1.Service) {
			delete(svc.Annotations, movingKey)
			// The owner may have changed the type, or put the policy back, meanwhile.
			if svc.Spec.Type == corev1.ServiceTypeLoadBalancer && svc.Spec.HealthCheckNodePort == 0 {
				svc.Spec.ExternalTrafficPolicy, svc.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, port
			}
		})
	}
	port := portNumber(v.svc.Annotations[movingKey])
	// The API server calls a port that is taken or out of range an internal error.
	if err := restore(port); !apierrors.IsInternalError(err) && !apierrors.IsInvalid(err) {
		return err
	}
	v.memo.unmovable, v.memo.unmovableUntil = port, time.Now().Add(unmovablePause)
	return restore(0)
}

// holderOf returns another Service that has one of the node ports.
func (v *visit) holderOf(ctx context.Context, ports []int32) (port int32, holder string, _ error) {
	var all corev1.ServiceList
	if err := v.kube.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return 0, "", err
	}
	for _, port := range ports {
		for i := range all.Items {
			svc := &all.Items[i]
			has := svc.Spec.HealthCheckNodePort == port || slices.ContainsFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == port })
			if has && svc.UID != v.svc.UID {
				return port, client.ObjectKeyFromObject(svc).String(), nil
			}
		}
	}
	return 0, "", nil
}
