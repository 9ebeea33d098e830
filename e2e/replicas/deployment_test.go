package replicas

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	adminToken = "the-admin-token-of-this-test"
	patience   = 2 * time.Minute
)

var routine = regexp.MustCompile(`.*msg="changed AWS".*\n`)

// deployment is one account, and the servers that work on it.
type deployment struct {
	*testing.T

	aws *sandbox.Sandbox

	mu sync.Mutex
	// writers names the server behind each run of AWS writes, in order of arrival.
	writers []string
}

func newDeployment(t *testing.T) *deployment {
	t.Parallel()
	d := &deployment{T: t, aws: rig.Must(sandbox.New(sandbox.Options{}))(t)}
	t.Cleanup(func() { rig.Check(t, d.aws.Close()) })
	d.aws.SetQuotas(sandbox.Quotas{ELBs: 1000})
	d.aws.SetLatency(4 * time.Millisecond) // so that a kill often finds a call under way
	return d
}

func (d *deployment) eventually(holds func() error) {
	d.Helper()
	rig.Check(d, rig.Poll(d.Context(), patience, holds))
}

func (d *deployment) writersSoFar() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.writers)
}

// host is a data directory and its own door to AWS, which tells its calls apart.
type host struct {
	*rig.Server // its latest run

	d         *deployment
	name, dir string
	env       []string
	flags     []string
	log       *os.File
}

func (d *deployment) newHost(name string, flags ...string) *host {
	door := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isWrite(r) {
			d.mu.Lock()
			d.writers = slices.Compact(append(d.writers, name))
			d.mu.Unlock()
		}
		d.aws.ServeHTTP(w, r)
	}))
	d.Cleanup(door.Close)
	h := &host{d: d, name: name, dir: d.TempDir(), env: rig.StandInEnv(d, door.URL, sandbox.Region), flags: flags}
	h.write("admin.token", adminToken)
	h.write("server.key", "the-server-key-of-this-test")
	h.log = rig.Must(os.Create(filepath.Join(d.TempDir(), "log")))(d)
	d.Cleanup(func() {
		if h.Server != nil {
			_ = h.End(os.Kill)
		}
		h.log.Close()
		if log := h.logged(); d.Failed() || strings.Contains(log, "DATA RACE") {
			d.Errorf("%s's log:\n%s", name, routine.ReplaceAllString(log, ""))
		}
	})
	return h
}

// isWrite leaves out Route 53, which no claim here uses.
func isWrite(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body) // a killed server's request may be cut short
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body))
	action := form.Get("Action")
	return action != "" && !strings.HasPrefix(action, "Describe") && !strings.HasPrefix(action, "Get")
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

func (h *host) write(name, text string) {
	rig.Check(h.d, os.WriteFile(h.path(name), []byte(text), 0o600))
}

func (h *host) logged() string { return string(rig.Must(os.ReadFile(h.log.Name()))(h.d)) }

func (h *host) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, rig.Must(rig.Lbaas())(h.d), append(args, "--data-dir", h.dir)...)
	cmd.Env = h.env
	return cmd
}

func (h *host) serveArgs() []string {
	return append([]string{"serve", "--vpc", sandbox.VPC, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"}, h.flags...)
}

func (h *host) start() { h.d.Helper(); h.run(h.command(context.Background(), h.serveArgs()...)) }

func (h *host) run(cmd *exec.Cmd) {
	h.d.Helper()
	cmd.Stdout, cmd.Stderr = h.log, h.log
	h.Server = rig.Serve(h.d.Context(), h.d, cmd, h.dir)
}

func (h *host) stop() { h.d.Helper(); rig.Check(h.d, h.End(syscall.SIGTERM)) }

// lbaas runs a command to its end. The error holds the output.
func (h *host) lbaas(args ...string) error {
	ctx, cancel := context.WithTimeout(h.d.Context(), patience)
	defer cancel()
	if out, err := h.command(ctx, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("lbaas %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// refuses runs a command that must fail, with an error that says why.
func (h *host) refuses(why string, args ...string) {
	h.d.Helper()
	if err := h.lbaas(args...); err == nil || !strings.Contains(err.Error(), why) {
		h.d.Errorf("got %v, want a refusal that says %q", err, why)
	}
}
