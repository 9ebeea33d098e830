package auth

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// algorithms are those that Kubernetes signs with.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// Accounts is the Kubernetes service accounts that stand for clusters. The zero
// value has none.
type Accounts struct {
	mu        sync.RWMutex
	byCluster map[string]*account
}

type account struct {
	model.ServiceAccount

	identity Identity
	end      context.CancelFunc

	discovering sync.Mutex
	verifier    *oidc.IDTokenVerifier
	client      *http.Client
}

// Check returns an error unless a cluster can be given the service account.
func (a *Accounts) Check(cluster string, sa model.ServiceAccount) error {
	if _, err := staticKeys(sa.JWKS); sa.JWKS != "" && err != nil {
		return model.Problemf(model.Invalid, "serviceAccount.jwks", "%v; give the output of `kubectl get --raw /openid/v1/jwks`", err)
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	for name, other := range a.byCluster {
		if name != cluster && other.ServiceAccount == sa {
			return model.Problemf(model.Conflict, "serviceAccount", "it already stands for cluster %s; give each cluster its own issuer, keys or audience", name)
		}
	}
	return nil
}

// Set gives a cluster a service account, or none if it is zero. Calls made with
// the one before end.
func (a *Accounts) Set(cluster string, sa model.ServiceAccount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.byCluster[cluster]; old != nil {
		if old.ServiceAccount == sa {
			return
		}
		old.end()
		delete(a.byCluster, cluster)
	}
	if sa == (model.ServiceAccount{}) {
		return
	}
	next := &account{
		ServiceAccount: sa,
		identity:       Identity{Role: lbaasv1.Role_ROLE_CLUSTER, Cluster: cluster, Name: sa.Subject},
		client:         &http.Client{Timeout: 10 * time.Second, Transport: rationed{rate.NewLimiter(1, 5)}},
	}
	next.identity.Valid, next.end = context.WithCancel(context.Background())
	if a.byCluster == nil {
		a.byCluster = map[string]*account{}
	}
	a.byCluster[cluster] = next
}

// Identify returns the cluster that a service-account token stands for. Only an
// issuer that an admin has registered is ever contacted.
func (a *Accounts) Identify(ctx context.Context, text string) (Identity, error) {
	var claims jwt.Claims
	token, err := jwt.ParseSigned(text, algorithms)
	if err != nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return Identity{}, errors.New("no such token")
	}
	var candidates []*account
	a.mu.RLock()
	for _, account := range a.byCluster {
		if account.Issuer == claims.Issuer && account.Subject == claims.Subject {
			candidates = append(candidates, account)
		}
	}
	a.mu.RUnlock()

	// Clusters can have one issuer name and differ only in their keys.
	var proven []Identity
	errs := []error{errors.New("it does not prove exactly one registered service account")}
	for _, account := range candidates {
		if identity, err := account.verify(ctx, text); err == nil {
			proven = append(proven, identity)
		} else {
			errs = append(errs, err)
		}
	}
	if len(proven) != 1 {
		return Identity{}, errors.Join(errs...)
	}
	return proven[0], nil
}

func (a *account) verify(ctx context.Context, text string) (Identity, error) {
	verifier, err := a.discover()
	if err != nil {
		return Identity{}, err
	}
	token, err := verifier.Verify(ctx, text)
	if err != nil {
		return Identity{}, err
	}
	identity := a.identity
	identity.Expires = token.Expiry
	return identity, nil
}

func (a *account) discover() (*oidc.IDTokenVerifier, error) {
	a.discovering.Lock()
	defer a.discovering.Unlock()
	config := &oidc.Config{ClientID: a.Audience, SupportedSigningAlgs: model.Map(algorithms, func(a jose.SignatureAlgorithm) string { return string(a) })}
	switch {
	case a.verifier != nil:
	case a.JWKS != "":
		keys, err := staticKeys(a.JWKS)
		if err != nil {
			return nil, err
		}
		a.verifier = oidc.NewVerifier(a.Issuer, keys, config)
	default:
		provider, err := oidc.NewProvider(oidc.ClientContext(a.identity.Valid, a.client), a.Issuer)
		if err != nil {
			return nil, err
		}
		a.verifier = provider.Verifier(config)
	}
	return a.verifier, nil
}

func staticKeys(jwks string) (*oidc.StaticKeySet, error) {
	var set jose.JSONWebKeySet
	if err := json.Unmarshal([]byte(jwks), &set); err != nil {
		return nil, fmt.Errorf("it is not a JSON key set (%w)", err)
	}
	if len(set.Keys) == 0 || model.Filter(set.Keys, func(k jose.JSONWebKey) bool { return !k.IsPublic() }) != nil {
		return nil, errors.New("it must hold public keys, and only those")
	}
	return &oidc.StaticKeySet{PublicKeys: model.Map(set.Keys, func(k jose.JSONWebKey) crypto.PublicKey { return k.Key })}, nil
}

// rationed keeps forged tokens, each of which has the keys fetched again, from
// turning into a flood at the issuer.
type rationed struct{ *rate.Limiter }

func (r rationed) RoundTrip(req *http.Request) (*http.Response, error) {
	if !r.Allow() {
		return nil, errors.New("the issuer was asked a moment ago")
	}
	return http.DefaultTransport.RoundTrip(req)
}
