package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc" //nolint:depguard // only for the signature of a method of etcd's client

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/etcd"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
	"github.com/lbaas-project/lbaas/store/storetest"
)

const prefix = "/lbaas/test/"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, config etcd.Config) *clientv3.Client {
	t.Helper()
	client, err := etcd.Dial(t.Context(), config, prefix)
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func start(t *testing.T, adjust ...func(*embed.Config)) *clientv3.Client {
	t.Helper()
	t.Parallel()
	return dial(t, etcd.Config{Endpoints: []string{etcdtest.Start(t, adjust...)}})
}

func open(t *testing.T, kv clientv3.KV, prefix string, fences ...clientv3.Cmp) *etcd.Store {
	t.Helper()
	s, err := etcd.Open(t.Context(), kv, prefix, fences...)
	check(t, err)
	return s
}

type place struct {
	t  *testing.T
	kv clientv3.KV
}

func (p place) prefix() string             { return "/" + p.t.Name() + "/" }
func (p place) Open() (store.Store, error) { return etcd.Open(p.t.Context(), p.kv, p.prefix()) }

func (p place) MarkFormat(format string) error {
	_, err := p.kv.Put(p.t.Context(), p.prefix()+"format", format)
	return err
}

// The cases share one etcd, so they also show that prefixes keep stores apart.
func TestStore(t *testing.T) {
	client := start(t)
	storetest.Run(t, func(t *testing.T) storetest.Place { return place{t, client} })
}

// wire lets a test decide what becomes of each transaction that writes.
type wire struct {
	etcdserverpb.KVClient
	// carry returns the error that the sender gets in place of the reply.
	carry func(send func()) error
}

func tapped(client *clientv3.Client, carry func(send func()) error) clientv3.KV {
	return clientv3.NewKVFromKVClient(wire{clientv3.RetryKVClient(client), carry}, client)
}

func (w wire) Txn(ctx context.Context, txn *etcdserverpb.TxnRequest, opts ...grpc.CallOption) (reply *etcdserverpb.TxnResponse, err error) {
	send := func() { reply, err = w.KVClient.Txn(context.WithoutCancel(ctx), txn, opts...) }
	if len(txn.Compare) == 0 {
		send()
	} else if lost := w.carry(send); lost != nil {
		return nil, lost
	}
	return reply, err
}

func TestCrashAtAnyPointOfALargeCommitLeavesAllOrNothing(t *testing.T) {
	client := start(t)
	first := append(storetest.Claims(100, "old"), storetest.Cluster(1000))
	large := slices.Concat(storetest.Claims(70, "new"), []store.Write{storetest.Cluster(2000)}, storetest.Deletes(first[70:100]...))
	before := storetest.Contents{}.After(first...)
	after := before.After(large...)

	var undone, made int
	for crashAt, finished := 0, false; !finished; crashAt++ {
		prefix := fmt.Sprintf("/%d/", crashAt)
		storetest.Commit(t, open(t, client, prefix), first...)

		ctx, crash := context.WithCancel(t.Context())
		sent := 0
		finished = open(t, tapped(client, func(send func()) error {
			if sent++; sent > crashAt {
				crash()
				return ctx.Err()
			}
			send()
			return nil
		}), prefix).Commit(ctx, large) == nil
		crash()

		successor, want := open(t, client, prefix), after
		if !finished && storetest.Load(t, successor).Differences(before) == nil {
			want = before
			undone++
		} else if !finished {
			made++
		}
		storetest.Expect(t, successor, want)
		// What is left of the journal must not undo a later commit, or join one.
		next := storetest.Claims(65, "next")
		storetest.Commit(t, successor, next...)
		storetest.Expect(t, successor, want.After(next...))
	}
	if undone < 2 || made < 2 {
		t.Errorf("%d crashes came before the seal and %d after it; want several of each", undone, made)
	}
}

func TestCommitRidesOutLostRequestsAndReplies(t *testing.T) {
	client := start(t)
	var late []func()
	attempts := 0
	s := open(t, tapped(client, func(send func()) error {
		switch attempts++; attempts % 3 {
		case 1:
			late = append(late, send)
			return rpctypes.ErrGRPCTimeoutDueToLeaderFail
		case 2:
			send()
			return context.DeadlineExceeded
		}
		send()
		return nil
	}), prefix)
	storetest.Commit(t, s, storetest.Claims(70, "old")...)
	storetest.Commit(t, s, storetest.Claim("0", "new"))
	for _, send := range slices.Backward(late) {
		send()
	}
	storetest.Expect(t, s, storetest.Contents{}.After(storetest.Claims(70, "old")...).After(storetest.Claim("0", "new")))
}

func TestReplacedWriterCannotCommit(t *testing.T) {
	client := start(t)
	kept := storetest.Claim("a", "kept")
	for name, replace := range map[string]func(t *testing.T, prefix string){
		"its fence fell": func(t *testing.T, prefix string) {
			_, err := client.Put(t.Context(), prefix+"deposed", "")
			check(t, err)
		},
		"another has committed": func(t *testing.T, prefix string) { storetest.Commit(t, open(t, client, prefix), kept) },
	} {
		t.Run(name, func(t *testing.T) {
			prefix := "/" + name + "/"
			s := open(t, client, prefix, clientv3.Compare(clientv3.CreateRevision(prefix+"deposed"), "=", 0))
			storetest.Commit(t, s, kept)
			replace(t, prefix)
			if err := s.Commit(t.Context(), storetest.Deletes(kept)); !errors.Is(err, etcd.ErrFenced) {
				t.Errorf("got %v, want ErrFenced", err)
			}
			storetest.Expect(t, s, storetest.Contents{}.After(kept))
		})
	}
}

func TestFullEtcdSaysHowToMakeRoom(t *testing.T) {
	s := open(t, start(t, func(c *embed.Config) { c.QuotaBackendBytes = 256 << 10 }), prefix)
	err := s.Commit(t.Context(), []store.Write{storetest.Cluster(3000)})
	if !errors.Is(err, rpctypes.ErrNoSpace) || !strings.Contains(err.Error(), "compact") {
		t.Errorf("got %v, want advice on a full etcd", err)
	}
	storetest.Expect(t, s, storetest.Contents{})
}

func TestTLSAndAUserConfinedToThePrefix(t *testing.T) {
	t.Parallel()
	config, _ := etcdtest.StartSecure(t, prefix)
	for _, c := range []struct{ user, password, prefix, advice string }{
		{"", "", prefix, "give a user"},
		{"lbaas", "mistyped", prefix, "invalid user ID or password"},
		{"lbaas", "lbaas-password", "/elsewhere/", "give the user a role"},
	} {
		config.User, config.Password = c.user, c.password
		if _, err := etcd.Dial(t.Context(), config, c.prefix); err == nil || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("got %v, want %q", err, c.advice)
		}
	}
	s, writes := open(t, dial(t, config), prefix), storetest.Claims(100, "1")
	storetest.Commit(t, s, writes...)
	storetest.Expect(t, s, storetest.Contents{}.After(writes...))
}

func TestLayoutIsAStoredFormat(t *testing.T) {
	client := start(t)
	for key, value := range map[string]string{
		"format":                              "1",
		"data/records/cluster/blue#000000":    "\x12\x06\x0a\x04bl",
		"data/records/cluster/blue#000001":    "ue",
		"data/records/lb/old#000000":          "\x22\x05\x0a\x03old",
		"data/journal/000000":                 "-\x07\x22\x05\x0a\x03old+\x07\x22",
		"data/journal/000001":                 "\x05\x0a\x03new",
		"data/journal/sealed":                 "",
		"election/a-replica-and-not-a-record": "{}",
	} {
		_, err := client.Put(t.Context(), prefix+key, value)
		check(t, err)
	}
	storetest.Expect(t, open(t, client, prefix), storetest.Contents{
		"cluster/blue": storetest.Cluster(0).Record,
		"lb/new":       {Kind: &storev1.Record_Lb{Lb: &storev1.LB{Name: "new"}}},
	})
}
