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
	// attemptTimeout is when a request is given up and sent again. etcd drops one
	// that was on its way to a lost leader, and says so only after 7 s.
	attemptTimeout = 3 * time.Second
	// patience is how long a request is sent again.
	patience = 30 * time.Second
)

// Config says how to reach etcd.
type Config struct {
	Endpoints      []string
	TLS            *tls.Config // for https endpoints
	User, Password string
}

// Dial returns a client that has read under prefix, so that a wrong address,
// certificate, password or role shows here, as does a format that is too new.
func Dial(ctx context.Context, c Config, prefix string) (*clientv3.Client, error) {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: c.Endpoints, TLS: c.TLS, Username: c.User, Password: c.Password,
		DialTimeout: 10 * time.Second,
		// Pings get a silent member out of the rotation. gRPC sends none more often.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: attemptTimeout,
		Logger:               zap.NewNop(),
	})
	if err != nil {
		return nil, fmt.Errorf("etcd at %s: %w; check the addresses, the certificates, the user and the password", strings.Join(c.Endpoints, ","), err)
	}
	if _, err := Open(ctx, client, prefix); err != nil {
		_ = client.Close()
		return nil, err
	}
	return client, nil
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
		reply, err := send(attempt)
		if i := slices.IndexFunc(refusals, func(r refusal) bool { return errors.Is(err, r.err) }); i >= 0 {
			err = backoff.Permanent(fmt.Errorf("%w; %s", err, refusals[i].advice))
		}
		return reply, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(patience))
}
