// Package store says how lbaas keeps its records. The engine holds its state in
// memory: a Store loads it once, and then only commits changes.
package store

import (
	"context"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
)

// Format is the version of the records' layout and meaning. A Store refuses
// data of a later one.
const Format = 1

// Store is durable storage for records.
type Store interface {
	// Load returns every record.
	Load(ctx context.Context) ([]*storev1.Record, error)
	// Commit makes the writes in order, all or none. Once it has returned nil
	// they survive a crash or a power cut.
	Commit(ctx context.Context, writes []Write) error
}

// Write puts a record in place of any with the same key, or deletes that one.
type Write struct {
	Record *storev1.Record
	Delete bool
}

// Key returns the name under which a record is kept. It is a stored format.
func Key(r *storev1.Record) string {
	switch kind := r.GetKind().(type) {
	case *storev1.Record_Cluster:
		return "cluster/" + kind.Cluster.GetName()
	case *storev1.Record_Claim:
		key := kind.Claim.GetKey()
		return "claim/" + key.GetCluster() + "/" + key.GetNamespace() + "/" + key.GetName()
	case *storev1.Record_Lb:
		return "lb/" + kind.Lb.GetName()
	case *storev1.Record_Secret:
		return "secret/" + kind.Secret.GetShareTag()
	case *storev1.Record_Token:
		return "token/" + kind.Token.GetInfo().GetId()
	}
	return "deployment"
}
