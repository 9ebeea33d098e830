package lbengine

import (
	"context"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// Compile is spec.Compile, which it tells what a claim's Service has already if
// that matters.
func (e *Engine) Compile(ctx context.Context, req *lbaasv1.EnsureLBRequest) (_ model.Request, warnings []string, err error) {
	var existing *spec.Existing
	if spec.Doubtful(req) {
		if caller, invalid := spec.Caller(req); invalid == nil {
			existing, err = e.siteOf(caller.Key.Cluster).existing(ctx, model.Request{Caller: caller, Adoption: req.GetAdoption()})
		}
	}
	if err != nil {
		return model.Request{}, nil, err
	}
	return spec.Compile(req, existing)
}

func (s *site) existing(ctx context.Context, request model.Request) (_ *spec.Existing, err error) {
	req := petition{Request: request}
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	if req.lead, err = s.trace(cloud.OnBehalfOf(ctx, req.Key.Cluster), request); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.ledger.homes[req.Key]
	if b == nil {
		if b = s.ownLB(req); b == nil {
			return nil, nil
		}
	}
	return &spec.Existing{NLB: b.Agreed.NLB, Internal: b.Agreed.Internal, Adopted: b.Adopted()}, nil
}
