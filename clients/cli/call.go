package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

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
	if slices.Contains(metadata.Join(header, trailer).Get(sandboxHeader), "true") {
		s.labelSandbox.Do(func() { s.notef("sandbox: this server simulates AWS; nothing here is real") })
	}
	return s.explain(err, reached.Addr != nil)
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
// Only having reached the server tells "AWS is failing" from "nobody is there":
// both are UNAVAILABLE.
func (s *session) explain(err error, reached bool) error {
	const goesOn = "a change that the server has stored goes ahead all the same; see 'lbaas get'"
	st := status.Convert(err)
	reword := func(exit int, format string, args ...any) error {
		return exitError{exit, status.Errorf(st.Code(), format, args...)}
	}
	switch code := st.Code(); {
	case err == nil, len(st.Details()) > 0:
		return err
	case code == codes.Canceled:
		return reword(exitInterrupted, "interrupted; %s", goesOn)
	case code == codes.Unauthenticated:
		return reword(exitNoServer, "%s refused the token in %s; check --token-file", s.server, s.tokenFile)
	case !reached && (code == codes.Unavailable || code == codes.DeadlineExceeded):
		advice := "check --server; one that does not serve TLS needs --plaintext"
		if clients.IsLoopback(s.server) {
			advice = startAdvice + ", or check --server"
		}
		return reword(exitNoServer, "no lbaas server answers at %s\n  %s\n  cause: %s", s.server, advice, st.Message())
	case code == codes.DeadlineExceeded:
		return reword(exitUnfinished, "no answer within --timeout %s; %s", s.timeout, goesOn)
	}
	return err
}
