package server_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/server"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store/bolt"
)

const (
	adminToken = "the-admin-token-of-this-test"
	webPath    = "/v1/clusters/blue/namespaces/shop/lbs/web"
	webBody    = `{"ports": [{"port": 80, "nodePort": 30080}]}`
)

// fixture is a server on loopback, with an engine on a sandbox.
type fixture struct {
	testing.TB

	aws        *sandbox.Sandbox
	grpc, http string
	client     *clients.Client
	audit      lines
	stop       func()
}

// setup is what a test may adjust before its server starts.
type setup struct {
	server.Options

	aws *sandbox.Sandbox
}

func start(tb testing.TB) *fixture { return startWith(tb, func(*setup) {}) }

func startWith(tb testing.TB, adjust func(*setup)) *fixture {
	f := &fixture{TB: tb}
	var err error
	f.aws, err = sandbox.New(sandbox.Options{})
	f.check(err)
	s := setup{server.Options{CallRate: 200}, f.aws}
	adjust(&s)
	db, err := bolt.Open(filepath.Join(tb.TempDir(), "lbaas.db"))
	f.check(err)
	audit := slog.New(slog.NewJSONHandler(&f.audit, nil))
	keyring, err := auth.Open(tb.Context(), db, adminToken)
	f.check(err)
	aws, err := cloud.Connect(tb.Context(), cloud.Options{
		VPC: sandbox.VPC, Deployment: "lbaas", RateScale: 1e6, Audit: audit,
		StandIn: &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: f.aws.Client()},
	})
	f.check(err)
	log := slog.New(slog.DiscardHandler)
	engine, err := lbengine.New(tb.Context(), aws, db, lbengine.Options{Key: []byte("a key"), SweepInterval: time.Hour, Log: log})
	f.check(err)

	opts := s.Options
	opts.GRPC, opts.HTTP, opts.Keyring, opts.Log, opts.Audit, opts.Sandbox = f.listen(), f.listen(), keyring, log, audit, f.aws.LocalAddress
	f.grpc, f.http = opts.GRPC.Addr().String(), "http://"+opts.HTTP.Addr().String()
	serving, stopServing := context.WithCancel(context.Background())
	working, stopWorking := context.WithCancel(context.Background())
	var g errgroup.Group
	g.Go(func() error { return engine.Run(working) })
	g.Go(func() error { defer stopWorking(); return server.Serve(serving, engine, opts) })
	f.stop = sync.OnceFunc(func() {
		stopServing()
		f.check(g.Wait())
		f.check(db.Close())
	})
	tb.Cleanup(f.stop)
	f.client = f.dial(adminToken)
	return f
}

// lines is a log that can be read while it is written.
type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, string(p))
	return len(p), nil
}

// take returns the lines since it was last called.
func (l *lines) take() (all []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, l.all = l.all, nil
	return all
}

func (f *fixture) listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	return l
}

func (f *fixture) dial(token string) *clients.Client {
	client, err := clients.Dial(f.grpc, token)
	f.check(err)
	f.Cleanup(func() { client.Close() })
	return client
}

// reply is a REST reply, read in full.
type reply struct {
	status int
	header http.Header
	body   string
}

func (f *fixture) rest(method, path, body string) reply {
	return f.restAs("Bearer "+adminToken, method, path, body)
}

func (f *fixture) restAs(authorization, method, path, body string) reply {
	f.Helper()
	req, err := http.NewRequestWithContext(f.Context(), method, f.http+path, strings.NewReader(body))
	f.check(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d does
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	resp, err := http.DefaultClient.Do(req)
	f.check(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	f.check(err)
	return reply{resp.StatusCode, resp.Header, string(text)}
}

// want requires a status, and phrases in the body, where protojson's spaces vary.
func (f *fixture) want(r reply, status int, phrases ...string) {
	f.Helper()
	if r.status != status {
		f.Errorf("got status %d, want %d: %s", r.status, status, r.body)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.ReplaceAll(r.body, " ", ""), strings.ReplaceAll(phrase, " ", "")) {
			f.Errorf("%s does not say %s", r.body, phrase)
		}
	}
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func web(name string) *lbaasv1.EnsureLBRequest {
	return &lbaasv1.EnsureLBRequest{Cluster: "blue", Namespace: "shop", Name: name, Ports: []*lbaasv1.Port{{Port: 80, NodePort: 30080}}}
}
