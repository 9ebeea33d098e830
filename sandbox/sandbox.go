// Package sandbox is a local stand-in for the parts of AWS that lbaas uses:
// Classic ELB, NLB, EC2, Route 53 and STS. It speaks their wire protocols, so the
// real SDK runs against it unchanged, and it is strict where AWS is. A call
// takes effect wholly or not at all. After StartTraffic, its load balancers carry real
// connections to sample nodes.
//
// New starts no goroutine and opens no socket, all timing uses package time,
// and no lock is held during a wait. So a sandbox reached through Client works
// inside a testing/synctest bubble. All methods are safe for concurrent use.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/lbaas-project/lbaas/sandbox/internal/disk"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Options configure a Sandbox.
type Options struct {
	// Dir keeps the account across restarts, even after a kill. If it is empty,
	// the account lives in memory. One sandbox at a time can use a directory.
	Dir string
}

// Sandbox is one AWS account in one region. AddScope adds others beside it.
type Sandbox struct {
	dir    string
	file   *disk.File // nil if the account lives in memory
	scope  world.Scope
	family *family
	// latest is the current World, for siblings to read without sb.mu.
	latest atomic.Pointer[world.World]

	mu sync.Mutex
	// history ends with the current World, and goes back as far as reads lag.
	history    []version
	conditions conditions
	buckets    map[string]*rate.Limiter
	faults     []*activeFault
	calls      []Call
	observers  []func(Call)
	plane      *dataPlane // nil until StartTraffic
	closers    []io.Closer
}

type version struct {
	since time.Time
	world *world.World
}

// New returns the sandbox kept in opts.Dir, or else a newly seeded one.
func New(opts Options) (*Sandbox, error) {
	sb := &Sandbox{dir: opts.Dir}
	w, err := sb.open()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: %w", err), sb.Close())
	}
	sb.family = newFamily(sb)
	sb.begin(w)
	return sb, nil
}

func (sb *Sandbox) begin(w *world.World) {
	sb.scope, sb.history = w.Scope, []version{{world: w}}
	sb.latest.Store(w)
}

func (sb *Sandbox) open() (w *world.World, err error) {
	if sb.dir == "" {
		return world.Seed(world.Home), nil
	}
	if sb.file, err = disk.Open(sb.dir); err != nil {
		return nil, err
	}
	sb.closers = append(sb.closers, sb.file)
	if w, err = sb.file.Load(); w != nil || err != nil {
		return w, err
	}
	w = world.Seed(world.Home)
	return w, sb.file.Save(&world.World{}, w)
}

// Close closes the sandbox's sockets and its directory. Closing the first
// sandbox closes its siblings too.
func (sb *Sandbox) Close() error {
	sb.mu.Lock()
	closers := sb.closers
	sb.closers = nil
	sb.mu.Unlock()

	var err error
	for _, c := range slices.Backward(closers) {
		err = errors.Join(err, c.Close())
	}
	return err
}

// State returns a copy of everything in the account, free of read lag.
func (sb *Sandbox) State() State { return sb.current().Clone() }

func (sb *Sandbox) current() *world.World { return sb.latest.Load() }

// The methods below need sb.mu.

// seen returns the World that reads show, and forgets those before it.
func (sb *Sandbox) seen(now time.Time) *world.World {
	horizon := now.Add(-sb.conditions.readLag)
	for len(sb.history) > 1 && !sb.history[1].since.After(horizon) {
		sb.history[0] = version{}
		sb.history = sb.history[1:]
	}
	return sb.history[0].world
}

// commit makes a fork of the current World durable, then current.
func (sb *Sandbox) commit(next *world.World, now time.Time) error {
	next.Settle(sb.current(), now, sb.conditions.warmUp)
	if sb.plane != nil {
		// Whichever World is current in the end, the sockets must match it.
		defer func() { sb.plane.carrier.Follow(sb.current()) }()
		if err := sb.plane.carrier.Bind(next); err != nil {
			return fmt.Errorf("sandbox: %w", err)
		}
	}
	if sb.file != nil {
		if err := sb.file.Save(sb.current(), next); err != nil {
			return fmt.Errorf("sandbox: save: %w", err)
		}
	}
	sb.history = append(sb.history, version{now, next})
	sb.latest.Store(next)
	sb.seen(now)
	return nil
}
