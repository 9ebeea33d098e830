package lbengine

import (
	"slices"

	"google.golang.org/protobuf/proto"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// view returns the LB as a claim, or a claim's tombstone, sees it.
func (s snapshot) view(key model.ClaimKey) *lbaasv1.LB {
	claim, live := s.Claim(key)
	settings, problems := claim.Spec, s.problemsOf(claim)
	settings.Config = s.Agreed
	if live {
		settings.Config = s.Terms(claim.Spec.Config, s.roster.guest)
	}
	held := live && !claim.Spec.Config.Equal(settings.Config)
	if held {
		problems.Addf(model.Warning, "settings", "the change is held until the other owners make it too")
	}
	if s.roster.anyTagOnly || s.Restored() && !claim.Restored {
		problems.Addf(model.Warning, "owners", "some are known only from the ELB's tags or from a backup, so lbaas changes only this claim's instances and hostnames")
	}
	lb := &lbaasv1.LB{
		Cluster:          key.Cluster,
		Namespace:        key.Namespace,
		Name:             key.Name,
		Uid:              claim.UID,
		Restored:         claim.Restored,
		ClusterUid:       claim.ClusterUID,
		Etag:             etagOf(claim),
		AwsName:          s.Name,
		Scope:            scopeProto(s.Scope),
		Hostnames:        s.hostnames,
		Owners:           s.roster.list,
		InstanceIds:      s.ELB.Instances,
		Settings:         settings.Settings(),
		ShareTag:         s.Agreed.ShareTag,
		SubnetIds:        s.ELB.Subnets,
		SecurityGroupIds: model.Without(s.ELB.Groups, []string{model.NewFrontGroup, model.NewBackendGroup}),
		Problems: model.Map(problems, func(p model.Problem) *lbaasv1.Problem {
			return &lbaasv1.Problem{Subject: p.Subject, Message: p.Message, Warning: p.Kind == model.Warning}
		}),
	}
	lb.OwnerCount = int32(len(lb.Owners))
	if s.ELB.DNSName != model.NewAddress {
		lb.DnsName = s.ELB.DNSName
	}
	lb.State = s.stateOf(claim, live, held)
	return lb
}

func (s snapshot) stateOf(claim model.Claim, live, held bool) lbaasv1.State {
	switch {
	case !live:
		return lbaasv1.State_STATE_DELETING
	case s.pending:
		return lbaasv1.State_STATE_PENDING
	case s.Paused || claim.Restored:
		return lbaasv1.State_STATE_PAUSED
	case !s.ELB.Exists():
		return lbaasv1.State_STATE_FAILED
	case s.problemsOf(claim).Err() != nil:
		return lbaasv1.State_STATE_DEGRADED
	case held:
		return lbaasv1.State_STATE_HELD
	default:
		return lbaasv1.State_STATE_READY
	}
}

// roster is the part of a view that is the same for all of an LB's claims. Views
// share it, so it is never written to.
type roster struct {
	list              []*lbaasv1.Owner
	guest, anyTagOnly bool
}

func rosterOf(party share.Party) roster {
	list := model.Map(party.Standings(), func(s share.Standing) *lbaasv1.Owner {
		return &lbaasv1.Owner{
			Claim:       s.Key.String(),
			Serving:     s.Serving(),
			Drained:     s.Drained,
			Differences: model.Map(share.Differences(s.Spec.Config, s.Terms), share.Difference.Proto),
		}
	})
	tagOnly := party.TagOnly()
	for _, name := range tagOnly {
		list = append(list, &lbaasv1.Owner{Claim: name, TagOnly: true, Serving: true})
	}
	return roster{list, party.Guest(), tagOnly != nil}
}

// problemsOf leaves out the problems with other owners' hostnames and instances.
func (s snapshot) problemsOf(claim model.Claim) model.Problems {
	return model.Filter(s.problems, func(p model.Problem) bool {
		switch {
		case p.Hostname != "":
			return slices.Contains(claim.Spec.Hostnames, p.Hostname)
		case p.Subject == allHostnames:
			return claim.Spec.Hostnames != nil || claim.LB == "" // a tombstone may have had some
		}
		return p.Cluster == "" || p.Cluster == claim.Key.Cluster
	})
}

// looksLike reports whether a pass has left every view of an LB as it was.
func (s snapshot) looksLike(o snapshot) bool {
	keys := slices.Concat(s.Keys(), s.Leaving)
	return slices.Equal(keys, slices.Concat(o.Keys(), o.Leaving)) &&
		!slices.ContainsFunc(keys, func(key model.ClaimKey) bool { return !proto.Equal(s.view(key), o.view(key)) })
}

var actions = map[model.Action]lbaasv1.Change_Action{
	model.Add:    lbaasv1.Change_ACTION_ADD,
	model.Update: lbaasv1.Change_ACTION_UPDATE,
	model.Remove: lbaasv1.Change_ACTION_REMOVE,
}

func changeProtos(changes []model.Summary) []*lbaasv1.Change {
	return model.Map(changes, func(s model.Summary) *lbaasv1.Change {
		return &lbaasv1.Change{Action: actions[s.Action], Subject: s.Subject, Detail: s.Detail}
	})
}
