package lbengine

import (
	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

func scopeOf(s *lbaasv1.Scope) model.Scope {
	return model.Scope{Account: s.GetAccount(), Region: s.GetRegion(), VPC: s.GetVpc()}
}

func siteRecord(scope model.Scope, a model.Access) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Site{Site: &storev1.Site{Scope: scopeProto(scope), Access: &lbaasv1.Access{
		RoleArn: a.Role.ARN, ExternalId: string(a.Role.ExternalID), DnsRoleArn: a.DNSRole.ARN, DnsExternalId: string(a.DNSRole.ExternalID),
	}}}}
}

func accessOf(a *lbaasv1.Access) model.Access {
	return model.Access{
		Role:    model.Role{ARN: a.GetRoleArn(), ExternalID: model.Secret(a.GetExternalId())},
		DNSRole: model.Role{ARN: a.GetDnsRoleArn(), ExternalID: model.Secret(a.GetDnsExternalId())},
	}
}

func scopeProto(s model.Scope) *lbaasv1.Scope {
	if s == (model.Scope{}) {
		return nil
	}
	return &lbaasv1.Scope{Account: s.Account, Region: s.Region, Vpc: s.VPC}
}

func clusterRecord(c model.Cluster) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Cluster{Cluster: &storev1.Cluster{
		Name:             c.Name,
		Scope:            scopeProto(c.Scope),
		DnsSuffixes:      c.DNSSuffixes,
		ElbSecurityGroup: c.ELBSecurityGroup,
		Uid:              c.UID,
		FormerUid:        c.FormerUID,
		Restored:         c.Restored,
		Confined:         c.Confined,
		Allowance:        allowanceProto(c.Allowance),
		ServiceAccount:   serviceAccountProto(c.ServiceAccount),
		Drained:          c.Drained,
		Nodes:            model.Map(c.Nodes, func(n model.Node) *lbaasv1.Node { return &lbaasv1.Node{InstanceId: n.InstanceID, Labels: n.Labels} }),
	}}}
}

func allowanceProto(a model.Allowance) *lbaasv1.Allowance {
	return &lbaasv1.Allowance{MaxLbs: a.MaxLBs, CertificateArns: a.Certificates, SecurityGroups: a.SecurityGroups}
}

func serviceAccountProto(sa model.ServiceAccount) *lbaasv1.ServiceAccount {
	if sa == (model.ServiceAccount{}) {
		return nil
	}
	return &lbaasv1.ServiceAccount{Issuer: sa.Issuer, Audience: sa.Audience, Subject: sa.Subject, Jwks: sa.JWKS}
}

func clusterOf(r *storev1.Cluster) model.Cluster {
	a, sa := r.GetAllowance(), r.GetServiceAccount()
	return model.Cluster{
		Name:             r.GetName(),
		Scope:            scopeOf(r.GetScope()),
		DNSSuffixes:      r.GetDnsSuffixes(),
		ELBSecurityGroup: r.GetElbSecurityGroup(),
		UID:              r.GetUid(),
		FormerUID:        r.GetFormerUid(),
		Restored:         r.GetRestored(),
		Confined:         r.GetConfined(),
		Allowance:        model.Allowance{MaxLBs: a.GetMaxLbs(), Certificates: a.GetCertificateArns(), SecurityGroups: a.GetSecurityGroups()},
		ServiceAccount:   model.ServiceAccount{Issuer: sa.GetIssuer(), Audience: sa.GetAudience(), Subject: sa.GetSubject(), JWKS: sa.GetJwks()},
		Drained:          r.GetDrained(),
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
		Key:                 keyRecord(c.Key),
		Uid:                 c.UID,
		Revision:            c.Revision,
		Lb:                  c.LB,
		Settings:            c.Spec.Settings(),
		ShareTag:            c.Spec.ShareTag,
		InstanceIds:         c.Spec.InstanceIDs,
		HealthCheckNodePort: c.HealthCheckNodePort,
		ClusterUid:          c.ClusterUID,
		Drained:             c.Drained,
		Unbound:             c.Unbound,
		Evicted:             c.Evicted,
		Confined:            c.Confined,
		Restored:            c.Restored,
	}}}
}

func claimOf(r *storev1.Claim) (model.Claim, error) {
	spec, err := model.SpecOf(r.GetSettings())
	spec.ShareTag, spec.InstanceIDs = r.GetShareTag(), r.GetInstanceIds()
	return model.Claim{
		Caller:              model.Caller{Key: keyOf(r.GetKey()), UID: r.GetUid(), ClusterUID: r.GetClusterUid(), Confined: r.GetConfined()},
		Revision:            r.GetRevision(),
		LB:                  r.GetLb(),
		Spec:                spec,
		HealthCheckNodePort: r.GetHealthCheckNodePort(),
		Drained:             r.GetDrained(),
		Unbound:             r.GetUnbound(),
		Evicted:             r.GetEvicted(),
		Restored:            r.GetRestored(),
	}, err
}

func lbRecord(scope model.Scope, p share.Party) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Lb{Lb: &storev1.LB{
		Name:        p.Name,
		Scope:       scopeProto(scope),
		Agreed:      model.Spec{Config: p.Agreed}.Settings(),
		ShareTag:    p.Agreed.ShareTag,
		OwnerCount:  int32(len(p.Claims)),
		Leaving:     model.Map(p.Leaving, keyRecord),
		External:    p.External,
		Doomed:      p.Doomed,
		Paused:      p.Paused,
		Unagreed:    p.Unagreed,
		LastCluster: p.LastCluster,
		Settled:     p.Settled,
		Footprint: &storev1.Footprint{
			Addresses: p.Footprint.Addresses,
			Records: model.Map(p.Footprint.Records, func(n model.RecordName) *storev1.RecordName {
				return &storev1.RecordName{ZoneId: n.ZoneID, Name: n.Name}
			}),
			TagKeys:      p.Footprint.TagKeys,
			InstanceIds:  p.Footprint.Instances,
			Targets:      model.Map(p.Footprint.Targets, func(t model.Target) *storev1.Target { return &storev1.Target{InstanceId: t.Instance, Port: t.Port} }),
			SubnetIds:    p.Footprint.Subnets,
			TargetGroups: p.Footprint.TargetGroups,
			Replaced:     model.Map(p.Footprint.Replaced, model.Listener.Proto),
		},
		Rejections: model.Map(p.Rejections, func(r model.Rejection) *storev1.Rejection {
			return &storev1.Rejection{Wanted: r.Wanted.Proto(), Kept: r.Kept.Proto(), Cause: r.Cause}
		}),
		Inherited: model.Map(p.Inherited, func(h model.Inheritance) *storev1.Inheritance {
			return &storev1.Inheritance{Asked: h.Asked.Proto(), Kept: h.Kept.Proto()}
		}),
	}}}
}

func goneRecord(scope model.Scope, name string) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Lb{Lb: &storev1.LB{Scope: scopeProto(scope), Name: name, Gone: true}}}
}

func lbOf(r *storev1.LB) (model.LB, error) {
	agreed, err := model.SpecOf(r.GetAgreed())
	agreed.ShareTag = r.GetShareTag()
	footprint := r.GetFootprint()
	return model.LB{
		Name:        r.GetName(),
		Agreed:      agreed.Config,
		Leaving:     model.Map(r.GetLeaving(), keyOf),
		External:    r.GetExternal(),
		Doomed:      r.GetDoomed(),
		Paused:      r.GetPaused(),
		Unagreed:    r.GetUnagreed(),
		LastCluster: r.GetLastCluster(),
		Settled:     r.GetSettled(),
		Footprint: model.Footprint{
			Addresses: footprint.GetAddresses(),
			Records: model.Map(footprint.GetRecords(), func(n *storev1.RecordName) model.RecordName {
				return model.RecordName{ZoneID: n.GetZoneId(), Name: n.GetName()}
			}),
			TagKeys:   footprint.GetTagKeys(),
			Instances: footprint.GetInstanceIds(),
			Targets: model.Map(footprint.GetTargets(), func(t *storev1.Target) model.Target {
				return model.Target{Instance: t.GetInstanceId(), Port: t.GetPort()}
			}),
			Subnets:      footprint.GetSubnetIds(),
			TargetGroups: footprint.GetTargetGroups(),
			Replaced:     model.Map(footprint.GetReplaced(), model.ListenerOf),
		},
		Rejections: model.Map(r.GetRejections(), func(r *storev1.Rejection) model.Rejection {
			return model.Rejection{Wanted: model.ListenerOf(r.GetWanted()), Kept: model.ListenerOf(r.GetKept()), Cause: r.GetCause(), Lasting: true}
		}),
		Inherited: model.Map(r.GetInherited(), func(h *storev1.Inheritance) model.Inheritance {
			return model.Inheritance{Asked: model.ListenerOf(h.GetAsked()), Kept: model.ListenerOf(h.GetKept())}
		}),
	}, err
}

func secretRecord(s secret) *storev1.Record {
	return &storev1.Record{Kind: &storev1.Record_Secret{Secret: &storev1.Secret{Digest: s.digest[:], ShareTag: s.tag, DnsTag: s.dnsTag}}}
}
