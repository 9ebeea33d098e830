package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/testing/protocmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/backup"
	"github.com/lbaas-project/lbaas/store/storetest"
)

func TestFilesOfFormat1AreReadWhole(t *testing.T) { storetest.EachFixture(t, "testdata", readWhole) }

func readWhole(t *testing.T, folder string) {
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	var records []*storev1.Record
	var writes []store.Write
	for text := range bytes.SplitSeq(read("records.txtpb"), []byte("\n\n")) {
		record := &storev1.Record{}
		if err := prototext.Unmarshal(text, record); err != nil {
			t.Fatal(err)
		}
		records, writes = append(records, record), append(writes, store.Write{Record: record})
	}

	saved, err := backup.Read(bytes.NewReader(read("lbaas.backup")))
	if diff := cmp.Diff(records, saved, protocmp.Transform()); err != nil || diff != "" {
		t.Errorf("the backup: %v (-want +got):\n%s", err, diff)
	}

	s := storetest.OpenFixture(t, folder)
	storetest.Expect(t, s, storetest.Contents{}.After(writes...))
	// Each record is still found under the key that it was given.
	storetest.Commit(t, s, storetest.Deletes(writes...)...)
	storetest.Expect(t, s, storetest.Contents{})
}
