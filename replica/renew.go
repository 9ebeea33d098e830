package replica

import (
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// keepAlive does not wait for one renewal before it sends the next, which may go
// to a member of etcd that still answers. Streams are reused, because with a
// password the client logs in again for each new one.
func (l *Lease) keepAlive(leases etcdserverpb.LeaseClient, every time.Duration) {
	idle := make(chan renewer, 1)
	for pause(l.ctx, every) {
		go func() {
			var r renewer
			select {
			case r = <-idle:
			default:
			}
			if l.renew(leases, &r) == nil {
				select {
				case idle <- r:
					return
				default:
				}
			}
			r.close()
		}()
	}
}

// renewer is a stream with at most one renewal under way, so that each reply's
// time of sending is known.
type renewer struct {
	stream etcdserverpb.Lease_LeaseKeepAliveClient
	close  context.CancelFunc
}

func (l *Lease) renew(leases etcdserverpb.LeaseClient, r *renewer) (err error) {
	var ctx context.Context
	if r.stream == nil {
		ctx, r.close = context.WithCancel(clientv3.WithRequireLeader(l.ctx))
	}
	defer time.AfterFunc(l.term, r.close).Stop() // a later answer is of no use
	if r.stream == nil {
		if r.stream, err = leases.LeaseKeepAlive(ctx); err != nil {
			return err
		}
	}
	sent := time.Now()
	if err := r.stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: int64(l.id)}); err != nil {
		return err
	}
	reply, err := r.stream.Recv()
	if err != nil {
		return err
	}
	if reply.GetTTL() <= 0 {
		l.end(errLapsed)
	}
	l.extend(sent)
	return nil
}
