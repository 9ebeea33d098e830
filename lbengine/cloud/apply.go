package cloud

import (
	"context"
	"fmt"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Apply makes one change to an ELB, as it was last seen, or to its groups. It
// returns the change as it took effect, with the names that AWS chose. Beside an
// error, it returns the part that succeeded, or nil.
func (c *Cloud) Apply(ctx context.Context, e model.ELB, change model.Change) (model.Change, error) {
	done, err := c.apply(ctx, e, change)
	if is("SubnetNotFound", "InvalidSubnet")(err) {
		c.RecheckSubnets()
	} else if is(invalidGroup)(err) {
		c.groups.clear()
	}
	return done, explain(err)
}

func (c *Cloud) apply(ctx context.Context, e model.ELB, change model.Change) (_ model.Change, err error) {
	switch change := change.(type) {
	case model.CreateFrontGroup:
		change.Group, err = c.CreateGroup(ctx, change.Group.Name, "Admits the clients of load balancer "+e.Name, change.Group.Tags)
		return model.Whole(change, err)
	case model.Grant:
		return model.Whole(change, c.Grant(ctx, change.Group, change.Rules...))
	case model.Revoke:
		return model.Whole(change, c.Revoke(ctx, change.Group, change.Rules...))
	case model.OpenNodes:
		return model.Whole(change, c.Grant(ctx, change.NodeGroup, change.Rules...))
	case model.CloseNodes:
		return model.Whole(change, c.Revoke(ctx, change.NodeGroup, change.Rules...))
	case model.TagGroup:
		return model.Whole(change, c.tagGroup(ctx, change.Group, change.Tags))
	case model.AdoptGroup:
		return model.Whole(change, c.tagGroup(ctx, change.Group, model.Tags{model.DeploymentTag: string(change.Deployment)}))
	case model.UntagGroup:
		return model.Whole(change, c.untagGroup(ctx, change))
	}
	if e.NLB {
		return c.applyToNLB(ctx, e, change)
	}
	return c.applyToClassic(ctx, e.Name, change)
}

// accepted returns the members that were registered. It notes the instances that
// the ELB refuses, which EC2 may still show as running, so that the next plan
// leaves them out.
func accepted[T any](c *Cloud, members []T, errs []error, instance func(T) string) (in []T) {
	for i, member := range members {
		if id := instance(member); errs[i] == nil {
			in = append(in, member)
		} else if is(invalidInstance, invalidTarget)(errs[i]) {
			c.instances.put(id, instanceEntry(model.Instance{ID: id, State: "refused by the ELB"}))
		}
	}
	return in
}

func freedPort(lb string, port int32) string { return fmt.Sprint(lb, " freed port ", port) }

// youngGroups goes by the message too: the catch-all code is also the lasting
// answer to much else, and each try at a create spends a scarce token.
func youngGroups(ids []string) excuse {
	return excuse{func(err error) bool {
		return is(invalidGroup)(err) || is(invalidRequest)(err) && strings.Contains(strings.ToLower(err.Error()), "group")
	}, ids}
}
