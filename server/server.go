// Package server offers an engine over gRPC and REST. It decides who may ask and
// what an error is called, and nothing else.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
)

const (
	// maxRequest fits 5,000 nodes with their labels.
	maxRequest = 16 << 20
	// shutdownGrace is how long calls under way may take to finish.
	shutdownGrace = 10 * time.Second
)

// Options configure Serve.
type Options struct {
	GRPC, HTTP net.Listener
	AdminToken string
	Log        *slog.Logger
	// Sandbox is set if the engine works on a stand-in for AWS. It returns the
	// local address that stands for a listener. Every reply is then labelled.
	Sandbox func(elb string, port int32) (string, bool)
}

// Serve answers calls until ctx ends, then lets those under way finish. It closes
// the listeners.
func Serve(ctx context.Context, engine *lbengine.Engine, opts Options) error {
	g, ctx := errgroup.WithContext(ctx)
	healthy := health.NewServer()
	healthy.SetServingStatus("", healthv1.HealthCheckResponse_NOT_SERVING)

	rpc := newGRPC(opts)
	lbaasv1.RegisterLBServiceServer(rpc, &service{engine: engine, sandbox: opts.Sandbox, closing: ctx})
	healthv1.RegisterHealthServer(rpc, healthy)
	reflection.Register(rpc)

	gateway, err := newGateway(healthy)
	if err != nil {
		return errors.Join(err, opts.GRPC.Close(), opts.HTTP.Close())
	}
	defer gateway.Close()
	rest := &http.Server{
		Handler:           gateway,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}

	g.Go(func() error { return ignore(rpc.Serve(opts.GRPC), grpc.ErrServerStopped) })
	g.Go(func() error { return ignore(rpc.Serve(gateway.pipe), grpc.ErrServerStopped) })
	g.Go(func() error { return ignore(rest.Serve(opts.HTTP), http.ErrServerClosed) })
	g.Go(func() error {
		select {
		case <-engine.Started():
			healthy.SetServingStatus(lbaasv1.LBService_ServiceDesc.ServiceName, healthv1.HealthCheckResponse_SERVING)
			healthy.Resume()
			<-ctx.Done()
		case <-ctx.Done():
		}
		healthy.Shutdown()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		context.AfterFunc(grace, func() { rpc.Stop(); rest.Close() })
		_ = rest.Shutdown(grace) // a call cut short is told so, and its claim is pursued
		rpc.GracefulStop()
		return nil
	})
	return g.Wait()
}

func newGRPC(opts Options) *grpc.Server {
	onPanic := recovery.WithRecoveryHandler(func(cause any) error {
		opts.Log.Error("a call panicked", "cause", cause)
		return status.Error(codes.Internal, "the server hit a bug; see its log")
	})
	guard := newGuard(opts)
	return grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequest),
		// Watchers ping, to notice a connection that has gone silent.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.ChainUnaryInterceptor(recovery.UnaryServerInterceptor(onPanic), guard.unary),
		grpc.ChainStreamInterceptor(recovery.StreamServerInterceptor(onPanic), guard.stream),
	)
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
