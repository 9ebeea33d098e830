package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime/debug"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/lbaas-project/lbaas/audit"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/telemetry"
)

const (
	// sandboxHeader labels each reply of a server whose AWS is simulated.
	sandboxHeader = "lbaas-sandbox"
	// peerHeader is how the gateway passes on its client's address.
	peerHeader = "lbaas-peer"
	// unpaidHeader marks a call of the gateway that its caller's budget has yet to pay for.
	unpaidHeader = "lbaas-unpaid"
	// idHeader tells a caller the id that its call has in the logs.
	idHeader = "lbaas-request-id"
)

var errTokenEnded = status.Error(codes.Unauthenticated, "the token has expired or been revoked; call again with a valid one")

// call is one call, from its headers to its audit record.
type call struct {
	audit.Call

	ctx     context.Context
	method  string
	began   time.Time
	span    trace.Span // once the caller is let in, so that strangers cannot fill the collector
	peer    string
	who     auth.Identity
	budget  *budget
	request any // once it is read
	allowed bool
}

type identityKey struct{}

// identityOf returns who is making the call that a handler's context belongs to.
func identityOf(ctx context.Context) auth.Identity { return ctx.Value(identityKey{}).(auth.Identity) }

func (g *guard) newCall(method, peer string) *call {
	return &call{Call: audit.Call{ID: rand.Text()[:16]}, method: method, began: time.Now(), peer: peer, budget: g.budgetOf(auth.Identity{})}
}

// serve runs handle if the caller may make the call, and gives its error a status.
func (g *guard) serve(ctx context.Context, method string, handle func(*call) error) (err error) {
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",") }
	from, _ := peer.FromContext(ctx)
	c, viaREST := g.newCall(method, forwardedPeer(from.Addr.String(), header(forwardedHeader))), from.Addr.Network() == pipeNetwork
	if viaREST {
		c.peer, c.ID = header(peerHeader), cmp.Or(header(idHeader), c.ID)
	} else if g.opts.Sandbox != nil {
		_ = grpc.SetHeader(ctx, metadata.Pairs(sandboxHeader, "true")) // fails only if the call is over
	}
	defer func() {
		if cause := recover(); cause != nil {
			g.opts.Log.Error("a call panicked", "id", c.ID, "cause", cause, "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the server hit a bug; see its log")
		}
		if err = statusOf(err); err != nil {
			// A header would stop a gRPC client from trying again.
			_ = grpc.SetTrailer(ctx, metadata.Pairs(idHeader, c.ID))
		}
		g.record(c, err)
	}()

	rule := rules[method]
	if rule.public() {
		c.ctx = ctx
		return handle(c)
	}
	if c.who, err = g.identify(ctx, header("authorization")); err != nil {
		return err
	}
	if c.budget = g.budgetOf(c.who); !viaREST || header(unpaidHeader) != "" {
		end, err := c.budget.begin()
		if err != nil {
			return err
		}
		defer end()
	}
	if err := rule.permit(c.who); err != nil {
		return err
	}

	ctx, c.span = telemetry.Begin(ctx, method[1:], header)
	ctx, cancel := context.WithCancelCause(audit.WithCall(context.WithValue(ctx, identityKey{}, c.who), &c.Call))
	defer cancel(nil)
	tokenEnded := func() { cancel(errTokenEnded) }
	defer context.AfterFunc(c.who.Valid, tokenEnded)()
	if !c.who.Expires.IsZero() {
		defer time.AfterFunc(time.Until(c.who.Expires), tokenEnded).Stop()
	}
	c.ctx = ctx
	if err = handle(c); err != nil && errors.Is(context.Cause(ctx), errTokenEnded) {
		return errTokenEnded
	}
	return err
}

// sendID puts the call's id among the headers of its reply.
func (c *call) sendID() {
	_ = grpc.SetHeader(c.ctx, metadata.Pairs(idHeader, c.ID)) // fails only if the call is over
}

// read takes in a request as bytes, and decodes it only if it is within limits.
func (c *call) read(req any, receive func(any) error) error {
	if err := c.budget.reading.Acquire(c.ctx, 1); err != nil {
		return err
	}
	defer c.budget.reading.Release(1)
	var raw emptypb.Empty // which keeps all fields as unknown ones
	if err := patiently(c.ctx, func() error { return receive(&raw) }); err != nil {
		return err
	}
	wire, limit := raw.ProtoReflect().GetUnknown(), maxRequest
	if c.method == lbaasv1.LBService_SetNodes_FullMethodName {
		limit = maxNodeList
	}
	if err := checkWire(wire, req.(proto.Message).ProtoReflect().Descriptor(), limit); err != nil {
		return err
	}
	if err := proto.Unmarshal(wire, req.(proto.Message)); err != nil {
		return status.Errorf(codes.InvalidArgument, "the request cannot be decoded: %v", err)
	}
	err := permitRequest(c.who, req)
	c.request, c.allowed = req, err == nil
	return err
}
