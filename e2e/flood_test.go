package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// sandboxServer starts a server with its own sandbox, after a shell command.
func sandboxServer(t *testing.T, first string) *rig.Server {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-c", first+` && exec "$0" serve --sandbox --data-dir "$1" --grpc-addr 127.0.0.1:0 --http-addr 127.0.0.1:0 --log-level error`,
		rig.Must(rig.Lbaas())(t), dir)
	cmd.Env, cmd.Stderr = []string{"LBAAS_AWS_RATE_SCALE=1000"}, t.Output()
	s := rig.Serve(t.Context(), t, cmd, dir)
	t.Cleanup(func() { _ = s.End(os.Kill) })
	return s
}

func clusterToken(t *testing.T, s *rig.Server, cluster string) string {
	return rig.Must(s.RegisterCluster(t.Context(), &lbaasv1.RegisterClusterRequest{Cluster: cluster}))(t).Token
}

func secretClaim(cluster string, n int64) *lbaasv1.EnsureLBRequest {
	return &lbaasv1.EnsureLBRequest{
		Cluster: cluster, Namespace: "shop", Name: fmt.Sprint("web-", n), Ports: []*lbaasv1.Port{{Port: 80, NodePort: 30080}},
		Settings: &lbaasv1.Settings{Secret: fmt.Sprint("a-new-secret-of-", cluster, n)},
	}
}

func TestOneClustersFloodLeavesAnotherServedWithin512MiB(t *testing.T) {
	if rig.Race() {
		t.Skip("the race detector alone takes more memory than the cap")
	}
	s := sandboxServer(t, "ulimit -d 524288")
	blueToken := clusterToken(t, s, "blue")
	blue := rig.Must(clients.Dial(s.Endpoints.GRPC, blueToken))(t)
	green := rig.Must(clients.Dial(s.Endpoints.GRPC, clusterToken(t, s, "green")))(t)
	defer blue.Close()
	defer green.Close()

	// Each of these is as large as a limit allows, or larger, and would grow
	// many times over if it were decoded.
	emptyNodes := &lbaasv1.SetNodesRequest{Cluster: "blue"}
	emptyNodes.ProtoReflect().SetUnknown(bytes.Repeat([]byte{0x12, 0}, 4<<20-16))
	overLimit, overTransport := secretClaim("blue", 0), secretClaim("blue", 0)
	overLimit.Uid, overTransport.Uid = strings.Repeat("x", 7<<20), strings.Repeat("x", 12<<20)
	put := func(path, body string) func(context.Context) error {
		return func(ctx context.Context) error {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+s.Endpoints.HTTP+"/v1/clusters/blue/"+path, strings.NewReader(body))
			req.Header.Set("Authorization", "Bearer "+blueToken)
			resp, err := http.DefaultClient.Do(req)
			if err == nil && resp.Body.Close() == nil && resp.StatusCode >= http.StatusBadRequest {
				err = fmt.Errorf("status %d", resp.StatusCode)
			}
			return err
		}
	}
	var secrets atomic.Int64
	floods := []func(context.Context) error{
		func(ctx context.Context) error { _, err := blue.SetNodes(ctx, emptyNodes); return err },
		func(ctx context.Context) error { _, err := blue.EnsureLB(ctx, overLimit); return err },
		func(ctx context.Context) error { _, err := blue.EnsureLB(ctx, overTransport); return err },
		put("nodes", `{"nodes": [`+strings.Repeat("0,", 4<<20-16)+`0]}`),
		put("nodes", `{"nodes": [`+strings.Repeat(`"`+strings.Repeat("x", 38)+`",`, 199_000)+`0]}`),
		put("namespaces/shop/lbs/web", strings.Repeat(" ", 12<<20)),
		func(ctx context.Context) error {
			req := secretClaim("blue", secrets.Add(1))
			req.DryRun = true
			_, err := blue.EnsureLB(ctx, req)
			return err
		},
	}

	ctx, stop := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	answered := make([]atomic.Int64, len(floods))
	for i := range 8 * len(floods) {
		flooding.Go(func() {
			for n := 0; n < 500 && ctx.Err() == nil; n++ {
				if _ = floods[i%len(floods)](ctx); ctx.Err() == nil {
					answered[i%len(floods)].Add(1)
				}
			}
		})
	}
	leastAnswered := func() int64 {
		least := answered[0].Load()
		for i := range answered {
			least = min(least, answered[i].Load())
		}
		return least
	}
	var served int64
	pace := rate.NewLimiter(100, 1) // within green's own budget
	for ; served < 10 || leastAnswered() < 8; served++ {
		rig.Check(t, pace.Wait(ctx))
		if _, err := green.EnsureLB(ctx, secretClaim("green", served%5)); err != nil {
			t.Errorf("green's call %d: %v", served, err)
			break
		}
	}
	stop()
	flooding.Wait()
	usage, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid))
	t.Logf("%s", regexp.MustCompile("VmHWM.*").Find(usage))
	rig.Check(t, s.End(syscall.SIGTERM))
	t.Logf("green made %d calls while each of %d floods got %d answers or more", served, len(floods), leastAnswered())
}

func TestAClientThatStallsIsCutOff(t *testing.T) {
	t.Parallel()
	s := sandboxServer(t, "true")
	var stalled sync.WaitGroup
	defer stalled.Wait()
	for _, client := range []struct{ address, sends string }{
		{s.Endpoints.GRPC, ""},
		{s.Endpoints.HTTP, "PUT /v1/clusters/blue HTTP/1.1\r\n"},
		{s.Endpoints.HTTP, "PUT /v1/clusters/blue HTTP/1.1\r\nHost: lbaas\r\nAuthorization: Bearer " + s.Token + "\r\nContent-Length: 9\r\n\r\n{"},
	} {
		conn := rig.Must(net.Dial("tcp", client.address))(t)
		rig.Must(io.WriteString(conn, client.sends))(t)
		stalled.Go(func() {
			defer conn.Close()
			if _, err := io.ReadAll(conn); err != nil {
				t.Errorf("after %q: %v", client.sends, err)
			}
		})
	}

	conn := rig.Must(grpc.NewClient(s.Endpoints.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+s.Token)
	silent := rig.Must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, lbaasv1.LBService_EnsureLB_FullMethodName))(t)
	if err := silent.RecvMsg(&emptypb.Empty{}); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("a call that sent no request ended with %v", err)
	}
}
