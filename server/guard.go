package server

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lbaas-project/lbaas/internal/credential"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/server/auth"
)

// guard stands before every call, whether it came by gRPC or by REST. It knows
// who is calling before it reads what they ask for.
type guard struct {
	opts     Options
	engine   *lbengine.Engine
	accounts *auth.Accounts

	mu      sync.Mutex
	budgets map[string]*budget
}

func newGuard(engine *lbengine.Engine, opts Options) *guard {
	g := &guard{opts: opts, engine: engine, accounts: &auth.Accounts{}, budgets: map[string]*budget{}}
	for _, c := range engine.Clusters() {
		cluster, _ := engine.Cluster(c.GetName())
		g.accounts.Set(cluster.Name, cluster.ServiceAccount)
	}
	return g
}

// denial is a refused token. Why it was refused is for the audit log alone.
type denial struct{ cause error }

func (denial) Error() string {
	return "the token is not valid here: it is wrong, expired or revoked; use the server's admin.token, or one that an admin has made"
}

func (d denial) GRPCStatus() *status.Status { return status.New(codes.Unauthenticated, d.Error()) }

func (g *guard) identify(ctx context.Context, authorization string) (auth.Identity, error) {
	// A leader that was frozen has old tokens and old claims in memory.
	if g.opts.Leading != nil && g.opts.Leading() != nil {
		return auth.Identity{}, status.Error(codes.Unavailable, errLeaderEnded.Error())
	}
	token := credential.Bearer(authorization)
	if token == "" {
		return auth.Identity{}, status.Error(codes.Unauthenticated, "the call has no token; send one, such as the server's admin.token, as `Authorization: Bearer TOKEN`")
	}
	who, ok := g.opts.Keyring.Identify(token)
	if !ok {
		var err error
		if who, err = g.accounts.Identify(ctx, token); err != nil {
			return auth.Identity{}, denial{err}
		}
	}
	if who.Role == cluster {
		// A crash can come between releasing a cluster and revoking its tokens.
		if _, registered := g.engine.Cluster(who.Cluster); !registered {
			return auth.Identity{}, denial{status.Errorf(codes.NotFound, "cluster %s is released", who.Cluster)}
		}
	}
	return who, nil
}

func (g *guard) budgetOf(who auth.Identity) *budget {
	name := cmp.Or(who.Cluster, who.Name) // a token's name has a space, which no cluster's has
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.budgets[name] == nil {
		if who.Role == admin || who.Role == anonymous {
			g.budgets[name] = newBudget(rate.Inf, 4096, 256)
		} else {
			g.budgets[name] = newBudget(rate.Limit(g.opts.CallRate), 256, 16)
		}
	}
	return g.budgets[name]
}

// guarded is a gRPC server whose every service is behind the guard. Interceptors
// would not do: they run only once a request has been read and decoded.
type guarded struct {
	*grpc.Server

	guard *guard
}

func (s guarded) RegisterService(desc *grpc.ServiceDesc, service any) {
	wrapped := *desc
	wrapped.Methods, wrapped.Streams = nil, nil
	for _, method := range desc.Methods {
		method.Handler = s.guard.unary("/"+desc.ServiceName+"/"+method.MethodName, method.Handler)
		wrapped.Methods = append(wrapped.Methods, method)
	}
	for _, stream := range desc.Streams {
		stream.Handler = s.guard.stream("/"+desc.ServiceName+"/"+stream.StreamName, stream)
		wrapped.Streams = append(wrapped.Streams, stream)
	}
	s.Server.RegisterService(&wrapped, service)
}

func (g *guard) unary(method string, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
		err = g.serve(ctx, method, func(c *call) (err error) {
			reply, err = handler(service, c.ctx, func(req any) error { return c.read(req, receive) }, nil)
			if err == nil {
				c.sendID()
			}
			return err
		})
		return reply, err
	}
}

func (g *guard) stream(method string, desc grpc.StreamDesc) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		return g.serve(stream.Context(), method, func(c *call) error {
			release, err := take(c.budget.streams, "watches open; close one")
			if err != nil {
				return err
			}
			defer release()
			c.sendID()
			return desc.Handler(service, guardedStream{stream, c, desc.ClientStreams})
		})
	}
}

type guardedStream struct {
	grpc.ServerStream

	call         *call
	conversation bool // the client sends any number of requests
}

func (s guardedStream) Context() context.Context { return s.call.ctx }

func (s guardedStream) RecvMsg(req any) error {
	if s.conversation {
		// Reflection is silent between questions, and must not hold a place meanwhile.
		return patiently(s.call.ctx, func() error { return s.ServerStream.RecvMsg(req) })
	}
	return s.call.read(req, s.ServerStream.RecvMsg)
}

func (s guardedStream) SendMsg(reply any) error {
	return patiently(s.call.ctx, func() error { return s.ServerStream.SendMsg(reply) })
}
