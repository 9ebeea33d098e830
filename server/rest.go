package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// exchange is one REST request and its reply.
type exchange struct {
	patientWriter

	call        *call
	query       string
	path        pathFields // once it is routed
	doneReading func()
	handedOver  bool // to gRPC, which records the outcome
	status      int
}

type exchangeKey struct{}

// exchangeOf returns nil for a call of the status page.
func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// rest does for a request what the gateway cannot wait for gRPC to do, since it
// reads the body first: it finds out who is calling, and holds them to their budget.
func (g *guard) rest(gateway *runtime.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.opts.Sandbox != nil {
			w.Header().Set(sandboxHeader, "true")
		}
		c := g.newCall(clip(r.Method+" "+withoutToken(r.URL.Path), 256), peerOf(r))
		x := &exchange{patientWriter: patientWriter{w}, call: c, query: r.URL.RawQuery}
		w.Header().Set(idHeader, c.ID)
		err := g.admit(x, r, gateway)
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

func (g *guard) admit(x *exchange, r *http.Request, gateway http.Handler) (err error) {
	c := x.call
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

// handOver makes the last check of a request that the gateway has decoded, and
// returns its context as a gRPC call.
func handOver(ctx context.Context, method string) (context.Context, error) {
	x := exchangeOf(ctx)
	if x == nil {
		return ctx, nil
	}
	if err := x.path.checkQuery(method, x.query); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	x.handedOver = true
	x.doneReading()
	return metadata.AppendToOutgoingContext(ctx, peerHeader, x.call.peer, idHeader, x.call.ID), nil
}

func (x *exchange) WriteHeader(status int) {
	if x.status = status; status == http.StatusUnauthorized {
		x.Header().Set("WWW-Authenticate", "Bearer") // the gateway puts the error's text there
	}
	x.ResponseWriter.WriteHeader(status)
}

func peerOf(r *http.Request) string {
	return forwardedPeer(r.RemoteAddr, r.Header.Get(forwardedHeader))
}

// withoutToken keeps out of the audit log one that is given in place of its id, or
// of a name. The server's own admin.token has no prefix to know it by.
func withoutToken(path string) string {
	if strings.HasPrefix(path, "/v1/tokens/") {
		return "/v1/tokens/?"
	}
	path, _, _ = strings.Cut(path, "lbaas_")
	return path
}
