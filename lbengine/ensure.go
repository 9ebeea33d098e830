package lbengine

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// Ensure stores a claim and waits until AWS has accepted every change. With an
// error alone, the claim was refused and nothing changed. With a response as
// well, the claim is stored and pursued, but is not fulfilled yet.
func (e *Engine) Ensure(ctx context.Context, request model.Request) (*lbaasv1.EnsureLBResponse, error) {
	return e.siteOf(request.Key.Cluster).ensure(ctx, request)
}

func (s *site) ensure(ctx context.Context, request model.Request) (*lbaasv1.EnsureLBResponse, error) {
	ctx = cloud.OnBehalfOf(ctx, request.Key.Cluster)
	req, err := s.petitionOf(ctx, request)
	if err != nil {
		return nil, err
	}
	if current, warnings, ok := s.fulfilled(req); ok {
		audit.CallOf(ctx).Unchanged = true
		return respond(req.Key, outcome{snapshot: current}, warnings)
	}
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	for {
		if req.lead, err = s.trace(ctx, req.Request); err != nil {
			return nil, err
		}
		if response, err := s.admit(ctx, req); !errors.Is(err, errRetrace) {
			return response, err
		}
	}
}

func (s *site) petitionOf(ctx context.Context, request model.Request) (req petition, err error) {
	s.mu.Lock()
	cluster, err := s.clusterOf(request.Caller)
	s.mu.Unlock()
	if err != nil {
		return req, err
	}
	if request.Confined {
		if err := spec.Permit(request.Spec, cluster); err != nil {
			return req, err
		}
	}
	derived, err := s.resolve(ctx, request)
	request.Spec.ShareTag = derived.tag
	return petition{Request: request, secret: derived}, err
}

// fulfilled returns the claim's LB if nothing is left to store or to do.
func (s *site) fulfilled(req petition) (current snapshot, warnings model.Problems, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, b := s.ledger.claim(req.Key)
	if b == nil || b.pending || b.problemsOf(stored).Err() != nil || !s.ledger.knows(req.secret) {
		return snapshot{}, nil, false
	}
	p, err := s.place(req)
	return b.snapshot, p.warnings, err == nil && !p.changed
}

// admit places the claim twice: once to learn what to check in AWS, which takes
// too long to hold the lock for, and once for good.
func (s *site) admit(ctx context.Context, req petition) (*lbaasv1.EnsureLBResponse, error) {
	s.mu.Lock()
	p, err := s.place(req)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	current, w := p.b.snapshot, s.wishesOf(p.next)
	w.dnsTags[req.secret.tag] = cmp.Or(req.secret.dnsTag, w.dnsTags[req.secret.tag])
	claimsName := req.Spec.Name != "" && !current.ELB.Exists() && s.isStranger(w.Name)
	s.mu.Unlock()

	s.cloud.RecheckInstances()
	s.zones.Load().Recheck(model.Without(req.Spec.Hostnames, current.hostnames))
	if claimsName {
		if err := s.verifyName(ctx, w.Name); err != nil {
			return nil, err
		}
	}
	if p.changed {
		if err := s.verify(ctx, req.Key, w.Party); err != nil {
			return nil, err
		}
	}

	var result outcome
	if req.DryRun {
		w.Rejections = nil
		result, err = s.preview(ctx, current, w)
	} else {
		result, err = s.accept(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	if req.DryRun && adopting(w.Party) {
		p.warnings.Addf(model.Warning, "adoption", "this takes ELB %s over from cloud-provider-aws, which must have stopped serving the Service", w.Name)
	}
	return respond(req.Key, result, p.warnings)
}

// accept stores the claim, with its cluster and its secret, in one transaction,
// and waits for the pass that follows.
func (s *site) accept(ctx context.Context, req petition) (outcome, error) {
	s.mu.Lock()
	p, err := s.place(req)
	if err != nil {
		s.mu.Unlock()
		return outcome{}, err
	}
	if rival := s.ledger.holder(req.Spec.Config); rival != nil && rival != p.b && rival.Ownerless() {
		doomed := rival.Party
		doomed.Doomed = true
		s.ledger.save(rival, doomed)
	}
	if stored, home := s.ledger.claim(req.Key); home != nil && home.problemsOf(stored).Err() != nil {
		home.inbox.asked = true
	}
	if p.changed {
		s.ledger.saveCluster(p.cluster)
		s.edit(p.b, p.next)
	}
	s.ledger.saveSecret(req.secret)
	done := s.submit(ctx, p.b, req.Key.Cluster)
	s.unlock()
	return await(ctx, s.Engine, done)
}

// SetPorts moves a claim to its Service's current node ports, and keeps the rest.
// It returns what Ensure does.
func (e *Engine) SetPorts(ctx context.Context, ports model.Ports) (*lbaasv1.EnsureLBResponse, error) {
	s := e.siteOf(ports.Key.Cluster)
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	e.mu.Lock()
	_, err := s.clusterOf(ports.Caller)
	stored, b := e.ledger.claim(ports.Key)
	if err == nil && (stored.Unbound || stored.Restored) {
		err = model.Problemf(model.Conflict, "", "the claim is from before a rebind or from a backup, so its settings are not the Service's; ensure it again")
	}
	if err != nil || b == nil {
		e.mu.Unlock()
		return nil, cmp.Or(err, noSuchClaim(ports.Key))
	}
	if claim := share.Follow(stored, ports); !reflect.DeepEqual(claim, stored) {
		claim.Revision = e.ledger.nextRevision()
		e.edit(b, b.Replacing(claim))
	} else {
		audit.CallOf(ctx).Unchanged = true
	}
	done := e.submit(ctx, b, ports.Key.Cluster)
	e.unlock()
	result, err := await(ctx, e, done)
	if err != nil {
		return nil, err
	}
	return respond(ports.Key, result, nil)
}

func respond(key model.ClaimKey, result outcome, warnings model.Problems) (*lbaasv1.EnsureLBResponse, error) {
	claim, ok := result.Claim(key)
	if !ok {
		return nil, model.Problemf(model.Outdated, "", "claim %s was deleted while this call was waiting; ensure it again if it is still wanted", key)
	}
	// A later edit by another owner does not make this claim's outcome pending.
	result.pending = false
	response := &lbaasv1.EnsureLBResponse{Lb: result.view(key), Changes: changeProtos(result.changes), Warnings: model.Map(warnings, model.Problem.Error)}
	for _, p := range model.Filter(response.Lb.Problems, (*lbaasv1.Problem).GetWarning) {
		response.Warnings = append(response.Warnings, model.Problem{Subject: p.Subject, Message: p.Message}.Error())
	}
	return response, result.problemsOf(claim).Err()
}
