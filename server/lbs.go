package server

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const defaultPageSize, maxPageSize = 500, 1000

// pageBytes ends a page early, since gRPC clients refuse more than 4 MiB by
// default, and an LB with 1,000 instances takes over 20 KB.
const pageBytes = 1 << 20

func (s *service) EnsureLB(ctx context.Context, req *lbaasv1.EnsureLBRequest) (*lbaasv1.EnsureLBResponse, error) {
	request, warnings, err := s.engine.Compile(ctx, req)
	if err != nil {
		return nil, err
	}
	request.Confined = confined(ctx)
	reply, err := s.engine.Ensure(ctx, request)
	if reply == nil {
		return nil, err
	}
	if req.GetOmitInstanceIds() {
		reply.Lb.InstanceIds = nil
	}
	err = s.showOutcome(request.Caller, reply, err)
	reply.Warnings = slices.Concat(warnings, reply.Warnings)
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
	ports.Confined = confined(ctx)
	result, err := s.engine.SetPorts(ctx, ports)
	if result == nil {
		return nil, err
	}
	err = s.showOutcome(ports.Caller, result, err)
	return soFar(&lbaasv1.SetPortsResponse{Lb: result.Lb, Changes: result.Changes}, err, "the ports are stored"+keepsTrying)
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
	caller := model.Caller{Key: key, Confined: confined(ctx)}
	events, lens := s.engine.Events(caller), s.show(caller, lb)
	for _, event := range events {
		event.Subject, event.Detail = lens.Entry(event.Subject, event.Detail)
		// An admin's error passed no lens, and its problems can no longer be told apart.
		if lens != nil && event.Detail != "" && strings.HasPrefix(event.Actor, roleName(admin)) {
			event.Detail = "it failed; only an admin is shown why, as the load balancer is shared"
		}
	}
	return &lbaasv1.DescribeLBResponse{Lb: lb, Events: events}, nil
}

func (s *service) DeleteLB(ctx context.Context, req *lbaasv1.DeleteLBRequest) (*lbaasv1.DeleteLBResponse, error) {
	caller, err := spec.Caller(req)
	if err != nil {
		return nil, err
	}
	caller.Confined = confined(ctx)
	lens := s.engine.Lens(caller, nil) // while there is a claim to go by
	reply, err := s.engine.Delete(ctx, lbengine.Deletion{Caller: caller, Etag: strings.TrimSpace(req.GetEtag()), DryRun: req.GetDryRun(), Unclaimed: req.GetUnclaimed()})
	if !reply.GetFound() {
		return reply, err
	}
	lens.Changes(reply.Changes)
	return soFar(reply, lens.Error(err), "the claim is deleted"+keepsTrying)
}

func (s *service) ListLBs(ctx context.Context, req *lbaasv1.ListLBsRequest) (*lbaasv1.ListLBsResponse, error) {
	cluster, err := clusterFilter(ctx, req.GetCluster())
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
	n := 0
	for room := pageBytes; n < len(lbs) && room > 0; n++ {
		s.show(model.Caller{Key: keyOf(lbs[n]), Confined: confined(ctx)}, lbs[n])
		room -= proto.Size(lbs[n])
	}
	reply := &lbaasv1.ListLBsResponse{Lbs: lbs[:n]}
	if more || n < len(lbs) {
		reply.NextPageToken = pageToken(keyOf(lbs[n-1]))
	}
	return reply, nil
}

func (s *service) WatchLBs(req *lbaasv1.WatchLBsRequest, stream grpc.ServerStreamingServer[lbaasv1.WatchLBsResponse]) error {
	cluster, err := clusterFilter(stream.Context(), req.GetCluster())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	err = s.engine.Watch(ctx, cluster, func(event *lbaasv1.WatchLBsResponse) error {
		if event.Lb != nil {
			if req.GetOmitInstanceIds() {
				event.Lb.InstanceIds = nil
			}
			s.show(model.Caller{Key: keyOf(event.Lb), Confined: confined(ctx)}, event.Lb)
		}
		return stream.Send(event)
	})
	if s.closing.Err() != nil {
		return lbengine.ErrStopped
	}
	return err
}

func keyOf(lb *lbaasv1.LB) model.ClaimKey {
	return model.ClaimKey{Cluster: lb.Cluster, Namespace: lb.Namespace, Name: lb.Name}
}

// clusterFilter returns the cluster to list or watch, or "" for all.
func clusterFilter(ctx context.Context, name string) (string, error) {
	if name == "" {
		return identityOf(ctx).Cluster, nil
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
