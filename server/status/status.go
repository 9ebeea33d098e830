// Package status serves the read-only status page.
//
// It is an ordinary client of the API, calling with the visitor's own token, so
// it shows nothing that the API would not. Its pages have no scripts.
package status

import (
	"context"
	"embed"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// Path is where the page must be mounted. The templates spell it out.
const Path = "/status/"

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed assets templates
var files embed.FS

// API is all that the page may ask for. None of it writes.
type API interface {
	ListLBs(context.Context, *lbaasv1.ListLBsRequest, ...grpc.CallOption) (*lbaasv1.ListLBsResponse, error)
	DescribeLB(context.Context, *lbaasv1.DescribeLBRequest, ...grpc.CallOption) (*lbaasv1.DescribeLBResponse, error)
}

type site struct {
	api     API
	sandbox bool
	cookies cookies
}

// New returns the handler of everything under [Path]. With sandbox, every page
// says that AWS is simulated.
func New(api API, sandbox bool) http.Handler {
	s := &site{api: api, sandbox: sandbox, cookies: newCookies()}
	mux := http.NewServeMux()
	mux.Handle("GET "+Path+"{$}", s.show(s.list))
	mux.Handle("GET "+Path+"lbs/{cluster}/{namespace}/{name}", s.show(s.detail))
	mux.HandleFunc("GET "+Path+"assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "assets/"+r.PathValue("file"))
	})
	mux.HandleFunc("GET "+Path, func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, status.Error(codes.NotFound, "there is no such page"))
	})
	// The form posts to the page that was asked for, so no parameter says where to go next.
	mux.HandleFunc("POST "+Path, s.signIn)
	mux.HandleFunc("POST "+Path+"sign-out", s.signOut)

	sameOrigin := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		sameOrigin.ServeHTTP(w, r)
	})
}

// show serves a page that needs a token, which load's context then carries.
func (s *site) show(load func(context.Context, *http.Request) (page, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := s.tokenOf(r)
		if token == "" {
			s.render(w, http.StatusUnauthorized, signInPage(""))
			return
		}
		var p page
		ctx, err := withToken(r.Context(), token)
		if err == nil {
			p, err = load(ctx, r)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		p.SignedIn = true
		s.render(w, http.StatusOK, p)
	})
}
