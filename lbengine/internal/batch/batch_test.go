package batch_test

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
)

var errBadItem, errOutage = errors.New("a bad item"), errors.New("an outage")

func TestItemsThatArriveDuringAFlushShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed [][]error
		resume := make(chan struct{})
		// Each item is its own outcome.
		q := batch.Queue[error]{Flush: func(items []error) []error { <-resume; flushed = append(flushed, items); return items }}
		q.Submit(nil)
		synctest.Wait()
		abandoned, awaited := q.Submit(errBadItem), q.Submit(errOutage)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := abandoned.Wait(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller that gave up got %v", err)
		}
		close(resume)
		if err := awaited.Wait(t.Context()); !errors.Is(err, errOutage) {
			t.Errorf("got %v, want the item's own outcome", err)
		}
		synctest.Wait()
		if err := q.Submit(nil).Wait(t.Context()); err != nil {
			t.Errorf("an item for an idle queue got %v", err)
		}
		if want := [][]error{{nil}, {errBadItem, errOutage}, {nil}}; !reflect.DeepEqual(flushed, want) {
			t.Errorf("flushed %v, want %v", flushed, want)
		}
	})
}

func TestIsolate(t *testing.T) {
	for name, test := range map[string]struct {
		items []error // a call fails with its first
		calls int
	}{
		"nothing":                {nil, 0},
		"all good":               {make([]error, 8), 1},
		"one bad of eight":       {[]error{5: errBadItem, 7: nil}, 7},
		"all bad":                {[]error{errBadItem, errBadItem, errBadItem}, 5},
		"an outage is not split": {[]error{errOutage, errOutage, errOutage}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			got := batch.Isolate(test.items,
				func(items []error) error { calls++; return cmp.Or(items...) },
				func(err error) bool { return errors.Is(err, errBadItem) })
			if !slices.Equal(got, test.items) || calls != test.calls {
				t.Errorf("got %v in %d calls, want %v in %d", got, calls, test.items, test.calls)
			}
		})
	}
}
