package lbengine_test

import (
	"os"
	"testing"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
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

const officeRange = "203.0.113.0/24"

func (f *fixture) wantClosed(lb *lbaasv1.LB, port int32) {
	f.Helper()
	equal(f, "open to everyone", admits(f.aws.State(), lb, anyClient, port), false)
}

func TestWhatTheOwnersAgreedOnIsNeverGuessed(t *testing.T) {
	blue, green := shared("blue").from(officeRange), shared("green").from(officeRange)
	for name, test := range map[string]func(*fixture){
		"an owner joined after the backup": func(f *fixture) {
			restore := f.backUp()
			f.ensure(blue)
			f.ensure(green)
			restore()
			f.ensure(green)
		},
		"a change was held after the backup": func(f *fixture) {
			f.ensure(shared("green"))
			restore := f.backUp()
			holding := blue.with("connection-idle-timeout", "120")
			for _, c := range []claim{blue, green, holding} {
				f.ensure(c)
			}
			restore()
			f.ensure(holding)
			f.ensure(green)
			f.wantState(green, ready, "until they agree")
		},
		"the held owner is first back after a lost store": func(f *fixture) {
			for _, c := range []claim{blue, green, shared("green")} {
				f.ensure(c)
			}
			f.loseStore()
			f.ensure(shared("green"))
			f.ensure(blue)
		},
		"the only one that restricted it is removed": func(f *fixture) {
			lb := f.ensure(blue)
			f.loseStore()
			f.ensure(shared("green"))
			_, err := f.engine.RemoveOwner(f.Context(), refOf(lb), "blue/shop/web", false)
			f.wantError(err, model.Conflict, "open to everyone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(shared("blue"))
				test(f)
				f.restart()
				f.sweep()
				f.wantClosed(lb, 80)
			})
		})
	}
}

func TestARestoredClaimThatHasLeftItsELBIsForgotten(t *testing.T) {
	scenario(t, func(f *fixture) {
		remade, retained := web("blue").with("hostname", "shop.example.com"), shared("green")
		f.ensure(remade)
		kept := f.ensure(retained)
		restore := f.backUp()
		f.delete(remade)
		now := f.ensure(remade)
		f.ensure(retained.edit(func(r *lbaasv1.EnsureLBRequest) { r.Annotations["lbaas/retain"] = "true" }))
		f.delete(retained)

		restore()
		equal(f, "address", f.ensure(remade).DnsName, now.DnsName)
		f.delete(retained)
		equal(f, "unclaimed", f.unclaimed()[0].AwsName, kept.AwsName)
		equal(f, "ELBs", len(f.aws.State().ELBs), 2)
	})
}

func TestRestoredNodesReplaceNoLiveOnes(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		restore := f.backUp()
		live := model.Union(f.aws.AddInstances("blue", 2))
		f.setNodes("blue", live...)
		restore()
		f.ensure(web("blue").from(officeRange))
		equal(f, "instances", f.elb(lb).Instances, live)
		f.setNodes("blue", live[0])
		equal(f, "instances", f.elb(lb).Instances, live[:1])
	})
}

func TestARestoredClaimCanBeDeletedButNotDrainedOrMoved(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(shared("blue"))
		f.ensure(shared("green"))
		restore := f.backUp()
		f.ensure(shared("blue").from(officeRange))
		f.ensure(shared("green").from(officeRange))
		restore()
		f.wantText(f.drain("green").Skipped[0].Reason, "from a backup")
		_, err := f.engine.SetPorts(f.Context(), model.Ports{Caller: model.Caller{Key: web("green").key()}, TCP: map[int32]int32{80: 31080}})
		f.wantError(err, model.Conflict, "ensure it again")
		f.delete(shared("green"))
		equal(f, "instances", f.elb(lb).Instances, nodes("blue"))
	})
}
