package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// exchange is one REST request and its reply.
type exchange struct {
	http.ResponseWriter

	peer, id    string
	doneReading func()
	handedOver  bool // to gRPC, which records the outcome
	status      int
}

type exchangeKey struct{}

// rest does for a request what the gateway cannot wait for gRPC to do, since it
// reads the body first: it finds out who is calling, and holds them to their budget.
func (g *guard) rest(gateway *runtime.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.opts.Sandbox != nil {
			w.Header().Set(sandboxHeader, "true")
		}
		// Below /v1/tokens a mistaken caller may have put a token.
		path, _, _ := strings.Cut(r.URL.Path, "lbaas_")
		peer := forwardedPeer(r.RemoteAddr, r.Header.Get(forwardedHeader))
		c, x := g.newCall(clip(r.Method+" "+path, 256), peer), &exchange{ResponseWriter: w, peer: peer}
		x.id = c.ID
		w.Header().Set(idHeader, c.ID)
		err := g.admit(c, x, r, gateway)
		if err != nil {
			runtime.HTTPError(r.Context(), gateway, newJSON(), x, r, err)
		} else if !x.handedOver {
			err = status.Errorf(codes.InvalidArgument, "the gateway answered %d %s", x.status, http.StatusText(x.status))
		}
		if err != nil {
			g.record(c, err)
		}
	})
}

func (g *guard) admit(c *call, x *exchange, r *http.Request, gateway http.Handler) (err error) {
	if c.who, err = g.identify(r.Context(), r.Header.Get("Authorization")); err != nil {
		return err
	}
	c.budget = g.budgetOf(c.who)
	end, err := c.budget.begin()
	if err != nil {
		return err
	}
	defer end()

	limit := maxRequest
	if strings.HasSuffix(r.URL.Path, "/nodes") && strings.Count(r.URL.Path, "/") == 4 {
		limit = maxNodeList
	}
	if r.ContentLength > int64(limit) {
		return tooLarge(limit)
	}
	if err := checkFieldsPlace(r); err != nil {
		return err
	}
	if err := c.budget.reading.Acquire(r.Context(), 1); err != nil {
		return status.FromContextError(err).Err()
	}
	x.doneReading = sync.OnceFunc(func() { c.budget.reading.Release(1) })
	defer x.doneReading()
	if r.ContentLength < 0 { // in chunks, so only reading tells its size
		body, err := io.ReadAll(http.MaxBytesReader(x.ResponseWriter, r.Body, int64(limit)))
		if errors.As(err, new(*http.MaxBytesError)) {
			return tooLarge(limit)
		} else if err != nil {
			return status.Errorf(codes.InvalidArgument, "reading the body: %v", err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	gateway.ServeHTTP(x, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x)))
	return nil
}

// browse serves the status page. One view may make several calls, so each pays
// for itself, as it would over gRPC.
func browse(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer := forwardedPeer(r.RemoteAddr, r.Header.Get(forwardedHeader))
		ctx := metadata.AppendToOutgoingContext(r.Context(), peerHeader, peer, unpaidHeader, "true")
		page.ServeHTTP(&exchange{ResponseWriter: w}, r.WithContext(ctx))
	})
}

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Write gives up on a client that takes nothing. A watch has no deadline as a whole.
func (x *exchange) Write(p []byte) (int, error) {
	deadlines := http.NewResponseController(x.ResponseWriter)
	_ = deadlines.SetWriteDeadline(time.Now().Add(patience))
	return x.ResponseWriter.Write(p)
}

// FlushError ends a message of a stream, which may then be silent for any time.
func (x *exchange) FlushError() error {
	deadlines := http.NewResponseController(x.ResponseWriter)
	defer deadlines.SetWriteDeadline(time.Time{}) //nolint:errcheck // the next write reports a closed connection
	return deadlines.Flush()
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }
