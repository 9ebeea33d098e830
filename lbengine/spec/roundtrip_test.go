package spec_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// Every run draws the same cases, unless -rapid.seed or -rapid.checks is given.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// samples are values that each key takes, as people write them.
var samples = map[string][]string{
	aws + "internal":                          {"true", "No", "0.0.0.0/0"},
	aws + "subnets":                           {"subnet-0000000b, SUBNET-0000000A", "Public A"},
	k8s + "hostname":                          {"B.example.com., a.example.com", "*.bücher.example,"},
	k8s + "load-balancer-secret":              {theSecret},
	aws + "ssl-cert":                          {acmCert},
	aws + "certarn":                           {acmCert, "ssl=" + acmCert, "tcp=" + iamCert},
	aws + "ssl-ports":                         {"*", "p0"},
	aws + "ssl-negotiation-policy":            {"elbsecuritypolicy-2016-08", tls12},
	aws + "backend-protocol":                  {"tcp", "SSL", "http", "https"},
	aws + "proxy-protocol":                    {"*", ""},
	sourceRanges:                              {"10.1.2.3/8, 10.0.0.0/8, 192.0.2.1", "0.0.0.0/0,::/0"},
	groups:                                    {groupIDs(2), ""},
	extraGroups:                               {groupIDs(4), "sg-0000000f"},
	aws + "target-node-labels":                {"role=edge, gpu", ","},
	check + "protocol":                        {"tcp", "ssl", "HTTP", "https"},
	check + "port":                            {"traffic-port", "30001", "10256"},
	check + "path":                            {"/", "up"},
	check + "interval":                        {"5", "300"},
	check + "timeout":                         {"2", "4"},
	check + "healthy-threshold":               {"10"},
	check + "unhealthy-threshold":             {"2"},
	aws + "connection-idle-timeout":           {"1", "4000"},
	aws + "connection-draining-enabled":       {"true", "false"},
	aws + "connection-draining-timeout":       {"1", "3600"},
	aws + "cross-zone-load-balancing-enabled": {"true", "false"},
	aws + "access-log-enabled":                {"true", "false"},
	aws + "access-log-s3-bucket-name":         {"logs"},
	aws + "access-log-s3-bucket-prefix":       {"/ edge /", "/"},
	aws + "access-log-emit-interval":          {"5", "60"},
	aws + "additional-resource-tags":          {"a = b=c, flag", ","},
}

// nlbSamples are what an NLB's request has beside those, or in their place.
var nlbSamples = map[string][]string{
	aws + "name":                   {"Edge"},
	aws + "scheme":                 {"internal", "internet-facing"},
	aws + "ssl-cert":               {acmCert, acmCert + ", " + iamCert, iamCert + "," + acmCert + "," + iamCert},
	aws + "ssl-negotiation-policy": {"ELBSecurityPolicy-TLS13-1-3-2021-06", tls12},
	check + "protocol":             {"tcp", "HTTP", "https"},
	eips:                           {eipA + "," + eipB, eipB + "," + eipA},
	privates:                       {"10.0.2.9, 10.0.1.9"},
	attributes:                     {"load_balancing.cross_zone.enabled=true", "access_logs.s3.enabled=true,access_logs.s3.bucket=logs"},
	ofTargets:                      {"preserve_client_ip.enabled=false", "proxy_protocol_v2.enabled=true,deregistration_delay.timeout_seconds=0"},
	"lbaas/dns-routing":            {"weighted", "latency"},
	"lbaas/dns-weight":             {"0", "255"},
}

// validRequests draws requests with annotations and typed listeners, and keeps
// those whose parts do not contradict each other.
var validRequests = rapid.Custom(func(t *rapid.T) *lbaasv1.EnsureLBRequest {
	req := &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "shop", Name: "web", Annotations: notes{}, Settings: &lbaasv1.Settings{},
		HealthCheckNodePort: rapid.SampledFrom([]int32{0, 32000}).Draw(t, "healthCheckNodePort"),
	}
	choices, nlb := maps.Clone(samples), rapid.Bool().Draw(t, "nlb")
	if nlb {
		maps.Copy(choices, nlbSamples)
		req.Annotations[kind] = rapid.SampledFrom([]string{"nlb", "external"}).Draw(t, "type")
	}
	for _, key := range slices.Sorted(maps.Keys(choices)) {
		if rapid.IntRange(0, 2).Draw(t, "with "+key) == 2 {
			req.Annotations[key] = rapid.SampledFrom(choices[key]).Draw(t, key)
		}
	}
	for i, number := range rapid.SliceOfNDistinct(rapid.Int32Range(1, 65535), 1, 4, rapid.ID).Draw(t, "ports") {
		nodePort := rapid.SampledFrom([]int32{30001, 30002, 30003, 0}).Draw(t, "nodePort")
		req.Ports = append(req.Ports, &lbaasv1.Port{Name: fmt.Sprint("p", i), Port: number, NodePort: nodePort})
		if nlb && rapid.IntRange(0, 3).Draw(t, "UDP") == 3 {
			port := &lbaasv1.Port{Protocol: "UDP", Port: number, NodePort: nodePort}
			req.Ports = append(req.Ports[:len(req.Ports)-rapid.IntRange(0, 1).Draw(t, "alone")], port)
		}
		if rapid.IntRange(0, 3).Draw(t, "typed") == 3 {
			req.Settings.Listeners = append(req.Settings.Listeners, &lbaasv1.Listener{
				Port:            number,
				BackendProtocol: lbaasv1.Protocol(rapid.Int32Range(0, 4).Draw(t, "backend")),
				CertificateArn:  rapid.SampledFrom([]string{"", acmCert}).Draw(t, "certificate"),
				ProxyProtocol:   rapid.Ptr(rapid.Bool(), true).Draw(t, "proxy"),
			})
		}
	}
	// So many keys seldom agree, so those that an error names are dropped.
	if _, _, err := spec.Compile(req, nil); err != nil {
		for _, problem := range model.ProblemsOf(err) {
			delete(req.Annotations, problem.Subject)
		}
	}
	if _, _, err := spec.Compile(req, nil); err != nil {
		t.Skip(err)
	}
	return req
})

func mustCompile(t rapid.TB, req *lbaasv1.EnsureLBRequest) model.Spec {
	t.Helper()
	compiled, _, err := spec.Compile(req, nil)
	if err != nil {
		t.Fatal(err)
	}
	return compiled.Spec
}

func overTheWire(t rapid.TB, s model.Spec) *lbaasv1.Settings {
	t.Helper()
	data, err := proto.Marshal(s.Settings())
	settings := &lbaasv1.Settings{}
	if err == nil {
		err = proto.Unmarshal(data, settings)
	}
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func checkSurvivesTheStore(t rapid.TB, req *lbaasv1.EnsureLBRequest) {
	want := mustCompile(t, req)
	got, err := model.SpecOf(overTheWire(t, want))
	if err != nil || !got.Equal(want) {
		t.Fatalf("%v (-compiled +stored):\n%s", err, diffSpecs(want, got))
	}
}

func checkReplyCompilesToTheSame(t rapid.TB, req *lbaasv1.EnsureLBRequest) {
	want := mustCompile(t, req)
	again := &lbaasv1.EnsureLBRequest{Cluster: "blue", Namespace: "shop", Name: "web", Ports: req.GetPorts(), Settings: overTheWire(t, want)}
	if want.Retain || want.Routing.Shared() { // no reply shows the secret that these need
		again.Settings.Secret = cmp.Or(strings.TrimSpace(req.GetAnnotations()[k8s+"load-balancer-secret"]), req.GetSettings().GetSecret())
	}
	for _, again.Annotations = range []notes{nil, req.GetAnnotations()} {
		if got := mustCompile(t, again); !got.Equal(want) {
			t.Fatalf("with annotations %q (-first +again):\n%s", again.GetAnnotations(), diffSpecs(want, got))
		}
	}
}

func TestSpecSurvivesTheStore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkSurvivesTheStore(t, validRequests.Draw(t, "request")) })
}

func TestReplyCompilesToTheSameSpec(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkReplyCompilesToTheSame(t, validRequests.Draw(t, "request")) })
}

// FuzzCompile takes one annotation, and any other fields as protobuf bytes.
func FuzzCompile(f *testing.F) {
	full := claim{notes: notes{aws + "certarn": acmCert, check + "protocol": "http", aws + "access-log-enabled": "1", aws + "access-log-s3-bucket-name": "logs"}}
	for _, base := range []claim{{}, full, network(tcpAndUDP, nil), network("", notes{aws + "subnets": "b,a", k8s + "load-balancer-secret": theSecret}), {json: `"settings": {"listeners": [{"port": 80, "proxyProtocol": true}], "tags": {"a": "b"}}`}} {
		fields, err := proto.Marshal(base.request(f))
		if err != nil {
			f.Fatal(err)
		}
		for _, samples := range []map[string][]string{samples, nlbSamples} {
			for _, key := range slices.Sorted(maps.Keys(samples)) {
				f.Add(fields, key, samples[key][0])
			}
		}
	}
	f.Fuzz(func(t *testing.T, fields []byte, key, value string) {
		req := &lbaasv1.EnsureLBRequest{}
		if proto.Unmarshal(fields, req) != nil {
			t.Skip()
		}
		proto.Merge(req, &lbaasv1.EnsureLBRequest{Annotations: notes{key: value}})
		req.InstanceIds, req.SourceRanges = nil, nil // not settings, so no reply repeats them

		before := proto.CloneOf(req)
		_, messages, err := spec.Compile(req, nil)
		if !proto.Equal(before, req) {
			t.Error("Compile changed the request")
		}
		if err == nil {
			checkSurvivesTheStore(t, req)
			checkReplyCompilesToTheSame(t, req)
		} else {
			for _, p := range model.ProblemsOf(err) {
				if p.Kind != model.Invalid || p.Subject == "" || strings.HasPrefix(p.Subject, "settings.listeners[]") {
					t.Errorf("%+v is not about a bad field", p)
				}
				messages = append(messages, p.Error())
			}
		}
		for _, message := range messages {
			if strings.ContainsFunc(message, unicode.IsControl) {
				t.Errorf("%q holds a control character", message)
			}
		}
	})
}
