package server

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/replica"
)

// Relay answers on a replica's listeners: it forwards calls to the leader,
// except while Serve runs.
type Relay struct {
	ctx     context.Context
	opts    Options
	replica *replica.Replica
	roots   *x509.CertPool

	forwarding sync.WaitGroup
	pause      context.CancelFunc
}

// StartRelay forwards calls until ctx ends. The listeners must be TCP, and are
// left open. With TLS, the leader's certificate must chain to roots, or if that is
// nil to the system's.
func StartRelay(ctx context.Context, to *replica.Replica, roots *x509.CertPool, opts Options) (*Relay, error) {
	r := &Relay{ctx: ctx, opts: opts, replica: to, roots: roots}
	return r, r.resume()
}

// Wait returns once the relay's context has ended, and so have its calls. It must
// not run beside Serve.
func (r *Relay) Wait() { r.forwarding.Wait() }

// Serve is the package's Serve, for one term as leader. Connections to the role
// that ends are closed gracefully, and no new one is refused.
func (r *Relay) Serve(ctx context.Context, engine *lbengine.Engine, opts Options) (err error) {
	if opts.GRPC, opts.HTTP, err = r.listeners(); err != nil {
		return err
	}
	r.pause()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return Serve(ctx, engine, opts) })
	g.Go(func() error { <-ctx.Done(); return r.resume() })
	return g.Wait()
}

// listeners returns copies, which a role can close without closing the sockets.
func (r *Relay) listeners() (rpc, rest net.Listener, err error) {
	if rpc, err = duplicate(r.opts.GRPC); err != nil {
		return nil, nil, err
	}
	if rest, err = duplicate(r.opts.HTTP); err != nil {
		return nil, nil, errors.Join(err, rpc.Close())
	}
	return rpc, rest, nil
}

func duplicate(l net.Listener) (net.Listener, error) {
	file, err := l.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

func (r *Relay) resume() error {
	rpcListener, restListener, err := r.listeners()
	if err != nil {
		return err
	}
	var ctx context.Context
	ctx, r.pause = context.WithCancel(r.ctx)

	probed := grpc.NewServer(grpc.MaxRecvMsgSize(maxHeaders))
	healthv1.RegisterHealthServer(probed, followerHealth{relay: r})
	calls := http.NewServeMux()
	calls.Handle(healthv1.Health_Check_FullMethodName, http.MaxBytesHandler(probed, maxHeaders))
	calls.Handle("/", r.forwardGRPC(ctx))
	rpc := newHTTP(calls, r.opts.Log)
	rpc.ReadTimeout = 0 // a stream's request stays open; the leader limits it
	rpc.Protocols, rpc.HTTP2 = onlyHTTP2(), http2Config()
	r.serveUntil(ctx, rpc, secure(rpcListener, r.opts.TLS, "h2"), rpc.Shutdown)

	pages := http.NewServeMux()
	addProbes(pages, r.opts, r.ready, "no leader is known")
	pages.Handle("/", r.forwardREST(ctx))
	rest := newHTTP(pages, r.opts.Log)
	r.serveUntil(ctx, rest, secure(restListener, r.opts.TLS, "http/1.1"), drainer(rest))
	return nil
}

// serveUntil accepts connections until ctx ends, and then gives drain some time for them.
func (r *Relay) serveUntil(ctx context.Context, s *http.Server, l net.Listener, drain func(context.Context) error) {
	context.AfterFunc(ctx, func() { _ = l.Close() })
	r.forwarding.Go(func() {
		if err := ignore(s.Serve(l), net.ErrClosed); err != nil {
			r.opts.Log.Error("no longer forwarding", "address", l.Addr().String(), "cause", err)
		}
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = drain(grace)
		_ = s.Close()
	})
}

// drainer returns what stands for Shutdown in an HTTP/1 server. That would drop the
// first request of a connection just accepted, which no client sends again.
func drainer(s *http.Server) func(context.Context) error {
	var open sync.WaitGroup
	s.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed, http.StateHijacked:
			open.Done()
		}
	}
	return func(ctx context.Context) error {
		s.SetKeepAlivesEnabled(false)
		defer context.AfterFunc(ctx, func() { _ = s.Close() })()
		open.Wait()
		return ctx.Err()
	}
}

func (r *Relay) ready() bool {
	leader, _ := r.replica.Leader()
	return leader != replica.Address{} && r.ctx.Err() == nil
}

// followerHealth answers probes itself, since they ask about this replica.
type followerHealth struct {
	healthv1.UnimplementedHealthServer

	relay *Relay
}

func (h followerHealth) Check(_ context.Context, req *healthv1.HealthCheckRequest) (*healthv1.HealthCheckResponse, error) {
	switch service := req.GetService(); {
	case service != "" && service != lbaasv1.LBService_ServiceDesc.ServiceName:
		return nil, status.Error(codes.NotFound, "unknown service")
	case h.relay.ready():
		return &healthv1.HealthCheckResponse{Status: healthv1.HealthCheckResponse_SERVING}, nil
	}
	return &healthv1.HealthCheckResponse{Status: healthv1.HealthCheckResponse_NOT_SERVING}, nil
}
