package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lbaas-project/lbaas/clients"
)

const (
	sandboxHeader = "lbaas-sandbox"

	firstProgress = 2 * time.Second
	laterProgress = 10 * time.Second
)

// call intercepts every unary call, to give it the timeout, progress notes, the
// sandbox's label, and an error that says what to do next.
func (s *session) call(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	subject := s.server
	if c, ok := req.(claimed); ok {
		subject = claimOf(c).String()
	}

	var header, trailer metadata.MD
	var reached peer.Peer
	stop := s.showProgress(subject)
	err := invoke(ctx, method, req, reply, conn, append(opts, grpc.Header(&header), grpc.Trailer(&trailer), grpc.Peer(&reached))...)
	stop()

	// A reply with no message can have its headers in the trailer.
	s.noteSandbox(metadata.Join(header, trailer))
	if stored(req, reply, err) {
		return exitError{exitUnfinished, err}
	}
	return s.explain(ctx, err, reached.Addr != nil)
}

func (s *session) noteSandbox(header metadata.MD) {
	if slices.Contains(header.Get(sandboxHeader), "true") {
		s.labelSandbox.Do(func() { s.notef("sandbox: this server simulates AWS; nothing here is real") })
	}
}

// stored reports whether a call failed after the server took it on, which the
// server shows by attaching the reply to the error.
func stored(req, reply any, err error) bool {
	if r, ok := req.(interface{ GetDryRun() bool }); ok && r.GetDryRun() {
		return false
	}
	return slices.ContainsFunc(status.Convert(err).Proto().GetDetails(), func(detail *anypb.Any) bool {
		return detail.MessageIs(reply.(proto.Message))
	})
}

func (s *session) showProgress(subject string) (stop func()) {
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		start := time.Now()
		for wait := firstProgress; ; wait = laterProgress {
			select {
			case <-done:
				return
			case <-time.After(wait):
				s.notef("waiting for %s (%s)", subject, time.Since(start).Round(time.Second))
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

// explain words the errors that come from gRPC rather than from the server.
// UNAVAILABLE has three meanings: with details, AWS is failing; without, the
// server went away or, if it was never reached, is not there.
func (s *session) explain(ctx context.Context, err error, reached bool) error {
	const goesOn = "a change that the server has stored goes ahead all the same; see 'lbaas get'"
	st := status.Convert(err)
	reword := func(exit int, format string, args ...any) error {
		return exitError{exit, status.Errorf(st.Code(), format, args...)}
	}
	switch code := st.Code(); {
	case err == nil, len(st.Details()) > 0:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return reword(exitInterrupted, "interrupted; %s", goesOn)
	case code == codes.Unauthenticated:
		return reword(exitNoServer, "%s refused the token in %s; check --token-file", s.server, s.tokenFile)
	case !reached && (code == codes.Unavailable || code == codes.DeadlineExceeded):
		advice := "check that --server is its gRPC port; a private authority needs --ca-file, and a server with no TLS --plaintext"
		if clients.IsLoopback(s.server) {
			advice = startAdvice + "\n  if one is running, check that --server is its gRPC port; if it serves TLS, give --ca-file or --tls"
		}
		return reword(exitNoServer, "no lbaas server answers at %s\n  %s\n  cause: %s", s.server, advice, st.Message())
	case code == codes.DeadlineExceeded:
		return reword(exitUnfinished, "no answer within --timeout %s; %s", s.timeout, goesOn)
	case code == codes.Unavailable, code == codes.Canceled:
		return reword(exitUnfinished, "%s broke off the call (%s); %s", s.server, st.Message(), goesOn)
	}
	return err
}
