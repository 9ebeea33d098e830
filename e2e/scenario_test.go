package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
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

	server  *server // nil while stopped
	dataDir string
	log     bytes.Buffer // of all its servers; read it only while stopped
}

// newScenario skips the test if the target lacks one of the features. Otherwise
// it starts a server, which knows the nodes of clusters blue and green.
func newScenario(t *testing.T, needs ...feature) *scenario {
	t.Helper()
	t.Parallel()
	s := &scenario{target: newTarget(t), t: t, deployment: "e2e-" + strings.ToLower(rand.Text()[:10]), secret: rand.Text(), dataDir: t.TempDir()}
	for _, need := range needs {
		if reason, lacking := s.lacks[need]; lacking {
			t.Skip(reason)
		}
	}
	must(binary())(t)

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

	s.aws = must(openAccount(s.ctx, s.target, s.deployment))(t)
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
	if err := s.poll(s.patience, func() error { return s.aws.purge(s.ctx) }); err != nil {
		s.t.Errorf("remove by hand what is named or tagged %s: %v", s.deployment, err)
	}
}

// eventually waits for something that lbaas does in the background.
func (s *scenario) eventually(holds func() error) {
	s.t.Helper()
	check(s.t, s.poll(s.patience, holds))
}

// already checks something that was done before the last call returned.
func (s *scenario) already(holds func() error) {
	s.t.Helper()
	check(s.t, s.poll(s.lag, holds))
}

// poll tries at least once, and returns the last error.
func (s *scenario) poll(limit time.Duration, holds func() error) (last error) {
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	pauses := &backoff.ExponentialBackOff{InitialInterval: s.patience / 20_000, Multiplier: 1.3, MaxInterval: s.patience / 200}
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) {
		last = holds()
		return none, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return last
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
	check(s.t, same("writes", s.calls.writes()[before:], nil))
}

// awaitSweeps returns once the server has acted on a few more sweeps.
func (s *scenario) awaitSweeps() {
	s.t.Helper()
	enough := s.calls.sweeps() + 3
	s.eventually(func() error { return same("sweeps", min(s.calls.sweeps(), enough), enough) })
}

// sweepOften is the server's flag for scenarios that wait for a sweep.
func (s *scenario) sweepOften() string { return fmt.Sprint("--sweep-interval=", s.patience/200) }

// hostname returns a name of the scenario's own in the target's zone.
func (s *scenario) hostname(label string) string { return label + "-" + s.deployment + "." + s.zone }

// same compares two values. The order of a list of strings does not matter.
func same[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must unwraps a call's results, as in must(os.ReadFile(name))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }
