// Package disk keeps the sandbox's World in a bbolt file.
package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// File is an open state file. It admits one sandbox at a time.
type File struct{ db *bolt.DB }

// Open opens the state file in dir, creating both if need be.
func Open(dir string) (*File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "sandbox.db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another sandbox: stop that one, or choose another directory", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &File{db}, nil
}

// Close releases the file.
func (f *File) Close() error { return f.db.Close() }

// Load returns the World last saved, or nil if there is none.
func (f *File) Load() (*world.World, error) {
	var w *world.World
	err := f.db.View(func(tx *bolt.Tx) error {
		account := map[string]*world.World{}
		if err := load(tx, "account", account); err != nil || len(account) == 0 {
			return err
		}
		w = account[world.Account].Fork()
		// A file from before a quota or the scope was added lacks it.
		w.Scope, w.Quotas = world.Home, w.Quotas.Or(world.DefaultQuotas)
		return errors.Join(
			load(tx, "nlbs", w.NLBs),
			load(tx, "target-groups", w.TargetGroups),
			load(tx, "target-pools", w.TargetPools),
			load(tx, "elbs", w.ELBs),
			load(tx, "pools", w.Pools),
			load(tx, "ports", w.LocalPorts),
			load(tx, "groups", w.Groups),
			load(tx, "instances", w.Instances),
			load(tx, "zones", w.Zones),
		)
	})
	return w, err
}

// Save writes what changed between two Worlds, all or nothing.
func (f *File) Save(before, after *world.World) error {
	// The resources that there can be many of have a record each.
	rest := *after
	rest.ELBs, rest.Pools, rest.LocalPorts, rest.Groups, rest.Instances, rest.Zones = nil, nil, nil, nil, nil, nil
	rest.NLBs, rest.TargetGroups, rest.TargetPools = nil, nil, nil
	return f.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(
			save(tx, "account", nil, map[string]*world.World{world.Account: &rest}),
			save(tx, "nlbs", before.NLBs, after.NLBs),
			save(tx, "target-groups", before.TargetGroups, after.TargetGroups),
			save(tx, "target-pools", before.TargetPools, after.TargetPools),
			save(tx, "elbs", before.ELBs, after.ELBs),
			save(tx, "pools", before.Pools, after.Pools),
			save(tx, "ports", before.LocalPorts, after.LocalPorts),
			save(tx, "groups", before.Groups, after.Groups),
			save(tx, "instances", before.Instances, after.Instances),
			save(tx, "zones", before.Zones, after.Zones),
		)
	})
}

func load[R any](tx *bolt.Tx, kind string, into map[string]*R) error {
	bucket := tx.Bucket([]byte(kind))
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(func(id, record []byte) error {
		into[string(id)] = new(R)
		return json.Unmarshal(record, into[string(id)])
	})
}

func save[R any](tx *bolt.Tx, kind string, before, after map[string]*R) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(kind))
	if err != nil {
		return err
	}
	for id := range before {
		if after[id] == nil {
			err = errors.Join(err, bucket.Delete([]byte(id)))
		}
	}
	for id, resource := range after {
		if resource != before[id] {
			record, unwritable := json.Marshal(resource)
			err = errors.Join(err, unwritable, bucket.Put([]byte(id), record))
		}
	}
	return err
}
