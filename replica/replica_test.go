package replica_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/lbaas-project/lbaas/replica"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/etcd"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
	"github.com/lbaas-project/lbaas/store/storetest"
)

const prefix = "/lbaas/test/"

// member is a running replica, which reports each term that it wins.
type member struct {
	*replica.Replica

	client *clientv3.Client
	deaf   *atomic.Bool // renewals get no answer
	terms  chan replica.Term
	fail   chan error // ends a term
	ended  chan error
	stop   context.CancelFunc
}

// dial returns a client whose leases can be neither renewed nor revoked while it is deaf.
func dial(endpoint string, deaf *atomic.Bool) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if deaf.Load() && strings.Contains(method, "Lease") {
				return errDeaf
			}
			return invoke(ctx, method, req, reply, cc, opts...)
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, cc, method, opts...)
			if err == nil && strings.Contains(method, "Lease") {
				stream = deafStream{stream, deaf}
			}
			return stream, err
		}),
	}})
}

var errDeaf = errors.New("no answer")

type deafStream struct {
	grpc.ClientStream

	deaf *atomic.Bool
}

func (s deafStream) SendMsg(m any) error {
	if s.deaf.Load() {
		return errDeaf
	}
	return s.ClientStream.SendMsg(m)
}

// join starts a replica. Its lease outlasts any test, unless it is adjusted.
func join(t *testing.T, endpoint, address string, adjust ...func(*replica.Options)) *member {
	t.Helper()
	deaf := &atomic.Bool{}
	client, err := dial(endpoint, deaf)
	if err != nil {
		t.Fatal(err)
	}
	opts := replica.Options{
		Prefix: prefix, Address: replica.Address{GRPC: address}, Key: []byte("key"), AdminToken: "token", TTL: time.Hour,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)).With("replica", address),
	}
	for _, f := range adjust {
		f(&opts)
	}
	ctx, stop := context.WithCancel(t.Context())
	m := &member{replica.New(client, opts), client, deaf, make(chan replica.Term, 10), make(chan error), make(chan error, 1), stop}
	var running sync.WaitGroup
	running.Go(func() {
		m.ended <- m.Run(ctx, func(ctx context.Context, term replica.Term) error {
			m.terms <- term
			select {
			case err := <-m.fail:
				return err
			case <-ctx.Done():
				return nil
			}
		})
	})
	t.Cleanup(func() { running.Wait(); client.Close() })
	return m
}

func ttl(d time.Duration) func(*replica.Options) { return func(o *replica.Options) { o.TTL = d } }

func next[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

func (m *member) follows(t *testing.T, want string) {
	t.Helper()
	for leader, current := m.Leader(); leader.GRPC != want; leader, current = m.Leader() {
		next(t, current.Done())
	}
}

func wantDeposed(t *testing.T, term replica.Term) {
	t.Helper()
	if term.Lease.Check() == nil {
		t.Error("the old leader may still call AWS")
	}
	if err := term.Store.Commit(t.Context(), []store.Write{storetest.Claim("a", "late")}); !errors.Is(err, etcd.ErrFenced) {
		t.Errorf("the old leader's commit: got %v, want ErrFenced", err)
	}
}

func TestLeaderThatStopsHandsOverWithoutWaitingForItsLease(t *testing.T) {
	t.Parallel()
	endpoint, claim := etcdtest.Start(t), storetest.Claim("a", "1")
	a := join(t, endpoint, "a")
	first := next(t, a.terms)
	storetest.Commit(t, first.Store, claim)
	b := join(t, endpoint, "b")
	b.follows(t, "a")

	a.stop()
	if err := next(t, a.ended); err != nil {
		t.Error(err)
	}
	second := next(t, b.terms)
	b.follows(t, "")
	wantDeposed(t, first)
	storetest.Expect(t, second.Store, storetest.Contents{}.After(claim))
}

func TestLeaderThatCannotRenewStopsBeforeItsSuccessorStarts(t *testing.T) {
	t.Parallel()
	endpoint := etcdtest.Start(t)
	a := join(t, endpoint, "a", ttl(3*time.Second))
	first := next(t, a.terms)
	b := join(t, endpoint, "b")
	b.follows(t, "a")

	a.deaf.Store(true)
	next(t, b.terms)
	wantDeposed(t, first)

	a.deaf.Store(false)
	a.follows(t, "b")
	b.stop()
	storetest.Commit(t, next(t, a.terms).Store, storetest.Claim("a", "1"))
}

func TestLeaderWhoseKeyIsDeletedCampaignsAgain(t *testing.T) {
	t.Parallel()
	a := join(t, etcdtest.Start(t), "a")
	first := next(t, a.terms)
	if _, err := a.client.Delete(t.Context(), prefix+"election/", clientv3.WithPrefix()); err != nil {
		t.Fatal(err)
	}
	next(t, a.terms)
	wantDeposed(t, first)
}

func TestLeadersOwnFailureEndsTheReplica(t *testing.T) {
	t.Parallel()
	a, failure := join(t, etcdtest.Start(t), "a"), errors.New("no such VPC")
	a.fail <- failure
	if err := next(t, a.ended); !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
}

func TestReplicaSetUpOtherwiseIsRefused(t *testing.T) {
	t.Parallel()
	endpoint := etcdtest.Start(t)
	next(t, join(t, endpoint, "a").terms)
	for want, adjust := range map[string]func(*replica.Options){
		"another server.key":  func(o *replica.Options) { o.Key = []byte("other") },
		"another admin.token": func(o *replica.Options) { o.AdminToken = "other" },
		"has TLS":             func(o *replica.Options) { o.TLS = true },
		"is on loopback":      func(o *replica.Options) { o.Address.GRPC = "127.0.0.1:1" },
	} {
		if err := next(t, join(t, endpoint, "b", adjust).ended); !errors.Is(err, replica.ErrMismatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
