package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// sandboxHeader labels each reply of a server whose AWS is simulated.
const sandboxHeader = "lbaas-sandbox"

// guard stands before every call, whether it came by gRPC or by REST.
type guard struct {
	admin   [sha256.Size]byte // hashed, so that a comparison shows not even the length
	sandbox bool
}

func newGuard(opts Options) guard {
	return guard{sha256.Sum256([]byte(opts.AdminToken)), opts.Sandbox != nil}
}

func (g guard) unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := g.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	reply, err := handler(ctx, req)
	return reply, statusOf(err)
}

func (g guard) stream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := g.admit(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return statusOf(handler(srv, stream))
}

func (g guard) admit(ctx context.Context, method string) error {
	if g.sandbox {
		if err := grpc.SetHeader(ctx, metadata.Pairs(sandboxHeader, "true")); err != nil {
			return err
		}
	}
	if method == healthv1.Health_Check_FullMethodName {
		return nil // probes have no token
	}
	token, err := auth.AuthFromMD(ctx, "bearer")
	if err != nil {
		return status.Error(codes.Unauthenticated, "the call has no token; send the server's admin.token as `Authorization: Bearer TOKEN`")
	}
	if sum := sha256.Sum256([]byte(strings.TrimSpace(token))); subtle.ConstantTimeCompare(sum[:], g.admin[:]) != 1 {
		return status.Error(codes.Unauthenticated, "the token is not valid here; use the admin.token in this server's data directory")
	}
	return nil
}
