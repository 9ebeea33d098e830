package spec_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const (
	kind, targetType      = aws + "type", aws + "nlb-target-type"
	eips, privates        = aws + "eip-allocations", aws + "private-ipv4-addresses"
	attributes, ofTargets = aws + "attributes", aws + "target-group-attributes"

	eipA, eipB = "eipalloc-0000000a", "eipalloc-0000000b"
	tcpAndUDP  = `"ports": [{"port": 53, "nodePort": 30053}, {"port": 53, "nodePort": 30053, "protocol": "udp"}, {"port": 514, "nodePort": 30514, "protocol": "UDP"}]`
)

// network is an NLB's claim, with fields in JSON and more annotations.
func network(json string, more notes) claim {
	all := notes{kind: "nlb"}
	maps.Copy(all, more)
	return claim{json, all}
}

// asNLB returns the changes to the defaults that make them an NLB's, and then more.
func asNLB(more func(*model.Spec)) func(*model.Spec) {
	return func(s *model.Spec) {
		s.NLB, s.Attributes.IdleTimeout, s.HealthCheck.Port, s.HealthCheck.UnhealthyThreshold = true, 0, 0, 2
		if more != nil {
			more(s)
		}
	}
}

func badOnNLB(key, value, phrase string) refused {
	return refused{network("", notes{key: value}), says{key: phrase}}
}

func TestKind(t *testing.T) {
	internal := asNLB(func(s *model.Spec) { s.Internal = true })
	testAccepted(t, map[string]accepted{
		"nlb":                       {claim: noted(kind, " NLB "), want: asNLB(nil)},
		"typed":                     {claim: typed(`"type": "LB_TYPE_NLB"`), want: asNLB(nil)},
		"classic":                   {claim: noted(kind, "Classic")},
		"unknown":                   {claim: noted(kind, "elb"), warns: says{kind: "not a known type"}},
		"the controller's spelling": {claim: claim{notes: notes{kind: "external", targetType: "Instance"}}, want: internal},
		"external alone":            {claim: noted(kind, "external"), want: internal},
		"the target type alone":     {claim: noted(targetType, "instance"), want: internal},
		"external, public":          {claim: claim{notes: notes{kind: "external", targetType: "instance", aws + "scheme": "internet-facing"}}, want: asNLB(nil)},
		"a name":                    {claim: network("", notes{aws + "name": " Edge-1 "}), want: asNLB(func(s *model.Spec) { s.Name = "edge-1" })},
		"keys for a Classic ELB": {
			network("", notes{aws + "connection-idle-timeout": "90"}), asNLB(nil), says{aws + "connection-idle-timeout": "for Classic ELBs"},
		},
		"keys for an NLB": {
			claim: claim{notes: notes{aws + "name": "edge", eips: eipA, attributes: "a=b", ofTargets: "a=b"}},
			warns: says{aws + "name": "for NLBs", eips: "for NLBs", attributes: "for NLBs", ofTargets: "for NLBs"},
		},
	})
	testRefused(t, map[string]refused{
		"pod targets":         {claim{notes: notes{kind: "external", targetType: "IP"}}, says{targetType: "knows only nodes"}},
		"pod targets of nlb":  badOnNLB(targetType, "ip", "knows only nodes"),
		"nlb-ip":              badValue(kind, "nlb-ip", "knows only nodes"),
		"another target type": badValue(targetType, "alb", "not a target type"),
		"two defaults":        badOnNLB(targetType, "instance", "suggests an internal"),
		"two kinds":           {network(`"settings": {"type": "LB_TYPE_CLASSIC"}`, nil), says{"settings.type": "disagrees"}},
		"no such kind":        {typed(`"type": 9`), says{"settings.type": "not a type"}},
		"a long name":         badOnNLB(aws+"name", strings.Repeat("x", 33), "cannot name"),
		"AWS's prefix":        badOnNLB(aws+"name", "internal-api", "cannot name"),
		"an adoptable name":   badOnNLB(aws+"name", "a123456789abcdef0123456789abcdef", "cannot name"),
		"the backend group's": badOnNLB(aws+"name", "Backend", "reserved"),
	})
}

func TestAKindInDoubtFollowsWhatExists(t *testing.T) {
	for _, tc := range []struct {
		written  string
		existing spec.Existing
		warns    says
	}{
		{"external", spec.Existing{Adopted: true}, nil},
		{"external", spec.Existing{Adopted: true, NLB: true}, nil},
		{"external", spec.Existing{NLB: true, Internal: true}, nil},
		{"NLB", spec.Existing{Adopted: true}, says{kind: "which stays"}},
	} {
		req := noted(kind, tc.written).request(t)
		got, warnings, err := spec.Compile(req, &tc.existing)
		if err != nil || !spec.Doubtful(req) || got.Spec.NLB != tc.existing.NLB || got.Spec.Internal != tc.existing.Internal {
			t.Errorf("%+v gives %+v, %v", tc, got.Spec, err)
		}
		tc.warns.check(t, warnings)
	}
}

func TestNLBListeners(t *testing.T) {
	secure := func(backend model.Protocol, extra model.ARNs) func(*model.Spec) {
		return asNLB(func(s *model.Spec) {
			l := &s.Listeners[1]
			l.Protocol, l.BackendProtocol, l.Certificate, l.ExtraCertificates, s.TLSPolicy = model.SSL, backend, acmCert, extra, model.DefaultNLBTLSPolicy
		})
	}
	on443 := func(certificates, backend string) claim {
		return network("", notes{aws + "ssl-cert": certificates, aws + "ssl-ports": "443", aws + "backend-protocol": backend})
	}
	listener := func(fields string) claim {
		return network(`"settings": {"listeners": [{"port": 443, `+fields+`}]}`, nil)
	}
	testAccepted(t, map[string]accepted{
		"TLS":                    {claim: on443(acmCert, "HTTP"), want: secure(model.TCP, "")},
		"TLS to the nodes":       {claim: on443(acmCert, "SSL"), want: secure(model.SSL, "")},
		"https is cleartext":     {on443(acmCert, "https"), secure(model.TCP, ""), says{aws + "backend-protocol": "cleartext"}},
		"certarn's https is not": {claim: network("", notes{aws + "certarn": "https=" + acmCert, aws + "ssl-ports": "443"}), want: secure(model.SSL, "")},
		"several certificates":   {claim: on443(acmCert+" ,\n"+iamCert+","+acmCert, ""), want: secure(model.TCP, iamCert)},
		"typed certificates":     {claim: listener(fmt.Sprintf(`"certificateArn": %q, "extraCertificateArns": [%q]`, acmCert, iamCert)), want: secure(model.TCP, iamCert)},
		"typed, one port": {
			claim: listener(`"proxyProtocol": true, "preserveClientIp": false`),
			want:  asNLB(func(s *model.Spec) { s.Listeners[1].Proxy, s.Listeners[1].HideClient = true, true }),
		},
		"UDP": {claim: network(tcpAndUDP, nil), want: asNLB(func(s *model.Spec) {
			s.Listeners = []model.Listener{
				{Port: 53, NodePort: 30053, Protocol: model.TCPUDP, BackendProtocol: model.TCPUDP},
				{Port: 514, NodePort: 30514, Protocol: model.UDP, BackendProtocol: model.UDP},
			}
		})},
	})
	testRefused(t, map[string]refused{
		"two node ports for one port": {
			network(`"ports": [{"port": 53, "nodePort": 30053}, {"port": 53, "nodePort": 30054, "protocol": "UDP"}]`, nil), says{"ports[1].nodePort": "give both the same"},
		},
		"SCTP":                   {network(`"ports": [{"port": 53, "nodePort": 30053, "protocol": "SCTP"}]`, nil), says{"ports[0].protocol": "an NLB cannot carry"}},
		"51 ports":               {network(`"ports": [`+series(51, `{"port": %d, "nodePort": 30080}`)+`]`, nil), says{"ports": "can have 50"}},
		"TLS beside UDP":         {network(tcpAndUDP, notes{aws + "ssl-cert": acmCert}), says{aws + "ssl-cert": "carries UDP"}},
		"HTTP":                   {listener(`"protocol": "PROTOCOL_HTTP"`), says{"settings.listeners[0].protocol": "an NLB cannot pass"}},
		"UDP on a TCP port":      {listener(`"protocol": "PROTOCOL_UDP"`), says{"settings.listeners[0].protocol": "is TCP in the request"}},
		"no default":             {listener(fmt.Sprintf(`"extraCertificateArns": [%q]`, iamCert)), says{"settings.listeners[0].extraCertificateArns": "needs a default"}},
		"a bad extra":            badOnNLB(aws+"ssl-cert", acmCert+",arn:aws:s3:::logs", "not a certificate's ARN"),
		"a Classic ELB's policy": badOnNLB(aws+"ssl-negotiation-policy", "ELBSecurityPolicy-2011-08", "for an NLB"),
		"UDP with no client IP": {
			network(`"ports": [{"port": 53, "nodePort": 30053, "protocol": "UDP"}]`, notes{ofTargets: "preserve_client_ip.enabled=false"}), says{ofTargets: "always preserves"},
		},
	})
}

func TestNLBAddresses(t *testing.T) {
	const reversed = "subnet-0000000b, subnet-0000000a"
	paired := asNLB(func(s *model.Spec) {
		s.Subnets, s.Addresses = []string{"subnet-0000000a", "subnet-0000000b"}, []string{eipB, eipA}
	})
	private := asNLB(func(s *model.Spec) { s.Internal, s.Addresses = true, []string{"10.0.2.9", "10.0.1.9"} })
	testAccepted(t, map[string]accepted{
		"as written": {claim: network("", notes{aws + "subnets": reversed, eips: " " + eipA + " , " + strings.ToUpper(eipB)}), want: paired},
		"typed":      {claim: network(fmt.Sprintf(`"settings": {"eipAllocations": [%q, %q]}`, eipA, eipB), notes{aws + "subnets": reversed}), want: paired},
		"by zone":    {claim: network("", notes{aws + "internal": "true", privates: "10.0.2.9, 10.0.1.9"}), want: private},
		"typed, private": {
			claim: network(`"settings": {"internal": true, "privateIpv4Addresses": ["10.0.2.9", "10.0.1.9"]}`, nil), want: private,
		},
	})
	testRefused(t, map[string]refused{
		"too few":         {network("", notes{aws + "subnets": reversed, eips: eipA}), says{eips: "1 items for the 2 subnets"}},
		"a repeat":        badOnNLB(eips, eipA+","+eipA, "twice"),
		"an address":      badOnNLB(eips, "192.0.2.1", "allocation id"),
		"internal":        {network("", notes{aws + "internal": "true", eips: eipA}), says{eips: "an internal NLB cannot"}},
		"public":          {network("", notes{aws + "internal": "false", privates: "10.0.1.9"}), says{privates: "an internet-facing NLB cannot"}},
		"no IPv4 address": {network("", notes{aws + "internal": "true", privates: "fd00::1"}), says{privates: "not an IPv4 address"}},
	})
}

func TestNLBAttributes(t *testing.T) {
	testAccepted(t, map[string]accepted{
		"of the NLB": {
			claim: network("", notes{attributes: "load_balancing.cross_zone.enabled = True, access_logs.s3.enabled=true,access_logs.s3.bucket=logs,access_logs.s3.prefix=/edge/"}),
			want: asNLB(func(s *model.Spec) {
				s.Attributes.CrossZone, s.Attributes.AccessLog = true, model.AccessLog{Bucket: "logs", Prefix: "edge"}
			}),
		},
		"of its target groups": {
			claim: network("", notes{ofTargets: "proxy_protocol_v2.enabled=true,preserve_client_ip.enabled=false,deregistration_delay.timeout_seconds=30"}),
			want: asNLB(func(s *model.Spec) {
				for i := range s.Listeners {
					s.Listeners[i].Proxy, s.Listeners[i].HideClient, s.Attributes.DrainTimeout = true, true, 30
				}
			}),
		},
		"no delay": {claim: network("", notes{ofTargets: "deregistration_delay.timeout_seconds=0"}), want: asNLB(func(s *model.Spec) { s.Attributes.DrainTimeout = 0 })},
		"unmanaged": {
			network("", notes{attributes: "deletion_protection.enabled=true", ofTargets: "stickiness.enabled=true"}), asNLB(nil),
			says{attributes: "does not manage", ofTargets: "does not manage"},
		},
	})
	testRefused(t, map[string]refused{
		"no boolean":   badOnNLB(attributes, "load_balancing.cross_zone.enabled=maybe", "not a boolean"),
		"no bucket":    badOnNLB(attributes, "access_logs.s3.enabled=true", "needs a bucket"),
		"a long delay": badOnNLB(ofTargets, "deregistration_delay.timeout_seconds=3601", "3600"),
		"two minds":    {network("", notes{aws + "proxy-protocol": "*", ofTargets: "proxy_protocol_v2.enabled=false"}), says{ofTargets: "disagrees"}},
	})
}

func TestNLBHealthCheck(t *testing.T) {
	const local = `"healthCheckNodePort": 32000`
	checks := func(protocol model.Protocol, port int32, path string) func(*model.Spec) {
		return asNLB(func(s *model.Spec) {
			s.HealthCheck.Protocol, s.HealthCheck.Port, s.HealthCheck.Path = protocol, port, path
		})
	}
	testAccepted(t, map[string]accepted{
		"local":               {claim: network(local, nil), want: checks(model.HTTP, 32000, "/healthz")},
		"local, traffic port": {claim: network(local, notes{check + "port": "traffic-port"}), want: checks(model.TCP, 0, "")},
		"HTTP":                {claim: network("", notes{check + "protocol": "http"}), want: checks(model.HTTP, 0, "/")},
		"a port's name":       {claim: network("", notes{check + "port": "https"}), want: checks(model.TCP, 30443, "")},
		"a long timeout": {
			claim: network("", notes{check + "interval": "300", check + "timeout": "120"}),
			want:  asNLB(func(s *model.Spec) { s.HealthCheck.Interval, s.HealthCheck.Timeout = 300, 120 }),
		},
		"local, PROXY": {
			network(local, notes{aws + "proxy-protocol": "*"}),
			func(s *model.Spec) {
				checks(model.HTTP, 32000, "/healthz")(s)
				s.Listeners[0].Proxy, s.Listeners[1].Proxy = true, true
			},
			says{"healthCheck": "PROXY header in its health checks"},
		},
	})
	testRefused(t, map[string]refused{"SSL": badOnNLB(check+"protocol", "ssl", "an NLB has no SSL")})
}

func TestDNSRouting(t *testing.T) {
	const routing, weight, secret = "lbaas/dns-routing", "lbaas/dns-weight", k8s + "load-balancer-secret"
	with := func(key, value string) claim { return claim{notes: notes{secret: theSecret, key: value}} }
	routed := func(r model.Routing) func(*model.Spec) { return func(s *model.Spec) { s.Routing = r } }
	testAccepted(t, map[string]accepted{
		"weighted": {claim: with(routing, " Weighted"), want: routed(model.Routing{Policy: model.Weighted, Weight: 100})},
		"a weight": {claim: with(weight, "0"), want: routed(model.Routing{Policy: model.Weighted})},
		"typed":    {claim: claim{`"settings": {"dnsRouting": {"weight": 7}}`, notes{secret: theSecret}}, want: routed(model.Routing{Policy: model.Weighted, Weight: 7})},
		"latency":  {claim{notes: notes{secret: theSecret, routing: "latency", weight: "5"}}, routed(model.Routing{Policy: model.Latency}), says{weight: "by latency"}},
	})
	testRefused(t, map[string]refused{
		"no secret":      badValue(weight, "5", "add a load-balancer-secret"),
		"a great weight": {with(weight, "256"), says{weight: "0 to 255"}},
		"another policy": {with(routing, "failover"), says{routing: "not a policy"}},
	})
}
