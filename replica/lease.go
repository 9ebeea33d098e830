package replica

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

var errLapsed = errors.New("etcd did not renew this replica's lease in time")

// Lease is the time for which etcd will elect nobody else.
//
// It is counted from when the last acknowledged renewal was sent, since etcd
// cannot have started its own count earlier. The client library counts from the
// reply, and only in a goroutine, which a process that was frozen may run late.
type Lease struct {
	id     clientv3.LeaseID
	term   time.Duration // what a renewal is trusted for
	expiry atomic.Pointer[time.Time]
	ctx    context.Context
	end    context.CancelCauseFunc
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
	l.expiry.Store(new(sent.Add(l.term)))
	l.ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go l.renew(client, ttl/10)
	go l.expire()
	return l, nil
}

// Check returns nil while the lease holds, and never again once it has not.
func (l *Lease) Check() error {
	// The wall clock too, because the monotonic one stops while a machine sleeps.
	if now, expiry := time.Now(), *l.expiry.Load(); now.After(expiry) || now.Round(0).After(expiry) {
		l.end(errLapsed)
	}
	return context.Cause(l.ctx)
}

// Context ends with the lease, but may be late; Check is not.
func (l *Lease) Context() context.Context { return l.ctx }

func (l *Lease) renew(client *clientv3.Client, every time.Duration) {
	for pause(l.ctx, every) {
		// A short wait, so that a silent member costs one try of several.
		attempt, cancel := context.WithTimeout(clientv3.WithRequireLeader(l.ctx), every*3/2)
		sent := time.Now()
		_, err := client.KeepAliveOnce(attempt, l.id)
		cancel()
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			l.end(errLapsed)
		} else if err == nil && l.Check() == nil {
			l.expiry.Store(new(sent.Add(l.term)))
		}
	}
}

func (l *Lease) expire() {
	for l.Check() == nil {
		pause(l.ctx, time.Until(*l.expiry.Load()))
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
