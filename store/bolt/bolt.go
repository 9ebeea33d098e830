// Package bolt is a store.Store in one local bbolt file.
package bolt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// Open opens the file, and makes it if there is none. It reads all of it, and
// refuses a damaged one without changing it.
func Open(path string) (*Store, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	} else if err == nil && info.Size() == 0 {
		err = damage("it is empty") // bbolt would start afresh
	}
	var db *bbolt.DB
	if err == nil {
		db, err = openChecked(path)
	}
	switch _, damaged := errors.AsType[damage](err); {
	case damaged:
		return nil, fmt.Errorf("%s is damaged: %w; move it away, then run `lbaas restore`, or start without it and have the callers ensure their claims again", path, err)
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use by another process; stop it, or use another data directory", path)
	case err != nil:
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return &Store{db}, nil
}

func open(path string, readOnly bool) (*bbolt.DB, error) {
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: readOnly})
}

// create gives the file its name only once it is whole, so that a crash or a
// full disk leaves nothing that looks like a damaged store.
func create(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := os.CreateTemp(dir.Name(), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	db, err := open(draft.Name(), false)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(prepare), db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link spares a file that another process has just made.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return dir.Sync()
}

func prepare(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(recordsBucket); err != nil {
		return err
	}
	return meta.Put(formatKey, []byte(strconv.Itoa(store.Format)))
}

// Load implements store.Store.
func (s *Store) Load(context.Context) (records []*storev1.Record, err error) {
	err = survive(func() error {
		return s.db.View(func(tx *bbolt.Tx) error {
			return eachRecord(tx, func(value []byte) error {
				record := &storev1.Record{}
				records = append(records, record)
				return proto.Unmarshal(value, record)
			})
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", s.db.Path(), err)
	}
	return records, nil
}

// Commit implements store.Store.
func (s *Store) Commit(_ context.Context, writes []store.Write) error {
	err := survive(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			for _, w := range writes {
				if err := write(tx.Bucket(recordsBucket), w); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w; check that its disk has room and is sound, then start again", s.db.Path(), err)
	}
	return nil
}

func write(records *bbolt.Bucket, w store.Write) error {
	key := []byte(store.Key(w.Record))
	value, err := w.Value()
	if err != nil {
		return err
	}
	if err := records.SetSequence(records.Sequence() - checksum(key, records.Get(key)) + checksum(key, value)); err != nil {
		return err
	}
	if w.Delete {
		return records.Delete(key)
	}
	return records.Put(key, value)
}

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }
