package telemetry

import (
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves the metrics to whoever has the token. That is none of the API's:
// only a leader knows those, and metrics matter most when there is no leader.
func Handler(token string) http.Handler {
	metrics := promhttp.HandlerFor(Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the metrics have a token of their own; send the server's metrics.token as `Authorization: Bearer TOKEN`", http.StatusUnauthorized)
			return
		}
		metrics.ServeHTTP(w, r)
	})
}
