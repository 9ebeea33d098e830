package server

import (
	"context"
	"strings"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const defaultOverlap = time.Hour

func (s *service) CreateToken(ctx context.Context, req *lbaasv1.CreateTokenRequest) (*lbaasv1.CreateTokenResponse, error) {
	description, err := spec.Token("description", req.GetDescription())
	if err != nil {
		return nil, err
	}
	name := strings.TrimSpace(req.GetCluster())
	switch _, registered := s.engine.Cluster(name); {
	case req.GetRole() != admin && req.GetRole() != readOnly && req.GetRole() != cluster:
		return nil, model.Problemf(model.Invalid, "role", "it is missing or unknown; give ROLE_ADMIN, ROLE_READ_ONLY or ROLE_CLUSTER")
	case req.GetRole() == cluster && name == "":
		return nil, model.Problemf(model.Invalid, "cluster", "is missing; name the cluster that the token is for")
	case req.GetRole() != cluster && name != "":
		return nil, model.Problemf(model.Invalid, "cluster", "only a token with the role cluster can be held to one; leave it out, or change the role")
	case name != "" && !registered:
		return nil, model.Problemf(model.NotFound, "cluster", "there is no cluster %.100q; register it first", name)
	}
	text, info, err := s.keyring.Create(ctx, &lbaasv1.Token{Role: req.GetRole(), Cluster: name, Description: description})
	return &lbaasv1.CreateTokenResponse{Info: info, Token: text}, err
}

func (s *service) ListTokens(context.Context, *lbaasv1.ListTokensRequest) (*lbaasv1.ListTokensResponse, error) {
	return &lbaasv1.ListTokensResponse{Tokens: s.keyring.List()}, nil
}

func (s *service) RotateToken(ctx context.Context, req *lbaasv1.RotateTokenRequest) (*lbaasv1.RotateTokenResponse, error) {
	overlap := defaultOverlap
	if req.GetOverlap() != nil {
		overlap = req.GetOverlap().AsDuration()
	}
	if overlap < 0 {
		return nil, model.Problemf(model.Invalid, "overlap", "it is negative; use 0s to end the old token at once")
	}
	text, info, err := s.keyring.Rotate(ctx, strings.TrimSpace(req.GetId()), overlap)
	return &lbaasv1.RotateTokenResponse{Info: info, Token: text}, err
}

func (s *service) RevokeToken(ctx context.Context, req *lbaasv1.RevokeTokenRequest) (*lbaasv1.RevokeTokenResponse, error) {
	return &lbaasv1.RevokeTokenResponse{}, s.keyring.Revoke(ctx, strings.TrimSpace(req.GetId()))
}
