package plan

import (
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

func (p *planner) groupTags() model.Tags {
	return p.want.Tags.With(model.Tags{model.DeploymentTag: string(p.want.Deployment)})
}

func (p *planner) elbTags() model.Tags {
	tags := model.Tags{}
	if !p.want.Guest {
		tags = p.groupTags()
		if p.want.ShareTag != "" {
			tags[model.ShareTag] = p.want.ShareTag
		}
	}
	for _, owner := range p.want.Owners {
		tags[p.want.Deployment.OwnerTag(owner)] = owner.String()
	}
	return tags
}

// tags leaves other people's tags alone. An owner's tag outlasts its instances
// and records, so that even a lost store leaves none of them unaccounted for.
func (p *planner) tags(left Steps) {
	have := p.Result.ELB.Tags
	set, drop := diffTags(p.elbTags(), have, p.ourKeys(have))
	var room Steps
	if drop != nil {
		room = p.add(model.RemoveTags{Keys: drop})
	}
	if set != nil {
		p.addStep(Step{Change: model.AddTags{Tags: set}, After: room})
	}
	leavers := model.Common(have.Keys(), model.Map(p.want.Leaving, p.want.Deployment.OwnerTag))
	if leavers != nil && !p.was.SlotsUnknown {
		p.add(model.RemoveTags{Keys: leavers}, left)
	}
}

// ourKeys returns the keys that lbaas may remove from the ELB or a target group.
func (p *planner) ourKeys(have model.Tags) []string {
	if p.want.Guest {
		return nil
	}
	ours := model.Union(p.want.Footprint.TagKeys, []string{model.ShareTag})
	if p.want.ShareTag != "" {
		// Tools that tear a cluster down delete all that has its tag.
		ours = model.Union(ours, have.ClusterKeys())
	}
	return ours
}

func (p *planner) tagTargetGroup(group model.TargetGroup) {
	set, drop := diffTags(p.groupTags(), group.Tags, p.ourKeys(group.Tags))
	if set != nil {
		p.add(model.TagTargetGroup{Group: group.Name, Tags: set})
	}
	if drop != nil {
		p.add(model.UntagTargetGroup{Group: group.Name, Keys: drop})
	}
}

// leftoverKeys returns the tags that a new LB finds on the front group of an
// earlier one with its name.
func (p *planner) leftoverKeys() []string {
	if p.was.ELB.Exists() || p.want.Footprint.Addresses != nil {
		return nil
	}
	return model.Filter(p.was.Front.Tags.Keys(), func(key string) bool { return key != model.DeploymentTag && !strings.HasPrefix(key, "aws:") })
}

func (p *planner) tagFrontGroup() {
	front := p.Result.Front
	set, drop := diffTags(p.groupTags(), front.Tags, model.Union(p.want.Footprint.TagKeys, p.leftoverKeys()))
	if set != nil {
		p.add(model.TagGroup{Group: front.ID, Tags: set})
	}
	if drop != nil {
		p.add(model.UntagGroup{Group: front.ID, Keys: drop})
	}
}

// diffTags returns the tags to set, and those of our keys to drop.
func diffTags(want, have model.Tags, ours []string) (set model.Tags, drop []string) {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			set = set.With(model.Tags{key: value})
		}
	}
	return set, model.Without(model.Common(have.Keys(), ours), want.Keys())
}
