package agent

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"strings"
	"time"

	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Types of conditions.
const (
	readyCondition   = "lbaas/Ready"
	warningCondition = "lbaas/Warning"
)

// What the API server takes, in bytes.
const (
	maxEventNote        = 1024
	maxConditionMessage = 32 << 10
)

// reminder keeps an Event in sight while its cause lasts. By default they expire
// after an hour, and kubectl describe shows no conditions of a Service.
const reminder = 30 * time.Minute

// show writes a standing to the Service's status, and tells of what is new in it.
func (v *visit) show(ctx context.Context, s standing) error {
	var newReady bool
	warnings := strings.Join(s.warnings, "; ")
	err := v.patchStatus(ctx, func(status *corev1.ServiceStatus) {
		if s.address != "" {
			status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: s.address}}
		}
		// Every new node makes every claim pending for a moment, which is no news.
		if s.reason == reasonPending && v.condition(readyCondition) != nil && !v.readyFor(reasonRefused) {
			return
		}
		newReady = setCondition(status, readyCondition, s.reason == reasonReady, s.reason, s.message)
		if warnings == "" {
			meta.RemoveStatusCondition(&status.Conditions, warningCondition)
		} else {
			setCondition(status, warningCondition, true, reasonWarnings, warnings)
		}
	})
	if err != nil {
		return err
	}
	if newReady {
		maps.DeleteFunc(v.memo.told, func(why reason, _ telling) bool { return why != reasonWarnings })
	}
	if s.reason.troubled() {
		v.remind(corev1.EventTypeWarning, s.reason, s.message)
	} else if newReady {
		v.tell(v.svc, corev1.EventTypeNormal, s.reason, s.message)
	}
	if shown := v.condition(warningCondition); shown != nil {
		v.remind(corev1.EventTypeWarning, reasonWarnings, shown.Message)
	} else {
		delete(v.memo.told, reasonWarnings)
	}
	return nil
}

func setCondition(status *corev1.ServiceStatus, kind string, holds bool, why reason, message string) (changed bool) {
	condition := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(why), Message: clip(message, maxConditionMessage)}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	return meta.SetStatusCondition(&status.Conditions, condition)
}

func (v *visit) condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(v.svc.Status.Conditions, kind)
}

func (v *visit) readyFor(why reason) bool {
	condition := v.condition(readyCondition)
	return condition != nil && condition.Reason == string(why)
}

// clearConditions leaves the address to the API server, which clears it with the type.
func (v *visit) clearConditions(ctx context.Context) error {
	return v.patchStatus(ctx, func(status *corev1.ServiceStatus) {
		meta.RemoveStatusCondition(&status.Conditions, readyCondition)
		meta.RemoveStatusCondition(&status.Conditions, warningCondition)
	})
}

func (v *visit) patchStatus(ctx context.Context, edit func(*corev1.ServiceStatus)) error {
	edited := v.svc.DeepCopy()
	if edit(&edited.Status); equality.Semantic.DeepEqual(edited.Status, v.svc.Status) {
		return nil
	}
	if err := v.kube.Status().Patch(ctx, edited, unlessChanged(v.svc)); err != nil {
		return err
	}
	v.svc = edited
	return nil
}

// wait is for while the server is away. It tells of that where something waits for it.
func (v *visit) wait(away error) {
	if v.svc == nil || errors.Is(away, errConnecting) {
		return
	}
	waiting := v.hasFinalizer(finalizer) || v.inheritsFinalizer()
	if wantsLB(v.svc) {
		waiting = v.hasFinalizer(finalizer) || v.responsible()
		if v.memo.verdict.service == digestOf(claimOf(v.svc, v.cluster)) {
			return
		}
	}
	if waiting {
		v.remind(corev1.EventTypeWarning, reasonPostponed, "the agent cannot reach the lbaas server, and keeps trying: "+messageOf(away))
	}
}

// postpone tells of a call that must be made again, and returns its error.
// It leaves the status alone, since the load balancer may well be serving.
func (v *visit) postpone(err error) error {
	if _, fromServer := status.FromError(err); fromServer {
		v.remind(corev1.EventTypeWarning, reasonPostponed, "the agent keeps trying: "+messageOf(err))
	}
	return err
}

// telling is a Service's last Event of some reason.
type telling struct {
	note string
	at   time.Time
}

// remind tells of something that lasts: at once, and again before the Event expires.
func (v *visit) remind(kind string, why reason, note string) {
	if last := v.memo.told[why]; last.note != note || time.Since(last.at) >= reminder {
		v.memo.told[why] = telling{note, time.Now()}
		v.tell(v.svc, kind, why, note)
	}
	v.revisit(reminder - time.Since(v.memo.told[why].at))
}

func (a *agent) tell(about runtime.Object, kind string, why reason, note string) {
	// client-go counts an Event that differs only in its note as a repeat, and keeps the old note.
	action := fmt.Sprintf("Reconcile-%08x", crc32.ChecksumIEEE([]byte(note)))
	a.events.Eventf(about, nil, kind, string(why), action, "%s", clip(note, maxEventNote))
}

func clip(text string, limit int) string {
	const more = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}
