package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

func TestListenerProtocols(t *testing.T) {
	const (
		cert    = aws + "ssl-cert"
		certarn = aws + "certarn"
		ports   = aws + "ssl-ports"
		backend = aws + "backend-protocol"
	)
	for name, tc := range map[string]struct {
		claim
		want string // front/back of each port, with + for a certificate
	}{
		"no certificate":     {claim{}, "TCP/TCP TCP/TCP"},
		"certarn bare":       {noted(certarn, acmCert), "HTTPS/HTTP+ HTTPS/HTTP+"},
		"certarn http":       {noted(certarn, "http="+acmCert), "HTTPS/HTTP+ HTTPS/HTTP+"},
		"certarn https":      {noted(certarn, "https="+acmCert), "HTTPS/HTTPS+ HTTPS/HTTPS+"},
		"certarn ssl":        {noted(certarn, "ssl="+acmCert), "SSL/SSL+ SSL/SSL+"},
		"certarn tcp":        {noted(certarn, "TCP = "+acmCert), "SSL/TCP+ SSL/TCP+"},
		"certarn holds =":    {noted(certarn, iamCert), "HTTPS/HTTP+ HTTPS/HTTP+"},
		"certarn on a port":  {claim{notes: notes{certarn: acmCert, ports: "443"}}, "TCP/TCP HTTPS/HTTP+"},
		"certarn and cert":   {claim{notes: notes{certarn: acmCert, cert: acmCert, backend: "http"}}, "HTTPS/HTTP+ HTTPS/HTTP+"},
		"cert":               {claim{notes: notes{cert: acmCert, ports: "443"}}, "TCP/TCP SSL/TCP+"},
		"cert, http":         {claim{notes: notes{cert: acmCert, ports: "HTTPS", backend: "HTTP"}}, "HTTP/HTTP HTTPS/HTTP+"},
		"cert, https":        {claim{notes: notes{cert: acmCert, ports: "https", backend: "https"}}, "TCP/TCP HTTPS/HTTPS+"},
		"cert, ssl":          {claim{notes: notes{cert: acmCert, ports: "443", backend: "ssl"}}, "TCP/TCP SSL/SSL+"},
		"spaces in ports":    {claim{notes: notes{cert: acmCert, ports: "443, 80"}}, "SSL/TCP+ SSL/TCP+"},
		"star in a list":     {claim{notes: notes{cert: acmCert, ports: "443,*"}}, "SSL/TCP+ SSL/TCP+"},
		"https with no cert": {noted(backend, "https"), "TCP/TCP TCP/TCP"},
		"typed certificate, annotated backend": {
			claim{`"settings": {"listeners": [{"port": 443, "certificateArn": "` + acmCert + `"}]}`, notes{backend: "https"}},
			"TCP/TCP HTTPS/HTTPS+",
		},
		"a protocol for each port": {
			claim{
				`"ports": [{"port": 2222, "nodePort": 32222}, {"port": 443, "nodePort": 30080}, {"port": 80, "nodePort": 30080}],
				 "settings": {"listeners": [{"port": 80, "protocol": "PROTOCOL_HTTP"}, {"port": 443, "backendProtocol": "PROTOCOL_HTTP"}]}`,
				notes{cert: acmCert, ports: "443"},
			},
			"HTTP/HTTP HTTPS/HTTP+ TCP/TCP",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(model.Map(tc.compile(t).Listeners, func(l model.Listener) string {
				pair := fmt.Sprintf("%s/%s", l.Protocol, l.BackendProtocol)
				if l.Certificate == acmCert || l.Certificate == iamCert {
					return pair + "+"
				}
				return pair + l.Certificate
			}), " ")
			if got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestListeners(t *testing.T) {
	const policy = aws + "ssl-negotiation-policy"
	tlsOn443 := func(policy string) func(*model.Spec) {
		return func(s *model.Spec) {
			s.Listeners[1].Protocol, s.Listeners[1].Certificate, s.TLSPolicy = model.SSL, acmCert, policy
		}
	}
	testAccepted(t, map[string]accepted{
		"TLS 1.2 by default": {claim: claim{notes: notes{aws + "ssl-cert": acmCert + "\n", aws + "ssl-ports": "443"}}, want: tlsOn443(tls12)},
		"policy in any case": {
			claim: claim{notes: notes{aws + "ssl-cert": acmCert, aws + "ssl-ports": "443", policy: "elbsecuritypolicy-2016-08"}},
			want:  tlsOn443("ELBSecurityPolicy-2016-08"),
		},
		"policy with no TLS":       {claim: noted(policy, tls12), warns: says{policy: "no port has a certificate"}},
		"ssl-ports with no cert":   {claim: noted(aws+"ssl-ports", "443"), warns: says{aws + "ssl-ports": "without a certificate"}},
		"unknown backend protocol": {claim: noted(aws+"backend-protocol", "grpc"), warns: says{aws + "backend-protocol": `"grpc"`}},
		"PROXY on all ports": {
			claim: noted(aws+"proxy-protocol", " * "),
			want:  func(s *model.Spec) { s.Listeners[0].Proxy, s.Listeners[1].Proxy = true, true },
		},
		"PROXY on one HTTP port": {
			typed(`"listeners": [{"port": 443, "protocol": "PROTOCOL_HTTP", "proxyProtocol": true}]`),
			func(s *model.Spec) {
				s.Listeners[1] = model.Listener{Port: 443, NodePort: 30443, Protocol: model.HTTP, BackendProtocol: model.HTTP, Proxy: true}
			},
			says{"settings.listeners[0].proxyProtocol": "X-Forwarded-For"},
		},
		"port with no node port": {
			claim{json: `"ports": [{"port": 22}, {"port": 80, "nodePort": 30080, "protocol": "tcp"}]`},
			func(s *model.Spec) { s.Listeners = s.Listeners[:1] },
			says{"ports[0].nodePort": "port 22"},
		},
	})
}

func TestBadListeners(t *testing.T) {
	const shared = `"ports": [{"port": 80, "nodePort": 30080}, {"port": 443, "nodePort": 30080}]`
	ports := func(list string) claim { return claim{json: `"ports": [` + list + `]`} }
	listener := func(fields string) claim { return typed(`"listeners": [{"port": 443, ` + fields + `}]`) }
	testRefused(t, map[string]refused{
		"no ports":       {ports(``), says{"ports": "1 to 100"}},
		"too many ports": {ports(series(101, `{"port": %d, "nodePort": 30080}`)), says{"ports": "1 to 100"}},
		"no node port":   {ports(`{"port": 80}`), says{"ports": "no port has a nodePort"}},
		"out of range":   {ports(`{"port": 65536, "nodePort": -1}`), says{"ports[0].port": "65535", "ports[0].nodePort": "-1"}},
		"repeated port":  {ports(`{"port": 80, "nodePort": 1}, {"port": 80, "nodePort": 2}`), says{"ports[1].port": "twice"}},
		"UDP":            {ports(`{"port": 53, "nodePort": 1, "protocol": "UDP"}`), says{"ports[0].protocol": `"UDP"`}},

		"certarn with no protocol": badValue(aws+"certarn", "=foo", "[protocol=]ARN"),
		"certarn with bacon":       badValue(aws+"certarn", "bacon=foo", "[protocol=]ARN"),
		"certarn of signs":         badValue(aws+"certarn", "==", "[protocol=]ARN"),
		"certarn with no ARN":      badValue(aws+"certarn", "ssl=", "[protocol=]ARN"),
		"certarn with a bad ARN":   badValue(aws+"certarn", "ssl=foo", "not a certificate's ARN"),
		"ARN of a role":            badValue(aws+"ssl-cert", "arn:aws:iam::123456789012:role/x", "not a certificate's ARN"),
		"placeholder account":      badValue(aws+"ssl-cert", "arn:aws:acm:us-west-2:XXXXXXXX:certificate/XXXXXX-XXXXXXX", "placeholder"),
		"placeholder id":           badValue(aws+"ssl-cert", "arn:aws:acm:us-west-2:123456789012:certificate/xxxxxxxx-xxxx", "placeholder"),
		"unset variable":           badValue(aws+"ssl-cert", "${CERT_ARN}", "placeholder"),
		"two certificates":         badValue(aws+"ssl-cert", iamCert+","+acmCert, "several"),
		"NLB's policy":             badValue(aws+"ssl-negotiation-policy", "ELBSecurityPolicy-TLS13-1-2-2021-06", tls12),
		"certarn against ssl-cert": {claim{notes: notes{aws + "certarn": acmCert, aws + "ssl-cert": iamCert}}, says{aws + "ssl-cert": aws + "certarn"}},
		"certarn against backend":  {claim{notes: notes{aws + "certarn": acmCert, aws + "backend-protocol": "ssl"}}, says{aws + "backend-protocol": aws + "certarn"}},
		"unknown backend of TLS":   {claim{notes: notes{aws + "ssl-cert": acmCert, aws + "backend-protocol": "htps"}}, says{aws + "backend-protocol": `"htps"`}},
		"ssl-ports typo":           {claim{notes: notes{aws + "ssl-cert": acmCert, aws + "ssl-ports": "443,htps"}}, says{aws + "ssl-ports": `"htps" matches no TCP port`}},
		"ssl-ports past 32 bits":   {claim{notes: notes{aws + "ssl-cert": acmCert, aws + "ssl-ports": "4294967739"}}, says{aws + "ssl-ports": "matches no TCP port"}},
		"ssl-ports of commas":      {claim{notes: notes{aws + "ssl-cert": acmCert, aws + "ssl-ports": ","}}, says{aws + "ssl-ports": "only empty items"}},

		"listener of no port": {typed(`"listeners": [{"port": 22}]`), says{"settings.listeners[0].port": "not one of"}},
		"repeated listener":   {typed(`"listeners": [{"port": 80}, {"port": 80}]`), says{"settings.listeners[1].port": "twice"}},
		"other node port":     {listener(`"nodePort": 1`), says{"settings.listeners[0].nodePort": "ports[1].nodePort"}},
		"unknown protocol":    {listener(`"protocol": 9`), says{"settings.listeners[0].protocol": "9 is not"}},
		"HTTP to TCP":         {listener(`"protocol": "PROTOCOL_HTTP", "backendProtocol": "PROTOCOL_TCP"`), says{"settings.listeners[0].protocol": "cannot pass"}},
		"HTTPS with no cert":  {listener(`"protocol": "PROTOCOL_HTTPS"`), says{"settings.listeners[0].protocol": "needs a certificate"}},
		"TCP with a cert":     {claim{listener(`"protocol": "PROTOCOL_TCP"`).json, notes{aws + "ssl-cert": acmCert}}, says{"settings.listeners[0].protocol": "plaintext"}},
		"PROXY on and off":    {claim{listener(`"proxyProtocol": false`).json, notes{aws + "proxy-protocol": "*"}}, says{"settings.listeners[0].proxyProtocol": aws + "proxy-protocol"}},

		"shared node port, PROXY on one": {claim{json: shared + "," + listener(`"proxyProtocol": true`).json}, says{"ports[1].nodePort": "share node port 30080"}},
		"shared node port, TLS on one":   {claim{shared, notes{aws + "certarn": "ssl=" + acmCert, aws + "ssl-ports": "443"}}, says{"ports[1].nodePort": "share node port 30080"}},
	})
}
