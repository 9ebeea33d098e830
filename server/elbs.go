package server

import (
	"context"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func (s *service) DeriveShareTag(ctx context.Context, req *lbaasv1.DeriveShareTagRequest) (*lbaasv1.DeriveShareTagResponse, error) {
	secret, err := spec.Secret(req.GetSecret())
	if err != nil {
		return nil, err
	}
	tag, err := s.engine.ShareTag(ctx, secret)
	return &lbaasv1.DeriveShareTagResponse{Key: model.ShareTag, Value: tag}, err
}

func (s *service) ShareELB(ctx context.Context, req *lbaasv1.ShareELBRequest) (*lbaasv1.ShareELBResponse, error) {
	name, badName := spec.ELBName(req.GetAwsName())
	secret, badSecret := spec.Secret(req.GetSecret())
	if err := model.Join(badName, badSecret); err != nil {
		return nil, err
	}
	tag, err := s.engine.ShareELB(ctx, name, secret)
	return &lbaasv1.ShareELBResponse{ShareTag: tag}, err
}

func (s *service) RemoveOwner(ctx context.Context, req *lbaasv1.RemoveOwnerRequest) (*lbaasv1.RemoveOwnerResponse, error) {
	name, err := spec.ELBName(req.GetAwsName())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.RemoveOwner(ctx, name, strings.TrimSpace(req.GetOwner()), req.GetDryRun())
	if req.GetDryRun() {
		return soFar(reply, err, "the owner would be removed, but AWS would not match")
	}
	return soFar(reply, err, "the owner is removed"+keepsTrying)
}

func (s *service) ListUnclaimedELBs(ctx context.Context, _ *lbaasv1.ListUnclaimedELBsRequest) (*lbaasv1.ListUnclaimedELBsResponse, error) {
	elbs, err := s.engine.Unclaimed(ctx)
	return &lbaasv1.ListUnclaimedELBsResponse{Elbs: elbs}, err
}

func (s *service) DeleteUnclaimedELB(ctx context.Context, req *lbaasv1.DeleteUnclaimedELBRequest) (*lbaasv1.DeleteUnclaimedELBResponse, error) {
	name, err := spec.ELBName(req.GetAwsName())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.DeleteUnclaimed(ctx, name, req.GetDryRun())
	return soFar(reply, err, "the ELB is marked for deletion"+keepsTrying)
}

func (s *service) PauseELB(ctx context.Context, req *lbaasv1.PauseELBRequest) (*lbaasv1.PauseELBResponse, error) {
	name, err := spec.ELBName(req.GetAwsName())
	if err != nil {
		return nil, err
	}
	return &lbaasv1.PauseELBResponse{}, s.engine.Pause(ctx, name)
}

func (s *service) ResumeELB(ctx context.Context, req *lbaasv1.ResumeELBRequest) (*lbaasv1.ResumeELBResponse, error) {
	name, err := spec.ELBName(req.GetAwsName())
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.Resume(ctx, name, req.GetDryRun())
	if req.GetDryRun() {
		return soFar(reply, err, "the ELB would be resumed, but AWS would not match")
	}
	return soFar(reply, err, "the ELB is resumed"+keepsTrying)
}
