// Package replica elects, through etcd, the one server of a deployment that may
// write, and tells the others where it is.
//
// A leader's commits are conditional on its place in the election, so etcd
// refuses those of one that has been replaced. AWS has no such check, so a leader
// asks its Lease before each call.
package replica

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/etcd"
)

// DefaultTTL outlasts an election within etcd several times over, and leaves a
// successor 5 of the 15 seconds in which writes should resume.
const DefaultTTL = 10 * time.Second

const retryPause = 500 * time.Millisecond

// Options configure a Replica.
type Options struct {
	// Prefix is the deployment's, as for etcd.Open.
	Prefix  string
	Address Address
	TLS     bool // at that address
	// Key and AdminToken must be the leader's.
	Key        []byte
	AdminToken string
	// TTL is how long a leader that has gone silent holds up the others, in whole
	// seconds. Zero means DefaultTTL.
	TTL time.Duration
	Log *slog.Logger
}

// Term is one spell as leader.
type Term struct {
	Store store.Store
	Lease *Lease
}

// Replica is one of a deployment's servers.
type Replica struct {
	client   *clientv3.Client
	opts     Options
	election string
	self     candidate

	mu       sync.Mutex
	leader   Address
	current  context.Context // ends when leader changes
	outdated context.CancelFunc
}

// New returns a replica that does nothing until Run.
func New(client *clientv3.Client, opts Options) *Replica {
	opts.TTL = cmp.Or(opts.TTL, DefaultTTL)
	r := &Replica{client: client, opts: opts, election: opts.Prefix + "election", self: newCandidate(opts)}
	r.current, r.outdated = context.WithCancel(context.Background())
	return r
}

// Leader returns the address of the other replica that leads, which is zero if
// none is known to, and a context that ends when that changes.
func (r *Replica) Leader() (Address, context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leader, r.current
}

func (r *Replica) follow(leader Address) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if leader == r.leader {
		return
	}
	r.outdated()
	r.current, r.outdated = context.WithCancel(context.Background())
	if r.leader = leader; leader != (Address{}) {
		r.opts.Log.Info("following", "leader", leader.GRPC)
	}
}

// Run campaigns until ctx ends, and calls lead for each term that it wins. The
// context of lead ends with ctx or with the term. The lease is kept until lead
// returns, and then given up at once.
//
// Trouble with etcd is waited out. Run returns ErrMismatch, or an error that lead
// returned while it still led.
func (r *Replica) Run(ctx context.Context, lead func(context.Context, Term) error) error {
	for {
		err := r.stand(ctx, lead)
		if failure, ok := errors.AsType[leaderError](err); ok {
			return failure.error
		} else if errors.Is(err, ErrMismatch) {
			return err
		} else if ctx.Err() == nil {
			r.opts.Log.Warn("campaigning again", "cause", err)
		}
		if !pause(ctx, retryPause) {
			return nil
		}
	}
}

// leaderError is a failure that another campaign would not mend.
type leaderError struct{ error }

// stand follows, and perhaps leads, for the life of one lease.
func (r *Replica) stand(ctx context.Context, lead func(context.Context, Term) error) error {
	if _, err := r.look(ctx); err != nil {
		return err
	}
	lease, err := grant(ctx, r.client, r.opts.TTL)
	if err != nil {
		return err
	}
	var elected atomic.Bool
	var observer sync.WaitGroup
	observer.Go(func() { r.observe(lease, &elected) })
	defer observer.Wait()
	defer func() { r.resign(lease, elected.Load()) }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(lease.ctx, cancel)

	fence, err := r.campaign(ctx, lease)
	if err != nil {
		return cmp.Or(lease.Check(), err)
	}
	elected.Store(true)
	s, err := etcd.Open(ctx, r.client, r.opts.Prefix, fence)
	if err == nil {
		r.opts.Log.Info("leading")
		err = lead(ctx, Term{s, lease})
	}
	if err != nil && ctx.Err() == nil && lease.Check() == nil && !errors.Is(err, etcd.ErrFenced) {
		return leaderError{err}
	}
	return cmp.Or(lease.Check(), err)
}

// campaign waits until this replica leads, and returns the condition that it still does.
func (r *Replica) campaign(ctx context.Context, lease *Lease) (fence clientv3.Cmp, err error) {
	value, err := json.Marshal(r.self)
	if err != nil {
		return fence, err
	}
	session, err := concurrency.NewSession(r.client, concurrency.WithLease(lease.id))
	if err != nil {
		return fence, err
	}
	session.Orphan() // the Lease does the renewing
	election := concurrency.NewElection(session, r.election)

	// A cancelled Campaign resigns with no deadline, which hangs while etcd is away.
	won := make(chan error, 1)
	go func() { won <- election.Campaign(clientv3.WithRequireLeader(ctx), string(value)) }()
	select {
	case err = <-won:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fence, fmt.Errorf("campaigning: %w", err)
	}
	// Campaign waits for earlier keys to go, and does not look whether its own has.
	if s, err := r.look(ctx); err != nil || s.lease != lease.id {
		return fence, cmp.Or(err, errKeyDeleted)
	}
	return clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev()), nil
}

// resign closes the gate to AWS, and only then lets a successor in.
func (r *Replica) resign(lease *Lease, led bool) {
	if led && lease.Check() != nil {
		// The gate shut on calls under way, which may still reach AWS.
		pause(context.Background(), min(r.opts.TTL/5, 2*time.Second))
	}
	lease.end(errors.New("this replica has resigned"))
	ctx, cancel := context.WithTimeout(context.Background(), r.opts.TTL/5)
	defer cancel()
	_, _ = r.client.Revoke(ctx, lease.id) // failing that, it runs out
}
