package server

import (
	"context"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func (s *service) DeriveShareTag(ctx context.Context, req *lbaasv1.DeriveShareTagRequest) (*lbaasv1.DeriveShareTagResponse, error) {
	secret, badSecret := spec.Secret(req.GetSecret())
	vpc, badVPC := spec.VPC(req.GetVpc())
	if err := model.Join(badSecret, badVPC); err != nil {
		return nil, err
	}
	tag, err := s.engine.ShareTag(ctx, vpc, secret)
	return &lbaasv1.DeriveShareTagResponse{Key: model.ShareTag, Value: tag}, err
}

func (s *service) ShareELB(ctx context.Context, req *lbaasv1.ShareELBRequest) (*lbaasv1.ShareELBResponse, error) {
	ref, badName := elbRef(req)
	secret, badSecret := spec.Secret(req.GetSecret())
	if err := model.Join(badName, badSecret); err != nil {
		return nil, err
	}
	tag, err := s.engine.ShareELB(ctx, ref, secret)
	return &lbaasv1.ShareELBResponse{ShareTag: tag}, err
}

func (s *service) RemoveOwner(ctx context.Context, req *lbaasv1.RemoveOwnerRequest) (*lbaasv1.RemoveOwnerResponse, error) {
	ref, err := elbRef(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.RemoveOwner(ctx, ref, strings.TrimSpace(req.GetOwner()), req.GetDryRun())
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
	ref, err := elbRef(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.DeleteUnclaimed(ctx, ref, req.GetDryRun())
	return soFar(reply, err, "the ELB is marked for deletion"+keepsTrying)
}

func (s *service) PauseELB(ctx context.Context, req *lbaasv1.PauseELBRequest) (*lbaasv1.PauseELBResponse, error) {
	ref, err := elbRef(req)
	if err != nil {
		return nil, err
	}
	return &lbaasv1.PauseELBResponse{}, s.engine.Pause(ctx, ref)
}

func (s *service) ResumeELB(ctx context.Context, req *lbaasv1.ResumeELBRequest) (*lbaasv1.ResumeELBResponse, error) {
	ref, err := elbRef(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.Resume(ctx, ref, req.GetDryRun())
	if req.GetDryRun() {
		return soFar(reply, err, "the ELB would be resumed, but AWS would not match")
	}
	return soFar(reply, err, "the ELB is resumed"+keepsTrying)
}

// elbCall is a request about one ELB.
type elbCall interface {
	GetAwsName() string
	GetVpc() string
}

func elbRef(req elbCall) (lbengine.ELBRef, error) {
	name, badName := spec.ELBName(req.GetAwsName())
	vpc, badVPC := spec.VPC(req.GetVpc())
	return lbengine.ELBRef{Name: name, VPC: vpc}, model.Join(badName, badVPC)
}
