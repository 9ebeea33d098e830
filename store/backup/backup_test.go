package backup_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/backup"
	"github.com/lbaas-project/lbaas/store/bolt"
	"github.com/lbaas-project/lbaas/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, lines string) (records []*storev1.Record) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		record := &storev1.Record{}
		check(t, prototext.Unmarshal([]byte(line), record))
		records = append(records, record)
	}
	return records
}

const midDeletion = `
	claim {key {name: "web"} lb: "used" share_tag: "held"}
	deployment {name: "lbaas"}
	lb {name: "doomed" doomed: true share_tag: "unused" leaving {name: "old"}}
	lb {name: "gone" gone: true}
	lb {name: "retained" agreed {retain: true} share_tag: "kept" leaving {name: "old"} doomed: true}
	lb {name: "used" owner_count: 1 leaving {name: "old"}}
	secret {share_tag: "held"}
	secret {share_tag: "kept"}
	secret {share_tag: "unused"}
	token {info {id: "t"}}`

func TestRestoreMarksClaimsAndForgetsDeletions(t *testing.T) {
	s, err := bolt.Open(filepath.Join(t.TempDir(), "lbaas.db"))
	check(t, err)
	defer s.Close()
	summary, err := backup.Restore(t.Context(), s, parse(t, midDeletion))
	check(t, err)
	if diff := cmp.Diff(backup.Summary{Claims: 1, LBs: 2, Tokens: 1, Dropped: []string{"doomed"}}, summary); diff != "" {
		t.Errorf("summary (-want +got):\n%s", diff)
	}
	want := storetest.Contents{}
	for _, record := range parse(t, `
		claim {key {name: "web"} lb: "used" share_tag: "held" restored: true}
		deployment {name: "lbaas"}
		lb {name: "retained" agreed {retain: true} share_tag: "kept"}
		lb {name: "used" owner_count: 1}
		secret {share_tag: "held"}
		secret {share_tag: "kept"}
		token {info {id: "t"}}`) {
		want[store.Key(record)] = record
	}
	storetest.Expect(t, s, want)

	if _, err := backup.Restore(t.Context(), s, parse(t, `cluster {name: "blue"}`)); !errors.Is(err, backup.ErrNotEmpty) {
		t.Errorf("a second restore: got %v, want ErrNotEmpty", err)
	}
	storetest.Expect(t, s, want)
}

func TestLargestRecordIsReadBack(t *testing.T) {
	var file bytes.Buffer
	want := storetest.Cluster(25_000) // as large as a request can be
	check(t, backup.Write(&file, []*storev1.Record{want.Record}))
	got, err := backup.Read(&file)
	check(t, err)
	if len(got) != 1 || !proto.Equal(got[0], want.Record) {
		t.Error("the record differs")
	}
}

func TestHarmedBackupIsReadWholeOrRefused(t *testing.T) {
	var file bytes.Buffer
	want := parse(t, midDeletion)
	check(t, backup.Write(&file, want))
	for i := range file.Len() {
		if _, err := backup.Read(bytes.NewReader(file.Bytes()[:i])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("cut at %d of %d: got %v", i, file.Len(), err)
		}
		flipped := bytes.Clone(file.Bytes())
		flipped[i] ^= 1
		if got, err := backup.Read(bytes.NewReader(flipped)); err == nil && !cmp.Equal(got, want, protocmp.Transform()) {
			t.Errorf("flipped at %d: other records were read", i)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	zipped := func(text string) string {
		var file strings.Builder
		w := gzip.NewWriter(&file)
		_, err := w.Write([]byte(text))
		check(t, errors.Join(err, w.Close()))
		return file.String()
	}
	for file, want := range map[string]string{
		"apiVersion: v1\n":                         "not a backup",
		zipped("apiVersion: v1\n"):                 "not a backup",
		zipped("lbaas backup 2\n"):                 `format is "2"`,
		zipped("lbaas backup 1\n\x03\xfa\x7f\x00"): "kind of record",
	} {
		if _, err := backup.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
