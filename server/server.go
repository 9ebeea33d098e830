// Package server offers an engine over gRPC and REST. It decides who may ask and
// what an error is called, and nothing else.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store"
)

const (
	// shutdownGrace is how long calls under way may take to finish.
	shutdownGrace = 10 * time.Second
	// Fixed windows bound what a client can send ahead of being read.
	streamWindow, connWindow = 64 << 10, 1 << 20
	maxHeaders               = 32 << 10
)

// Options configure Serve.
type Options struct {
	GRPC, HTTP net.Listener
	TLS        *tls.Config // for both, if set
	Keyring    *auth.Keyring
	Store      store.Store // the engine's, for backups
	// Leading, if set, fails once another replica may have taken over.
	Leading func() error
	// CallRate is how many calls a second a cluster or a read-only token may make.
	CallRate   float64
	Log, Audit *slog.Logger
	// MetricsToken, if set, opens /metrics.
	MetricsToken string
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

	guard := newGuard(engine, opts)
	rpc := guarded{newGRPC(), guard}
	lbaasv1.RegisterLBServiceServer(rpc, &service{engine: engine, store: opts.Store, keyring: opts.Keyring, accounts: guard.accounts, sandbox: opts.Sandbox, closing: ctx})
	healthv1.RegisterHealthServer(rpc, healthy)
	reflection.Register(rpc)

	gateway, err := newGateway(guard)
	if err != nil {
		return errors.Join(err, opts.GRPC.Close(), opts.HTTP.Close())
	}
	defer gateway.conn.Close()
	addProbes(gateway.ServeMux, opts, func() bool { return serving(healthy) }, "starting, stopping, or unable to read AWS since the start")
	rest := newHTTP(gateway, opts.Log)

	g.Go(func() error { return ignore(rpc.Serve(secure(opts.GRPC, opts.TLS, "h2")), grpc.ErrServerStopped) })
	g.Go(func() error { return ignore(rpc.Serve(gateway.pipe), grpc.ErrServerStopped) })
	g.Go(func() error { return ignore(rest.Serve(secure(opts.HTTP, opts.TLS, "http/1.1")), http.ErrServerClosed) })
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

func serving(healthy *health.Server) bool {
	reply, _ := healthy.Check(context.Background(), &healthv1.HealthCheckRequest{})
	return reply.GetStatus() == healthv1.HealthCheckResponse_SERVING
}

func newGRPC() *grpc.Server {
	return grpc.NewServer(
		grpc.MaxRecvMsgSize(maxNodeList),
		// A new goroutine would spend a tenth of a quick call on growing its stack.
		grpc.NumStreamWorkers(32),
		grpc.MaxHeaderListSize(maxHeaders),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connWindow),
		grpc.ConnectionTimeout(10*time.Second),
		// Both ends ping, to notice a connection that has gone silent.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: patience}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	)
}

func newHTTP(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    maxHeaders,
		ReadTimeout:       patience, // lifted once the body has been read
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// secure returns a listener that speaks TLS, if that is configured.
func secure(l net.Listener, config *tls.Config, protocol string) net.Listener {
	if config == nil {
		return l
	}
	config = config.Clone()
	config.NextProtos = []string{protocol}
	return tls.NewListener(l, config)
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
