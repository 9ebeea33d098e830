package server

import (
	"crypto/subtle"
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lbaas-project/lbaas/internal/credential"
	"github.com/lbaas-project/lbaas/telemetry"
)

// addProbes has a server answer for itself, whether it leads or follows. None of
// this passes the guard.
func addProbes(mux *http.ServeMux, opts Options, ready func() bool, whyNot string) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "not ready: "+whyNot, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	if opts.MetricsToken != "" {
		mux.Handle("GET /metrics", metrics(opts.MetricsToken))
	}
}

// metrics serves them to whoever has the token. That is none of the API's: only a
// leader knows those, and metrics matter most when there is no leader.
func metrics(token string) http.Handler {
	scrape := promhttp.HandlerFor(telemetry.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(credential.Bearer(r.Header.Get("Authorization"))), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the metrics have a token of their own; send the server's metrics.token as `Authorization: Bearer TOKEN`", http.StatusUnauthorized)
			return
		}
		scrape.ServeHTTP(w, r)
	})
}
