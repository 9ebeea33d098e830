// Package lbengine keeps AWS matching the claims made on it.
//
// A request goes one way. It is checked, stored, and handed to its LB's worker,
// which merges the owners' wishes, observes, plans, applies and reports. The
// worker is level-triggered: creating, editing, deleting, repairing drift and
// recovering from a crash are one path, and any of it is safe to repeat.
//
// Nothing reaches AWS, and no call succeeds, before what caused it is durable.
// Errors are model.Problems, or the error of a context that ended.
package lbengine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/dns"
	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/store"
)

// shutdownGrace is how long a plan under way may take to finish. One cut short
// between deleting a listener and adding its successor leaves a port closed.
const shutdownGrace = 15 * time.Second

// ErrStopped is the error of a call that a shutdown cuts short.
var ErrStopped = model.Problemf(model.Unavailable, "", "the server is shutting down; try again")

// Options configure an Engine.
type Options struct {
	// Key keeps the stored digests of secrets from being guessed at. Losing it
	// costs one slow derivation per secret.
	Key []byte
	// ELBSecurityGroup, if set, replaces the front groups of the clusters in the
	// server's own scope that name no group of their own.
	ELBSecurityGroup string
	SweepInterval    time.Duration
	Log              *slog.Logger
}

// Engine serves any number of scopes. It is safe for concurrent use.
type Engine struct {
	opts Options
	home *site // the server's own scope

	// work bounds all that goes on whether or not a caller still waits.
	work    context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	started chan struct{} // closed once some scope has been read
	start   func()

	deriving    *semaphore.Weighted
	derivations singleflight.Group // by digest

	mu       sync.Mutex
	serving  context.Context // Run's
	ledger   *ledger
	zoneSets map[model.Role]*zoneSet
	watchers map[*watcher]bool
	guessers map[string]guesser // by cluster
}

// New loads the store. c is the server's own scope. The engine answers reads at
// once, and does the rest while Run runs.
func New(ctx context.Context, c *cloud.Cloud, s store.Store, opts Options) (*Engine, error) {
	work, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	e := &Engine{
		opts:     opts,
		work:     work,
		stop:     stop,
		deriving: semaphore.NewWeighted(maxDerivations),
		started:  make(chan struct{}),
		ledger:   newLedger(work, stop, s, c.Scope),
		zoneSets: map[model.Role]*zoneSet{},
		watchers: map[*watcher]bool{},
		guessers: map[string]guesser{},
	}
	e.start = sync.OnceFunc(func() { close(e.started) })
	e.home = e.newSite(c)
	e.zoneSets[model.Role{}] = &zoneSet{Zones: dns.New(work, e.dnsCloud(model.Role{}))}
	e.home.use(model.Access{})
	if err := e.load(ctx, s); err != nil {
		stop(err)
		return nil, fmt.Errorf("loading the store: %w", err)
	}
	return e, nil
}

// Started returns a channel that is closed once the engine takes changes, in
// one scope at least.
func (e *Engine) Started() <-chan struct{} { return e.started }

// Run works until ctx ends, and then lets the plans under way finish. It returns
// an error if the store fails: memory is then ahead of it, and must not be acted on.
func (e *Engine) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(e.work, cancel)

	e.mu.Lock()
	e.serving = ctx
	for _, s := range e.ledger.sites {
		s.launch()
	}
	e.mu.Unlock()
	<-ctx.Done()
	e.mu.Lock()
	e.serving = nil // so that no site is launched during the wait
	e.mu.Unlock()

	grace := time.AfterFunc(shutdownGrace, func() { e.stop(ErrStopped) })
	defer grace.Stop()
	e.running.Wait()

	e.mu.Lock()
	_ = e.unlock().Wait(context.WithoutCancel(ctx)) // a failure is the cause of e.work
	e.stop(ErrStopped)
	if err := context.Cause(e.work); !errors.Is(err, ErrStopped) {
		return err
	}
	return nil
}

// unlock releases e.mu, and commits what was edited under it. The ticket is done
// once that, and all before it, is durable.
func (e *Engine) unlock() *batch.Ticket {
	defer e.mu.Unlock()
	return e.ledger.commit()
}

// await returns what the channel yields, unless the caller or the engine stops.
func await[T any](ctx context.Context, e *Engine, c <-chan T) (value T, err error) {
	select {
	case value = <-c:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-e.work.Done():
		return value, context.Cause(e.work)
	}
}

// once shares one run of do among the callers that ask for a key at one time.
func once[T any](ctx context.Context, e *Engine, flights *singleflight.Group, key string, do func() (T, error)) (value T, err error) {
	result, err := await(ctx, e, flights.DoChan(key, func() (any, error) { return do() }))
	if err != nil {
		return value, err
	}
	return result.Val.(T), result.Err
}
