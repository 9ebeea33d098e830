package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

func (f *fixture) bareConn() *grpc.ClientConn {
	conn, err := grpc.NewClient(f.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()))
	f.check(err)
	f.Cleanup(func() { conn.Close() })
	return conn
}

func (f *fixture) as(authorization string) context.Context {
	return metadata.AppendToOutgoingContext(f.Context(), "authorization", authorization)
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	f := start(t)
	conn := f.bareConn()
	methods := lbaasv1.File_lbaas_v1_service_proto.Services().Get(0).Methods()
	for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Bearer " + adminToken + "x", "Basic " + adminToken} {
		for i := range methods.Len() {
			name := "/lbaas.v1.LBService/" + string(methods.Get(i).Name())
			if err := conn.Invoke(f.as(authorization), name, &emptypb.Empty{}, &emptypb.Empty{}); status.Code(err) != codes.Unauthenticated {
				t.Errorf("%s with %q: %v", name, authorization, err)
			}
		}
		f.want(f.restAs(authorization, "PUT", webPath, webBody), http.StatusUnauthorized, "admin.token")
		f.want(f.restAs(authorization, "GET", "/v1/lbs:watch", ""), http.StatusUnauthorized)
	}
	f.want(f.rest("GET", webPath, ""), http.StatusNotFound)
}

func TestProbesNeedNoTokenAndTellWhenAWSCannotBeRead(t *testing.T) {
	var repair func()
	f := startWith(t, func(s *setup) {
		repair = s.aws.Inject(sandbox.Fault{Action: "DescribeLoadBalancers", Code: "AccessDenied"})
	})
	f.want(f.rest("PUT", webPath, webBody), http.StatusServiceUnavailable, "AccessDenied")
	f.want(f.restAs("", "GET", "/healthz", ""), http.StatusOK)
	f.want(f.restAs("", "GET", "/readyz", ""), http.StatusServiceUnavailable)

	repair()
	health := healthv1.NewHealthClient(f.bareConn())
	changes, err := health.Watch(f.as("Bearer "+adminToken), &healthv1.HealthCheckRequest{})
	for change := new(healthv1.HealthCheckResponse); change.GetStatus() != healthv1.HealthCheckResponse_SERVING; change, err = changes.Recv() {
		f.check(err)
	}
	f.want(f.restAs("", "GET", "/readyz", ""), http.StatusOK)
	_, err = health.Check(t.Context(), &healthv1.HealthCheckRequest{})
	f.check(err)
}

func TestTheAPIDescribesItself(t *testing.T) {
	f := start(t)
	f.want(f.restAs("", "GET", "/openapi.json", ""), http.StatusOK, "/v1/clusters/{cluster}/namespaces/{namespace}/lbs/{name}")
	stream, err := reflectionv1.NewServerReflectionClient(f.bareConn()).ServerReflectionInfo(f.as("Bearer " + adminToken))
	f.check(err)
	f.check(stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	services, err := stream.Recv()
	f.check(err)
	if !strings.Contains(services.String(), "lbaas.v1.LBService") {
		t.Errorf("reflection lists %v", services)
	}
}

func TestErrorsHaveTheirCodesAndDetails(t *testing.T) {
	f := startWith(t, func(s *setup) { s.aws.SetQuotas(sandbox.Quotas{ELBs: 1}) })
	const secret = `"settings": {"secret": "correct-horse-battery"}`
	f.want(f.rest("PUT", webPath, `{"ports": [{"port": 70000, "nodePort": 1}], "sourceRanges": ["nonsense"]}`),
		http.StatusBadRequest, `"code":3`, "google.rpc.BadRequest", `"field":"ports[0].port"`, `"field":"sourceRanges"`)
	f.want(f.rest("PUT", webPath, `{"ports": [{"port": 80, "nodePort": 30080}], `+secret+`}`), http.StatusOK, "STATE_READY")
	f.want(f.rest("PUT", webPath+"2", `{"ports": [{"port": 80, "nodePort": 31080}], `+secret+`}`),
		http.StatusBadRequest, `"code":9`, "google.rpc.PreconditionFailure", "lbaas.v1.Disagreement", `"current":"30080"`)
	f.want(f.rest("DELETE", webPath+"?etag=stale", ""), http.StatusConflict, `"code":10`)
	f.want(f.rest("GET", "/v1/lbs?pageToken=made-up", ""), http.StatusBadRequest, "pageToken")
	f.want(f.rest("PUT", "/v1/clusters/red", `{"scope": {"region": "eu-west-1"}}`), http.StatusBadRequest, "scope.vpc", "another account or region")

	_, err := f.client.EnsureLB(t.Context(), web("second"))
	if lb := clients.Outcome(err).GetLb(); status.Code(err) != codes.ResourceExhausted || lb.GetState() != lbaasv1.State_STATE_FAILED ||
		!strings.Contains(err.Error(), "the claim is stored") {
		t.Errorf("over the quota: %v, with %v", err, lb)
	}
}

func TestShutdownFinishesCallsAndEndsWatches(t *testing.T) {
	f := start(t)
	watch, err := f.client.WatchLBs(t.Context(), &lbaasv1.WatchLBsRequest{})
	f.check(err)
	_, err = watch.Recv()
	f.check(err)

	// The create is held in AWS until the watch has seen the shutdown begin.
	ended := make(chan struct{})
	var stopping sync.WaitGroup
	f.aws.Inject(sandbox.Fault{Action: "CreateLoadBalancer", Match: func(sandbox.Call) bool {
		stopping.Go(f.stop)
		<-ended
		return false
	}})
	stopping.Go(func() {
		defer close(ended)
		var err error
		for err == nil {
			_, err = watch.Recv()
		}
		if status.Code(err) != codes.Unavailable {
			t.Errorf("the watch ended with %v", err)
		}
	})
	f.want(f.rest("PUT", webPath, webBody), http.StatusOK, "STATE_READY")
	stopping.Wait()
}

func TestInstanceIDsCanBeLeftOut(t *testing.T) {
	f := start(t)
	req := web("web")
	req.InstanceIds, req.OmitInstanceIds = sandbox.Nodes("blue"), true
	ensured, err := f.client.EnsureLB(t.Context(), req)
	f.check(err)
	if ensured.Lb.InstanceIds != nil {
		t.Errorf("EnsureLB lists %v", ensured.Lb.InstanceIds)
	}
	for omit, want := range map[bool]int{true: 0, false: 3} {
		for event, err := range f.client.Watch(t.Context(), &lbaasv1.WatchLBsRequest{OmitInstanceIds: omit}) {
			if f.check(err); len(event.Lb.InstanceIds) != want {
				t.Errorf("a watch with omitInstanceIds=%t lists %v", omit, event.Lb.InstanceIds)
			}
			break
		}
	}
}
