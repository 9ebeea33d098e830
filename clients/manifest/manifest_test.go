package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/lbaas-project/lbaas/clients/manifest"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	secretKey = "service.beta.kubernetes.io/load-balancer-secret"
	secret    = "hunter2hunter2"

	web = `apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    ` + secretKey + `: ` + secret + `
spec:
  type: LoadBalancer
  loadBalancerSourceRanges: [10.0.0.0/8]
  ports:
    - port: 80
      nodePort: 30080
`
	webFields = `"metadata": {"name": "web", "annotations": {"` + secretKey + `": "` + secret + `"}},
	"spec": {"type": "LoadBalancer", "loadBalancerSourceRanges": ["10.0.0.0\/8"], "ports": [{"port": 80, "nodePort": 30080}]}`
	webJSON = `{"apiVersion": "v1", "kind": "Service", ` + webFields + `}`
)

// edit returns the web manifest with pairs of old and new text replaced.
func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(web) }

func readOne(t *testing.T, text string) *lbaasv1.EnsureLBRequest {
	t.Helper()
	file, err := manifest.Read("web.yaml", strings.NewReader(text))
	if err != nil || len(file.Services) != 1 {
		t.Fatalf("Read = %+v, %v; want one Service", file, err)
	}
	return file.Services[0].Request("blue")
}

func TestEveryFormOfAManifestGivesTheSameRequest(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(web)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "default", Name: "web",
		Annotations:  map[string]string{secretKey: secret},
		SourceRanges: []string{"10.0.0.0/8"},
		Ports:        []*lbaasv1.Port{{Port: 80, NodePort: 30080}},
	}
	for name, text := range map[string]string{
		"plain":              web,
		"CRLF":               edit("\n", "\r\n"),
		"UTF-8 mark":         "\ufeff" + web,
		"UTF-16LE":           utf16(unicode.LittleEndian),
		"UTF-16BE":           utf16(unicode.BigEndian),
		"Latin-1 comment":    "# caf\xe9\n" + web,
		"empty documents":    "---\n# nothing\n---\n" + web + "---\n---\n",
		"quoted port":        edit("port: 80", `port: "80"`),
		"keyword case":       edit("LoadBalancer", "loadbalancer"),
		"our class":          web + "  loadBalancerClass: lbaas/elb\n",
		"anchor":             edit("name: web", "name: &n web") + "  selector: {app: *n}\n",
		"merge key":          edit("- port: 80", "- <<: {port: 80, nodePort: 1}"),
		"last-applied":       edit("annotations:", "annotations:\n    kubectl.kubernetes.io/last-applied-configuration: '{}'"),
		"server-side fields": edit("name: web", "name: web\n  creationTimestamp: null") + "  clusterIP: 10.0.0.1\nstatus: {loadBalancer: {}}\n",
		"JSON":               webJSON,
		"JSON array":         "[" + webJSON + "]",
		"List":               `{"apiVersion": "v1", "kind": "List", "metadata": {}, "items": [` + webJSON + `]}`,
		"ServiceList":        `{"apiVersion": "v1", "kind": "ServiceList", "items": [{` + webFields + `}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, readOne(t, text), protocmp.Transform()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRequestCarriesWhatShapesALoadBalancer(t *testing.T) {
	got := readOne(t, edit("name: web", "name: web\n  namespace: shop\n  uid: u-1")+`      name: http
      protocol: UDP
  loadBalancerIP: 192.0.2.1
  sessionAffinity: ClientIP
  externalTrafficPolicy: Local
  healthCheckNodePort: 32000
`)
	want := &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "shop", Name: "web", Uid: "u-1",
		Annotations:    map[string]string{secretKey: secret},
		SourceRanges:   []string{"10.0.0.0/8"},
		Ports:          []*lbaasv1.Port{{Name: "http", Protocol: "UDP", Port: 80, NodePort: 30080}},
		LoadBalancerIp: "192.0.2.1", SessionAffinity: "ClientIP", HealthCheckNodePort: 32000,
	}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestUnquotedAnnotationsKeepTheirText(t *testing.T) {
	for _, text := range []string{"060", "True", "no", "1.10", "1e3", "0x1F", "2024-01-02", "123456789012345678901234567890", ""} {
		if got := readOne(t, edit(secret, text)).GetAnnotations()[secretKey]; got != text {
			t.Errorf("annotation %q was read as %q", text, got)
		}
	}
}

func TestJSONEscapesAreDecoded(t *testing.T) {
	text := strings.Replace(webJSON, secret, `\ud83d\ude00 \u00e9 \\ud83d\\ude00`, 1)
	if got, want := readOne(t, text).GetAnnotations()[secretKey], `😀 é \ud83d\ude00`; got != want {
		t.Errorf("annotation = %q, want %q", got, want)
	}
}

func TestOtherObjectsAreSkippedWithAReason(t *testing.T) {
	for text, want := range map[string]manifest.Skip{
		"apiVersion: apps/v1\nkind: Deployment\n": {Kind: "Deployment"},
		"replicas: 3\n":                            {},
		edit("v1", "serving.knative.dev/v1"):       {Kind: "Service", Reason: "its apiVersion is serving.knative.dev/v1, not v1"},
		edit("  type: LoadBalancer\n", ""):         {Kind: "Service", Reason: "default/web has type ClusterIP, not LoadBalancer"},
		web + "  loadBalancerClass: example/nlb\n": {Kind: "Service", Reason: "default/web has loadBalancerClass example/nlb, not lbaas/elb"},
	} {
		want.Position = "web.yaml:1"
		got, err := manifest.Read("web.yaml", strings.NewReader(text))
		if diff := cmp.Diff(manifest.File{Skipped: []manifest.Skip{want}}, got); err != nil || diff != "" {
			t.Errorf("%s\nerror %v, diff %s", text, err, diff)
		}
	}
}

var faults = map[string]struct{ text, want string }{
	"misspelt ranges":         {edit("SourceRanges", "SourceRange"), "web.yaml:9: spec.loadBalancerSourceRange is not a known field; did you mean loadBalancerSourceRanges?"},
	"misspelt annotations":    {edit("annotations", "anotations"), "metadata.anotations is not a known field; did you mean annotations?"},
	"misspelt type":           {edit("type:", "Type:"), "did you mean type?"},
	"misspelt type value":     {edit("LoadBalancer", "LoadBalancr"), `web.yaml:8: spec.type is "LoadBalancr"`},
	"misspelt items":          {"kind: List\nitem: []", "did you mean items?"},
	"annotations at the top":  {edit("  annotations", "annotations"), "annotations is not a known field; check its spelling and indentation"},
	"annotations as labels":   {edit("annotations", "labels"), "move it to metadata.annotations"},
	"annotations as a list":   {edit(secretKey, "- "+secretKey), "metadata.annotations must be made of"},
	"no space after colon":    {edit(": "+secret, ":"+secret), "web.yaml:6: metadata.annotations must be made of"},
	"no space, in braces":     {edit(secretKey+": "+secret, "{"+secretKey+":"+secret+"}"), "put a space after the colon"},
	"no space, misplaced":     {edit("annotations:\n    "+secretKey+": "+secret, "labels: {"+secretKey+":"+secret+"}"), "put a space after the colon"},
	"ranges under a port":     {web + "      loadBalancerSourceRanges: []\n", "spec.ports[0].loadBalancerSourceRanges is not a known field"},
	"ranges under a selector": {edit("  loadBalancerSourceRanges", "  selector:\n    loadBalancerSourceRanges"), "check its indentation"},
	"ranges as text":          {edit("[10.0.0.0/8]", "10.0.0.0/8"), "spec.loadBalancerSourceRanges must be a list"},
	"blank range":             {edit("[10.0.0.0/8]", "\n    -"), "has an item that is no range"},
	"repeated key":            {web + "  loadBalancerSourceRanges: []\n", `"loadBalancerSourceRanges" already defined at line 9`},
	"no document separator":   {web + web, `"apiVersion" already defined`},
	"misspelt kind":           {edit("Service", "Servce"), "did you mean Service?"},
	"tab":                     {edit("  name", "\tname"), "indent with spaces"},
	"no kind":                 {edit("kind: Service\n", ""), "kind is missing"},
	"no apiVersion":           {edit("apiVersion: v1\n", ""), "apiVersion must be v1"},
	"no name":                 {edit("  name: web\n", ""), "metadata.name is missing"},
	"port by name":            {edit("port: 80", "port: http"), `web.yaml:11: spec.ports[0].port is "http"`},
	"port too large":          {edit("30080", "4294997376"), "from 1 to 65535"},
	"octal port":              {edit("port: 80", "port: 010"), "octal"},
	"secret like an alias":    {edit(secret, "*"+secret), "put quotes around"},
	"secret like an anchor":   {edit(secret, "&"+secret), "put quotes around"},
	"secret like a tag":       {edit(secret, "!"+secret), "put quotes around"},
	"secret like a map":       {edit(secret, "{"+secret+"}"), "put quotes around"},
	"secret in Latin-1":       {edit(secret, secret+"\xe9"), "save the file as UTF-8"},
	"bare star":               {edit(secret, "*"), "web.yaml:6: not valid YAML or JSON: did not find expected alphabetic or numeric character; put quotes"},
	"second document":         {web + "---\na: b: c", "web.yaml:14: not valid YAML or JSON"},
	"list that holds itself":  {"&l {kind: List, items: [*l]}", "list inside a list"},
	"prose":                   {"hello", "web.yaml:1: the document must be made of"},
	"too many keys":           {strings.Repeat("a: 1\n", 1001), "more than 1000 keys"},
}

func TestFaultsNameTheirCauseButNoSecret(t *testing.T) {
	for name, tt := range faults {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Read("web.yaml", strings.NewReader(tt.text))
			if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), secret[:6]) {
				t.Errorf("error = %v\nwant one with %q, and without the secret", err, tt.want)
			}
		})
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	_, err := manifest.Read("web.yaml", strings.NewReader(edit("port: 80", "port: x", "SourceRanges", "Ranges")+"---\n"+edit("name:", "nam:")))
	for _, want := range []string{"web.yaml:9:", "web.yaml:11:", "web.yaml:17:"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v\nwant one with %q", err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := manifest.Read("stdin", endless{}); err == nil || !strings.Contains(err.Error(), "larger than 32 MiB") {
		t.Errorf("error = %v, want the size limit", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(web)
	f.Add(webJSON)
	for _, tt := range faults {
		f.Add(tt.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := manifest.Read("fuzz.yaml", strings.NewReader(text))
		if err != nil && !strings.HasPrefix(err.Error(), "fuzz.yaml:") {
			t.Errorf("error names no file: %v", err)
		}
		for _, svc := range file.Services {
			req := svc.Request("blue")
			if _, err := proto.Marshal(req); err != nil || req.GetName() == "" || req.GetNamespace() == "" {
				t.Errorf("request %v cannot be sent: %v", req, err)
			}
		}
	})
}
