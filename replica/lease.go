package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

var errLapsed = errors.New("etcd did not renew this replica's lease in time")

// Lease is the time for which etcd will elect nobody else.
//
// It is counted from when the last acknowledged renewal was sent, since etcd
// cannot have started its own count earlier. The client library counts from the
// reply, and only in a goroutine, which a process that was frozen may run late.
type Lease struct {
	id   clientv3.LeaseID
	term time.Duration // what a renewal is trusted for
	ctx  context.Context
	end  context.CancelCauseFunc

	mu     sync.Mutex
	expiry time.Time
}

// grant returns a lease that is renewed until it is ended.
func grant(ctx context.Context, client *clientv3.Client, ttl time.Duration) (*Lease, error) {
	attempt, cancel := context.WithTimeout(ctx, ttl/3)
	defer cancel()
	sent := time.Now()
	reply, err := client.Grant(attempt, int64(ttl.Seconds()))
	if err != nil {
		return nil, fmt.Errorf("asking etcd for a lease: %w", err)
	}
	// The last fifth is for requests on their way to AWS, and for clocks that drift.
	l := &Lease{id: reply.ID, term: ttl * 4 / 5}
	l.expiry = sent.Add(l.term)
	l.ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go l.keepAlive(etcdserverpb.NewLeaseClient(client.ActiveConnection()), ttl/20)
	go l.expire()
	return l, nil
}

// Check returns nil while the lease holds, and never again once it has not.
func (l *Lease) Check() error {
	if l.left() <= 0 {
		l.end(errLapsed)
	}
	return context.Cause(l.ctx)
}

// Context ends with the lease, but may be late; Check is not.
func (l *Lease) Context() context.Context { return l.ctx }

// left asks the wall clock too, because the monotonic one stops while a machine sleeps.
func (l *Lease) left() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(time.Until(l.expiry), time.Until(l.expiry.Round(0)))
}

func (l *Lease) extend(sent time.Time) {
	if l.Check() != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if expiry := sent.Add(l.term); expiry.After(l.expiry) {
		l.expiry = expiry
	}
}

func (l *Lease) expire() {
	for l.Check() == nil {
		pause(l.ctx, l.left())
	}
}

// pause waits, and reports whether ctx is still going.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
