package lbengine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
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
	if len(records) == 0 {
		l.staged = []store.Write{{Record: &storev1.Record{Kind: &storev1.Record_Deployment{Deployment: here}}}}
		return l.commit().Wait(ctx)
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
		if delete(claims, lb.Name); lb.Doomed && lb.Leaving == nil {
			l.deleted[lb.Name] = time.Now()
			continue
		}
		slices.SortFunc(owners, func(a, b model.Claim) int { return a.Key.Compare(b.Key) })
		l.index(&balancer{snapshot: snapshot{Party: share.Party{LB: lb, Deployment: deployment, Claims: owners}, pending: true}})
	}
	for name, owners := range claims {
		return fmt.Errorf("claim/%s is damaged: it names lb/%s, which is missing", owners[0].Key, name)
	}
	return nil
}

func scopeProto(s model.Scope) *lbaasv1.Scope {
	return &lbaasv1.Scope{Account: s.Account, Region: s.Region, Vpc: s.VPC}
}

func clusterRecord(c model.Cluster) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Cluster{Cluster: &storev1.Cluster{
		Name:             c.Name,
		DnsSuffixes:      c.DNSSuffixes,
		ElbSecurityGroup: c.ELBSecurityGroup,
		Nodes:            model.Map(c.Nodes, func(n model.Node) *lbaasv1.Node { return &lbaasv1.Node{InstanceId: n.InstanceID, Labels: n.Labels} }),
	}}}
}

func clusterOf(r *storev1.Cluster) model.Cluster {
	return model.Cluster{
		Name:             r.GetName(),
		DNSSuffixes:      r.GetDnsSuffixes(),
		ELBSecurityGroup: r.GetElbSecurityGroup(),
		Nodes: model.Map(r.GetNodes(), func(n *lbaasv1.Node) model.Node {
			return model.Node{InstanceID: n.GetInstanceId(), Labels: n.GetLabels()}
		}),
	}
}

func keyRecord(k model.ClaimKey) *storev1.ClaimKey {
	return &storev1.ClaimKey{Cluster: k.Cluster, Namespace: k.Namespace, Name: k.Name}
}

func keyOf(r *storev1.ClaimKey) model.ClaimKey {
	return model.ClaimKey{Cluster: r.GetCluster(), Namespace: r.GetNamespace(), Name: r.GetName()}
}

func claimRecord(c model.Claim) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Claim{Claim: &storev1.Claim{
		Key:         keyRecord(c.Key),
		Uid:         c.UID,
		Revision:    c.Revision,
		Lb:          c.LB,
		Settings:    c.Spec.Settings(),
		ShareTag:    c.Spec.ShareTag,
		InstanceIds: c.Spec.InstanceIDs,
	}}}
}

func claimOf(r *storev1.Claim) (model.Claim, error) {
	spec, err := model.SpecOf(r.GetSettings())
	spec.ShareTag, spec.InstanceIDs = r.GetShareTag(), r.GetInstanceIds()
	return model.Claim{Key: keyOf(r.GetKey()), UID: r.GetUid(), Revision: r.GetRevision(), LB: r.GetLb(), Spec: spec}, err
}

func lbRecord(p share.Party) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Lb{Lb: &storev1.LB{
		Name:       p.Name,
		Agreed:     model.Spec{Config: p.Agreed}.Settings(),
		ShareTag:   p.Agreed.ShareTag,
		OwnerCount: int32(len(p.Claims)),
		Leaving:    model.Map(p.Leaving, keyRecord),
		External:   p.External,
		Doomed:     p.Doomed,
		Settled:    p.Settled,
		Footprint: &storev1.Footprint{
			Addresses: p.Footprint.Addresses,
			Records: model.Map(p.Footprint.Records, func(n model.RecordName) *storev1.RecordName {
				return &storev1.RecordName{ZoneId: n.ZoneID, Name: n.Name}
			}),
			TagKeys:     p.Footprint.TagKeys,
			InstanceIds: p.Footprint.Instances,
			SubnetIds:   p.Footprint.Subnets,
		},
		Rejections: model.Map(p.Rejections, func(r model.Rejection) *storev1.Rejection {
			return &storev1.Rejection{Wanted: r.Wanted.Proto(), Kept: r.Kept.Proto(), Cause: r.Cause}
		}),
	}}}
}

func lbOf(r *storev1.LB) (model.LB, error) {
	agreed, err := model.SpecOf(r.GetAgreed())
	agreed.ShareTag = r.GetShareTag()
	footprint := r.GetFootprint()
	return model.LB{
		Name:     r.GetName(),
		Agreed:   agreed.Config,
		Leaving:  model.Map(r.GetLeaving(), keyOf),
		External: r.GetExternal(),
		Doomed:   r.GetDoomed(),
		Settled:  r.GetSettled(),
		Footprint: model.Footprint{
			Addresses: footprint.GetAddresses(),
			Records: model.Map(footprint.GetRecords(), func(n *storev1.RecordName) model.RecordName {
				return model.RecordName{ZoneID: n.GetZoneId(), Name: n.GetName()}
			}),
			TagKeys:   footprint.GetTagKeys(),
			Instances: footprint.GetInstanceIds(),
			Subnets:   footprint.GetSubnetIds(),
		},
		Rejections: model.Map(r.GetRejections(), func(r *storev1.Rejection) model.Rejection {
			return model.Rejection{Wanted: model.ListenerOf(r.GetWanted()), Kept: model.ListenerOf(r.GetKept()), Cause: r.GetCause(), Lasting: true}
		}),
	}, err
}

func secretRecord(s secret) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Secret{Secret: &storev1.Secret{Digest: s.digest[:], ShareTag: s.tag}}}
}
