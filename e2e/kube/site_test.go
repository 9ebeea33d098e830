package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

const patience = 2 * time.Minute

// site is a sandbox and the server that works on it.
type site struct {
	t       testing.TB
	ctx     context.Context
	aws     *sandbox.Sandbox
	awsURL  string
	seed    sandbox.State
	dataDir string
	server  *rig.Server
	log     *os.File
	tokens  map[string]string // by cluster
}

func newSite(t testing.TB) *site {
	t.Helper()
	kubeBin(t)
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s := &site{t: t, ctx: t.Context(), aws: rig.Must(sandbox.New(sandbox.Options{}))(t), dataDir: t.TempDir(), log: newLog(t, "server"), tokens: map[string]string{}}
	t.Cleanup(func() { rig.Check(t, s.aws.Close()) })
	s.awsURL, s.seed = rig.Must(s.aws.Listen(""))(t), s.aws.State()
	if _, benchmark := t.(*testing.B); !benchmark {
		rig.Check(t, s.aws.StartTraffic())
	}
	s.startServer()
	return s
}

// newLog returns a file for a process's output, which a failed test shows.
func newLog(t testing.TB, name string) *os.File {
	f := rig.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	t.Cleanup(func() {
		f.Close()
		if t.Failed() {
			t.Logf("the log of %s:\n%s", name, rig.Must(os.ReadFile(f.Name()))(t))
		}
	})
	return f
}

// startServer keeps the address of the last one, since agents know it.
func (s *site) startServer() {
	s.t.Helper()
	addr := "127.0.0.1:0"
	if s.server != nil {
		addr = s.server.Endpoints.GRPC
	}
	cmd := s.command("serve", "--vpc", sandbox.VPC, "--grpc-addr", addr, "--http-addr", "127.0.0.1:0")
	cmd.Stdout, cmd.Stderr = s.log, s.log
	server := rig.Serve(s.ctx, s.t, cmd, s.dataDir)
	s.t.Cleanup(func() { kill(server) })
	s.server = server
}

type process interface{ End(os.Signal) error }

func kill(p process) { _ = p.End(os.Kill) } // the error only names the signal

func (s *site) stop(p process) {
	s.t.Helper()
	rig.Check(s.t, p.End(syscall.SIGTERM))
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Must(rig.Lbaas())(s.t), append(args, "--data-dir", s.dataDir)...)
	cmd.Env = rig.StandInEnv(s.t, s.awsURL, sandbox.Region)
	return cmd
}

// lbaas runs a client command, which must succeed.
func (s *site) lbaas(stdin string, args ...string) string {
	s.t.Helper()
	return output(s.t, s.command(args...), stdin)
}

func output(t testing.TB, cmd *exec.Cmd, stdin string) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func (s *site) eventually(holds func() error) {
	s.t.Helper()
	rig.Check(s.t, rig.Poll(s.ctx, patience, holds))
}

func (s *site) elbNames() []string { return slices.Sorted(maps.Keys(s.aws.State().ELBs)) }

// elbAt returns the ELB with an address.
func (s *site) elbAt(address string) *sandbox.ELB {
	s.t.Helper()
	for _, elb := range s.aws.State().ELBs {
		if strings.EqualFold(elb.DNSName, address) {
			return elb
		}
	}
	s.t.Fatalf("no ELB has the address %q", address)
	return nil
}

// nameAt returns the name of the load balancer, of either kind, with an address.
func (s *site) nameAt(address string) string {
	s.t.Helper()
	for name, nlb := range s.aws.State().NLBs {
		if strings.EqualFold(nlb.DNSName, address) {
			return name
		}
	}
	return s.elbAt(address).Name
}

func (s *site) awaitInstances(address string, want []string) {
	s.t.Helper()
	s.eventually(func() error { return rig.Same("instances", s.elbAt(address).Instances, want) })
}

// visitor returns a client of an ELB's port 80, whose health checks have settled.
func (s *site) visitor(address string) rig.Visitor {
	s.t.Helper()
	s.aws.SettleHealth()
	return rig.Visit(s.t, s.aws, s.nameAt(address), 80, sandbox.InternetClient)
}

// holdsNothing checks that AWS has no load balancer, group or rule but those that it began with.
func (s *site) holdsNothing() error {
	state := s.aws.State()
	var err error
	for name := range state.ELBs {
		err = errors.Join(err, fmt.Errorf("ELB %s is left", name))
	}
	return errors.Join(err, rig.Same("NLBs", state.NLBs, nil), rig.Same("target groups", state.TargetGroups, nil), rig.Same("groups", state.Groups, s.seed.Groups))
}

// count returns how many calls of an action AWS has had since ResetCalls.
func (s *site) count(action string) (n int) {
	for _, call := range s.aws.Calls() {
		if call.Action == action {
			n++
		}
	}
	return n
}
