package scale

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/bench/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

type restAPI struct{ *rig.Server }

func clusterPath(cluster string) string { return "/v1/clusters/" + cluster }

func lbPath(s rig.Service) string {
	return clusterPath(s.Cluster) + "/namespaces/" + rig.Namespace + "/lbs/" + s.Name
}

func (r restAPI) call(ctx context.Context, method, path string, request, reply proto.Message) (err error) {
	var text []byte
	if request != nil {
		if text, err = protojson.Marshal(request); err != nil {
			return err
		}
	}
	body, err := r.REST(ctx, r.AdminToken, method, path, text)
	if err != nil {
		return err
	}
	defer body.Close()
	if text, err = io.ReadAll(body); err != nil {
		return err
	}
	return protojson.Unmarshal(text, reply)
}

func (r restAPI) ensure(ctx context.Context, s rig.Service) (*lbaasv1.EnsureLBResponse, error) {
	reply := &lbaasv1.EnsureLBResponse{}
	return reply, r.call(ctx, http.MethodPut, lbPath(s), s.Request(), reply)
}

func (r restAPI) describe(ctx context.Context, s rig.Service) (*lbaasv1.DescribeLBResponse, error) {
	reply := &lbaasv1.DescribeLBResponse{}
	return reply, r.call(ctx, http.MethodGet, lbPath(s), nil, reply)
}

func (r restAPI) remove(ctx context.Context, s rig.Service) (*lbaasv1.DeleteLBResponse, error) {
	reply := &lbaasv1.DeleteLBResponse{}
	return reply, r.call(ctx, http.MethodDelete, lbPath(s), nil, reply)
}

func (r restAPI) list(ctx context.Context, cluster string) (n int, err error) {
	for page := (&lbaasv1.ListLBsResponse{}); ; {
		query := url.Values{"cluster": {cluster}, "pageToken": {page.GetNextPageToken()}}
		err := r.call(ctx, http.MethodGet, "/v1/lbs?"+query.Encode(), nil, page)
		if n += len(page.GetLbs()); err != nil || page.GetNextPageToken() == "" {
			return n, err
		}
	}
}

func (r restAPI) watch(ctx context.Context, cluster string) events {
	return func(yield func(*lbaasv1.WatchLBsResponse, error) bool) {
		body, err := r.REST(ctx, r.AdminToken, http.MethodGet, "/v1/lbs:watch?cluster="+cluster, nil)
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		stream := json.NewDecoder(body)
		decodeEvents(func() (json.RawMessage, error) {
			var line struct{ Result json.RawMessage }
			err := stream.Decode(&line)
			return line.Result, err
		})(yield)
	}
}

func decodeEvents(next func() (json.RawMessage, error)) events {
	return func(yield func(*lbaasv1.WatchLBsResponse, error) bool) {
		for {
			event := &lbaasv1.WatchLBsResponse{}
			text, err := next()
			if err == nil {
				err = protojson.Unmarshal(text, event)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func (r restAPI) setNodes(ctx context.Context, cluster string, instances []string) (*lbaasv1.SetNodesResponse, error) {
	reply := &lbaasv1.SetNodesResponse{}
	return reply, r.call(ctx, http.MethodPut, clusterPath(cluster)+"/nodes", rig.NodeList(cluster, instances), reply)
}

func (r restAPI) drain(ctx context.Context, cluster string) (*lbaasv1.DrainClusterResponse, error) {
	reply := &lbaasv1.DrainClusterResponse{}
	return reply, r.call(ctx, http.MethodPost, clusterPath(cluster)+":drain", &lbaasv1.DrainClusterRequest{}, reply)
}
