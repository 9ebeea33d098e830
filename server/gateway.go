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
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/test/bufconn"

	"github.com/lbaas-project/lbaas/gen"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/status"
	"github.com/lbaas-project/lbaas/telemetry"
)

// pipeNetwork is the network of the gateway's calls, and of no one else's.
const pipeNetwork = "bufconn"

// gateway serves REST and the status page as an ordinary client of the gRPC
// server, so that all pass the same guard. It dials through memory, not a socket.
type gateway struct {
	*http.ServeMux

	conn *grpc.ClientConn
	pipe *bufconn.Listener
}

func newGateway(g *guard) (*gateway, error) {
	pipe := bufconn.Listen(256 << 10)
	conn, err := dialPipe(pipe)
	if err != nil {
		return nil, err
	}
	api := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, newJSON()),
		runtime.WithIncomingHeaderMatcher(traceHeaders), // Authorization is passed on all the same
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithMiddlewares(notePath),
		runtime.WithRoutingErrorHandler(newVerbs().routingError),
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
	return &gateway{mux, conn, pipe}, nil
}

func dialPipe(pipe *bufconn.Listener) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:gateway",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			ctx, err := handOver(ctx, method)
			if err != nil {
				return err
			}
			return invoke(ctx, method, req, reply, cc, opts...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			ctx, err := handOver(ctx, method)
			if err != nil {
				return nil, err
			}
			return open(ctx, desc, cc, method, opts...)
		}))
}

func traceHeaders(key string) (string, bool) {
	return key, strings.EqualFold(key, telemetry.TraceParent) || strings.EqualFold(key, telemetry.TraceState)
}

// browse serves the status page. One view may make several calls, so each pays
// for itself, as it would over gRPC.
func browse(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := metadata.AppendToOutgoingContext(r.Context(), peerHeader, peerOf(r), unpaidHeader, "true")
		page.ServeHTTP(patientWriter{w}, r.WithContext(ctx))
	})
}
