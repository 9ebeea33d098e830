package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// recent remembers what was just made or removed. Parts of AWS hear of that
// late, and refuse calls that are in fact correct.
type recent struct {
	mu sync.Mutex
	at map[string]time.Time
}

// anything stands for whatever the process before this one did last.
const anything = ""

func newRecent() *recent { return &recent{at: map[string]time.Time{anything: time.Now()}} }

func (r *recent) mark(thing string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.at, func(_ string, at time.Time) bool { return time.Since(at) > model.ReadLag })
	r.at[thing] = time.Now()
}

func (r *recent) has(thing string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.at[thing]) <= model.ReadLag
}

func (r *recent) any(things []string) bool {
	return r.has(anything) || slices.ContainsFunc(things, r.has)
}

// excuse says that an error may only mean that one of the things is recent.
type excuse struct {
	applies func(error) bool
	things  []string
}

// patiently repeats a call for as long as its error has an excuse.
func (c *Cloud) patiently(ctx context.Context, call func() error, excuses ...excuse) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = call(); err == nil || slices.ContainsFunc(excuses, func(e excuse) bool { return e.applies(err) && c.recent.any(e.things) }) {
			return none, err
		}
		return none, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses))
	return err
}
