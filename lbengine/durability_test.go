package lbengine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/bolt"
)

// openStore opens the store of a stopped fixture.
func (f *fixture) openStore() *bolt.Store {
	db, err := bolt.Open(f.storeFile())
	f.check(err)
	f.Cleanup(func() { f.stop(); f.check(db.Close()) })
	return db
}

func (f *fixture) newEngine(s store.Store, vpc string, deployment model.Deployment) (*lbengine.Engine, error) {
	standIn := &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: f.aws.Client()}
	aws, err := cloud.Connect(f.Context(), cloud.Options{VPC: vpc, Deployment: deployment, RateScale: 1, StandIn: standIn})
	f.check(err)
	return lbengine.New(f.Context(), aws, s, f.opts)
}

// runOn starts an engine that may fail. Its stop returns what Run did.
func (f *fixture) runOn(s store.Store) (stop func() error) {
	engine, err := f.newEngine(s, sandbox.VPC, f.deployment)
	f.check(err)
	ctx, cancel := context.WithCancel(f.Context())
	var running errgroup.Group
	running.Go(func() error { return engine.Run(ctx) })
	stop = func() error { cancel(); return running.Wait() }
	f.engine, f.stop = engine, func() { _ = stop() }
	return stop
}

// guardedStore asks a function before each commit.
type guardedStore struct {
	store.Store
	before func() error
}

func (s guardedStore) Commit(ctx context.Context, writes []store.Write) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Store.Commit(ctx, writes)
}

func TestAStoreOfAnotherDeploymentOrVPCIsRefused(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.stop()
		db, vpc := f.openStore(), f.aws.AddVPC()
		_, err := f.newEngine(db, vpc, f.deployment)
		f.wantError(err, model.Unavailable, sandbox.VPC, vpc, "--vpc")
		_, err = f.newEngine(db, sandbox.VPC, "other")
		f.wantError(err, model.Unavailable, `"lbaas"`, `"other"`, "--deployment")
	})
}

func TestAStoreThatHasLostARecordIsRefused(t *testing.T) {
	for name, lost := range map[string]func(*storev1.Record) bool{
		"a claim": func(r *storev1.Record) bool { return r.GetClaim() != nil },
		"an LB":   func(r *storev1.Record) bool { return r.GetLb() != nil },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				lb := f.ensure(web("blue"))
				f.stop()
				db := f.openStore()
				records, err := db.Load(f.Context())
				f.check(err)
				f.check(db.Commit(f.Context(), []store.Write{{Record: model.Filter(records, lost)[0], Delete: true}}))
				_, err = f.newEngine(db, sandbox.VPC, f.deployment)
				f.wantError(err, model.Unavailable, "damaged", lb.AwsName)
			})
		})
	}
}

func TestAFailingStoreStopsTheEngineBeforeAWSHearsOfTheRequest(t *testing.T) {
	for name, request := range map[string]func(*fixture) error{
		"create": func(f *fixture) error { _, err := f.try(web("green")); return err },
		"edit":   func(f *fixture) error { _, err := f.try(site("blue")); return err },
		"delete": func(f *fixture) error { _, err := f.engine.Delete(f.Context(), web("blue").deletion()); return err },
		"nodes": func(f *fixture) error {
			_, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: "blue"}}, []model.Node{{InstanceID: nodes("blue")[0]}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				before := f.ensure(web("blue"))
				f.stop()
				db, errFull := f.openStore(), errors.New("the disk is full")
				equal(f, "writes", f.writes(func() {
					stop := f.runOn(guardedStore{db, func() error { <-time.After(time.Second); return errFull }})
					equal(f, "the request fails with the cause", errors.Is(request(f), errFull), true)
					equal(f, "the engine stops with the cause", errors.Is(stop(), errFull), true)
					f.runOn(db)
					f.sweep()
				}), nil)
				lbs, _ := f.engine.List("", model.ClaimKey{}, 10)
				equal(f, "claims", len(lbs), 1)
				equal(f, "the claim", lbs[0], before)
			})
		})
	}
}

// A crash loses the commits that have not been made, whatever AWS has been told.
func TestACrashAtAnyCommitLeavesNoDuplicateAndNoLeak(t *testing.T) {
	t.Parallel()
	for survivors, crashed := 1, true; crashed && !t.Failed(); survivors++ {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, newSandbox(t), "lbaas")
			f.stop()
			f.aws.SetLatency(50 * time.Millisecond)
			db, commits := f.openStore(), 0
			stop := f.runOn(guardedStore{db, func() error {
				if commits++; commits > survivors {
					return errors.New("crashed")
				}
				return nil
			}})
			for _, s := range stages() {
				if s.do(f) != nil {
					break
				}
			}
			if crashed = stop() != nil; !crashed {
				equal(f, "every stage has had a crash", survivors > 2*len(stages()), true)
			}

			t.Logf("starting again after %d commits", survivors)
			f.runOn(db)
			f.sweep()
			if lbs, _ := f.engine.List("", model.ClaimKey{}, 10); lbs != nil {
				f.wantState(web("blue"), ready)
				equal(f, "ELBs", len(f.aws.State().ELBs), 1)
			}
			f.delete(web("blue"))
			f.wantNothingLeft()
		})
	}
}

func TestAShutdownLetsAListenersReplacementFinish(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.aws.SetLatency(time.Second)
		go func() { _, _ = f.try(web("blue").ports(80, 31080)) }() // the reply races the shutdown
		f.advance(time.Second * 3 / 4)
		equal(f, "listeners meanwhile", listeners(f.elb(lb)), nil)
		f.stop()
		equal(f, "listeners", listeners(f.elb(lb)), []string{"TCP:80>TCP:31080"})
	})
}
