package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/lbaas-project/lbaas/internal/credential"
)

// storage is where a server keeps its state.
type storage struct {
	dataDir string
	sandbox bool
	etcd    etcdConfig
}

func (s *storage) check() error {
	if s.sandbox && s.etcd.used() {
		return errors.New("--sandbox and --etcd do not go together, as each replica would simulate its own AWS; leave one out")
	}
	return s.etcd.check()
}

// stateDir keeps a sandbox's state apart from a real deployment's.
func (s *storage) stateDir() string {
	if s.sandbox {
		return filepath.Join(s.dataDir, "sandbox")
	}
	return s.dataDir
}

func (s *storage) storeFile() string { return filepath.Join(s.stateDir(), "lbaas.db") }

// replicaMarker is a file that says that the data directory's store is in etcd.
func (s *storage) replicaMarker() string { return filepath.Join(s.stateDir(), "replica") }

// lock makes the data directory, and keeps other servers out of it. A sandbox
// beside a real server would have commands meant for one reach the other.
func (s *storage) lock() (io.Closer, error) {
	if err := os.MkdirAll(s.stateDir(), 0o700); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	// The file would be ignored now, and a second writer at any start without --etcd.
	if _, err := os.Stat(s.storeFile()); err == nil && s.etcd.used() {
		return nil, fmt.Errorf("%s is a single server's store, and --etcd is given; bring its records over with `lbaas backup` and `lbaas restore`, then move it away", s.storeFile())
	}
	// With a new, empty file, it would take the ELBs over by their tags.
	if _, err := os.Stat(s.replicaMarker()); err == nil && !s.etcd.used() {
		return nil, fmt.Errorf("%s is a replica's, and without --etcd it would work against the others; give --etcd or, once all replicas have stopped for good, delete %s", s.dataDir, s.replicaMarker())
	}
	lock := flock.New(filepath.Join(s.dataDir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("--data-dir %s is in use by another server; stop it, or use another data directory", s.dataDir)
	}
	return lock, nil
}

// secret returns the random text in a file, which a single server writes the first time.
func (s *storage) secret(path string) (string, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && s.etcd.used() {
		return "", fmt.Errorf("%s is missing, and every replica needs the same one; copy another's or, for the first, make it with `lbaas secret`", path)
	}
	return ownSecret(path)
}

// ownSecret is for a file that replicas need not share, and so each can write.
func ownSecret(path string) (string, error) {
	const shortest = 16
	switch text, err := credential.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
		text = rand.Text() + rand.Text()
		return text, renameio.WriteFile(path, []byte(text+"\n"), 0o600)
	case err != nil:
		return "", fmt.Errorf("%s: %w; mend it, or delete it to have a new one made", path, err)
	case len(text) < shortest:
		return "", fmt.Errorf("%s has under %d characters, and could be guessed; delete it to have a new one made", path, shortest)
	default:
		return text, nil
	}
}
