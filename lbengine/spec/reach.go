package spec

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	defaultMaxLBs = 1000
	maxAllowed    = 1000 // items of an allow-list
)

// Permit refuses what a cluster may not ask for with a token of its own.
func Permit(s model.Spec, c model.Cluster) error {
	var problems model.Problems
	for _, name := range s.Hostnames {
		if !c.Covers(name) {
			problems.Addf(model.Forbidden, model.HostnameSubject(name), "cluster %s may use only names under its dnsSuffixes [%s]; have an admin add one",
				c.Name, clip(strings.Join(c.DNSSuffixes, ", ")))
		}
	}
	allow := func(what string, asked, allowed []string) {
		for _, item := range model.Without(model.Union(asked), append([]string{""}, allowed...)) {
			if allowed != nil {
				problems.Addf(model.Forbidden, what, "%s is not among those that cluster %s may use; have an admin add it", item, c.Name)
			}
		}
	}
	allow("certificate", model.Map(s.Listeners, func(l model.Listener) string { return l.Certificate }), c.Allowance.Certificates)
	allow("certificate", slices.Concat(model.Map(s.Listeners, func(l model.Listener) []string { return l.ExtraCertificates.List() })...), c.Allowance.Certificates)
	allow("security groups", s.GivenGroups(), c.Allowance.SecurityGroups)
	return problems.Err()
}

// MaxLBs returns a cluster's quota of claims and retained LBs.
func MaxLBs(c model.Cluster) int { return int(cmp.Or(c.Allowance.MaxLBs, defaultMaxLBs)) }

func (r *report) allowance(a *lbaasv1.Allowance) model.Allowance {
	if a.GetMaxLbs() < 0 {
		r.at("allowance.maxLbs").errorf("%d is negative; leave it out for %d", a.GetMaxLbs(), defaultMaxLBs)
	}
	return model.Allowance{
		MaxLBs:         a.GetMaxLbs(),
		Certificates:   set(maxAllowed, certificate)(r.at("allowance.certificateArns"), a.GetCertificateArns()),
		SecurityGroups: set(maxAllowed, groupID)(r.at("allowance.securityGroups"), a.GetSecurityGroups()),
	}
}

func (r *report) serviceAccount(written *lbaasv1.ServiceAccount) model.ServiceAccount {
	field := text(1024)
	sa := model.ServiceAccount{
		Issuer:   field(r.at("serviceAccount.issuer"), written.GetIssuer()),
		Audience: field(r.at("serviceAccount.audience"), written.GetAudience()),
		Subject:  field(r.at("serviceAccount.subject"), written.GetSubject()),
		JWKS:     strings.TrimSpace(written.GetJwks()),
	}
	if sa == (model.ServiceAccount{}) {
		return sa
	}
	if sa.Issuer == "" || sa.JWKS == "" && !safeToFetch(sa.Issuer) {
		r.at("serviceAccount.issuer").errorf("%q is not an https URL; `kubectl get --raw /.well-known/openid-configuration` shows the cluster's", clip(sa.Issuer))
	}
	if sa.Subject == "" {
		r.at("serviceAccount.subject").errorf("is missing; write system:serviceaccount:NAMESPACE:NAME")
	}
	sa.Audience = cmp.Or(sa.Audience, "lbaas")
	return sa
}

// safeToFetch reports whether keys from an issuer's URL cannot be swapped on the way.
func safeToFetch(issuer string) bool {
	u, err := url.Parse(issuer)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && address.IsLoopback()
}
