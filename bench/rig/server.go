package rig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/cli"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// Unpaced is the flag with which lbaas does not hold itself to AWS's rates.
const Unpaced = "--aws-rate-scale=1000"

// Build builds lbaas into dir, from the checkout around the working directory,
// and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/lbaas-project/lbaas").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w; run this in its bench folder, or name a binary with --lbaas", err)
	}
	// Built in its own module, it has none of the peer's dependencies.
	binary := filepath.Join(dir, "lbaas")
	build := exec.CommandContext(ctx, "go", "build", "-C", string(bytes.TrimSpace(root)), "-buildvcs=false", "-o", binary, "./cmd/lbaas")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building lbaas: %w\n%s", err, out)
	}
	return binary, nil
}

// Server is a data directory, and the latest run of `lbaas serve` on it.
type Server struct {
	Dir, AdminToken string
	Endpoints       cli.Endpoints

	binary  string
	account *Account
	process *os.Process
	running context.Context // its cause tells how the process ended
}

// NewServer makes a data directory. The caller must close the server.
func NewServer(binary string, account *Account) (*Server, error) {
	dir, err := os.MkdirTemp("", "lbaas-bench")
	if err != nil {
		return nil, err
	}
	s := &Server{Dir: dir, AdminToken: rand.Text(), binary: binary, account: account}
	// A replica does not make its own.
	return s, errors.Join(
		os.WriteFile(cli.TokenFile(dir), []byte(s.AdminToken), 0o600),
		os.WriteFile(filepath.Join(dir, "server.key"), []byte(rand.Text()), 0o600))
}

// Command returns an lbaas command that works on the data directory.
func (s *Server) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Env = append(Env(s.account.URL), "LBAAS_DATA_DIR="+s.Dir)
	return cmd
}

// Start launches the server, and waits until it takes changes.
func (s *Server) Start(ctx context.Context, flags ...string) error {
	if err := s.Launch(flags...); err != nil {
		return err
	}
	return s.Await(ctx, "/readyz")
}

// Launch starts the process. A later run has the addresses of the first.
func (s *Server) Launch(flags ...string) error {
	const anyPort = "127.0.0.1:0"
	cmd := s.Command(context.Background(), append([]string{
		"serve", "--vpc", sandbox.VPC, "--grpc-addr", cmp.Or(s.Endpoints.GRPC, anyPort), "--http-addr", cmp.Or(s.Endpoints.HTTP, anyPort),
	}, flags...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return err
	}
	running, ended := context.WithCancelCause(context.Background())
	s.process, s.running = cmd.Process, running
	go func() {
		if err := cmd.Wait(); err != nil {
			ended(fmt.Errorf("lbaas serve: %w\n%s", err, log.Bytes()[max(0, log.Len()-1000):]))
		}
		ended(errStopped)
	}()
	return nil
}

var errStopped = errors.New("lbaas serve has stopped")

// Await waits until a GET of path succeeds.
func (s *Server) Await(ctx context.Context, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	running := s.running
	defer context.AfterFunc(running, func() { cancel(context.Cause(running)) })()
	return Poll(ctx, 2*time.Millisecond, func() (err error) {
		if s.Endpoints.HTTP == "" {
			if s.Endpoints, err = cli.ReadEndpoints(s.Dir); err != nil {
				return err
			}
		}
		reply, err := s.REST(ctx, s.AdminToken, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		return reply.Close()
	})
}

// The default client keeps too few connections for concurrent callers.
var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// REST returns the body of a successful reply, for the caller to close.
func (s *Server) REST(ctx context.Context, token, method, path string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+s.Endpoints.HTTP+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	reply, err := web.Do(req)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, text)
	}
	return reply.Body, nil
}

// Register adds a cluster with its nodes, and returns its token.
func (s *Server) Register(ctx context.Context, cluster string, instances []string) (token string, err error) {
	admin, err := clients.Dial(s.Endpoints.GRPC, s.AdminToken)
	if err != nil {
		return "", err
	}
	defer admin.Close()
	reply, err := admin.RegisterCluster(ctx, &lbaasv1.RegisterClusterRequest{Cluster: cluster, DnsSuffixes: []string{sandbox.Zone}})
	if err == nil {
		_, err = admin.SetNodes(ctx, NodeList(cluster, instances))
	}
	return reply.GetToken(), err
}

// PID returns the id of the process.
func (s *Server) PID() int { return s.process.Pid }

// Stop shuts the server down, as a service manager does.
func (s *Server) Stop() error {
	if err := s.end(syscall.SIGTERM); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

// Kill ends the process at once, if there is one.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.end(os.Kill)
	}
}

// Close kills the server, and removes its data directory.
func (s *Server) Close() error {
	s.Kill()
	return os.RemoveAll(s.Dir)
}

func (s *Server) end(signal os.Signal) error {
	_ = s.process.Signal(signal) // if it has ended already, the cause tells how
	<-s.running.Done()
	return context.Cause(s.running)
}
