package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

const (
	// attemptTimeout is when a request is first given up and sent again. etcd drops
	// one that was on its way to a lost leader, and says so only after 7 s.
	attemptTimeout = time.Second
	// patience is how long a request is sent again.
	patience    = 30 * time.Second
	dialTimeout = 10 * time.Second
)

var errSilent = errors.New("no member answers; check that etcd runs and has a quorum")

// Config says how to reach etcd.
type Config struct {
	Endpoints      []string
	TLS            *tls.Config // for https endpoints
	User, Password string
}

// Dial returns a client that has read under prefix, so that a wrong address,
// certificate, password or role shows here, as does a format that is too new.
func Dial(ctx context.Context, c Config, prefix string) (*clientv3.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: c.Endpoints, TLS: c.TLS, Username: c.User, Password: c.Password,
		DialTimeout: dialTimeout,
		// Pings get a silent member out of the rotation. gRPC sends none more often.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 3 * time.Second,
		Logger:               zap.NewNop(),
	})
	if err == nil {
		if _, err = Open(ctx, client, prefix); err == nil {
			return client, nil
		}
		_ = client.Close()
	}
	endpoints := strings.Join(c.Endpoints, ",")
	// The client waits through a refused connection or certificate, and does not say which.
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("etcd at %s gave no answer in %s; check that it runs and has a quorum, and its addresses and certificates", endpoints, dialTimeout)
	}
	return nil, fmt.Errorf("connecting to %s: %w", endpoints, err)
}

// refusal is an answer of etcd that another try will not change.
type refusal struct {
	err    error
	advice string
}

var refusals = []refusal{
	{rpctypes.ErrNoSpace, "compact and defragment etcd, then disarm its alarm"},
	{rpctypes.ErrTooManyOps, "etcd needs at least its default --max-txn-ops"},
	{rpctypes.ErrRequestTooLarge, "etcd needs at least its default --max-request-bytes"},
	{rpctypes.ErrPermissionDenied, "give the user a role that reads and writes the prefix"},
	{rpctypes.ErrUserEmpty, "give a user and a password"},
	{rpctypes.ErrAuthFailed, "check the user and the password"},
}

// persist sends a request until a member answers it. A request whose answer is
// lost may have taken effect, so it must be safe to repeat.
func persist[Reply any](ctx context.Context, timeout time.Duration, send func(context.Context) (Reply, error)) (Reply, error) {
	return backoff.Retry(ctx, func() (Reply, error) {
		attempt, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), timeout)
		defer cancel()
		timeout += timeout / 4 // etcd may just be slow
		reply, err := send(attempt)
		if i := slices.IndexFunc(refusals, func(r refusal) bool { return errors.Is(err, r.err) }); i >= 0 {
			err = backoff.Permanent(fmt.Errorf("%w; %s", err, refusals[i].advice))
		} else if err != nil && attempt.Err() != nil {
			err = errSilent
		}
		return reply, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(patience))
}
