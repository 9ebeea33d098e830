package lbengine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
	"github.com/lbaas-project/lbaas/store"
)

// load fills the ledger. A store belongs to one deployment in one scope: used
// anywhere else, it would have every LB look lost and be made again.
func (l *ledger) load(ctx context.Context, s store.Store, deployment model.Deployment, scope model.Scope) error {
	records, err := s.Load(ctx)
	if err != nil {
		return err
	}
	here := &storev1.Deployment{Name: string(deployment), Scope: scopeProto(scope)}
	if !slices.ContainsFunc(records, func(r *storev1.Record) bool { return r.GetDeployment() != nil }) {
		l.staged = []store.Write{{Record: &storev1.Record{Kind: &storev1.Record_Deployment{Deployment: here}}}}
	}

	var lbs []*storev1.LB
	claims := map[string][]model.Claim{} // by LB
	for _, record := range records {
		switch kind := record.GetKind().(type) {
		case *storev1.Record_Deployment:
			if there := kind.Deployment; !proto.Equal(there, here) {
				s := there.GetScope()
				return fmt.Errorf("it belongs to deployment %q in %s, not %q in %s; check the credentials, the region, --vpc and --deployment, or use another data directory",
					there.GetName(), model.Scope{Account: s.GetAccount(), Region: s.GetRegion(), VPC: s.GetVpc()}, deployment, scope)
			}
		case *storev1.Record_Cluster:
			l.clusters[kind.Cluster.GetName()] = clusterOf(kind.Cluster)
		case *storev1.Record_Claim:
			claim, err := claimOf(kind.Claim)
			if err != nil {
				return fmt.Errorf("%s is damaged: %w", store.Key(record), err)
			}
			claims[claim.LB] = append(claims[claim.LB], claim)
			l.revision = max(l.revision, claim.Revision)
		case *storev1.Record_Lb:
			lbs = append(lbs, kind.Lb)
		case *storev1.Record_Secret:
			s := secret{tag: kind.Secret.GetShareTag()}
			copy(s.digest[:], kind.Secret.GetDigest())
			l.indexSecret(s)
		}
	}
	for _, record := range lbs {
		lb, err := lbOf(record)
		owners := claims[lb.Name]
		if err == nil && len(owners) != int(record.GetOwnerCount()) {
			err = fmt.Errorf("it counts %d owners, but %d claims name it", record.GetOwnerCount(), len(owners))
		}
		if err != nil {
			return fmt.Errorf("lb/%s is damaged: %w", lb.Name, err)
		}
		if delete(claims, lb.Name); record.GetGone() {
			l.deleted[lb.Name] = time.Now()
			continue
		}
		slices.SortFunc(owners, func(a, b model.Claim) int { return a.Key.Compare(b.Key) })
		l.index(&balancer{snapshot: snapshot{Party: share.Party{LB: lb, Deployment: deployment, Claims: owners}, pending: true}})
	}
	for name, owners := range claims {
		return fmt.Errorf("claim/%s is damaged: it names lb/%s, which is missing", owners[0].Key, name)
	}
	return l.commit().Wait(ctx)
}
