package e2e

import (
	"testing"
)

// change turns a claim and its shape into another pair.
type change func(s *scenario, c claim, want *shape) claim

// TestSettings gives a live load balancer each setting and takes it away again: first with
// the server remembering its own writes, then with it reading AWS afresh.
func TestSettings(t *testing.T) {
	t.Parallel()
	for _, setting := range []struct {
		name  string
		needs []feature
		set   change
	}{
		{"another port", nil, func(_ *scenario, c claim, want *shape) claim {
			want.Listeners[81], want.Ingress = listener{Front: "TCP", Back: "TCP", NodePort: 30081}, ingress(everyone, 80, 81)
			return c.on(80, 81)
		}},
		{"node port", []feature{movedNodePorts}, func(_ *scenario, c claim, want *shape) claim {
			want.Listeners[80], want.HealthCheck.Target = listener{Front: "TCP", Back: "TCP", NodePort: 31000}, "TCP:31000"
			return c.at(31000)
		}},
		{"HTTP", nil, func(_ *scenario, c claim, want *shape) claim {
			want.Listeners[80] = listener{Front: "HTTP", Back: "HTTP", NodePort: 30080}
			return c.with(annotations{"aws-load-balancer-backend-protocol": "http"})
		}},
		{"PROXY protocol", nil, func(_ *scenario, c claim, want *shape) claim {
			want.ProxyPorts, want.Policies = []int32{30080}, 1
			return c.with(annotations{"aws-load-balancer-proxy-protocol": "*"})
		}},
		{"HTTPS to HTTP", []feature{twoCertificates, backendProtocol, editedTLS}, certARN("", "HTTPS", "HTTP", "TCP")},
		{"HTTPS to HTTPS", []feature{twoCertificates, editedTLS}, certARN("https=", "HTTPS", "HTTPS", "SSL")},
		{"SSL to SSL", []feature{twoCertificates, editedTLS}, certARN("ssl=", "SSL", "SSL", "SSL")},
		{"SSL to TCP", []feature{twoCertificates, backendProtocol, editedTLS}, certARN("tcp=", "SSL", "TCP", "TCP")},
		{"TLS policy on one port", []feature{twoCertificates}, func(s *scenario, c claim, want *shape) claim {
			const policy = "ELBSecurityPolicy-TLS-1-1-2017-01"
			want.Listeners[443] = listener{"SSL", "SSL", 30443, s.certificates[0], policy}
			want.Policies, want.Ingress = 1, ingress(everyone, 80, 443)
			return c.on(80, 443).with(annotations{
				"aws-load-balancer-ssl-cert":               s.certificates[0],
				"aws-load-balancer-ssl-ports":              "443",
				"aws-load-balancer-backend-protocol":       "ssl",
				"aws-load-balancer-ssl-negotiation-policy": policy,
			})
		}},
		{"health check", nil, func(_ *scenario, c claim, want *shape) claim {
			want.HealthCheck = healthCheck{Target: "HTTP:31999/ready", Interval: 20, Timeout: 7, Healthy: 3, Unhealthy: 4}
			return c.with(annotations{
				"aws-load-balancer-healthcheck-protocol":            "http",
				"aws-load-balancer-healthcheck-port":                "31999",
				"aws-load-balancer-healthcheck-path":                "/ready",
				"aws-load-balancer-healthcheck-interval":            "20",
				"aws-load-balancer-healthcheck-timeout":             "7",
				"aws-load-balancer-healthcheck-healthy-threshold":   "3",
				"aws-load-balancer-healthcheck-unhealthy-threshold": "4",
			})
		}},
		{"local traffic policy", nil, func(_ *scenario, c claim, want *shape) claim {
			want.HealthCheck.Target, c.HealthCheckNodePort = "HTTP:32000/healthz", 32000
			return c
		}},
		{"idle timeout, cross-zone and draining time", nil, func(_ *scenario, c claim, want *shape) claim {
			want.IdleTimeout, want.CrossZone, want.Draining = 900, true, 45
			return c.with(annotations{
				"aws-load-balancer-connection-idle-timeout":           "900",
				"aws-load-balancer-cross-zone-load-balancing-enabled": "true",
				"aws-load-balancer-connection-draining-timeout":       "45",
			})
		}},
		{"no draining", nil, func(_ *scenario, c claim, want *shape) claim {
			want.Draining = 0
			return c.with(annotations{"aws-load-balancer-connection-draining-enabled": "false"})
		}},
		{"access log", []feature{logBucket}, func(_ *scenario, c claim, want *shape) claim {
			want.AccessLog = "logs/shop every 5"
			return c.with(annotations{
				"aws-load-balancer-access-log-enabled":          "true",
				"aws-load-balancer-access-log-s3-bucket-name":   "logs",
				"aws-load-balancer-access-log-s3-bucket-prefix": "shop",
				"aws-load-balancer-access-log-emit-interval":    "5",
			})
		}},
		{"tags", nil, func(_ *scenario, c claim, want *shape) claim {
			want.Tags = map[string]string{"team": "shop", "billed": ""}
			return c.with(annotations{"aws-load-balancer-additional-resource-tags": "team=shop,billed"})
		}},
		{"subnets", []feature{oneZone}, func(_ *scenario, c claim, want *shape) claim {
			want.Subnets = want.Subnets[:1]
			return c.with(annotations{"aws-load-balancer-subnets": want.Subnets[0]})
		}},
		{"instances", nil, func(s *scenario, c claim, want *shape) claim {
			want.Instances, c.InstanceIds = s.green, s.green
			return c
		}},
		{"node labels", nil, func(s *scenario, c claim, want *shape) claim {
			want.Instances = s.blue[:1]
			return c.with(annotations{"aws-load-balancer-target-node-labels": "id=" + s.blue[0]})
		}},
		{"hostname", []feature{hostedZone}, func(s *scenario, c claim, want *shape) claim {
			want.Hostnames = []string{s.hostname("shop")}
			return c.with(annotations{"hostname": s.hostname("shop")})
		}},
		{"hostname list", []feature{hostedZone, recreatedRecords}, func(s *scenario, c claim, want *shape) claim {
			want.Hostnames = []string{s.hostname("shop"), s.hostname("www")}
			return c.with(annotations{"hostname": s.hostname("shop") + ", " + s.hostname("WWW") + "."})
		}},
		{"source ranges", nil, func(_ *scenario, c claim, want *shape) claim {
			want.Ingress = append(ingress("198.51.100.0/24", 80), ingress("203.0.113.7/32", 80)...)
			return c.from("198.51.100.0/24", "203.0.113.7")
		}},
		{"extra security groups", nil, func(s *scenario, c claim, want *shape) claim {
			want.Groups = append(want.Groups, s.newGroup("office"))
			return c.with(annotations{"aws-load-balancer-extra-security-groups": want.Groups[2]})
		}},
		{"security groups", nil, func(s *scenario, c claim, want *shape) claim {
			want.Groups, want.Ingress = []string{s.newGroup("office"), "backend"}, nil
			return c.with(annotations{"aws-load-balancer-security-groups": want.Groups[0]})
		}},
	} {
		t.Run(setting.name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				s := newScenario(t, k, setting.needs...)
				lb := s.ensure(web("blue"))
				s.expect(lb, s.plain(s.blue))
				want := s.plain(s.blue)
				changed := setting.set(s, web("blue"), &want)

				for _, restart := range []bool{false, true} {
					s.ensure(changed)
					s.expect(lb, want)
					if restart {
						s.withoutWrites(func() {
							s.restart()
							s.ensure(changed)
						})
					}
					s.ensure(web("blue"))
					s.expect(lb, s.plain(s.blue))
				}
				s.delete(changed)
				s.eventually(s.holds("target group"))
			})
		})
	}
}

func certARN(protocol, front, back, check string) change {
	return func(s *scenario, c claim, want *shape) claim {
		want.Listeners[80] = listener{front, back, 30080, s.certificates[0], defaultTLS}
		want.Policies, want.HealthCheck.Target = 1, check+":30080"
		return c.with(annotations{"aws-load-balancer-certarn": protocol + s.certificates[0]})
	}
}
