package agent

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// verdict is the server's answer to a Service's last request.
type verdict struct {
	request digest
	service digest // of the part that the Service alone gives

	etag     string // the claim's, if it was stored
	warnings []string

	refusal error
	retryAt time.Time
}

// describes reports whether a claim is as the request left it. One that comes from
// a backup waits to be ensured again, whatever its etag.
func (v verdict) describes(claim *lbaasv1.LB) bool {
	return claim.GetEtag() == v.etag && !claim.GetRestored()
}

// digest stands for a request, which may be large or hold a secret.
type digest [sha256.Size]byte

func digestOf(m proto.Message) digest {
	// This fails only for text that is not UTF-8, and so would the call.
	wire, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return sha256.Sum256(wire)
}

// serve makes the claim match the Service, and the Service's status the claim.
func (v *visit) serve(ctx context.Context) error {
	if err := v.ensure(ctx); err != nil {
		return v.postpone(err)
	}
	verdict := v.memo.verdict
	if verdict.refusal != nil {
		v.revisit(time.Until(verdict.retryAt))
	} else if !verdict.describes(v.claim) {
		return nil // the watch is about to bring the claim as it now is
	}
	if v.claimed() {
		if err := v.addFinalizer(ctx); err != nil {
			return err
		}
		if v.inheritsFinalizer() {
			if err := v.removeFinalizers(ctx, incumbentFinalizer); err != nil {
				return err
			}
		}
	}

	var advice string
	if move, needed := v.moveNeeded(); needed {
		var err error
		if advice, err = v.movePorts(ctx, move); advice == "" {
			return err
		}
	}
	if err := v.show(ctx, v.standing(advice)); err != nil {
		return err
	}
	if verdict.refusal != nil && !clusterRefused(verdict.refusal) && hasAddress(v.svc) && !v.claimed() {
		v.remind(corev1.EventTypeWarning, reasonPortsStale,
			"the load balancer has no claim, so until the Service is accepted it follows no change of node ports, and may send to one that another Service now has")
	}
	return nil
}

// ensure brings v.memo.verdict up to date, with no call if it is so already.
func (v *visit) ensure(ctx context.Context) error {
	req, err := v.request(ctx)
	if err != nil && !refused(err) {
		return err
	}
	last, next := v.memo.verdict, verdict{request: digestOf(req), service: digestOf(claimOf(v.svc, v.cluster))}
	edited := last.request != next.request
	if !edited {
		if stands, err := v.stands(ctx, last); stands || err != nil {
			return err
		}
	}

	var reply *lbaasv1.EnsureLBResponse
	if err == nil {
		reply, err = v.submit(ctx, req, edited && last.etag != "")
	}
	key := reconcile.Request{NamespacedName: v.key}
	if err == nil || edited {
		v.refusals.Forget(key)
	}
	switch {
	case err == nil:
		next.etag, next.warnings = reply.GetLb().GetEtag(), requestWarnings(reply)
	case !refused(err):
		v.memo.verdict = verdict{} // it may have been stored all the same
		return err
	default:
		next.refusal, next.retryAt = err, time.Now().Add(v.refusals.When(key))
		if clusterRefused(err) {
			v.nodes.forget() // a rebind drops the list, and may yet be undone
		} else if edited || clusterRefused(last.refusal) {
			if err := v.followPorts(ctx, req); err != nil {
				return err
			}
		}
	}
	v.memo.verdict = next
	return nil
}

// stands reports whether the verdict on an unchanged request still holds.
func (v *visit) stands(ctx context.Context, last verdict) (bool, error) {
	switch {
	case last.refusal != nil:
		return time.Now().Before(last.retryAt), nil //nolint:nilerr // a refusal is a verdict
	case last.describes(v.claim):
		return true, nil
	}
	// Either the watch lags behind the reply, or the claim was changed or lost.
	reply, err := v.server.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: v.cluster, Namespace: v.key.Namespace, Name: v.key.Name})
	switch {
	case err != nil && status.Code(err) != codes.NotFound:
		return false, err
	case err == nil && last.describes(reply.GetLb()):
		return true, nil
	}
	v.nodes.forget() // the whole cluster may have been released or rebound
	return false, nil
}

// submit sends a request. Unless that is known to differ from the stored claim,
// it spares a failing claim a repeat, which would make the server try again
// even a change that interrupted traffic.
func (v *visit) submit(ctx context.Context, req *lbaasv1.EnsureLBRequest, differs bool) (*lbaasv1.EnsureLBResponse, error) {
	if v.claims.empty() {
		v.nodes.forget() // the release of a cluster with no claims shows in no watch
	}
	if err := v.nodes.prepare(ctx, v.svc); err != nil {
		return nil, err
	}
	if err := v.addFinalizer(ctx); err != nil {
		return nil, err
	}
	req.Adoption = adoptionOf(v.svc)
	if !differs && v.claim.GetState() == lbaasv1.State_STATE_DEGRADED {
		trial := proto.CloneOf(req)
		trial.DryRun = true
		if reply, err := stored(v.server.EnsureLB(ctx, trial)); err != nil || reply.GetLb().GetEtag() == v.claim.GetEtag() {
			return reply, err
		}
	}
	return stored(v.server.EnsureLB(ctx, req))
}

// followPorts is for a refused edit. Kubernetes has made it all the same, and may
// give the node ports that it freed to another Service. The claim of an earlier
// Service of this name loses all its ports, and does not become this one's.
func (v *visit) followPorts(ctx context.Context, req *lbaasv1.EnsureLBRequest) error {
	// The mirror may not have a claim yet that has just been stored.
	if !v.ownClaim() && (v.claim != nil || v.memo.verdict.etag == "") {
		return nil
	}
	_, err := stored(v.server.SetPorts(ctx, &lbaasv1.SetPortsRequest{
		Cluster: req.Cluster, ClusterUid: req.ClusterUid, Namespace: req.Namespace, Name: req.Name, Uid: req.Uid,
		Ports: req.Ports, HealthCheckNodePort: req.HealthCheckNodePort,
	}))
	if refused(err) {
		v.tell(v.svc, corev1.EventTypeWarning, reasonPortsStale, "the ELB still sends to the old node ports: "+messageOf(err))
	} else if status.Code(err) != codes.NotFound {
		return err
	}
	return nil
}

// requestWarnings leaves out the claim's problems, which the watch keeps current.
func requestWarnings(reply *lbaasv1.EnsureLBResponse) []string {
	return slices.DeleteFunc(reply.GetWarnings(), func(warning string) bool {
		return slices.ContainsFunc(reply.GetLb().GetProblems(), func(p *lbaasv1.Problem) bool { return strings.HasSuffix(warning, p.GetMessage()) })
	})
}

// moveNeeded returns the node ports that would let the Service share its ELB, if
// nothing else is in the way.
func (v *visit) moveNeeded() (portMove, bool) {
	if refusal := v.memo.verdict.refusal; refusal != nil {
		// A Service with an address may have traffic on its present ports.
		if hasAddress(v.svc) {
			return portMove{}, false
		}
		return planMove(v.svc, clients.Detail[*lbaasv1.Disagreement](refusal).GetDifferences())
	}
	return planMove(v.svc, yielded(v.claim))
}
