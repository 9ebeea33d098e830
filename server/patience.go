package server

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// patience is how long a client may take to send a request or to take a reply.
const patience = 30 * time.Second

// patiently gives up on a client that does not send or take a message. Ending
// the call then unblocks the transfer.
func patiently(ctx context.Context, transfer func() error) error {
	done := make(chan error, 1)
	go func() { done <- transfer() }()
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout.C:
		return status.Errorf(codes.DeadlineExceeded, "the client took over %s to send or take a message; try again", patience)
	}
}

// patientWriter gives up on an HTTP client that takes nothing. A watch has no
// deadline as a whole.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
	return w.ResponseWriter.Write(p)
}

// FlushError ends a message of a stream, which may then be silent for any time.
func (w patientWriter) FlushError() error {
	deadlines := http.NewResponseController(w.ResponseWriter)
	defer deadlines.SetWriteDeadline(time.Time{}) //nolint:errcheck // the next write reports a closed connection
	return deadlines.Flush()
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
