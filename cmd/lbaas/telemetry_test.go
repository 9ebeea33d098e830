package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/cli"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
)

const (
	theSecret, theExternalID = "correct-horse-battery", "a-hushed-external-id"
	restTrace, grpcTrace     = "0af7651916cd43dd8448eb211c80319c", "4bf92f3577b34da6a3ce929d0e0e4736"
	callerSpan               = "b7ad6b7169203331"
)

// process is a real `lbaas serve`, on a sandbox of the test's.
type process struct {
	*testing.T
	cli.Endpoints

	dir  string
	log  bytes.Buffer // whole once it has stopped
	stop func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newAWS(t *testing.T) (*sandbox.Sandbox, string) {
	aws := must(sandbox.New(sandbox.Options{}))
	t.Cleanup(func() { aws.Close() })
	return aws, "AWS_ENDPOINT_URL=" + must(aws.Listen(""))
}

func startProcess(t *testing.T, dir string, env ...string) *process {
	p := &process{T: t, dir: dir}
	cmd := exec.Command("lbaas", "serve", "--data-dir", dir, "--vpc", sandbox.VPC, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
		"--log-format", " JSON", "--log-level", "debug", "--aws-rate-scale", "100")
	cmd.Env = slices.Concat(env, []string{"HOME=" + dir, "AWS_REGION=" + sandbox.Region, "AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=a-fake-secret-key", "AWS_EC2_METADATA_DISABLED=true"})
	cmd.Stderr = &p.log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Errorf("the server: %v\n%s", err, &p.log)
		}
	})
	t.Cleanup(p.stop)
	p.await("the server", func() bool {
		text, _ := os.ReadFile(cli.EndpointsFile(dir))
		return json.Unmarshal(text, &p.Endpoints) == nil
	})
	return p
}

func (p *process) await(what string, done func() bool) {
	for poll, giveUp := time.Tick(10*time.Millisecond), time.After(time.Minute); !done(); {
		select {
		case <-poll:
		case <-giveUp:
			p.Fatalf("gave up on %s", what)
		}
	}
}

func (p *process) file(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(p.dir, name)))))
}

// rest returns a reply's status, request id and body.
func (p *process) rest(token, method, path, body string) (status int, id, reply string) {
	req := must(http.NewRequestWithContext(p.Context(), method, "http://"+p.HTTP+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+token)
	if method == http.MethodPut {
		req.Header.Set("Traceparent", "00-"+restTrace+"-"+callerSpan+"-01")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, resp.Header.Get("Lbaas-Request-Id"), string(must(io.ReadAll(resp.Body)))
}

func (p *process) metrics() string {
	_, _, text := p.rest(p.file("metrics.token"), "GET", "/metrics", "")
	return text
}

func (p *process) want(what, text string, phrases ...string) {
	p.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			p.Errorf("%s lacks %s", what, phrase)
		}
	}
}

// collector takes OTLP by either protocol.
type collector struct {
	collectorv1.UnimplementedTraceServiceServer

	mu  sync.Mutex
	all collectorv1.ExportTraceServiceRequest
}

func (c *collector) Export(_ context.Context, req *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proto.Merge(&c.all, req)
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

func (c *collector) listen(t *testing.T, protocol string) (url string) {
	if protocol == "grpc" {
		l, s := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
		collectorv1.RegisterTraceServiceServer(s, c)
		go s.Serve(l) //nolint:errcheck // it ends with Stop
		t.Cleanup(s.Stop)
		return "http://" + l.Addr().String()
	}
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var req collectorv1.ExportTraceServiceRequest
		if err := proto.Unmarshal(must(io.ReadAll(r.Body)), &req); err != nil {
			t.Error(err)
		}
		must(c.Export(r.Context(), &req))
	}))
	t.Cleanup(s.Close)
	return s.URL
}

// ancestry names the spans from the first of a name in a trace up to its root.
func (c *collector) ancestry(traceID, name string) (names []string) {
	spans, id := map[string]*tracev1.Span{}, ""
	for _, resource := range c.all.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				if hex.EncodeToString(span.TraceId) != traceID {
					continue
				}
				if spans[hex.EncodeToString(span.SpanId)] = span; span.Name == name && id == "" {
					id = hex.EncodeToString(span.SpanId)
				}
			}
		}
	}
	for ; spans[id] != nil; id = hex.EncodeToString(spans[id].ParentSpanId) {
		names = append(names, spans[id].Name)
	}
	return append(names, id)
}

func TestOneTraceLeadsFromEnsureToAWSAndNothingTellsASecret(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			var spans collector
			aws, endpoint := newAWS(t)
			p := startProcess(t, t.TempDir(), endpoint, "OTEL_EXPORTER_OTLP_ENDPOINT="+spans.listen(t, protocol), "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
			admin := p.file("admin.token")
			client := must(clients.Dial(p.GRPC, admin))
			defer client.Close()

			far := aws.AddScope("210987654321", "eu-west-1")
			register := &lbaasv1.RegisterClusterRequest{
				Cluster: "green", Scope: &lbaasv1.Scope{Region: far.Region(), Vpc: far.VPC()},
				Access: &lbaasv1.Access{RoleArn: far.AddRole("lbaas-far", theExternalID), ExternalId: theExternalID + "-mistyped"},
			}
			var header, trailer metadata.MD
			if _, err := client.RegisterCluster(t.Context(), register, grpc.Trailer(&trailer)); err == nil {
				t.Fatal("a wrong external id was taken")
			}
			register.Access.ExternalId = theExternalID
			must(client.RegisterCluster(t.Context(), register))
			green := must(client.CreateToken(t.Context(), &lbaasv1.CreateTokenRequest{Role: lbaasv1.Role_ROLE_CLUSTER, Cluster: "green"})).Token
			must(client.EnsureLB(metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+grpcTrace+"-"+callerSpan+"-01"), &lbaasv1.EnsureLBRequest{
				Cluster: "green", Namespace: "shop", Name: "web", Ports: []*lbaasv1.Port{{Port: 80, NodePort: 30080}}, InstanceIds: far.Nodes("green"),
			}, grpc.Header(&header)))
			status, id, reply := p.rest(admin, "PUT", "/v1/clusters/blue/namespaces/shop/lbs/web", `{"ports": [{"port": 80, "nodePort": 30080}], "annotations": {
				"service.beta.kubernetes.io/hostname": "shop.example.com", "service.beta.kubernetes.io/load-balancer-secret": "`+theSecret+`"}}`)
			if status != http.StatusOK {
				t.Fatal(reply)
			}
			_, refusedID, _ := p.rest(green+"x", "GET", "/v1/tokens/"+green, "")
			p.rest(admin, "DELETE", "/v1/tokens/"+green, "")
			for _, token := range []string{"", green, admin} {
				if status, _, _ := p.rest(token, "GET", "/metrics", ""); status != http.StatusUnauthorized {
					t.Errorf("another token got %d from /metrics", status)
				}
			}
			metrics := p.metrics()
			p.stop()

			for _, c := range [][2]string{
				{grpcTrace, "ElasticLoadBalancing.CreateLoadBalancer"},
				{restTrace, "ElasticLoadBalancing.CreateLoadBalancer"},
				{restTrace, "Route53.ChangeResourceRecordSets"},
			} {
				if got, want := spans.ancestry(c[0], c[1]), []string{c[1], "reconcile", "lbaas.v1.LBService/EnsureLB", callerSpan}; !slices.Equal(got, want) {
					t.Errorf("got the spans %q, want %q", got, want)
				}
			}
			told := map[string]string{"the spans": string(must(proto.Marshal(&spans.all))), "the metrics": metrics, "the log": p.log.String(), "the audit log": p.file("audit.log")}
			for _, id := range []string{id, header.Get("lbaas-request-id")[0]} {
				p.want("the spans", told["the spans"], id)
				p.want("the log", told["the log"], `"id":"`+id+`"`, `"calls":["`+id+`"]`)
				p.want("the audit log", told["the audit log"], `"id":"`+id+`"`, `"calls":["`+id+`"]`)
			}
			p.want("the audit log", told["the audit log"], `"id":"`+refusedID+`"`, `"id":"`+trailer.Get("lbaas-request-id")[0]+`"`)
			p.want("the metrics", metrics, `lbaas_calls_total{code="OK",method="EnsureLB"} 2`, `lbaas_calls_total{code="Unauthenticated",method="other"} 1`,
				`lbaas_aws_calls_total{action="CreateLoadBalancer",outcome="ok",scope="210987654321/eu-west-1/`+far.VPC()+`",service="ElasticLoadBalancing"} 1`)
			for where, text := range told {
				for _, secret := range []string{theSecret, theExternalID, admin, green, p.file("metrics.token"), p.file("server.key"), "a-fake-secret-key"} {
					if strings.Contains(text, secret) {
						t.Errorf("%s have %s", where, secret)
					}
				}
			}
			if name := regexp.MustCompile(`blue|green|shop`).FindString(metrics); name != "" {
				t.Errorf("the metrics name %s", name)
			}
			for line := range strings.Lines(told["the log"]) {
				if !json.Valid([]byte(line)) {
					t.Errorf("the log has %q", line)
				}
			}
		})
	}
}

func TestTracingIsOffUnlessAskedFor(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	for _, env := range [][3]string{{"", "", ""}, {"http://127.0.0.1:0", "none", ""}, {"http://127.0.0.1:0", "otlp", "TRUE"}} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", env[0])
		t.Setenv("OTEL_TRACES_EXPORTER", env[1])
		t.Setenv("OTEL_SDK_DISABLED", env[2])
		if exporter := must(spanExporter(t.Context())); exporter != nil {
			t.Errorf("%q turns tracing on", env)
		}
	}
}

func TestReplicasExportTheirOwnAndAllThatIsDocumented(t *testing.T) {
	t.Parallel()
	_, endpoint := newAWS(t)
	etcd := etcdtest.Start(t)
	replica := func() *process {
		dir := t.TempDir()
		for _, name := range []string{"admin.token", "server.key"} {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte("the-same-long-"+name), 0o600))
		}
		return startProcess(t, dir, endpoint, "LBAAS_ETCD="+etcd)
	}
	leader := replica()
	leader.await("a leader", func() bool { return strings.Contains(leader.metrics(), "\nlbaas_leader 1") })
	follower := replica()
	follower.await("a claim", func() bool {
		status, _, _ := follower.rest(follower.file("admin.token"), "PUT", "/v1/clusters/blue/namespaces/shop/lbs/web", webBody)
		return status == http.StatusOK
	})
	led, followed := leader.metrics(), follower.metrics()
	leader.want("the leader's metrics", led, `state="ready"} 1`)
	follower.want("the follower's metrics", followed, "\nlbaas_leader 0", `lbaas_forwarded_calls_total{outcome="ok"}`)
	if strings.Contains(followed, "lbaas_claims") {
		t.Error("the follower reports claims")
	}

	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	documented := names("(?m)^\\| `(lbaas_\\w+)`", string(must(os.ReadFile("../../docs/monitoring.md"))))
	if exported := names(`# TYPE (lbaas_\w+)`, led+followed); !slices.Equal(exported, documented) {
		t.Errorf("the servers export\n%q\nand the docs list\n%q", exported, documented)
	}
	rules := string(must(os.ReadFile("../../deploy/lbaas/alerts.yaml")))
	if missing := slices.DeleteFunc(names(`(lbaas_\w+)`, rules), func(name string) bool {
		return slices.Contains(names(`(?m)^(lbaas_\w+)`, led), name)
	}); len(missing) > 0 {
		t.Errorf("the rules use %q, which the leader does not export", missing)
	}

	early := must(net.Dial("tcp", follower.HTTP))
	defer early.Close()
	leader.stop()
	follower.await("the failover", func() bool { return strings.Contains(follower.metrics(), `state="ready"} 1`) })
	must(io.WriteString(early, "GET /healthz HTTP/1.0\r\n\r\n"))
	follower.want("the reply on a connection from before the failover", string(must(io.ReadAll(early))), "200 OK")
}

const webBody = `{"ports": [{"port": 80, "nodePort": 30080}]}`
