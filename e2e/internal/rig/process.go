package rig

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/cli"
)

// Process is a command that runs in the background.
type Process struct {
	*os.Process

	exited chan struct{}
	exit   error // set once exited is closed
}

// Start starts a command. The caller must End it.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	Check(t, cmd.Start())
	p := &Process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		p.exit = cmd.Wait()
		close(p.exited)
	}()
	return p
}

// End sends a signal and waits for the exit. It may be called again.
func (p *Process) End(signal os.Signal) error {
	_ = p.Signal(signal) // if it has ended already, its exit tells how
	<-p.exited
	return p.exit
}

// Server is one run of `lbaas serve`, and a client of it.
type Server struct {
	*clients.Client
	*Process

	Endpoints cli.Endpoints
	Token     string
}

// Serve starts cmd, a server on dataDir, and waits until it is ready.
func Serve(ctx context.Context, t testing.TB, cmd *exec.Cmd, dataDir string) *Server {
	t.Helper()
	// A server that was killed has left its file behind.
	if err := os.Remove(cli.EndpointsFile(dataDir)); !errors.Is(err, fs.ErrNotExist) {
		Check(t, err)
	}
	s := &Server{Process: Start(t, cmd)}
	defer func() {
		if s.Client == nil {
			_ = s.Process.End(os.Kill)
		}
	}()
	Check(t, Poll(ctx, 2*time.Minute, func() (err error) {
		select {
		case <-s.exited:
			t.Fatal("the server ended before it was ready")
		default:
			s.Endpoints, err = cli.ReadEndpoints(dataDir)
		}
		return err
	}))
	s.Token = strings.TrimSpace(string(Must(os.ReadFile(cli.TokenFile(dataDir)))(t)))
	s.Client = Must(clients.Dial(s.Endpoints.GRPC, s.Token))(t)
	return s
}

// End closes the client too.
func (s *Server) End(signal os.Signal) error {
	s.Close()
	return s.Process.End(signal)
}

// StandInEnv returns the whole environment of a server whose AWS is a stand-in
// at url. Nothing in it could lead to a real account.
func StandInEnv(t testing.TB, url, region string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url,
		"AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=fake",
		"AWS_SECRET_ACCESS_KEY=fake",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
		"HOME=" + t.TempDir(),
		"LBAAS_AWS_RATE_SCALE=1000",
		"GORACE=atexit_sleep_ms=0",
	}
}
