// Package store says how lbaas keeps its records. The engine holds its state in
// memory: a Store loads it once, and then only commits changes.
package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// Format is the version of the records' layout and meaning. A Store refuses
// data of a later one.
const Format = 1

// CheckFormat returns an error unless this release reads data marked as found.
func CheckFormat(found string) error {
	switch n, err := strconv.Atoi(found); {
	case err != nil || n < 1:
		return fmt.Errorf("its format is %.20q, which no release of lbaas writes", found)
	case n > Format:
		return fmt.Errorf("its format is %q, and this release reads up to %d; use the release that wrote it, or a later one", found, Format)
	}
	return nil
}

// Store is durable storage for records. It is safe for concurrent use.
type Store interface {
	// Load returns every record, as they stood between two commits.
	Load(ctx context.Context) ([]*storev1.Record, error)
	// Commit makes the writes in order, all or none. Once it has returned nil
	// they survive a crash or a power cut. After an error, either may be the case.
	Commit(ctx context.Context, writes []Write) error
}

// Write puts a record in place of any with the same key, or deletes that one.
type Write struct {
	Record *storev1.Record
	Delete bool
}

// Value returns the bytes to keep under the record's key: none for a deletion.
func (w Write) Value() ([]byte, error) {
	switch {
	case w.Record.GetKind() == nil:
		return nil, errors.New("a record of no kind has no key")
	case w.Delete:
		return nil, nil
	}
	return proto.Marshal(w.Record)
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
		return path.Join("lb", scopeKey(kind.Lb.GetScope()), kind.Lb.GetName())
	case *storev1.Record_Site:
		return "site/" + scopeKey(kind.Site.GetScope())
	case *storev1.Record_Secret:
		return "secret/" + kind.Secret.GetShareTag()
	case *storev1.Record_Token:
		return "token/" + kind.Token.GetInfo().GetId()
	}
	return "deployment"
}

func scopeKey(s *lbaasv1.Scope) string { return path.Join(s.GetAccount(), s.GetRegion(), s.GetVpc()) }
