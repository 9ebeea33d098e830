package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"google.golang.org/grpc/codes"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const agentSubject = "system:serviceaccount:lbaas-system:lbaas-agent"

// issuer stands for a Kubernetes API server's OIDC endpoints.
type issuer struct {
	*fixture

	url, jwks string
	signer    jose.Signer
	requests  atomic.Int64
}

func newIssuer(f *fixture) *issuer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.check(err)
	jwks, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Algorithm: "ES256", Use: "sig"}}})
	f.check(err)
	i := &issuer{fixture: f, jwks: string(jwks)}
	i.signer, err = jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	f.check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.requests.Add(1); r.URL.Path == "/keys" {
			fmt.Fprint(w, i.jwks)
		} else {
			fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/keys"}`, i.url)
		}
	}))
	f.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) trusted(req *lbaasv1.RegisterClusterRequest) {
	req.ServiceAccount = &lbaasv1.ServiceAccount{Issuer: i.url, Subject: agentSubject}
}

func (i *issuer) sign(adjust func(*jwt.Claims)) string {
	claims := jwt.Claims{Issuer: i.url, Subject: agentSubject, Audience: jwt.Audience{"lbaas"}, Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	if adjust != nil {
		adjust(&claims)
	}
	token, err := jwt.Signed(i.signer).Claims(claims).Serialize()
	i.check(err)
	return token
}

func TestAServiceAccountTokenMustMatchInEveryWay(t *testing.T) {
	f := start(t)
	ours, other := newIssuer(f), newIssuer(f)
	if token := f.register("blue", ours.trusted); token != "" {
		t.Error("a cluster with a service account was given a token as well")
	}
	f.check(f.list(ours.sign(nil)))
	for name, token := range map[string]string{
		"another audience": ours.sign(func(c *jwt.Claims) { c.Audience = jwt.Audience{"sts.amazonaws.com"} }),
		"another subject":  ours.sign(func(c *jwt.Claims) { c.Subject = "system:serviceaccount:default:default" }),
		"expired":          ours.sign(func(c *jwt.Claims) { c.Expiry = jwt.NewNumericDate(time.Now().Add(-time.Minute)) }),
		"no expiry":        ours.sign(func(c *jwt.Claims) { c.Expiry = nil }),
		"another key":      other.sign(func(c *jwt.Claims) { c.Issuer = ours.url }),
		"another issuer":   other.sign(nil),
	} {
		f.wantCode(name, f.list(token), codes.Unauthenticated)
	}
	if n := other.requests.Load(); n > 0 {
		t.Errorf("an issuer that nobody registered got %d requests", n)
	}
}

func TestAServiceAccountsWatchEndsWithItsTokenOrItsRegistration(t *testing.T) {
	f := start(t)
	i := newIssuer(f)
	f.register("blue", i.trusted)
	lasting := f.watch(i.sign(nil))
	brief := f.watch(i.sign(func(c *jwt.Claims) { c.Expiry = jwt.NewNumericDate(time.Now().Add(3 * time.Second)) }))
	f.wantCode("past its expiry", brief(), codes.Unauthenticated)
	f.register("blue")
	f.wantCode("no longer registered", lasting(), codes.Unauthenticated)
}

func TestClustersWithOneIssuerNameAreToldApartByTheirKeys(t *testing.T) {
	f := start(t)
	const name = "https://kubernetes.default.svc.invalid"
	issuers := map[string]*issuer{"blue": newIssuer(f), "green": newIssuer(f)}
	account := func(i *issuer) *lbaasv1.ServiceAccount {
		return &lbaasv1.ServiceAccount{Issuer: name, Subject: agentSubject, Jwks: i.jwks}
	}
	for cluster, i := range issuers {
		f.register(cluster, func(r *lbaasv1.RegisterClusterRequest) { r.ServiceAccount = account(i) })
	}
	for cluster, i := range issuers {
		reply, err := f.dial(i.sign(func(c *jwt.Claims) { c.Issuer = name })).ListClusters(t.Context(), &lbaasv1.ListClustersRequest{})
		if f.check(err); len(reply.Clusters) != 1 || reply.Clusters[0].Name != cluster {
			t.Errorf("%s's token sees %v", cluster, reply.Clusters)
		}
	}
	_, err := f.client.RegisterCluster(t.Context(), &lbaasv1.RegisterClusterRequest{Cluster: "red", ServiceAccount: account(issuers["blue"])})
	f.wantCode("a copy of blue's", err, codes.FailedPrecondition, "already stands for cluster blue")
}
