package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/internal/transport"
	"github.com/lbaas-project/lbaas/internal/credential"
)

// session is one client command's connection and output.
type session struct {
	server    string
	tokenFile string
	dataDir   string
	transport transport.Flags
	timeout   time.Duration
	format    format

	*clients.Client
	stdout       io.Writer
	stderr       io.Writer
	labelSandbox sync.Once
}

// newSession adds the flags of a client command to cmd.
func newSession(cmd *cobra.Command) *session {
	s := &session{format: formatTable}
	f := cmd.Flags()
	f.StringVar(&s.server, "server", "", "the server's gRPC `HOST:PORT` (default: the local server's)")
	f.StringVar(&s.tokenFile, "token-file", "", "the `FILE` that holds the token (default: the local server's)")
	f.StringVar(&s.dataDir, "data-dir", DefaultDataDir(), "the local server's `DIR`, which has the defaults of --server and --token-file")
	s.transport.Add(f)
	f.DurationVar(&s.timeout, "timeout", 5*time.Minute, "how long to wait for each call; 0 is for ever")
	f.VarP(&s.format, "output", "o", "table, json or yaml")
	completeFlag(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return s
}

// run calls do with the session open.
func (s *session) run(cmd *cobra.Command, do func(context.Context) error) error {
	if err := s.open(cmd); err != nil {
		return err
	}
	defer s.Close()
	return do(cmd.Context())
}

// open readies the client and the output. The caller must Close the session.
func (s *session) open(cmd *cobra.Command) error {
	s.stdout, s.stderr = cmd.OutOrStdout(), &lockedWriter{w: cmd.ErrOrStderr()}
	if s.timeout < 0 {
		return usagef("--timeout is negative; use 0 to wait for ever")
	}
	if err := s.findServer(); err != nil {
		return exitError{exitNoServer, err}
	}
	token, err := s.readToken()
	if err != nil {
		return exitError{exitNoServer, err}
	}
	opts := s.transport.Options(clients.WithDialOptions(grpc.WithUnaryInterceptor(s.call)))
	if s.Client, err = clients.Dial(s.server, token, opts...); err != nil {
		return exitError{exitUsage, err}
	}
	return nil
}

// findServer defaults --server to the address that a local server was told to
// listen on, else to the one it wrote down.
func (s *session) findServer() error {
	if s.server != "" {
		return nil
	}
	s.server = strings.TrimSpace(os.Getenv("LBAAS_GRPC_ADDR"))
	if s.server == "" || strings.HasSuffix(s.server, ":0") {
		endpoints, err := ReadEndpoints(s.dataDir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot find the local server: %w; give --server", err)
		}
		s.server, s.transport.TLS = cmp.Or(endpoints.GRPC, DefaultGRPCAddr), s.transport.TLS || endpoints.TLS
	}
	// A server that listens on every interface listens on loopback.
	if host, port, err := net.SplitHostPort(s.server); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		s.server = net.JoinHostPort("127.0.0.1", port)
	}
	return nil
}

const startAdvice = "start one with 'lbaas serve' (add --sandbox to try it without AWS)"

func (s *session) readToken() (string, error) {
	advice := "check --token-file"
	if s.tokenFile == "" {
		if !clients.IsLoopback(s.server) {
			return "", fmt.Errorf("--server %s is not a HOST:PORT on loopback, so it gets no local server's token; give --token-file, or correct the address", s.server)
		}
		s.tokenFile = TokenFile(s.dataDir)
		advice = "a server writes it when it first starts\n  " + startAdvice + ", or give --data-dir, or --server and --token-file"
	}
	token, err := credential.ReadFile(s.tokenFile)
	if err != nil {
		return "", fmt.Errorf("no token: %s: %w; %s", s.tokenFile, err, advice)
	}
	return token, nil
}
