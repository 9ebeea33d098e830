package backup

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store"
)

// ErrNotEmpty is the error of a restore over existing records.
var ErrNotEmpty = errors.New("it already has records, and a restore never overwrites")

// Summary counts what a restore stored.
type Summary struct {
	Clusters, Claims, LBs, Tokens int
	// Dropped names the LBs that were being deleted, and were left out.
	Dropped []string
}

// Deployment returns the name of the deployment that the records belong to.
func Deployment(records []*storev1.Record) string {
	for _, record := range records {
		if d := record.GetDeployment(); d != nil {
			return d.GetName()
		}
	}
	return ""
}

// Restore commits a backup's records to an empty store, all or none.
//
// AWS may have moved on since the backup, so nothing in it may cause a deletion
// or undo a later change. Claims are marked for the engine to confirm, and
// deletions that were under way are forgotten: their ELBs may be in use again.
func Restore(ctx context.Context, s store.Store, records []*storev1.Record) (Summary, error) {
	if existing, err := s.Load(ctx); err != nil {
		return Summary{}, err
	} else if len(existing) > 0 {
		return Summary{}, ErrNotEmpty
	}

	tagsInUse := map[string]bool{}
	for _, record := range records {
		if lb := record.GetLb(); isWanted(lb) {
			tagsInUse[lb.GetShareTag()] = true
		}
		tagsInUse[record.GetClaim().GetShareTag()] = true
	}

	var summary Summary
	var writes []store.Write
	for _, record := range records {
		record = proto.CloneOf(record)
		switch kind := record.GetKind().(type) {
		case *storev1.Record_Cluster:
			kind.Cluster.Restored = true
			summary.Clusters++
		case *storev1.Record_Token:
			summary.Tokens++
		case *storev1.Record_Claim:
			kind.Claim.Restored = true
			summary.Claims++
		case *storev1.Record_Lb:
			if !isWanted(kind.Lb) {
				if !kind.Lb.GetGone() {
					summary.Dropped = append(summary.Dropped, kind.Lb.GetName())
				}
				continue
			}
			kind.Lb.Leaving, kind.Lb.Doomed = nil, false
			summary.LBs++
		case *storev1.Record_Secret:
			if !tagsInUse[kind.Secret.GetShareTag()] {
				continue // it would go with its LB, and so never
			}
		}
		writes = append(writes, store.Write{Record: record})
	}
	return summary, s.Commit(ctx, writes)
}

func isWanted(lb *storev1.LB) bool { return lb.GetOwnerCount() > 0 || lb.GetAgreed().GetRetain() }
