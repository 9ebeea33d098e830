package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func TestRequestKeepsItsIdentity(t *testing.T) {
	req := claim{`"uid": " u-1 ", "etag": "7", "dryRun": true`, notes{k8s + "load-balancer-secret": theSecret + "\r\n"}}.request(t)
	req.Cluster = " Blue "
	got, _, err := spec.Compile(req, nil)
	if err != nil {
		t.Fatal(err)
	}
	key := model.ClaimKey{Cluster: "Blue", Namespace: "shop", Name: "web"}
	if got.Key != key || got.UID != "u-1" || got.Etag != "7" || !got.DryRun || got.Secret != theSecret {
		t.Errorf("got %+v", got)
	}
}

func TestNilRequestIsRefused(t *testing.T) {
	_, _, err := spec.Compile(nil, nil)
	says{"cluster": "", "namespace": "", "name": "", "ports": "needs 1 to 100"}.checkError(t, err, model.Invalid)
}

func TestSettings(t *testing.T) {
	internal := func(s *model.Spec) { s.Internal = true }
	testAccepted(t, map[string]accepted{
		"nothing":                 {},
		"empty values are absent": {claim: claim{`"sessionAffinity": "None", "settings": {"tlsPolicy": " "}`, notes{aws + "ssl-cert": "", aws + "internal": " ", aws + "healthcheck-port": ""}}},
		"internal True":           {claim: noted(aws+"internal", " True "), want: internal},
		"internal as a range":     {claim: noted(aws+"internal", "0.0.0.0/0"), want: internal},
		"internal misspelt":       {noted(aws+"internal", "flase"), internal, says{aws + "internal": "taken for true"}},
		"internal False":          {claim: noted(aws+"internal", "False")},
		"internal no":             {claim: noted(aws+"internal", "no")},
		"internal 0":              {claim: noted(aws+"internal", "0")},
		"scheme internal":         {claim: noted(aws+"scheme", "Internal"), want: internal},
		"scheme public":           {claim: noted(aws+"scheme", "internet-facing")},
		"internal three ways":     {claim: claim{`"settings": {"internal": true}`, notes{aws + "scheme": "internal", aws + "internal": "1"}}, want: internal},
		"unknown type":            {claim: noted(aws+"type", "elb"), warns: says{aws + "type": "Classic"}},
		"hostnames": {
			claim: noted(k8s+"hostname", "Docs.Example.com., *.apps.example.com\r\n_acme.example.com,docs.example.com, bücher.example,"),
			want: func(s *model.Spec) {
				s.Hostnames = []string{"*.apps.example.com", "_acme.example.com", "docs.example.com", "xn--bcher-kva.example"}
			},
		},
		"one value written two ways": {
			claim: claim{`"settings": {"hostnames": ["B.example.com", "a.example.com"]}`, notes{k8s + "hostname": "a.example.com.,b.example.com"}},
			want:  func(s *model.Spec) { s.Hostnames = []string{"a.example.com", "b.example.com"} },
		},
		"subnets": {
			claim: noted(aws+"subnets", "Public B, SUBNET-0000000A,subnet-0000000a"),
			want:  func(s *model.Spec) { s.Subnets = []string{"Public B", "subnet-0000000a"} },
		},
		"instances": {
			claim: claim{json: `"instanceIds": ["i-0123456789abcdef0", " I-0000000A", "i-0000000a"]`},
			want:  func(s *model.Spec) { s.InstanceIDs = []string{"i-0000000a", "i-0123456789abcdef0"} },
		},
		"tags": {
			noted(aws+"additional-resource-tags", "team=a, query=a=b, Café = au lait ,flag,empty=,team=b"),
			func(s *model.Spec) {
				s.Tags = model.Tags{"team": "b", "query": "a=b", "Café": "au lait", "flag": "", "empty": ""}
			},
			says{aws + "additional-resource-tags": "last value counts"},
		},
		"node labels": {
			claim: noted(aws+"target-node-labels", "example.com/role = edge, gpu"),
			want:  func(s *model.Spec) { s.NodeLabels = model.Labels{"example.com/role": "edge", "gpu": ""} },
		},
		"attributes": {
			claim: claim{notes: notes{
				aws + "connection-idle-timeout":           " 4000",
				aws + "connection-draining-timeout":       "30",
				aws + "cross-zone-load-balancing-enabled": "TRUE",
				aws + "access-log-enabled":                "yes",
				aws + "access-log-s3-bucket-name":         "logs",
				aws + "access-log-s3-bucket-prefix":       "/edge/eu/",
				aws + "access-log-emit-interval":          "5",
			}},
			want: func(s *model.Spec) {
				s.Attributes = model.Attributes{
					IdleTimeout: 4000, DrainTimeout: 30, CrossZone: true,
					AccessLog: model.AccessLog{Bucket: "logs", Prefix: "edge/eu", IntervalMinutes: 5},
				}
			},
		},
		"access log half in each form": {
			claim: claim{`"settings": {"accessLog": {"bucket": "logs"}}`, notes{aws + "access-log-enabled": "true"}},
			want:  func(s *model.Spec) { s.Attributes.AccessLog = model.AccessLog{Bucket: "logs", IntervalMinutes: 60} },
		},
		"bucket alone": {claim: noted(aws+"access-log-s3-bucket-name", "logs"), warns: says{aws + "access-log-s3-bucket-name": "not enabled"}},
		"draining off": {
			claim{notes: notes{aws + "connection-draining-enabled": "false", aws + "connection-draining-timeout": "30"}},
			func(s *model.Spec) { s.Attributes.DrainTimeout = 0 },
			says{aws + "connection-draining-timeout": "no effect"},
		},
	})
}

func TestBadSettings(t *testing.T) {
	const tags = aws + "additional-resource-tags"
	testRefused(t, map[string]refused{
		"every bad field at once": {
			claim{
				`"loadBalancerIp": "192.0.2.1", "sessionAffinity": "ClientIP", "uid": "a\nb", "instanceIds": ["i-123"], "settings": {"idleTimeoutSeconds": 0}`,
				notes{k8s + "hostname": "a..b", aws + "proxy-protocol": "true"},
			},
			says{
				"loadBalancerIp": "remove", "sessionAffinity": `"ClientIP"`, "uid": `"a\nb"`, "instanceIds": `"i-123"`,
				"settings.idleTimeoutSeconds": "1 to 4000", k8s + "hostname": `"a..b"`, aws + "proxy-protocol": `"*"`,
			},
		},
		"two ways, differently": {
			claim{
				`"settings": {"crossZone": false, "tags": {"a": "1"}}`,
				notes{aws + "cross-zone-load-balancing-enabled": "true", tags: "a=2"},
			},
			says{"settings.crossZone": aws + "cross-zone-load-balancing-enabled", "settings.tags": tags},
		},
		"scheme against internal": {claim{notes: notes{aws + "scheme": "internet-facing", aws + "internal": "true"}}, says{aws + "scheme": aws + "internal"}},
		"unknown scheme":          badValue(aws+"scheme", "private", "internet-facing"),
		"NLB by IP":               badValue(aws+"type", "nlb-ip", "pod IP targets"),
		"not a boolean":           badValue(aws+"access-log-enabled", "enabled", "true or false"),
		"number with a unit":      badValue(aws+"connection-idle-timeout", "60s", "no unit"),
		"number past 32 bits":     badValue(aws+"connection-idle-timeout", "4294967356", "in range"),
		"long draining":           badValue(aws+"connection-draining-timeout", "3601", "1 to 3600"),
		"log with no bucket":      badValue(aws+"access-log-enabled", "true", "needs a bucket"),
		"bucket as a URL":         badValue(aws+"access-log-s3-bucket-name", "s3://logs", "name alone"),
		"log interval":            badValue(aws+"access-log-emit-interval", "10", "5 or 60"),
		"no subnets":              badValue(aws+"subnets", "", "is empty"),
		"short secret":            badValue(k8s+"load-balancer-secret", "  elevenchars  ", "12 characters"),
		"empty secret":            badValue(k8s+"load-balancer-secret", "", "is empty"),
		"blank typed secret":      {typed(`"secret": " "`), says{"settings.secret": "12 characters"}},
		"tag character":           badValue(tags, "site=*.example.com", "cannot have the value"),
		"tag with no key":         badValue(tags, "=x", "not a tag key"),
		"long tag":                badValue(tags, "k="+strings.Repeat("é", 257), "up to 256"),
		"our tag":                 badValue(tags, "lbaas/share=x", "reserved"),
		"cluster tag":             badValue(tags, "kubernetes.io/cluster/blue=owned", "reserved"),
		"old cluster tag":         badValue(tags, "KubernetesCluster=blue", "reserved"),
		"AWS's tag":               badValue(tags, "AWS:createdBy=me", "reserved"),
		"too many tags":           badValue(tags, series(26, "k%d=v"), "at most 25"),
		"tag twice once trimmed":  {typed(`"tags": {"a": "1", "a ": "2"}`), says{"settings.tags": "twice"}},
		"selector syntax":         badValue(aws+"target-node-labels", "role!=db", "not a Kubernetes label"),
		"too many hostnames":      badValue(k8s+"hostname", series(101, "h%d.example.com"), "more than 100"),
		"too many instances":      {claim{json: `"instanceIds": [` + series(1001, `"i-%08x"`) + `]`}, says{"instanceIds": "more than 1000"}},
		"only blank instances":    {claim{json: `"instanceIds": [""]`}, says{"instanceIds": "only empty items"}},
		"huge annotations":        {noted("example.com/x", strings.Repeat("x", 256<<10)), says{"annotations": "at most 262144"}},
	})
}

func TestBadHostnames(t *testing.T) {
	cases := map[string]refused{}
	for i, name := range []string{
		".example.com", "example.com..", "shop", "*", "a.*.example.com", "*a.example.com", "a b.example.com", "-a.example.com",
		"https://example.com", "example.com:443", "192.0.2.1", "xn--a.example.com", "\xff.example.com",
		strings.Repeat("a", 64) + ".example.com", strings.Repeat("abc.", 63) + "com",
	} {
		cases[fmt.Sprint(i)] = badValue(k8s+"hostname", "ok.example.com,"+name, "not a hostname")
	}
	testRefused(t, cases)
}

func TestMessagesStayShortAndOnOneLine(t *testing.T) {
	junk := "\x1b[2J\r" + strings.Repeat("x", 5000)
	_, warnings, err := spec.Compile(claim{
		`"instanceIds": [` + series(900, `"bad-%d"`) + `]`,
		notes{aws + junk: "", aws + "ssl-cert": junk, k8s + "hostname": junk, aws + "internal": junk},
	}.request(t), nil)
	all := fmt.Sprint(warnings, err)
	if err == nil || len(warnings) != 2 || len(all) > 3000 || strings.ContainsAny(all, "\x1b\r\n") {
		t.Errorf("got %d bytes: %q", len(all), all)
	}
}

func TestSecretIsNeverEchoed(t *testing.T) {
	const key = k8s + "load-balancer-secret"
	for name, c := range map[string]claim{
		"too short":      noted(key, theSecret[:11]),
		"misspelt key":   noted(k8s+"load-balancer-secrt", theSecret),
		"under aws":      noted(aws+"secret", theSecret),
		"inside the key": noted(key+"="+theSecret, ""),
		"disagreeing":    {`"settings": {"secret": "` + theSecret + `"}`, notes{key: theSecret + "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, warnings, err := spec.Compile(c.request(t), nil)
			if all := fmt.Sprint(warnings, err); !strings.Contains(all, key) || strings.Contains(all, theSecret[:7]) {
				t.Errorf("want the key and not its value, got %s", all)
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	cluster := model.Cluster{Name: "blue", DNSSuffixes: []string{"example.com"}}
	for _, bench := range []struct {
		name  string
		notes notes
	}{
		{"plain", nil},
		{"typical", notes{
			aws + "ssl-cert":                                   acmCert,
			aws + "ssl-ports":                                  "https",
			aws + "backend-protocol":                           "http",
			k8s + "hostname":                                   "shop.example.com",
			k8s + "load-balancer-secret":                       theSecret,
			"meta.helm.sh/release-name":                        "shop",
			"kubectl.kubernetes.io/last-applied-configuration": strings.Repeat("{}", 500),
		}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			req := claim{notes: bench.notes}.request(b)
			b.ReportAllocs()
			for b.Loop() {
				compiled, _, err := spec.Compile(req, nil)
				if err == nil {
					_, err = spec.Restrict(compiled.Spec, cluster)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
