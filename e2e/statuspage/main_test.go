// Package statuspage tests the status page of the built server, over HTTP and in
// headless Chromium; docs/testing.md has the commands.
package statuspage

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

var (
	needChromium = flag.Bool("need-chromium", false, "fail, rather than skip, if chromium is not on PATH")
	screenshots  = flag.String("screenshots", "", "`folder` to save pictures of the pages in")
)

func TestMain(m *testing.M) { rig.Main(m) }

// site is a running server.
type site struct {
	*rig.Server

	t            testing.TB
	url, dataDir string
}

// onSandbox starts a server with --sandbox.
func onSandbox(t testing.TB, flags ...string) *site {
	return serve(t, []string{"AWS_EC2_METADATA_DISABLED=true", "LBAAS_AWS_RATE_SCALE=100000"}, append(flags, "--sandbox"))
}

// onStandIn starts a server that takes a sandbox for AWS, which the test can then upset.
func onStandIn(t testing.TB) (*site, *sandbox.Sandbox) {
	aws := rig.Must(sandbox.New(sandbox.Options{}))(t)
	t.Cleanup(func() { rig.Check(t, aws.Close()) })
	return serve(t, rig.StandInEnv(t, rig.Must(aws.Listen(""))(t), sandbox.Region), []string{"--vpc", sandbox.VPC}), aws
}

func serve(t testing.TB, env, flags []string) *site {
	s := &site{t: t, dataDir: t.TempDir()}
	cmd := exec.Command(rig.Must(rig.Lbaas())(t), append([]string{
		"serve", "--data-dir", s.dataDir, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0", "--log-level", "warn",
	}, flags...)...)
	cmd.Env, cmd.Stderr = env, t.Output()
	s.Server = rig.Serve(t.Context(), t, cmd, s.dataDir)
	t.Cleanup(func() { _ = s.End(os.Kill) }) // the error only names the signal
	s.url = "http://" + s.Endpoints.HTTP
	return s
}

func claim(cluster, namespace, name string) *lbaasv1.EnsureLBRequest {
	return &lbaasv1.EnsureLBRequest{
		Cluster: cluster, Namespace: namespace, Name: name,
		Ports: []*lbaasv1.Port{{Port: 80, NodePort: 30080}}, Settings: &lbaasv1.Settings{},
	}
}

// sharedWeb is a claim on the ELB that blue and green share.
func sharedWeb(cluster string) *lbaasv1.EnsureLBRequest {
	req := claim(cluster, "shop", "web")
	req.Ports = append(req.Ports, &lbaasv1.Port{Port: 443, NodePort: 30443})
	req.Settings = &lbaasv1.Settings{
		Secret:    "only-for-this-test",
		Hostnames: []string{"shop.example.com", cluster + ".shop.example.com"},
		Listeners: []*lbaasv1.Listener{
			{Port: 80, BackendProtocol: lbaasv1.Protocol_PROTOCOL_HTTP},
			{Port: 443, BackendProtocol: lbaasv1.Protocol_PROTOCOL_HTTP, CertificateArn: sandbox.Certificate},
		},
	}
	return req
}

func (s *site) ensure(claims ...*lbaasv1.EnsureLBRequest) {
	s.t.Helper()
	for _, req := range claims {
		rig.Must(s.EnsureLB(s.t.Context(), req))(s.t)
	}
}

func (s *site) token(role lbaasv1.Role, cluster string) *lbaasv1.CreateTokenResponse {
	s.t.Helper()
	return rig.Must(s.CreateToken(s.t.Context(), &lbaasv1.CreateTokenRequest{Role: role, Cluster: cluster}))(s.t)
}
