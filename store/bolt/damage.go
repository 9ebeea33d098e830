package bolt

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc64"
	"os"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/lbaas-project/lbaas/store"
)

// damage says what is wrong with a file's contents.
type damage string

func (d damage) Error() string { return string(d) }

// openChecked reads the file before opening it for writing, since bbolt then
// follows page numbers that may lead past the end of a truncated one.
func openChecked(path string) (db *bbolt.DB, err error) {
	err = survive(func() error {
		reader, err := open(path, true)
		if _, fromOS := errors.AsType[syscall.Errno](err); fromOS || errors.Is(err, bolterrors.ErrTimeout) {
			return err
		} else if err != nil {
			return damage(err.Error())
		}
		defer reader.Close()
		return reader.View(checkRecords)
	})
	if err != nil {
		return nil, err
	}
	if err := survive(func() (err error) { db, err = open(path, false); return err }); err != nil {
		return nil, err
	}
	if err := db.View(checkPages); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func checkRecords(tx *bbolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damage(fmt.Sprintf("it is cut short, at %d of %d bytes", info.Size(), tx.Size()))
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return damage("it has no format mark")
	}
	if err := store.CheckFormat(string(meta.Get(formatKey))); err != nil {
		return err
	}
	return eachRecord(tx, func([]byte) error { return nil })
}

// checkPages finds, above all, a page that is both in use and listed as free,
// which a later commit would overwrite.
func checkPages(tx *bbolt.Tx) (first error) {
	for err := range tx.Check() {
		first = cmp.Or[error](first, damage(fmt.Sprintf("%.200s", err)))
	}
	return first
}

// eachRecord visits every record, and fails unless they are the ones committed.
// bbolt has no checksum of its data, so the bucket's sequence number holds the
// sum of the records' checksums. That shows a missing record too.
func eachRecord(tx *bbolt.Tx, visit func(value []byte) error) error {
	records := tx.Bucket(recordsBucket)
	if records == nil {
		return damage("its records are missing")
	}
	var sum uint64
	err := records.ForEach(func(key, value []byte) error {
		sum += checksum(key, value)
		return visit(value)
	})
	if err == nil && sum != records.Sequence() {
		return damage("its records do not match their checksum")
	}
	return err
}

var crcTable = crc64.MakeTable(crc64.ECMA)

// checksum is a stored format. It is 0 for a record that is not there.
func checksum(key, value []byte) uint64 {
	if len(value) == 0 {
		return 0
	}
	return crc64.Update(crc64.Checksum(key, crcTable), crcTable, value)
}

// survive turns into an error what bbolt does on a bad page: it panics, or reads
// outside the mapped file.
func survive(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damage(fmt.Sprintf("a page is unreadable (%.200s)", fmt.Sprint(cause)))
		}
	}()
	return do()
}
