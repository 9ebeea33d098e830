// Package bolt is a store.Store in one local bbolt file.
package bolt

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
)

var (
	metaBucket    = []byte("meta")
	formatKey     = []byte("format")
	recordsBucket = []byte("records")
)

// Store is an open file, locked against other processes.
type Store struct{ db *bbolt.DB }

// Open opens the file, and makes it if there is none.
func Open(path string) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process; stop it, or use another data directory", path)
	} else if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := db.Update(prepare); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return &Store{db}, nil
}

func prepare(tx *bbolt.Tx) error {
	format := strconv.Itoa(store.Format)
	if meta := tx.Bucket(metaBucket); meta != nil {
		if found := string(meta.Get(formatKey)); found != format {
			return fmt.Errorf("its format is %q and this release reads %q; use the release that wrote it, or a later one", found, format)
		}
		return nil
	}
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(recordsBucket); err != nil {
		return err
	}
	return meta.Put(formatKey, []byte(format))
}

// Load implements store.Store.
func (s *Store) Load(context.Context) (records []*storev1.Record, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(recordsBucket).ForEach(func(key, value []byte) error {
			record := &storev1.Record{}
			if err := proto.Unmarshal(value, record); err != nil {
				return fmt.Errorf("record %q of %s is damaged: %w", key, s.db.Path(), err)
			}
			records = append(records, record)
			return nil
		})
	})
	return records, err
}

// Commit implements store.Store.
func (s *Store) Commit(_ context.Context, writes []store.Write) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		for _, w := range writes {
			if err := write(tx.Bucket(recordsBucket), w); err != nil {
				return err
			}
		}
		return nil
	})
}

func write(records *bbolt.Bucket, w store.Write) error {
	key := []byte(store.Key(w.Record))
	if w.Delete {
		return records.Delete(key)
	}
	value, err := proto.Marshal(w.Record)
	if err != nil {
		return err
	}
	return records.Put(key, value)
}

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }
