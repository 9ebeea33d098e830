package lbengine_test

import (
	"slices"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// coreWrites are the statements that every deployment keeps.
var coreWrites = []string{"Create", "CreateInVPC", "TagNewGroups", "TagNewELBs", "EditOwn", "NodeGroups", "Aliases"}

// withStatements fails the test at any write that takes more than the core and these.
func (f *fixture) withStatements(more ...string) {
	f.underPolicy(func(r iamRequest) { f.Errorf("the policy denies %v", r) }, slices.Concat(coreWrites, more)...)
}

func TestTheCoreOfThePolicyCoversAClaimsLife(t *testing.T) {
	for kind, annotations := range map[string][]string{"classic": nil, "nlb": {"type", "nlb"}} {
		t.Run(kind, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.withStatements()
				first := shared("blue").with(annotations...).with("hostname", "shop.example.com", "additional-resource-tags", "team=shop")
				f.ensure(first)
				f.ensure(shared("blue").with(annotations...).ports(443, 30443).from("203.0.113.0/24").on(nodes("blue")[0]).with(
					"ssl-cert", sandbox.Certificate, "proxy-protocol", "*", "healthcheck-interval", "30",
					"cross-zone-load-balancing-enabled", "true", "subnets", sandbox.PublicSubnets()[0]))
				f.ensure(first)
				f.delete(first)
				f.wantNothingLeft()
			})
		})
	}
}

func TestThePolicyCoversAdoption(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.withStatements("AdoptELBs", "AdoptGroups")
		f.servedELB(nil)
		f.ensure(served())
		f.delete(served())
		f.wantNothingLeft()
	})
}

func TestThePolicyCoversAGuest(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.withStatements("ShareExternalELBs", "GuestOnELBs", "GuestTags")
		legacy := f.handMadeELB()
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs[legacy.AwsName].Tags, model.ShareTag) })
		_, err := f.engine.ShareELB(f.Context(), refOf(legacy), aSecret)
		f.check(err)
		equal(f, "address", f.ensure(shared("blue")).DnsName, legacy.DnsName)
		f.delete(shared("blue"))
	})
}

func TestThePolicyCoversPuttingTheTagBack(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.withStatements("TakeOver")
		lb := f.ensure(web("blue"))
		f.aws.Edit(func(s *sandbox.State) { delete(s.ELBs[lb.AwsName].Tags, model.DeploymentTag) })
		f.sweep()
		equal(f, "the tag", f.elb(lb).Tags[model.DeploymentTag], "lbaas")
	})
}

func TestTheCoreOfThePolicyReachesNobodyElsesELB(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.underPolicy(func(iamRequest) {}, coreWrites...)
		theirs := f.servedELB(nil)
		before := f.elb(theirs)
		f.unfulfilled(served(), model.Conflict, "AccessDenied")
		equal(f, "the ELB", f.elb(theirs), before)
	})
}
