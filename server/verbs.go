package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// verbs finds those that a path takes, which the gateway does not tell. It has the
// gateway's routes with no client behind them, and each only adds its verb to Allow.
type verbs struct{ routes *runtime.ServeMux }

func newVerbs() verbs {
	allow := func(w http.ResponseWriter, r *http.Request, fields map[string]string) {
		// The route of /v1/clusters/blue also matches /v1/clusters/blue:drain.
		if !strings.Contains(strings.Join(slices.Collect(maps.Values(fields)), ""), ":") {
			w.Header().Add("Allow", r.Method)
		}
	}
	routes := runtime.NewServeMux(
		runtime.WithMiddlewares(func(runtime.HandlerFunc) runtime.HandlerFunc { return allow }),
		runtime.WithErrorHandler(func(context.Context, *runtime.ServeMux, runtime.Marshaler, http.ResponseWriter, *http.Request, error) {
		}),
	)
	_ = lbaasv1.RegisterLBServiceHandlerClient(context.Background(), routes, nil) // it has no way to fail
	return verbs{routes}
}

// routingError gives a wrong verb 405, where the gateway's own answer is 501.
func (v verbs) routingError(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, code int) {
	if code == http.StatusMethodNotAllowed {
		for _, verb := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
			v.routes.ServeHTTP(w, &http.Request{Method: verb, URL: r.URL})
		}
		if allowed := strings.Join(w.Header().Values("Allow"), ", "); allowed != "" {
			w.Header().Set("Allow", allowed)
			runtime.HTTPError(ctx, mux, m, w, r, &runtime.HTTPStatusError{
				HTTPStatus: code, Err: status.Errorf(codes.Unimplemented, "this path takes no %.20s; use %s", r.Method, allowed),
			})
			return
		}
		code = http.StatusNotFound
	}
	runtime.DefaultRoutingErrorHandler(ctx, mux, m, w, r, code)
}
