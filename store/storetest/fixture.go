package storetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/bolt"
)

// EachFixture runs a test for each folder of store/testdata.
func EachFixture(t *testing.T, testdata string, test func(t *testing.T, folder string)) {
	folders, err := filepath.Glob(filepath.Join(testdata, "format*"))
	if len(folders) == 0 {
		t.Fatalf("%s has no stores: %v", testdata, err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
}

// OpenFixture opens a copy of the store in a folder of store/testdata.
func OpenFixture(t *testing.T, folder string) store.Store {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "lbaas.db")
	if _, err := os.Stat(file); err != nil { // or Open would make an empty one
		t.Fatal(err)
	}
	s, err := bolt.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}
