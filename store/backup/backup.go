// Package backup writes a store's records to one file, and restores them.
//
// The file is gzip, whose length and checksum show damage or truncation. In it
// are the line "lbaas backup FORMAT", and then each record after its length as a
// varint.
package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
)

const (
	title = "lbaas backup "
	// maxRecord is well above the largest request, and bounds what a damaged
	// length can allocate.
	maxRecord = 256 << 20
)

var errNotBackup = errors.New("it is not a backup; make one with `lbaas backup FILE`")

// Write writes records as a backup.
func Write(w io.Writer, records []*storev1.Record) error {
	zipped := gzip.NewWriter(w)
	if _, err := fmt.Fprintf(zipped, "%s%d\n", title, store.Format); err != nil {
		return err
	}
	for _, record := range records {
		if _, err := protodelim.MarshalTo(zipped, record); err != nil {
			return err
		}
	}
	return zipped.Close()
}

// Read returns all the records of a backup, or an error.
func Read(r io.Reader) (records []*storev1.Record, err error) {
	zipped, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) {
		return nil, errNotBackup
	} else if err != nil {
		return nil, damaged(err)
	}
	content := bufio.NewReader(zipped)
	line, err := content.ReadSlice('\n')
	format, titled := strings.CutPrefix(strings.TrimSpace(string(line)), title)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, damaged(err)
	} else if !titled {
		return nil, errNotBackup
	}
	if err := store.CheckFormat(format); err != nil {
		return nil, err
	}
	for {
		record := &storev1.Record{}
		if err := (protodelim.UnmarshalOptions{MaxSize: maxRecord}).UnmarshalFrom(content, record); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, damaged(err)
		}
		records = append(records, record)
	}
	for _, record := range records {
		if record.GetKind() == nil {
			return nil, errors.New("it has a kind of record that this release does not know; use the release that wrote it, or a later one")
		}
	}
	return records, nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or cut short (%w); use another copy", cause)
}
