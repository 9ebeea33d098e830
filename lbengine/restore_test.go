package lbengine_test

import (
	"os"
	"testing"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store/backup"
	"github.com/lbaas-project/lbaas/store/bolt"
)

// offline stops the engine, opens its store for use, and starts it again.
func (f *fixture) offline(use func(*bolt.Store) error) {
	f.stop()
	db, err := bolt.Open(f.storeFile())
	f.check(err)
	f.check(use(db))
	f.check(db.Close())
	f.start()
}

// backUp returns a function that replaces the store with what it holds now.
func (f *fixture) backUp() (restore func()) {
	var records []*storev1.Record
	f.offline(func(db *bolt.Store) (err error) { records, err = db.Load(f.Context()); return err })
	return func() {
		f.stop()
		f.check(os.Remove(f.storeFile()))
		f.offline(func(db *bolt.Store) error { _, err := backup.Restore(f.Context(), db, records); return err })
	}
}

func TestAFreshBackupCarriesOnByItself(t *testing.T) {
	scenario(t, func(f *fixture) {
		blue := shared("blue").with("hostname", "shop.example.com")
		lb := f.ensure(blue)
		f.ensure(shared("green"))
		equal(f, "writes", f.writes(f.backUp()), nil)
		equal(f, "state", f.describe(blue).State, ready)
		f.setNodes("blue", nodes("blue")[0])
		equal(f, "instances", len(f.elb(lb).Instances), 4)
	})
}

func TestAnOldBackupUndoesNothing(t *testing.T) {
	scenario(t, func(f *fixture) {
		edited, deleted, later := web("blue").named("edited").with("hostname", "old.example.com"), web("blue").named("deleted"), web("blue").named("later")
		for _, c := range []claim{edited, deleted, shared("blue"), shared("red").on(nodes("green")[0])} {
			f.ensure(c)
		}
		restore := f.backUp()

		rotated := func(cluster string) claim { return web(cluster).with("load-balancer-secret", anotherSecret) }
		edited = edited.ports(443, 30443).with("hostname", "new.example.com")
		newNodes := f.aws.AddInstances("blue", 2)
		f.delete(deleted)
		f.delete(shared("red"))
		f.setNodes("blue", newNodes...)
		now := []claim{rotated("blue"), rotated("green"), edited, later}
		addresses := map[string]string{}
		for _, c := range now {
			addresses[c.key().String()] = f.ensure(c).DnsName
		}
		f.sweep()
		before := f.aws.State()

		equal(f, "writes", f.writes(func() { restore(); f.sweep() }), nil)
		equal(f, "restored", f.describe(edited).Restored, true)
		equal(f, "state", f.describe(edited).State, paused)

		// The agents send their nodes and their Services, and drop the other claims.
		f.setNodes("blue", newNodes...)
		f.setNodes("green", sandbox.Nodes("green")...)
		for _, c := range []claim{now[1], now[0], edited, later} {
			equal(f, "address", f.ensure(c).DnsName, addresses[c.key().String()])
		}
		f.delete(deleted)
		f.delete(shared("red"))
		f.sweep()
		equal(f, "AWS", f.aws.State(), before)
		for _, c := range now {
			equal(f, "state", f.describe(c).State, ready)
		}
	})
}
