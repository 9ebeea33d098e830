package auth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store/bolt"
)

func TestTokensOutlastARestartAsHashesAndRevokedOnesStayRevoked(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "lbaas.db")
	db, err := bolt.Open(path)
	check(err)
	defer db.Close()
	var keyring *auth.Keyring
	restart := func(fileToken string, valid map[string]bool) {
		t.Helper()
		keyring, err = auth.Open(t.Context(), db, fileToken)
		check(err)
		for token, want := range valid {
			if _, got := keyring.Identify(token); got != want {
				t.Errorf("with %s in the file, %s is valid: %v", fileToken, token, got)
			}
		}
	}

	restart("first-file-token", nil)
	reader, _, err := keyring.Create(t.Context(), &lbaasv1.Token{Role: lbaasv1.Role_ROLE_READ_ONLY})
	check(err)
	id := keyring.List()[0].Id
	if keyring.Revoke(t.Context(), id) == nil {
		t.Error("the last admin token was revoked")
	}
	rotated, _, err := keyring.Rotate(t.Context(), id, 0)
	check(err)
	restart("first-file-token", map[string]bool{"first-file-token": false, rotated: true, reader: true})
	restart(rotated, map[string]bool{rotated: true})
	restart("second-file-token", map[string]bool{rotated: false, "second-file-token": true, reader: true})
	restart(rotated, map[string]bool{rotated: false})

	file, err := os.ReadFile(path)
	check(err)
	for _, token := range []string{"file-token", rotated, reader} {
		if bytes.Contains(file, []byte(token)) {
			t.Errorf("the store has %s", token)
		}
	}
}
