package spec_test

import (
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const check = aws + "healthcheck-"

func TestHealthCheckTarget(t *testing.T) {
	const local = `"healthCheckNodePort": 32000`
	tlsOn443 := notes{aws + "ssl-cert": acmCert, aws + "ssl-ports": "443", aws + "backend-protocol": "https"}
	for name, tc := range map[string]struct {
		claim
		want  string
		warns says
	}{
		"plain port first":     {claim: claim{notes: tlsOn443}, want: "TCP:30080"},
		"TLS port first":       {claim: claim{`"ports": [{"port": 443, "nodePort": 30443}, {"port": 80, "nodePort": 30080}]`, tlsOn443}, want: "SSL:30443"},
		"TLS port chosen":      {claim: claim{`"settings": {"healthCheck": {"port": 30443}}`, tlsOn443}, want: "SSL:30443"},
		"other port chosen":    {claim: claim{`"settings": {"healthCheck": {"port": 10256}}`, tlsOn443}, want: "TCP:10256"},
		"HTTP":                 {claim: noted(check+"protocol", "Http"), want: "HTTP:30080/"},
		"path with no slash":   {claim: claim{notes: notes{check + "protocol": "https", check + "path": "ready?full=1"}}, want: "HTTPS:30080/ready?full=1"},
		"local":                {claim: claim{json: local}, want: "HTTP:32000/healthz"},
		"local, by TCP":        {claim: claim{local, notes{check + "protocol": "tcp"}}, want: "TCP:32000"},
		"local, other port":    {claim: claim{local, notes{check + "port": "10254"}}, want: "HTTP:10254/healthz"},
		"local, traffic port":  {claim: claim{local, notes{check + "port": "Traffic-Port"}}, want: "TCP:30080"},
		"local, traffic path":  {claim: claim{local, notes{check + "port": "traffic-port", check + "path": "/up"}}, want: "HTTP:30080/up"},
		"local, PROXY":         {claim: claim{local, notes{aws + "proxy-protocol": "*"}}, want: "HTTP:32000/healthz"},
		"path with TCP":        {noted(check+"path", "/up"), "TCP:30080", says{check + "path": "no effect"}},
		"HTTP on a PROXY port": {claim{notes: notes{check + "protocol": "http", aws + "proxy-protocol": "*"}}, "HTTP:30080/", says{check + "protocol": "no PROXY header"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings, err := spec.Compile(tc.request(t), nil)
			if target := got.Spec.HealthCheck.Target(); err != nil || target != tc.want {
				t.Errorf("got %s, %v; want %s", target, err, tc.want)
			}
			tc.warns.check(t, warnings)
		})
	}
}

func TestHealthCheckTiming(t *testing.T) {
	testAccepted(t, map[string]accepted{
		"all four": {
			claim: claim{notes: notes{check + "interval": "30", check + "timeout": "29", check + "healthy-threshold": "3", check + "unhealthy-threshold": "4"}},
			want: func(s *model.Spec) {
				s.HealthCheck = model.HealthCheck{Protocol: model.TCP, Port: 30080, Interval: 30, Timeout: 29, HealthyThreshold: 3, UnhealthyThreshold: 4}
			},
		},
		"the default timeout fits the shortest interval": {
			claim: noted(check+"interval", "5"),
			want:  func(s *model.Spec) { s.HealthCheck.Interval, s.HealthCheck.Timeout = 5, 4 },
		},
	})
}

func TestBadHealthChecks(t *testing.T) {
	testRefused(t, map[string]refused{
		"protocol":            badValue(check+"protocol", "udp", `"udp"`),
		"unknown port name":   badValue(check+"port", "metrics", `"metrics"`),
		"port out of range":   badValue(check+"port", "0", "1 to 65535"),
		"path with a space":   badValue(check+"path", "/a b", "not a path"),
		"URL for a path":      badValue(check+"path", "http://localhost/up", "not a path"),
		"short interval":      badValue(check+"interval", "4", "5 to 300"),
		"timeout of interval": badValue(check+"timeout", "10", "not below"),
		"low threshold":       badValue(check+"healthy-threshold", "1", "2 to 10"),
		"high threshold":      badValue(check+"unhealthy-threshold", "11", "2 to 10"),
		"local port":          {claim{json: `"healthCheckNodePort": 70000`}, says{"healthCheckNodePort": "65535"}},
	})
}
