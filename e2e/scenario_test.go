package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// scenario is one test's server and target. Its deployment name is unique, and
// is in all that it makes, so scenarios can share an account.
type scenario struct {
	target

	t          *testing.T
	ctx        context.Context
	deployment string
	secret     string // unique too, since a secret finds any deployment's ELB
	aws        *account
	kind       kind      // of the claims that name none
	lbs        balancers // those of that kind

	server  *rig.Server // nil while stopped
	dataDir string
	log     bytes.Buffer // of all its servers; read it only while stopped
}

// newScenario skips the test if the target lacks one of the features. Otherwise
// it starts a server, which knows the nodes of clusters blue and green.
func newScenario(t *testing.T, k kind, needs ...feature) *scenario {
	t.Helper()
	t.Parallel()
	s := &scenario{target: newTarget(t, k), t: t, kind: k, deployment: "e2e-" + strings.ToLower(rand.Text()[:10]), secret: rand.Text(), dataDir: t.TempDir()}
	for _, need := range needs {
		if reason, lacking := s.lacks[need]; lacking {
			t.Skip(reason)
		}
	}
	rig.Must(rig.Lbaas())(t)

	// The test timeout skips clean-ups, so where they matter a scenario gives up well before it.
	limit := 3 * s.patience
	if deadline, ok := t.Deadline(); ok && *realAWS {
		if limit = min(limit, time.Until(deadline)-s.patience); limit <= 0 {
			t.Fatalf("-timeout leaves less than the %s that cleaning up may take; raise it", s.patience)
		}
	}
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(interrupted, limit)
	t.Cleanup(cancel)

	s.aws = rig.Must(openAccount(s.ctx, s.target, s.deployment))(t)
	s.lbs = pick[balancers](k, elbs{s.aws}, nlbs{s.aws})
	t.Cleanup(s.cleanUp)
	s.start()
	s.setNodes("blue", s.blue)
	s.setNodes("green", s.green)
	return s
}

// cleanUp does not rely on lbaas, which may be what failed.
func (s *scenario) cleanUp() {
	s.stop()
	if s.t.Failed() {
		s.t.Logf("the server's log:\n%s", &s.log)
	}
	s.ctx = context.WithoutCancel(s.ctx)
	if err := rig.Poll(s.ctx, s.patience, func() error { return s.aws.purge(s.ctx) }); err != nil {
		s.t.Errorf("remove by hand what is named or tagged %s: %v", s.deployment, err)
	}
}

// eventually waits for something that lbaas does in the background.
func (s *scenario) eventually(holds func() error) {
	s.t.Helper()
	rig.Check(s.t, rig.Poll(s.ctx, s.patience, holds))
}

// already checks something that was done before the last call returned.
func (s *scenario) already(holds func() error) {
	s.t.Helper()
	rig.Check(s.t, rig.Poll(s.ctx, s.lag, holds))
}

// withoutWrites fails the scenario if the server writes to AWS while do runs.
// Where calls cannot be seen, the checks of AWS's state have to suffice.
func (s *scenario) withoutWrites(do func()) {
	s.t.Helper()
	if s.calls == nil {
		do()
		return
	}
	before := len(s.calls.writes())
	do()
	rig.Check(s.t, rig.Same("writes", s.calls.writes()[before:], nil))
}

// awaitSweeps returns once the server has acted on a few more sweeps.
func (s *scenario) awaitSweeps() {
	s.t.Helper()
	enough := s.calls.sweeps() + 3
	s.eventually(func() error { return rig.Same("sweeps", min(s.calls.sweeps(), enough), enough) })
}

// sweepOften is the server's flag for scenarios that wait for a sweep.
func (s *scenario) sweepOften() string { return fmt.Sprint("--sweep-interval=", s.patience/200) }

// hostname returns a name of the scenario's own in the target's zone.
func (s *scenario) hostname(label string) string { return label + "-" + s.deployment + "." + s.zone }

// visitor returns a client of one of an LB's ports, at the address from.
func (s *scenario) visitor(lb *lbaasv1.LB, port int32, from string) rig.Visitor {
	s.t.Helper()
	return rig.Visit(s.t, s.sandbox, lb.GetAwsName(), port, from)
}
