// Package rig is what the end-to-end suites have in common: built binaries and
// their processes, traffic through the sandbox, and checks.
package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Same compares two values. The order of a list of strings does not matter.
func Same[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must unwraps a call's results, as in Must(os.ReadFile(name))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Sorted returns a sorted copy.
func Sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }

// Poll tries at least once, and returns the last error. Its pauses grow with the limit.
func Poll(ctx context.Context, limit time.Duration, holds func() error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	pauses := &backoff.ExponentialBackOff{InitialInterval: 5 * time.Millisecond, Multiplier: 1.3, MaxInterval: max(limit/200, 500*time.Millisecond)}
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) {
		last = holds()
		return none, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return last
}
