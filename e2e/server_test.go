package e2e

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/cli"
)

// server is one run of `lbaas serve`.
type server struct {
	*clients.Client

	process *os.Process
	exited  chan struct{}
	exit    error // set once exited is closed
	url     string
	token   string
}

// start runs a server on the scenario's data, and waits until it is ready.
func (s *scenario) start(flags ...string) {
	s.t.Helper()
	// A server that was killed has left its file behind.
	if err := os.Remove(cli.EndpointsFile(s.dataDir)); !errors.Is(err, fs.ErrNotExist) {
		check(s.t, err)
	}
	cmd := s.command(context.Background(), append([]string{
		"serve", "--vpc", s.vpc, "--deployment", s.deployment, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
	}, flags...)...)
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	check(s.t, cmd.Start())
	running := &server{process: cmd.Process, exited: make(chan struct{})}
	s.server = running
	go func() {
		running.exit = cmd.Wait()
		close(running.exited)
	}()

	var endpoints cli.Endpoints
	s.eventually(func() (err error) {
		select {
		case <-running.exited:
			s.t.Fatal("the server ended before it was ready")
		default:
			endpoints, err = cli.ReadEndpoints(s.dataDir)
		}
		return err
	})
	running.url = "http://" + endpoints.HTTP
	running.token = strings.TrimSpace(string(must(os.ReadFile(cli.TokenFile(s.dataDir)))(s.t)))
	running.Client = must(clients.Dial(endpoints.GRPC, running.token))(s.t)
}

// stop shuts the server down. An unclean exit, as after a data race, fails the scenario.
func (s *scenario) stop() {
	s.t.Helper()
	if err := s.end(syscall.SIGTERM); err != nil {
		s.t.Errorf("the server's exit: %v", err)
	}
}

func (s *scenario) kill() { _ = s.end(os.Kill) } // the error only names the signal

func (s *scenario) restart(flags ...string) {
	s.t.Helper()
	s.stop()
	s.start(flags...)
}

func (s *scenario) end(signal os.Signal) error {
	running := s.server
	if running == nil {
		return nil
	}
	s.server = nil
	if running.Client != nil {
		running.Close()
	}
	_ = running.process.Signal(signal) // if it has ended already, its exit tells how
	<-running.exited
	return running.exit
}

func (s *scenario) command(ctx context.Context, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.CommandContext(ctx, must(binary())(s.t), append(args, "--data-dir", s.dataDir)...)
	cmd.Env = s.env
	return cmd
}

// lbaas runs a client command, which must succeed, and returns its output.
func (s *scenario) lbaas(stdin string, args ...string) []byte {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(s.ctx, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("lbaas %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out
}

// rest makes a REST call, which must succeed, and reads the reply.
func (s *scenario) rest(method, path, body string, reply proto.Message) {
	s.t.Helper()
	request := must(http.NewRequestWithContext(s.ctx, method, s.server.url+path, strings.NewReader(body)))(s.t)
	request.Header.Set("Authorization", "Bearer "+s.server.token)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))(s.t)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %s: %s\n%s", method, path, response.Status, text)
	}
	check(s.t, protojson.Unmarshal(text, reply))
}
