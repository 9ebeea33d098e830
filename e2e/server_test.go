package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// start runs a server on the scenario's data, and waits until it is ready.
func (s *scenario) start(flags ...string) {
	s.t.Helper()
	cmd := s.command(context.Background(), append([]string{
		"serve", "--vpc", s.vpc, "--deployment", s.deployment, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
	}, flags...)...)
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	s.server = rig.Serve(s.ctx, s.t, cmd, s.dataDir)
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
	return running.End(signal)
}

func (s *scenario) command(ctx context.Context, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.CommandContext(ctx, rig.Must(rig.Lbaas())(s.t), append(args, "--data-dir", s.dataDir)...)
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
	request := rig.Must(http.NewRequestWithContext(s.ctx, method, "http://"+s.server.Endpoints.HTTP+path, strings.NewReader(body)))(s.t)
	request.Header.Set("Authorization", "Bearer "+s.server.Token)
	response, err := http.DefaultClient.Do(request)
	rig.Check(s.t, err)
	defer response.Body.Close()
	text := rig.Must(io.ReadAll(response.Body))(s.t)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %s: %s\n%s", method, path, response.Status, text)
	}
	rig.Check(s.t, protojson.Unmarshal(text, reply))
}
