package server

import (
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/lbaas-project/lbaas/gen"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/status"
	"github.com/lbaas-project/lbaas/telemetry"
)

// pipeNetwork is the network of the gateway's calls, and of no one else's.
const pipeNetwork = "bufconn"

// gateway serves REST as an ordinary client of the gRPC server, so that both
// pass the same guard. It dials through memory rather than a socket.
type gateway struct {
	http.Handler
	*grpc.ClientConn

	pipe *bufconn.Listener
}

func newGateway(g *guard, healthy *health.Server) (*gateway, error) {
	pipe := bufconn.Listen(256 << 10)
	conn, err := grpc.NewClient("passthrough:gateway",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return invoke(handOver(ctx), method, req, reply, cc, opts...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			return open(handOver(ctx), desc, cc, method, opts...)
		}))
	if err != nil {
		return nil, err
	}
	none := func(string) (string, bool) { return "", false }
	api := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, newJSON()),
		runtime.SetQueryParameterParser(strictQuery{}),
		runtime.WithIncomingHeaderMatcher(traceHeaders), // Authorization is passed on all the same
		runtime.WithMiddlewares(notePath),
		runtime.WithRoutingErrorHandler(routingError),
		runtime.WithOutgoingHeaderMatcher(none),
		// Otherwise a form-encoded POST, which is what curl -d sends, is taken for a GET.
		runtime.WithDisablePathLengthFallback(),
	)
	if err := lbaasv1.RegisterLBServiceHandler(context.Background(), api, conn); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("/", g.rest(api))
	mux.Handle(status.Path, browse(status.New(lbaasv1.NewLBServiceClient(conn), g.opts.Sandbox != nil)))
	mux.Handle("GET /{$}", http.RedirectHandler(status.Path, http.StatusFound))
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, gen.OpenAPI)
	})
	addMetrics(mux, g.opts)
	addProbes(mux, func() bool {
		reply, _ := healthy.Check(context.Background(), &healthv1.HealthCheckRequest{})
		return reply.GetStatus() == healthv1.HealthCheckResponse_SERVING
	}, "starting, stopping, or unable to read AWS since the start")
	return &gateway{mux, conn, pipe}, nil
}

// routingError gives a wrong verb 405, where the gateway's own answer is 501.
func routingError(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, code int) {
	if code != http.StatusMethodNotAllowed {
		runtime.DefaultRoutingErrorHandler(ctx, mux, m, w, r, code)
		return
	}
	runtime.HTTPError(ctx, mux, m, w, r, &runtime.HTTPStatusError{
		HTTPStatus: code, Err: grpcstatus.Errorf(codes.Unimplemented, "this path takes no %.20s; see /openapi.json for its verbs", r.Method),
	})
}

func addProbes(mux *http.ServeMux, ready func() bool, whyNot string) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "not ready: "+whyNot, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}

func traceHeaders(key string) (string, bool) {
	return key, strings.EqualFold(key, telemetry.TraceParent) || strings.EqualFold(key, telemetry.TraceState)
}

// handOver tells a REST request that it is decoded and on its way to gRPC.
func handOver(ctx context.Context) context.Context {
	r, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return ctx // the status page's
	}
	r.handedOver = true
	r.doneReading()
	return metadata.AppendToOutgoingContext(ctx, peerHeader, r.peer, idHeader, r.id)
}
