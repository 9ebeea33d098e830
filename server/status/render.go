package status

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// page is what the layout needs, around a body of the type that its template expects.
type page struct {
	template *template.Template

	Title             string
	Body              any
	SignedIn, Sandbox bool
}

var (
	listTemplate   = parse("list.html")
	detailTemplate = parse("detail.html")
	signInTemplate = parse("sign-in.html")
	errorTemplate  = parse("error.html")
)

func parse(name string) *template.Template {
	funcs := template.FuncMap{"word": word, "link": link, "claim": claimOf, "kind": kindOf, "protocol": protocolOn}
	return template.Must(template.New("layout.html").Funcs(funcs).ParseFS(files, "templates/layout.html", "templates/"+name))
}

func signInPage(refusal string) page {
	return page{template: signInTemplate, Title: "Sign in", Body: refusal}
}

func (s *site) render(w http.ResponseWriter, code int, p page) {
	p.Sandbox = s.sandbox
	var html bytes.Buffer
	if err := p.template.Execute(&html, p); err != nil {
		http.Error(w, "the page hit a bug: "+err.Error(), http.StatusInternalServerError)
		return
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = html.WriteTo(w) // fails only if the visitor has gone
}

// fail shows an error of the API, under the code that REST would give it.
func (s *site) fail(w http.ResponseWriter, r *http.Request, err error) {
	cause := status.Convert(err)
	code := runtime.HTTPStatusFromCode(cause.Code())
	if cause.Code() == codes.Unauthenticated {
		setCookie(w, r, "")
		s.render(w, code, signInPage(cause.Message()))
		return
	}
	s.render(w, code, page{template: errorTemplate, Title: http.StatusText(code), Body: cause.Message(), SignedIn: s.tokenOf(r) != ""})
}

// word returns an enum's value as people say it: STATE_READY is "ready".
func word(value fmt.Stringer) string {
	_, name, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(name)
}

func isNLB(lb *lbaasv1.LB) bool { return lb.GetSettings().GetType() == lbaasv1.LBType_LB_TYPE_NLB }

func kindOf(lb *lbaasv1.LB) string {
	if isNLB(lb) {
		return "NLB"
	}
	return "Classic"
}

// protocolOn names a protocol as it is known on that kind of load balancer.
func protocolOn(lb *lbaasv1.LB, p lbaasv1.Protocol) string {
	if isNLB(lb) && p == lbaasv1.Protocol_PROTOCOL_SSL {
		return "TLS"
	}
	return strings.ToUpper(strings.ReplaceAll(word(p), "_", "+"))
}

func claimOf(lb *lbaasv1.LB) string {
	return lb.GetCluster() + "/" + lb.GetNamespace() + "/" + lb.GetName()
}

// link returns the path of a claim's page.
func link(claim string) string {
	return (&url.URL{Path: Path + "lbs/" + claim}).EscapedPath()
}
