package spec_test

import (
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

func TestKeysThatCouldExposeTrafficAreRefused(t *testing.T) {
	cases := map[string]refused{
		"spaces": {noted(" "+aws+"internal\t", "true"), says{`" ` + aws + `internal\t"`: aws + "internal"}},
	}
	for key, phrase := range map[string]string{
		aws + "ssl-cret":                   aws + "ssl-cert",
		aws + "ssl-certificate":            aws + "ssl-cert",
		aws + "ssl-port":                   aws + "ssl-ports",
		aws + "cert-arn":                   aws + "certarn",
		aws + "backend-protoc":             aws + "backend-protocol",
		aws + "Internal":                   aws + "internal",
		aws + "intrenal":                   aws + "internal",
		aws + "schema":                     aws + "scheme",
		aws + "security-group":             groups,
		aws + "additional-security-groups": "security-groups",
		aws + "source-ranges":              sourceRanges,
		aws + "allowed-cidrs":              "expose traffic",
		k8s + "load-balancer-source-range": sourceRanges,
		k8s + "load-balancer-internal":     aws + "internal",
		k8s + "aws-loadbalancer-internal":  aws + "internal",
		k8s + "asw-load-balancer-internal": aws + "internal",
		k8s + "aws-elb-internal":           aws + "internal",

		"aws-load-balancer-internal":                            aws + "internal",
		"service.beta.kubernetes.io.aws-load-balancer-internal": aws + "internal",
		"service.kubernetes.io/aws-load-balancer-ssl-cert":      aws + "ssl-cert",
		"service.beta.kubernets.io/load-balancer-source-ranges": sourceRanges,
		"kubernetes.io/loadBalancerSourceRanges":                sourceRanges,

		aws + "security-group-prefix-lists": "admit more clients",
	} {
		cases[key] = badValue(key, "x", phrase)
	}
	testRefused(t, cases)
}

func TestOtherIgnoredKeysAreWarnedOf(t *testing.T) {
	cases := map[string]accepted{
		"a stated scheme leaves nothing to guess": {
			claim{notes: notes{aws + "private-ipv4-addresses": "10.0.0.1", aws + "scheme": "internal"}},
			func(s *model.Spec) { s.Internal = true },
			says{aws + "private-ipv4-addresses": "no effect"},
		},
	}
	for key, phrase := range map[string]string{
		aws + "connection-idle-timout":     aws + "connection-idle-timeout",
		aws + "health-check-path":          aws + "healthcheck-path",
		aws + "proxy-protocols":            aws + "proxy-protocol",
		aws + "bacon":                      "not a known key",
		aws + "hostname":                   k8s + "hostname",
		k8s + "Hostnames":                  k8s + "hostname",
		"service.beta.k8s.io/hostname":     k8s + "hostname",
		k8s + "loadbalancer-secret":        k8s + "load-balancer-secret",
		aws + "listener-attributes.TCP-80": "for aws-load-balancer-controller",
		k8s + "actions.TCP-80":             "for aws-load-balancer-controller",

		"lbaas/load-balancer-secret": k8s + "load-balancer-secret",
		"lbaas/hostname":             k8s + "hostname",
		"lbaas/retian":               "lbaas/retain",
		"LBaaS/Retain":               "lbaas/retain",
		"lbaas.io/dns-weight":        "lbaas/dns-weight",
		k8s + "lbaas/dns-routing":    "lbaas/dns-routing",
		"lbaas/secretname":           "lbaas/secret-name",
	} {
		cases[key] = accepted{claim: noted(key, "x"), warns: says{key: phrase}}
	}
	testAccepted(t, cases)
}

func TestAKubernetesSecretNeedsTheAgent(t *testing.T) {
	const name, key = "lbaas/secret-name", "lbaas/secret-key"
	testRefused(t, map[string]refused{name: badValue(name, "share", "only the agent"), key: badValue(key, "k", "only the agent")})
	testAccepted(t, map[string]accepted{"from the agent": {claim: claim{
		`"settings": {"secret": "` + theSecret + `"}`,
		notes{name: "share", key: "k", "lbaas/adopt": "true", "lbaas/moving-health-check-port": "30099"},
	}}})
}

func TestOtherProgramsKeysAreIgnoredSilently(t *testing.T) {
	cases := map[string]accepted{}
	for _, key := range []string{
		"", "type", "hostname", "prometheus.io/scrape", "kubectl.kubernetes.io/last-applied-configuration",
		"external-dns.alpha.kubernetes.io/hostname", "external-dns.alpha.kubernetes.io/aws-weight",
		"alb.ingress.kubernetes.io/scheme", "alb.ingress.kubernetes.io/load-balancer-name",
		"cloud.google.com/load-balancer-type", "load-balancer.hetzner.cloud/hostname", "service.kubernetes.io/topology-mode",
		k8s + "azure-load-balancer-internal", k8s + "oci-load-balancer-ssl-ports", k8s + "do-loadbalancer-hostname",
		k8s + "do-loadbalancer-healthcheck-path", k8s + "openstack-internal-load-balancer", "openstack.org/kuryr-lbaas-spec", "lbaas.example.com/team",
	} {
		cases[key] = accepted{claim: noted(key, "true")}
	}
	testAccepted(t, cases)
}
