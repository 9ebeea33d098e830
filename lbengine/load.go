package lbengine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/nodeaccess"
	"github.com/lbaas-project/lbaas/lbengine/share"
	"github.com/lbaas-project/lbaas/store"
)

// load fills the ledger. A store belongs to one deployment with one scope of its
// own: used anywhere else, it would have every LB look lost and be made again.
func (e *Engine) load(ctx context.Context, from store.Store) error {
	records, err := from.Load(ctx)
	if err != nil {
		return err
	}
	l, deployment := e.ledger, e.home.cloud.Deployment
	here := &storev1.Deployment{Name: string(deployment), Scope: scopeProto(l.own)}
	if !slices.ContainsFunc(records, func(r *storev1.Record) bool { return r.GetDeployment() != nil }) {
		l.staged = []store.Write{{Record: &storev1.Record{Kind: &storev1.Record_Deployment{Deployment: here}}}}
	}

	var lbs []*storev1.LB
	var claims []model.Claim
	for _, record := range records {
		switch kind := record.GetKind().(type) {
		case *storev1.Record_Deployment:
			if there := kind.Deployment; !proto.Equal(there, here) {
				return fmt.Errorf("it belongs to deployment %q in %s, not %q in %s; check the credentials, the region, --vpc and --deployment, or use another data directory",
					there.GetName(), scopeOf(there.GetScope()), deployment, l.own)
			}
		case *storev1.Record_Site:
			s := e.home
			if scope := scopeOf(kind.Site.GetScope()); scope != l.own {
				s = e.newSite(s.cloud.In(scope, model.Role{}))
			}
			s.use(accessOf(kind.Site.GetAccess()))
		case *storev1.Record_Cluster:
			l.clusters[kind.Cluster.GetName()] = clusterOf(kind.Cluster)
		case *storev1.Record_Claim:
			claim, err := claimOf(kind.Claim)
			if err != nil {
				return fmt.Errorf("%s is damaged: %w", store.Key(record), err)
			}
			claims, l.revision = append(claims, claim), max(l.revision, claim.Revision)
		case *storev1.Record_Lb:
			lbs = append(lbs, kind.Lb)
		case *storev1.Record_Secret:
			s := secret{tag: kind.Secret.GetShareTag(), dnsTag: kind.Secret.GetDnsTag()}
			copy(s.digest[:], kind.Secret.GetDigest())
			l.indexSecret(s)
		}
	}
	for name, cluster := range l.clusters {
		if l.site(cluster.Scope) == nil {
			return fmt.Errorf("cluster/%s is damaged: it names site/%s, which is missing", name, cluster.Scope)
		}
	}
	if err := e.loadLBs(ctx, lbs, claims); err != nil {
		return err
	}
	return l.commit().Wait(ctx)
}

func (e *Engine) loadLBs(ctx context.Context, records []*storev1.LB, all []model.Claim) error {
	type address struct {
		scope model.Scope
		name  string
	}
	claims := map[address][]model.Claim{}
	for _, claim := range all {
		at := address{e.ledger.clusters[claim.Key.Cluster].Scope, claim.LB}
		claims[at] = append(claims[at], claim)
	}
	for _, record := range records {
		lb, err := lbOf(record)
		at := address{scopeOf(record.GetScope()), lb.Name}
		s, owners := e.ledger.site(at.scope), claims[at]
		switch {
		case s == nil:
			err = fmt.Errorf("it names site/%s, which is missing", at.scope)
		case len(owners) != int(record.GetOwnerCount()):
			err = fmt.Errorf("it counts %d owners, but %d claims name it", record.GetOwnerCount(), len(owners))
		}
		if err != nil {
			return fmt.Errorf("lb/%s is damaged: %w", lb.Name, err)
		}
		if delete(claims, at); record.GetGone() {
			s.deleted[lb.Name] = time.Now()
			continue
		}
		slices.SortFunc(owners, func(a, b model.Claim) int { return a.Key.Compare(b.Key) })
		party := share.Party{LB: lb, Scope: s.scope, Deployment: s.cloud.Deployment, Claims: owners}
		e.ledger.index(&balancer{site: s, snapshot: snapshot{Party: party, pending: true}})
		// Until its worker knows better, an LB may need either group.
		if err := s.nodes.Reserve(ctx, nodeaccess.Need{LB: lb.Name, FrontGroup: true}); err != nil {
			return err
		}
	}
	for at, owners := range claims {
		return fmt.Errorf("claim/%s is damaged: it names lb/%s, which is missing", owners[0].Key, at.name)
	}
	return nil
}
