package storetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/store"
)

// Contents is a model of a store: its records, by key.
type Contents map[string]*storev1.Record

// After returns what a commit would leave.
func (c Contents) After(writes ...store.Write) Contents {
	next := maps.Clone(c)
	for _, w := range writes {
		if next[store.Key(w.Record)] = w.Record; w.Delete {
			delete(next, store.Key(w.Record))
		}
	}
	return next
}

// Differences returns the keys whose records are not the same in both.
func (c Contents) Differences(other Contents) (keys []string) {
	both := maps.Clone(c)
	maps.Copy(both, other)
	for key := range both {
		if !proto.Equal(c[key], other[key]) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Load returns what a store holds.
func Load(t *testing.T, s store.Store) Contents {
	t.Helper()
	records, err := s.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	contents := Contents{}
	for _, record := range records {
		contents[store.Key(record)] = record
	}
	if len(contents) != len(records) {
		t.Fatalf("%d records have only %d keys", len(records), len(contents))
	}
	return contents
}

// Expect fails the test unless a store holds exactly want.
func Expect(t *testing.T, s store.Store, want Contents) {
	t.Helper()
	if keys := Load(t, s).Differences(want); keys != nil {
		t.Fatalf("%d records differ, among them %q", len(keys), keys[:min(len(keys), 5)])
	}
}

// Commit makes a commit that must succeed.
func Commit(t *testing.T, s store.Store, writes ...store.Write) {
	t.Helper()
	if err := s.Commit(t.Context(), writes); err != nil {
		t.Fatal(err)
	}
}

// Claim writes a claim, whose versions are told apart by uid.
func Claim(name, uid string) store.Write {
	key := &storev1.ClaimKey{Cluster: "blue", Namespace: "shop", Name: name}
	return store.Write{Record: &storev1.Record{Kind: &storev1.Record_Claim{Claim: &storev1.Claim{Key: key, Uid: uid}}}}
}

// Claims writes n claims.
func Claims(n int, uid string) (writes []store.Write) {
	for i := range n {
		writes = append(writes, Claim(fmt.Sprint(i), uid))
	}
	return writes
}

// Cluster writes a cluster whose nodes take 600 bytes each.
func Cluster(nodes int) store.Write {
	cluster := &storev1.Cluster{Name: "blue"}
	for i := range nodes {
		labels := map[string]string{"padding": strings.Repeat("x", 560)}
		cluster.Nodes = append(cluster.Nodes, &lbaasv1.Node{InstanceId: fmt.Sprintf("i-%08x%09x", nodes, i), Labels: labels})
	}
	return store.Write{Record: &storev1.Record{Kind: &storev1.Record_Cluster{Cluster: cluster}}}
}

// Deletes deletes what the writes put.
func Deletes(writes ...store.Write) (deletes []store.Write) {
	for _, w := range writes {
		deletes = append(deletes, store.Write{Record: w.Record, Delete: true})
	}
	return deletes
}
