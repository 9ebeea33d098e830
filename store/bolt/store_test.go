package bolt_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/bolt"
	"github.com/lbaas-project/lbaas/store/storetest"
)

type place struct {
	path string
	open *bolt.Store
}

func newPlace(t *testing.T) *place {
	p := &place{path: filepath.Join(t.TempDir(), "lbaas.db")}
	t.Cleanup(p.close)
	return p
}

func (p *place) close() {
	if p.open != nil {
		p.open.Close()
	}
}

func (p *place) Open() (_ store.Store, err error) {
	p.close()
	p.open, err = bolt.Open(p.path)
	return p.open, err
}

func (p *place) MarkFormat(format string) error {
	p.close()
	db, err := bbolt.Open(p.path, 0o600, nil)
	if err != nil {
		return err
	}
	return errors.Join(db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte(format))
	}), db.Close())
}

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Place { return newPlace(t) })
}

func TestOpenFileIsRefusedToOthers(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	if _, err := p.Open(); err != nil {
		t.Fatal(err)
	}
	if _, err := bolt.Open(p.path); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("got %v, want a refusal", err)
	}
	if info, err := os.Stat(p.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want a file that only its user reads", info, err)
	}
}

// Harm to a part of the file that is not in use does not matter. Any other must
// be reported: never a crash, and never a store with other contents.
func TestHarmedFileOpensWholeOrIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	p, writes := newPlace(t), storetest.Claims(300, "1")
	s, err := p.Open()
	if err != nil {
		t.Fatal(err)
	}
	// The second commit leaves both of bbolt's roots with every record.
	storetest.Commit(t, s, writes...)
	storetest.Commit(t, s, writes[0])
	p.close()
	sound, err := os.ReadFile(p.path)
	if err != nil {
		t.Fatal(err)
	}

	harmed := map[string][]byte{"some other file": []byte("text\n")}
	random, page := rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	for at := 0; at < len(bytes.TrimRight(sound, "\x00")); at += page {
		harm := func(how string, do func(page []byte)) {
			data := bytes.Clone(sound)
			do(data[at : at+page])
			harmed[fmt.Sprintf("page at %d %s", at, how)] = data
		}
		harmed[fmt.Sprint("cut at ", at)] = sound[:at]
		harm("zeroed", func(page []byte) { clear(page) })
		harm("scrambled after its header", func(page []byte) { _, _ = rand.NewChaCha8([32]byte{}).Read(page[16:]) })
		for range 4 {
			i := random.IntN(page)
			harm(fmt.Sprint("flipped at ", i), func(page []byte) { page[i] ^= 1 })
		}
	}
	for name, data := range harmed {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			if err := os.WriteFile(p.path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			s, err := p.Open()
			if err == nil {
				storetest.Expect(t, s, storetest.Contents{}.After(writes...))
				return
			}
			if !strings.Contains(err.Error(), p.path+" is damaged") || !strings.Contains(err.Error(), "lbaas restore") {
				t.Errorf("got %v, want the file, the cause and the way out", err)
			}
			if now, _ := os.ReadFile(p.path); !bytes.Equal(now, data) {
				t.Error("the file was changed")
			}
		})
	}
}
