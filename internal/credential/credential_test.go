package credential_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/internal/credential"
)

func TestAFileIsReadAsEditorsSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for saved, want := range map[string]string{
		"abc": "abc", "\tabc\r\n": "abc", "\ufeffabc\n": "abc", "\xff\xfea\x00b\x00c\x00": "abc",
		"\n": "", "abc\ndef": "",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := credential.ReadFile(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", saved, got, err, want)
		}
	}
}

func TestAnErrorLeavesOutThePath(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		if _, err := credential.ReadFile(path); err == nil || strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
