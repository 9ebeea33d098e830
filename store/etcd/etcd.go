// Package etcd is a store.Store under one key prefix of an etcd cluster.
//
// It keeps to etcd's default limits, whatever the size of a record or a commit.
// Under the prefix:
//
//	format               the format's number
//	head                 a random mark of the last transaction
//	data/records/KEY#N   part N of a record
//	data/journal/N       part N of a commit too large for one transaction
//	data/journal/sealed  that commit is whole, and counts as made
package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
)

// loadTimeout allows for a store of some hundred megabytes.
const loadTimeout = 20 * time.Second

// ErrFenced is the error of a commit by a writer that another has replaced.
var ErrFenced = errors.New("another server has taken over the store")

// Store is one writer's view of a prefix.
type Store struct {
	kv     clientv3.KV
	keys   layout
	fences []clientv3.Cmp

	mu   sync.Mutex
	head int64 // the revision of the last transaction
	tidy bool  // no journal is left over
}

// Open reads the store under prefix, which ends in a slash, and writes nothing.
// A commit then succeeds only while the fences hold, and nobody else has
// committed since.
func Open(ctx context.Context, kv clientv3.KV, prefix string, fences ...clientv3.Cmp) (*Store, error) {
	s := &Store{kv: kv, keys: layout(prefix), fences: fences}
	reply, err := persist(ctx, attemptTimeout, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return kv.Txn(ctx).Then(clientv3.OpGet(s.keys.format()), clientv3.OpGet(s.keys.head())).Commit()
	})
	if err != nil {
		return nil, s.explain(err)
	}
	for _, format := range reply.Responses[0].GetResponseRange().GetKvs() {
		if err := store.CheckFormat(string(format.Value)); err != nil {
			return nil, s.explain(err)
		}
	}
	for _, head := range reply.Responses[1].GetResponseRange().GetKvs() {
		s.head = head.ModRevision
	}
	return s, nil
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context) ([]*storev1.Record, error) {
	writes, err := s.read(ctx, s.keys.data())
	var records []*storev1.Record
	for _, w := range writes {
		if !w.Delete {
			records = append(records, w.Record)
		}
	}
	return records, s.explain(err)
}

// read returns, as of one revision, the writes that the keys under prefix stand for.
func (s *Store) read(ctx context.Context, prefix string) ([]store.Write, error) {
	reply, err := persist(ctx, loadTimeout, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return s.kv.Get(ctx, prefix, clientv3.WithPrefix())
	})
	if err != nil {
		return nil, err
	}
	return s.keys.decode(reply.Kvs)
}

// Commit implements store.Store. It rides out the loss of a member.
func (s *Store) Commit(ctx context.Context, writes []store.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if !s.tidy {
		err = s.finishJournal(ctx)
	}
	if err == nil {
		err = s.commit(ctx, lastOfEach(writes))
	}
	s.tidy = err == nil
	return s.explain(err)
}

func (s *Store) commit(ctx context.Context, writes []store.Write) error {
	ops, err := s.keys.writeRecords(writes)
	if err != nil {
		return err
	}
	if len(batches(ops)) == 1 {
		return s.apply(ctx, ops)
	}
	journal, err := s.keys.writeJournal(writes)
	if err != nil {
		return err
	}
	if err := s.apply(ctx, journal); err != nil {
		return err
	}
	return s.apply(ctx, append(ops, s.keys.clearJournal()))
}

// finishJournal deals with a large commit that was cut short: it completes a
// sealed one, and discards any other.
func (s *Store) finishJournal(ctx context.Context) error {
	writes, err := s.read(ctx, s.keys.journal())
	if err != nil {
		return err
	}
	ops, err := s.keys.writeRecords(writes)
	if err != nil {
		return err
	}
	format := clientv3.OpPut(s.keys.format(), strconv.Itoa(store.Format))
	return s.apply(ctx, append(ops, format, s.keys.clearJournal()))
}

// apply makes the operations in order, in as many transactions as it takes.
//
// Each transaction moves the head, and requires it to be where the last one left
// it. So one that is sent twice takes effect once, even if the first copy arrives
// late, and the mark tells whether an attempt with no answer got through.
func (s *Store) apply(ctx context.Context, ops []clientv3.Op) error {
	for _, batch := range batches(ops) {
		mark := rand.Text()
		conditions := append(slices.Clip(s.fences), clientv3.Compare(clientv3.ModRevision(s.keys.head()), "=", s.head))
		batch = append(batch, clientv3.OpPut(s.keys.head(), mark))
		reply, err := persist(ctx, attemptTimeout, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return s.kv.Txn(ctx).If(conditions...).Then(batch...).Else(clientv3.OpGet(s.keys.head())).Commit()
		})
		if err != nil {
			return err
		}
		if reply.Succeeded {
			s.head = reply.Header.Revision
			continue
		}
		heads := reply.Responses[0].GetResponseRange().GetKvs()
		if len(heads) == 0 || string(heads[0].Value) != mark {
			return ErrFenced
		}
		s.head = heads[0].ModRevision
	}
	return nil
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("etcd prefix %s: %w", s.keys, err)
}

// lastOfEach drops the writes that later ones supersede, as etcd refuses a
// transaction that writes a key twice.
func lastOfEach(writes []store.Write) (last []store.Write) {
	places := map[string]int{}
	for _, w := range writes {
		key := store.Key(w.Record)
		if i, seen := places[key]; seen {
			last[i] = w
		} else {
			places[key], last = len(last), append(last, w)
		}
	}
	return last
}
