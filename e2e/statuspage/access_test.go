package statuspage

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// signIn returns a client that has a session's cookie.
func (s *site) signIn(token string) *http.Client {
	s.t.Helper()
	client := &http.Client{Jar: rig.Must(cookiejar.New(nil))(s.t)}
	reply, err := client.PostForm(s.url+"/status/", url.Values{"token": {token}})
	rig.Check(s.t, err)
	defer reply.Body.Close()
	rig.Check(s.t, rig.Same("status", reply.StatusCode, http.StatusOK))
	return client
}

func (s *site) do(client *http.Client, method, path string, header http.Header) (status int, body string) {
	s.t.Helper()
	req := rig.Must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil))(s.t)
	if header != nil {
		req.Header = header
	}
	reply, err := client.Do(req)
	rig.Check(s.t, err)
	defer reply.Body.Close()
	return reply.StatusCode, string(rig.Must(io.ReadAll(reply.Body))(s.t))
}

func (s *site) get(client *http.Client, path string, want int) string {
	s.t.Helper()
	status, body := s.do(client, http.MethodGet, path, nil)
	rig.Check(s.t, rig.Same("status of "+path, status, want))
	return body
}

func TestClusterSeesOnlyItsOwn(t *testing.T) {
	s := onSandbox(t)
	s.ensure(sharedWeb("blue"), sharedWeb("green"), claim("green", "payments", "api"))
	pages := func(client *http.Client) string {
		return s.get(client, "/status/", http.StatusOK) + s.get(client, "/status/lbs/blue/shop/web", http.StatusOK)
	}
	blue := s.signIn(s.token(lbaasv1.Role_ROLE_CLUSTER, "blue").GetToken())
	all, own := pages(s.signIn(s.Token)), pages(blue)
	for _, text := range append(sandbox.Nodes("green"), "payments", "green/shop/web", "green.shop.example.com") {
		if !strings.Contains(all, text) || strings.Contains(own, text) {
			t.Errorf("%s should show to an admin, and not to blue", text)
		}
	}
	s.get(blue, "/status/lbs/green/payments/api", http.StatusForbidden)
	s.get(blue, "/status/lbs/green/payments/none", http.StatusForbidden)
	s.get(blue, "/status/lbs/blue/payments/none", http.StatusNotFound)
}

func TestCookieIsGoodForThePagesAlone(t *testing.T) {
	s := onSandbox(t)
	s.ensure(claim("blue", "shop", "web"))
	token := s.token(lbaasv1.Role_ROLE_ADMIN, "")
	client := s.signIn(token.GetToken())
	cookie := client.Jar.Cookies(rig.Must(url.Parse(s.url + "/status/"))(t))[0]
	for _, header := range []http.Header{{"Cookie": {cookie.String()}}, {"Authorization": {"Bearer " + cookie.Value}}} {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			status, _ := s.do(http.DefaultClient, method, "/v1/clusters/blue/namespaces/shop/lbs/web", header)
			rig.Check(t, rig.Same("status of "+method, status, http.StatusUnauthorized))
		}
	}

	s.get(client, "/status/lbs/blue/shop/web", http.StatusOK)
	rig.Must(s.RevokeToken(t.Context(), &lbaasv1.RevokeTokenRequest{Id: token.GetInfo().GetId()}))(t)
	s.get(client, "/status/lbs/blue/shop/web", http.StatusUnauthorized)

	audit := string(rig.Must(os.ReadFile(filepath.Join(s.dataDir, "sandbox", "audit.log")))(t))
	_, last, _ := strings.Cut(audit, "RevokeToken")
	if !strings.Contains(last, `"peer":"127.0.0.1:`) || strings.Contains(audit, token.GetToken()) || strings.Contains(audit, cookie.Value) {
		t.Errorf("the audit log should have the refused visitor's address, and no credential:\n%s", audit)
	}
}

func TestViewsComeOutOfTheCallersBudget(t *testing.T) {
	s := onSandbox(t, "--call-rate", "0.001") // one call, and no more for a quarter of an hour
	header := http.Header{"Authorization": {"Bearer " + s.token(lbaasv1.Role_ROLE_CLUSTER, "blue").GetToken()}}
	for _, want := range []int{http.StatusOK, http.StatusTooManyRequests} {
		status, _ := s.do(http.DefaultClient, http.MethodGet, "/status/", header)
		rig.Check(t, rig.Same("status", status, want))
	}
}
