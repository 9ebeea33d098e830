package etcd

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
)

// etcd takes 128 operations and 1.5 MiB in a transaction. These leave room for
// the head, the conditions and the framing.
const (
	maxOps   = 120
	maxBytes = 1 << 20
	partSize = 256 << 10
)

// In a journal, one of these comes before each record.
const (
	putMark    = '+'
	deleteMark = '-'
)

// layout is a prefix, and how records are laid out under it. It is a stored format.
type layout string

func (l layout) format() string  { return string(l) + "format" }
func (l layout) head() string    { return string(l) + "head" }
func (l layout) data() string    { return string(l) + "data/" }
func (l layout) records() string { return l.data() + "records/" }
func (l layout) journal() string { return l.data() + "journal/" }
func (l layout) seal() string    { return l.journal() + "sealed" }

func partKey(stem string, n int) string { return fmt.Sprintf("%s%06d", stem, n) }

func putParts(stem string, value []byte) (ops []clientv3.Op) {
	for part := range slices.Chunk(value, partSize) {
		ops = append(ops, clientv3.OpPut(partKey(stem, len(ops)), string(part)))
	}
	return ops
}

func (l layout) writeRecords(writes []store.Write) (ops []clientv3.Op, err error) {
	for _, w := range writes {
		value, err := w.Value()
		if err != nil {
			return nil, err
		}
		// No name has a #, so no other record's keys start with the stem.
		stem := l.records() + store.Key(w.Record) + "#"
		puts := putParts(stem, value)
		spareParts := clientv3.OpDelete(partKey(stem, len(puts)), clientv3.WithRange(clientv3.GetPrefixRangeEnd(stem)))
		ops = append(append(ops, puts...), spareParts)
	}
	return ops, nil
}

func (l layout) writeJournal(writes []store.Write) ([]clientv3.Op, error) {
	var journal bytes.Buffer
	for _, w := range writes {
		if w.Delete {
			journal.WriteByte(deleteMark)
		} else {
			journal.WriteByte(putMark)
		}
		if _, err := protodelim.MarshalTo(&journal, w.Record); err != nil {
			return nil, err
		}
	}
	return append(putParts(l.journal(), journal.Bytes()), clientv3.OpPut(l.seal(), "")), nil
}

func (l layout) clearJournal() clientv3.Op {
	return clientv3.OpDelete(l.journal(), clientv3.WithPrefix())
}

// decode turns sorted keys into one write for each record. A sealed journal wins.
func (l layout) decode(kvs []*mvccpb.KeyValue) ([]store.Write, error) {
	var (
		journal []byte
		sealed  bool
		names   []string
		values  = map[string][]byte{}
	)
	for _, kv := range kvs {
		key := string(kv.Key)
		switch name, _, _ := strings.Cut(strings.TrimPrefix(key, l.records()), "#"); {
		case key == l.seal():
			sealed = true
		case strings.HasPrefix(key, l.journal()):
			journal = append(journal, kv.Value...)
		default:
			if _, seen := values[name]; !seen {
				names = append(names, name)
			}
			values[name] = append(values[name], kv.Value...)
		}
	}

	var journaled []store.Write
	for r := bytes.NewBuffer(journal); sealed && r.Len() > 0; {
		w := store.Write{Record: &storev1.Record{}, Delete: r.Next(1)[0] == deleteMark}
		if err := (protodelim.UnmarshalOptions{MaxSize: int64(r.Len())}).UnmarshalFrom(r, w.Record); err != nil {
			return nil, fmt.Errorf("its journal is damaged: %w", err)
		}
		journaled = append(journaled, w)
		delete(values, store.Key(w.Record)) // its parts may be half old and half new
	}

	var writes []store.Write
	for _, name := range names {
		if value, current := values[name]; current {
			record := &storev1.Record{}
			if err := proto.Unmarshal(value, record); err != nil {
				return nil, fmt.Errorf("record %q is damaged: %w", name, err)
			}
			writes = append(writes, store.Write{Record: record})
		}
	}
	return append(writes, journaled...), nil
}

// batches splits operations into transactions that etcd accepts.
func batches(ops []clientv3.Op) (all [][]clientv3.Op) {
	start, size := 0, 0
	for i, op := range ops {
		cost := len(op.KeyBytes()) + len(op.RangeBytes()) + len(op.ValueBytes())
		if size += cost; i-start == maxOps || size > maxBytes {
			all, start, size = append(all, ops[start:i:i]), i, cost
		}
	}
	return append(all, slices.Clip(ops[start:]))
}
