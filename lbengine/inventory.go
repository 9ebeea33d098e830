package lbengine

import (
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// inventory is what the sweep knows of the VPC's ELBs, in the store or not. With
// it, a claim whose record was lost finds its ELB instead of making a second.
type inventory struct {
	byOwner map[string]model.Locator // by owner tag
	orphans map[string]model.ELB     // ours by their tags, but not in the store
	blind   error                    // why no sweep has succeeded yet
}

func (v *inventory) add(elb model.ELB, orphan bool) {
	if orphan {
		v.orphans[elb.Name] = elb
	}
	for _, tag := range elb.Tags.Owners() {
		v.byOwner[tag] = elb.Locator()
	}
}

// takeInventory needs s.mu.
func (s *site) takeInventory(survey cloud.Survey) {
	known := s.inventory.orphans
	s.inventory.byOwner, s.inventory.orphans = map[string]model.Locator{}, map[string]model.ELB{}
	for name, elb := range survey.ELBs {
		orphan := s.isStranger(name) && s.cloud.Deployment.Made(elb.Tags)
		s.inventory.add(*elb, orphan)
		if orphan && !known[name].Exists() {
			s.log.Warn("an ELB of this deployment has no claim; it is kept, and an owner that ensures it again gets it back", "lb", name)
		}
	}
}
