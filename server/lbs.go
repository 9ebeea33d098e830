package server

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"google.golang.org/grpc"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const defaultPageSize, maxPageSize = 500, 1000

// service validates requests and hands them to the engine.
type service struct {
	lbaasv1.UnimplementedLBServiceServer

	engine  *lbengine.Engine
	sandbox func(elb string, port int32) (string, bool)
	closing context.Context // ends watches, which would otherwise hold up a shutdown
}

func (s *service) EnsureLB(ctx context.Context, req *lbaasv1.EnsureLBRequest) (*lbaasv1.EnsureLBResponse, error) {
	request, warnings, err := spec.Compile(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.Ensure(ctx, request)
	if reply == nil {
		return nil, err
	}
	reply.Warnings = slices.Concat(warnings, reply.Warnings)
	s.label(reply.Lb)
	if request.DryRun {
		return soFar(reply, err, "the claim would be stored, but AWS would not match it")
	}
	return soFar(reply, err, "the claim is stored"+keepsTrying)
}

func (s *service) SetPorts(ctx context.Context, req *lbaasv1.SetPortsRequest) (*lbaasv1.SetPortsResponse, error) {
	ports, err := spec.Ports(req)
	if err != nil {
		return nil, err
	}
	result, err := s.engine.SetPorts(ctx, ports)
	if result == nil {
		return nil, err
	}
	return soFar(&lbaasv1.SetPortsResponse{Lb: s.label(result.Lb), Changes: result.Changes}, err, "the ports are stored"+keepsTrying)
}

func (s *service) DescribeLB(ctx context.Context, req *lbaasv1.DescribeLBRequest) (*lbaasv1.DescribeLBResponse, error) {
	key, err := spec.Key(req.GetCluster(), req.GetNamespace(), req.GetName())
	if err != nil {
		return nil, err
	}
	lb, err := s.engine.Describe(ctx, key, req.GetLive())
	if err != nil {
		return nil, err
	}
	return &lbaasv1.DescribeLBResponse{Lb: s.label(lb)}, nil
}

func (s *service) DeleteLB(ctx context.Context, req *lbaasv1.DeleteLBRequest) (*lbaasv1.DeleteLBResponse, error) {
	caller, err := spec.Caller(req)
	if err != nil {
		return nil, err
	}
	reply, err := s.engine.Delete(ctx, lbengine.Deletion{Caller: caller, Etag: strings.TrimSpace(req.GetEtag()), DryRun: req.GetDryRun()})
	if !reply.GetFound() {
		return reply, err
	}
	return soFar(reply, err, "the claim is deleted"+keepsTrying)
}

func (s *service) ListLBs(_ context.Context, req *lbaasv1.ListLBsRequest) (*lbaasv1.ListLBsResponse, error) {
	cluster, err := clusterFilter(req.GetCluster())
	if err != nil {
		return nil, err
	}
	after, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	size := min(int(req.GetPageSize()), maxPageSize)
	if size < 0 {
		return nil, model.Problemf(model.Invalid, "pageSize", "%d is negative; give 1 to %d, or leave it out", size, maxPageSize)
	} else if size == 0 {
		size = defaultPageSize
	}
	lbs, more := s.engine.List(cluster, after, size)
	reply := &lbaasv1.ListLBsResponse{Lbs: model.Map(lbs, s.label)}
	if more {
		last := lbs[len(lbs)-1]
		reply.NextPageToken = pageToken(model.ClaimKey{Cluster: last.Cluster, Namespace: last.Namespace, Name: last.Name})
	}
	return reply, nil
}

func (s *service) WatchLBs(req *lbaasv1.WatchLBsRequest, stream grpc.ServerStreamingServer[lbaasv1.WatchLBsResponse]) error {
	cluster, err := clusterFilter(req.GetCluster())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	err = s.engine.Watch(ctx, cluster, func(event *lbaasv1.WatchLBsResponse) error {
		s.label(event.Lb)
		return stream.Send(event)
	})
	if s.closing.Err() != nil {
		return lbengine.ErrStopped
	}
	return err
}

// label marks a simulated LB, and says where its listeners really are.
func (s *service) label(lb *lbaasv1.LB) *lbaasv1.LB {
	if s.sandbox == nil || lb == nil {
		return lb
	}
	lb.Sandbox = &lbaasv1.Sandbox{Addresses: map[int32]string{}}
	for _, listener := range lb.GetSettings().GetListeners() {
		if address, ok := s.sandbox(lb.AwsName, listener.Port); ok {
			lb.Sandbox.Addresses[listener.Port] = address
		}
	}
	return lb
}

func clusterFilter(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	return spec.ClusterName(name)
}

func pageToken(last model.ClaimKey) string {
	return base64.RawURLEncoding.EncodeToString([]byte(last.String()))
}

func parsePageToken(token string) (model.ClaimKey, error) {
	if token == "" {
		return model.ClaimKey{}, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	parts := strings.Split(string(text), "/")
	if err != nil || len(parts) != 3 {
		return model.ClaimKey{}, model.Problemf(model.Invalid, "pageToken", "it did not come from ListLBs; send the last page's nextPageToken, or none")
	}
	return model.ClaimKey{Cluster: parts[0], Namespace: parts[1], Name: parts[2]}, nil
}
