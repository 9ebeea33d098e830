package replicas

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
)

func (h *host) ready() error { return readyAt(http.DefaultClient, "http://"+h.Endpoints.HTTP) }

func readyAt(client *http.Client, url string) error {
	reply, err := client.Get(url + "/readyz")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return rig.Same("/readyz", reply.StatusCode, http.StatusOK)
}

func TestFollowerForwardsOverTLSWithTheCallersToken(t *testing.T) {
	d, ctx := newDeployment(t), t.Context()
	files := rig.Must(transport.SelfCert(zap.NewNop(), t.TempDir(), []string{"127.0.0.1:0"}, 1))(t)
	trust := rig.Must(transport.TLSInfo{TrustedCAFile: files.CertFile}.ClientConfig())(t)
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: trust.Clone()}}
	flags := []string{"--etcd", etcdtest.Start(t), "--tls-cert", files.CertFile, "--tls-key", files.KeyFile}
	trusting := append([]string{"--replica-ca-file", files.CertFile}, flags...)

	leader, follower, doubter := d.newHost("leader", trusting...), d.newHost("follower", trusting...), d.newHost("doubter", flags...)
	for _, h := range []*host{leader, follower, doubter} {
		h.start()
		d.eventually(func() error { return readyAt(web, "https://"+h.Endpoints.HTTP) })
	}
	dial := func(h *host, token string) *clients.Client {
		client := rig.Must(clients.Dial(h.Endpoints.GRPC, token, clients.WithTLS(trust)))(t)
		t.Cleanup(func() { client.Close() })
		return client
	}
	rest := func(method, path, token, body string, want int) io.Reader {
		t.Helper()
		req := rig.Must(http.NewRequestWithContext(ctx, method, "https://"+follower.Endpoints.HTTP+path, strings.NewReader(body)))(t)
		req.Header.Set("Authorization", "Bearer "+token)
		reply, err := web.Do(req)
		rig.Check(t, err)
		t.Cleanup(func() { reply.Body.Close() })
		rig.Check(t, rig.Same(method+" "+path, reply.StatusCode, want))
		return reply.Body
	}
	wantCode := func(want codes.Code, err error) {
		t.Helper()
		if status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	admin := dial(follower, adminToken)

	conn := rig.Must(grpc.NewClient(follower.Endpoints.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(trust))))(t)
	defer conn.Close()
	health := rig.Must(healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{}))(t)
	rig.Check(t, rig.Same("health", health.GetStatus(), healthv1.HealthCheckResponse_SERVING))

	// Watches of both kinds see a claim that is made after they began.
	nextEvent, stop := iter.Pull2(admin.Watch(ctx, &lbaasv1.WatchLBsRequest{}))
	defer stop()
	_, err, _ := nextEvent()
	rig.Check(t, err)
	lines := bufio.NewScanner(rest("GET", "/v1/lbs:watch", adminToken, "", http.StatusOK))
	const path, body = "/v1/clusters/blue/namespaces/shop/lbs/web", `{"ports": [{"port": 80, "nodePort": 30080}]}`
	rest("PUT", path, adminToken, body, http.StatusOK)
	event, err, _ := nextEvent()
	rig.Check(t, err)
	rig.Check(t, rig.Same("watched", event.GetLb().GetName(), "web"))
	for !strings.Contains(lines.Text(), `"web"`) {
		if !lines.Scan() {
			t.Fatal("the REST watch ended: ", lines.Err())
		}
	}

	// Refusals are the leader's, details and all.
	reader := rig.Must(admin.CreateToken(ctx, &lbaasv1.CreateTokenRequest{Role: lbaasv1.Role_ROLE_READ_ONLY}))(t).GetToken()
	_, err = dial(follower, reader).EnsureLB(ctx, request("web", 30081))
	wantCode(codes.PermissionDenied, err)
	_, err = rig.Must(dial(follower, reader).Backup(ctx, &lbaasv1.BackupRequest{}))(t).Recv()
	wantCode(codes.PermissionDenied, err)
	_, err = dial(follower, "wrong").EnsureLB(ctx, request("web", 30081))
	wantCode(codes.Unauthenticated, err)
	if _, err = admin.EnsureLB(ctx, request("web", -1)); len(clients.Violations(err)) == 0 {
		t.Errorf("got %v, with no violation", err)
	}
	rest("PUT", path, reader, body, http.StatusForbidden)
	rest("DELETE", path+"?dryRun=true;", adminToken, "", http.StatusBadRequest)
	if audit := rig.Must(os.ReadFile(leader.path("audit.log")))(t); !strings.Contains(string(audit), " for 127.0.0.1:") {
		t.Errorf("the audit log names no follower's client:\n%s", audit)
	}

	// No token goes to a leader whose certificate is not trusted.
	if _, err = dial(doubter, adminToken).EnsureLB(ctx, request("web", 30081)); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("got %v, want a refused certificate", err)
	}

	// A watch is told to come again, and the same client then finds the new leader.
	leader.stop()
	for err = nil; err == nil; {
		_, err, _ = nextEvent()
	}
	wantCode(codes.Unavailable, err)
	d.eventually(func() error { _, err := admin.EnsureLB(ctx, request("web", 30082)); return err })
	follower.stop()
}
