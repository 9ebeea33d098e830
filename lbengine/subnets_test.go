package lbengine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// addFirstSubnet adds a public, tagged subnet in the first zone, whose id sorts
// before any other.
func (f *fixture) addFirstSubnet(freeAddresses int32) {
	f.aws.AddSubnet(sandbox.Subnet{
		ID: "subnet-00000000000000000", Public: true, FreeAddresses: freeAddresses, Tags: map[string]string{"kubernetes.io/role/elb": "1"},
	})
}

func (f *fixture) editSubnets(edit func(*sandbox.Subnet)) {
	f.aws.Edit(func(s *sandbox.State) {
		for subnet := range maps.Values(s.Subnets) {
			edit(subnet)
		}
	})
}

func TestTheSchemeDecidesTheSubnets(t *testing.T) {
	for name, edit := range map[string]func(*sandbox.Subnet){
		"by role tags":    func(*sandbox.Subnet) {},
		"by routes alone": func(s *sandbox.Subnet) { s.Tags = nil },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.editSubnets(edit)
				f.aws.AddSubnet(sandbox.Subnet{Zone: "us-east-1-bos-1a", Public: true}) // a Local Zone
				for _, main := range []string{"private", "public"} {
					f.aws.Edit(func(s *sandbox.State) { s.VPCs[sandbox.VPC].PublicMainTable = main == "public" })
					f.sweep()
					public := f.elb(f.ensure(web("blue").named("web-"+main).with("internal", "false")))
					private := f.elb(f.ensure(web("blue").named("admin-"+main).with("scheme", "internal")))
					equal(f, "schemes", []string{public.Scheme, private.Scheme}, []string{"internet-facing", "internal"})
					equal(f, "public subnets", public.Subnets, model.Union(sandbox.PublicSubnets()))
					equal(f, "private subnets", private.Subnets, model.Union(sandbox.PrivateSubnets()))
				}
			})
		})
	}
}

func TestAFullSubnetIsPassedOverAndMovesNoLiveELB(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.addFirstSubnet(3)
		f.sweep()
		equal(f, "subnets", f.elb(f.ensure(web("blue"))).Subnets, model.Union(sandbox.PublicSubnets()))

		f.editSubnets(func(s *sandbox.Subnet) { s.FreeAddresses = 3 })
		equal(f, "writes", f.writes(f.sweep), nil)
		f.refused(web("green"), model.Conflict, sandbox.PublicSubnets()[0], "8 free addresses")
		equal(f, "an edit of the live one", f.ensure(web("blue").ports(81, 30081)).State, ready)
	})
}

func TestALiveELBStaysInItsSubnetsAndSpreadsToANewZone(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue"))
		f.editSubnets(func(s *sandbox.Subnet) { s.Tags = nil })
		f.addFirstSubnet(250)
		fourth := f.aws.AddSubnet(sandbox.Subnet{Zone: "us-east-1d", Public: true, Tags: map[string]string{"kubernetes.io/role/elb": ""}})
		equal(f, "writes", f.writes(func() { f.restart(); f.sweep() }), []string{"AttachLoadBalancerToSubnets"})
		equal(f, "subnets", f.elb(lb).Subnets, model.Union(sandbox.PublicSubnets(), []string{fourth}))
	})
}

func TestSubnetsAreAttachedFirstAndSwappedOneZoneAtATime(t *testing.T) {
	scenario(t, func(f *fixture) {
		old := sandbox.PublicSubnets()
		next := model.Map([]string{"a", "b", "c"}, func(zone string) string {
			return f.aws.AddSubnet(sandbox.Subnet{Zone: sandbox.Region + zone, Public: true})
		})
		in := func(subnets []string) claim { return web("blue").with("subnets", strings.Join(subnets, ",")) }
		lb := f.ensure(in(old))
		f.slow("AttachLoadBalancerToSubnets")
		for _, move := range []struct {
			to     []string
			fewest int
		}{{next, 2}, {next[:2], 2}, {next[1:], 2}, {next[:1], 1}, {old[:1], 1}} {
			f.throughout("the ELB has enough subnets", func(s sandbox.State) bool { return len(s.ELBs[lb.AwsName].Subnets) >= move.fewest },
				func() { f.ensure(in(move.to)) })
			equal(f, "subnets", f.elb(lb).Subnets, model.Union(move.to))
		}
		f.wantState(in(old), ready, "no subnet in their zone", sandbox.Nodes("blue")[1])
		equal(f, "with no annotation", f.elb(f.ensure(web("blue"))).Subnets, model.Union(old))
	})
}

func TestNamedSubnetsAreCheckedAgainstAWSAsItIsNow(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue").with("subnets", "edge")
		f.refused(c, model.Conflict, `0 subnets`, `"edge"`)
		id := f.aws.AddSubnet(sandbox.Subnet{Public: true, Tags: map[string]string{"Name": "edge"}})
		equal(f, "subnets", f.elb(f.ensure(c)).Subnets, []string{id})
		f.refused(c.with("subnets", "edge,"+sandbox.PublicSubnets()[0]), model.Conflict, "one per zone")
	})
}

func TestAVPCWithNoPublicSubnetSaysWhatToTag(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.aws.Edit(func(s *sandbox.State) {
			maps.DeleteFunc(s.Subnets, func(id string, _ *sandbox.Subnet) bool { return slices.Contains(sandbox.PublicSubnets(), id) })
		})
		f.sweep()
		f.refused(web("blue"), model.Conflict, "kubernetes.io/role/elb")
	})
}
