// Package storetest is the suite that every store.Store must pass.
package storetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/store"
)

// Place is somewhere empty that a store can be kept.
type Place interface {
	// Open opens the store, as a server does once the one before it has gone.
	Open() (store.Store, error)
	// MarkFormat overwrites the format's number.
	MarkFormat(format string) error
}

// Run runs the suite, each case in a new place.
func Run(t *testing.T, newPlace func(*testing.T) Place) {
	for name, commits := range histories() {
		t.Run(name, func(t *testing.T) {
			place, want := newPlace(t), Contents{}
			s := open(t, place)
			for _, writes := range commits {
				Commit(t, s, writes...)
				want = want.After(writes...)
				Expect(t, s, want)
			}
			Expect(t, open(t, place), want)
		})
	}
	t.Run("a commit with a bad record writes nothing", func(t *testing.T) { badRecord(t, open(t, newPlace(t))) })
	t.Run("a load sees whole commits", func(t *testing.T) { loadDuringCommits(t, open(t, newPlace(t))) })
	t.Run("a newer format is refused", func(t *testing.T) { newerFormat(t, newPlace(t)) })
}

func histories() map[string][][]store.Write {
	a, b := Claim("a", "1"), Claim("b", "1")
	later := Claim("a", "2")
	later.Record.GetClaim().ProtoReflect().SetUnknown([]byte{0xf8, 0x7f, 1})
	thousand := Claims(1000, "1")
	return map[string][][]store.Write{
		"an empty commit":            {nil},
		"put, replace and delete":    {{a, b}, {Claim("a", "2")}, Deletes(b), Deletes(b)},
		"one key twice in a commit":  {{a, Claim("a", "2")}, append(Deletes(a), a), append([]store.Write{b}, Deletes(b)...)},
		"one key starts another":     {{a, Claim("a-1", "1"), Claim("a0", "1")}, {Claim("a", "2")}, Deletes(a)},
		"a field of a later release": {{later}},
		"1,000 claims come and go":   {thousand, append(Deletes(thousand...), thousand[7])},
		"5,000 nodes come and go":    {{Cluster(5000)}, {Cluster(1000)}, {Cluster(1)}, {Cluster(3000), a}, Deletes(Cluster(0))},
		"random commits":             randomCommits(),
	}
}

func randomCommits() (commits [][]store.Write) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var writes []store.Write
		for range random.IntN(120) {
			w := Claim(fmt.Sprint(random.IntN(200)), fmt.Sprint(random.Int()))
			w.Delete = random.IntN(3) == 0
			writes = append(writes, w)
		}
		commits = append(commits, writes)
	}
	return commits
}

func badRecord(t *testing.T, s store.Store) {
	for _, bad := range []store.Write{Claim("a", "not UTF-8: \xff"), {}} {
		if s.Commit(t.Context(), append(Claims(200, "1"), bad)) == nil {
			t.Errorf("%v was committed", bad)
		}
	}
	Expect(t, s, Contents{})
}

func loadDuringCommits(t *testing.T, s store.Store) {
	const claims, commits = 200, 10
	Commit(t, s, Claims(claims, "0")...)
	var writer errgroup.Group
	done := make(chan struct{})
	writer.Go(func() (err error) {
		defer close(done)
		for i := 1; i <= commits && err == nil; i++ {
			err = s.Commit(t.Context(), Claims(claims, fmt.Sprint(i)))
		}
		return err
	})
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		got := Load(t, s)
		uid := got["claim/blue/shop/0"].GetClaim().GetUid()
		if differing := got.Differences(Contents{}.After(Claims(claims, uid)...)); differing != nil {
			t.Errorf("%d records are not from commit %s", len(differing), uid)
		}
	}
	if err := writer.Wait(); err != nil {
		t.Fatal(err)
	}
}

func newerFormat(t *testing.T, place Place) {
	Commit(t, open(t, place), Claim("a", "1"))
	if err := place.MarkFormat(fmt.Sprint(store.Format + 1)); err != nil {
		t.Fatal(err)
	}
	if _, err := place.Open(); err == nil || !strings.Contains(err.Error(), "use the release that wrote it") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func open(t *testing.T, place Place) store.Store {
	t.Helper()
	s, err := place.Open()
	if err != nil {
		t.Fatal(err)
	}
	return s
}
