package lbengine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
	"github.com/lbaas-project/lbaas/sandbox"
)

const otherAccount, otherRegion, externalID = "210987654321", "eu-west-1", "an-external-id"

func (f *fixture) tryRegister(cluster string, scope *lbaasv1.Scope, access *lbaasv1.Access) (*lbaasv1.Cluster, error) {
	settings, given, err := spec.Cluster(&lbaasv1.RegisterClusterRequest{Cluster: cluster, Scope: scope, Access: access})
	if err != nil {
		return nil, err
	}
	return f.register(settings, given)
}

func (f *fixture) register(settings model.Cluster, access *model.Access) (*lbaasv1.Cluster, error) {
	registration, err := f.engine.Vet(f.Context(), settings, access)
	if err != nil {
		return nil, err
	}
	return f.engine.RegisterCluster(f.Context(), registration)
}

// abroad registers a cluster in a new scope, with that scope's blue nodes. One in
// another account gets a role, and keeps its hostnames in the first account.
func (f *fixture) abroad(cluster, account, region string) *sandbox.Sandbox {
	f.Helper()
	there := f.aws.AddScope(account, region)
	var access *lbaasv1.Access
	if account != sandbox.Account {
		access = &lbaasv1.Access{RoleArn: there.AddRole("lbaas", externalID), ExternalId: externalID, DnsRoleArn: f.aws.AddRole("dns", "")}
	}
	_, err := f.tryRegister(cluster, &lbaasv1.Scope{Region: region, Vpc: there.VPC()}, access)
	f.check(err)
	f.setNodes(cluster, there.Nodes("blue")...)
	return there
}

func TestAClusterWorksInItsOwnScopeAcrossARestart(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", otherAccount, otherRegion)
		seeded := there.State()
		c := shared("red").with("hostname", "shop.example.com")
		lb, home := f.ensure(c), f.ensure(shared("blue"))
		equal(f, "scope", lb.Scope, &lbaasv1.Scope{Account: otherAccount, Region: otherRegion, Vpc: there.VPC()})
		equal(f, "instances", there.State().ELBs[lb.AwsName].Instances, model.Union(there.Nodes("blue")))
		equal(f, "the alias, in the zones' account", f.alias(sandbox.ZoneID, "shop.example.com"), lb.DnsName)
		equal(f, "owners of the same secret in two scopes", []int32{lb.OwnerCount, home.OwnerCount}, []int32{1, 1})
		equal(f, "their tags differ", lb.ShareTag != home.ShareTag, true)

		there.ResetCalls()
		f.restart()
		f.advance(2 * time.Hour) // the role's credentials expire
		equal(f, "address", f.ensure(c).DnsName, lb.DnsName)
		equal(f, "writes", actions(model.Filter(there.Calls(), func(c sandbox.Call) bool { return c.Write && c.Service != "sts" })), nil)

		there.Edit(func(s *sandbox.State) { s.ELBs[lb.AwsName].Instances = nil })
		f.sweep()
		equal(f, "instances after drift", len(there.State().ELBs[lb.AwsName].Instances), 3)

		f.delete(c)
		f.delete(shared("blue"))
		f.wantNothingLeft()
		equal(f, "the other account", there.State(), seeded)
		equal(f, "the external id is logged", strings.Contains(f.log.String()+fmt.Sprint(f.engine.Clusters()), externalID), false)
	})
}

func TestABrokenScopeHoldsUpNoOther(t *testing.T) {
	for _, broken := range []string{"red", "blue"} {
		t.Run(broken, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				accounts := map[string]*sandbox.Sandbox{"blue": f.aws, "red": f.abroad("red", otherAccount, otherRegion)}
				working := model.Without([]string{"red", "blue"}, []string{broken})[0]
				f.ensure(web(broken))
				mend := accounts[broken].Inject(sandbox.Fault{Code: "ServiceUnavailable", Status: 503, Match: func(c sandbox.Call) bool {
					return c.Service != "sts" && c.Action != "DescribeVpcs"
				}})
				f.restart()

				began := time.Now()
				equal(f, "state", f.ensure(web(working)).State, ready)
				equal(f, "simulated time that it took", time.Since(began), 0)
				_, err := f.engine.Unclaimed(f.Context())
				f.check(err)
				_, err = f.try(web(broken).named("new"))
				f.wantError(err, model.Unavailable, accounts[broken].VPC(), "ServiceUnavailable")

				mend()
				f.advance(2 * time.Minute)
				equal(f, "state once it is back", f.ensure(web(broken).named("new")).State, ready)
			})
		})
	}
}

func TestEachAccountAndRegionHasItsOwnBudget(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.abroad("red", sandbox.Account, otherRegion)
		f.abroad("pink", otherAccount, sandbox.Region)
		f.ensureMany(12, web("blue")) // past the burst of creates
		began := time.Now()
		f.ensure(web("red"))
		f.ensure(web("pink"))
		equal(f, "simulated time that they took", time.Since(began), 0)
	})
}

func TestBadScopesAreRefused(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.aws.AddScope(otherAccount, otherRegion)
		role, scope := there.AddRole("lbaas", externalID), &lbaasv1.Scope{Account: otherAccount, Region: otherRegion, Vpc: there.VPC()}
		good := &lbaasv1.Access{RoleArn: role, ExternalId: externalID}
		f.ensure(web("blue"))
		for _, test := range []struct {
			cluster string
			scope   *lbaasv1.Scope
			access  *lbaasv1.Access
			kind    model.Kind
			says    string
		}{
			{"red", scope, nil, model.Conflict, "access.roleArn: is missing"},
			{"red", scope, &lbaasv1.Access{RoleArn: role, ExternalId: "a-wrong-one"}, model.Conflict, "check that it trusts the server"},
			{"red", scope, &lbaasv1.Access{RoleArn: role, ExternalId: externalID, DnsRoleArn: role + "x"}, model.Conflict, "access.dnsRoleArn"},
			{"red", &lbaasv1.Scope{Region: otherRegion, Vpc: "vpc-00000000"}, good, model.Conflict, "InvalidVpcID.NotFound"},
			{"red", nil, good, model.Invalid, "scope.vpc: is missing"},
			{"red", &lbaasv1.Scope{Account: sandbox.Account}, good, model.Invalid, "scope.account: disagrees"},
			{"red", &lbaasv1.Scope{Region: "example.com/"}, nil, model.Invalid, "scope.region"},
			{"red", scope, &lbaasv1.Access{ExternalId: externalID}, model.Invalid, "access.externalId: has no role"},
			{"blue", scope, good, model.Conflict, "load balancers cannot move"},
		} {
			commits := f.commits.Load()
			_, err := f.tryRegister(test.cluster, test.scope, test.access)
			f.wantError(err, test.kind, test.says)
			equal(f, "commits", f.commits.Load(), commits)
			equal(f, "it names the role", strings.Contains(err.Error(), role), false)
		}
	})
}

func TestARegistrationKeepsOrReplacesTheWayIn(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", otherAccount, otherRegion)
		f.ensure(web("red").with("hostname", "shop.example.com"))
		first, err := f.tryRegister("red", nil, nil)
		f.check(err)
		second, err := f.tryRegister("pink", &lbaasv1.Scope{Vpc: " " + strings.ToUpper(there.VPC())}, nil)
		f.check(err)
		equal(f, "scope and access", []any{second.Scope, second.Access}, []any{first.Scope, first.Access})
		equal(f, "nodes", first.NodeCount, 3)

		rotated := &lbaasv1.Access{RoleArn: there.AddRole("lbaas", "a-new-id"), ExternalId: "a-new-id"}
		_, err = f.tryRegister("red", nil, rotated)
		f.wantError(err, model.Conflict, "has records in account "+sandbox.Account)
		rotated.DnsRoleArn = first.Access.DnsRoleArn
		_, err = f.tryRegister("red", nil, rotated)
		f.check(err)
		f.advance(2 * time.Hour)
		equal(f, "state", f.ensure(web("pink")).State, ready)
		f.restart()
		equal(f, "state after a restart", f.ensure(web("pink").named("api")).State, ready)
	})
}

func TestAnEmptyScopeIsCleanedUpAndThenForgotten(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", otherAccount, otherRegion)
		seeded := there.State()
		there.SetGroupHold(20 * time.Minute)
		f.ensure(web("red"))
		_, err := f.engine.ReleaseCluster(f.Context(), "red", true)
		f.check(err)
		f.restart()
		f.advance(2*time.Hour + time.Minute)
		equal(f, "the account", there.State(), seeded)

		there.ResetCalls()
		f.sweep()
		f.restart()
		f.sweep()
		equal(f, "calls", actions(there.Calls()), nil)
	})
}

func TestTwoScopesMayEachHaveAnNLBOfOneName(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", sandbox.Account, otherRegion)
		named := func(cluster string) claim { return web(cluster).with("type", "nlb", "name", "edge") }
		f.ensure(named("blue"))
		f.ensure(named("red"))
		f.restart()
		f.wantError(f.engine.Pause(f.Context(), lbengine.ELBRef{Name: "edge"}), model.Invalid, "vpc: is missing", there.VPC())
		f.check(f.engine.Pause(f.Context(), lbengine.ELBRef{Name: "edge", VPC: there.VPC()}))
		equal(f, "states", []lbaasv1.State{f.describe(named("blue")).State, f.describe(named("red")).State}, []lbaasv1.State{ready, paused})

		f.delete(named("blue"))
		equal(f, "NLBs here and there", []int{len(f.aws.State().NLBs), len(there.State().NLBs)}, []int{0, 1})
	})
}

func TestALostStoreFindsItsLBsInAnotherScope(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", sandbox.Account, otherRegion)
		lb := f.ensure(web("red"))
		f.loseStore()
		_, err := f.tryRegister("red", lb.Scope, nil)
		f.check(err)
		equal(f, "address", f.ensure(web("red")).DnsName, lb.DnsName)
		equal(f, "ELBs", len(there.State().ELBs), 1)
	})
}

func TestTheServersGroupForAllELBsIsOnlyForItsOwnVPC(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.opts.ELBSecurityGroup = sandbox.OfficeGroup
		f.restart()
		f.abroad("red", otherAccount, otherRegion)
		equal(f, "groups at home", f.ensure(web("blue")).Settings.SecurityGroups, []string{sandbox.OfficeGroup})
		equal(f, "groups abroad", f.ensure(web("red")).Settings.SecurityGroups, nil)
	})
}

func TestAScopeThatWasJustUsedIsNotForgotten(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", sandbox.Account, otherRegion)
		seeded := there.State()
		there.SetGroupHold(20 * time.Minute)
		release := func() { _, err := f.engine.ReleaseCluster(f.Context(), "red", true); f.check(err) }
		release()
		f.advance(2*time.Hour - time.Minute)
		_, err := f.tryRegister("red", &lbaasv1.Scope{Region: otherRegion, Vpc: there.VPC()}, nil)
		f.check(err)
		f.ensure(web("red").on(there.Nodes("blue")...))
		release()
		f.advance(time.Hour)
		equal(f, "the account", there.State(), seeded)
	})
}

func TestAScopeIsNotForgottenUnderAnAdminsCall(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", sandbox.Account, otherRegion)
		orphan := f.ensure(web("red"))
		f.loseStore()
		_, err := f.tryRegister("red", orphan.Scope, nil)
		f.check(err)
		_, err = f.engine.ReleaseCluster(f.Context(), "red", false)
		f.check(err)
		f.advance(2*time.Hour - time.Second)
		there.SetLatency(time.Second)
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		_, err = f.engine.DeleteUnclaimed(ctx, refOf(orphan), false)
		f.restart()
		f.check(err)
		equal(f, "ELBs", len(there.State().ELBs), 0)
	})
}

func TestAClusterMovesWhileItsOldLBsAreBeingDeleted(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", otherAccount, otherRegion)
		seeded, c := there.State(), shop("red")
		f.ensure(c)
		mend := there.Inject(sandbox.Fault{Action: "DeleteLoadBalancer", Code: "AccessDenied"})
		_, err := f.engine.ReleaseCluster(f.Context(), "red", true)
		f.wantError(err, model.Conflict, "AccessDenied")
		f.setNodes("red", nodes("blue")...)
		lb := f.ensure(c)
		f.restart()
		f.advance(3 * time.Hour)
		mend()
		f.advance(10 * time.Minute)
		equal(f, "the old account", there.State(), seeded)
		equal(f, "routes", f.routes(), map[string]string{lb.DnsName: "plain"})
		equal(f, "the claim", []any{f.describe(c).State, f.describe(c).Scope.Vpc}, []any{ready, sandbox.VPC})
	})
}

func TestABackupOfSeveralScopesCarriesOnByItself(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.abroad("red", otherAccount, otherRegion)
		here, abroad := f.ensure(weighing("blue", 1)), f.ensure(weighing("red", 2).as(nlb))
		before := there.State()
		f.backUp()()
		f.sweep()
		equal(f, "the other account", there.State(), before)
		equal(f, "states", []lbaasv1.State{f.describe(shop("blue")).State, f.describe(shop("red")).State}, []lbaasv1.State{ready, ready})
		f.ensure(weighing("red", 3).as(nlb))
		equal(f, "routes", f.routes(), map[string]string{here.DnsName: "1", abroad.DnsName: "3"})
	})
}

func TestAVPCThatTwoAccountsShareIsNeverGuessed(t *testing.T) {
	scenario(t, func(f *fixture) {
		there := f.aws.AddScope(otherAccount, sandbox.Region)
		there.Edit(func(s *sandbox.State) { s.VPCs[sandbox.VPC] = f.aws.State().VPCs[sandbox.VPC] })
		vpc := &lbaasv1.Scope{Vpc: sandbox.VPC}
		_, err := f.tryRegister("red", vpc, &lbaasv1.Access{RoleArn: there.AddRole("lbaas", "")})
		f.check(err)
		lb := f.ensure(web("blue"))
		for range 20 {
			red, err := f.tryRegister("red", vpc, nil)
			f.check(err)
			equal(f, "account", red.Scope.Account, otherAccount)
			_, err = f.tryRegister("pink", vpc, nil)
			f.wantError(err, model.Invalid, "scope.account: is missing", otherAccount)
			f.check(f.engine.Pause(f.Context(), lbengine.ELBRef{Name: lb.AwsName, VPC: sandbox.VPC}))
			_, err = f.engine.ShareTag(f.Context(), sandbox.VPC, aSecret)
			f.wantError(err, model.Conflict, otherAccount)
		}
	})
}

func TestARoleIsAssumedAgainWhenItsSessionIsRevoked(t *testing.T) {
	for _, code := range []string{"AccessDenied", "InvalidClientTokenId"} {
		t.Run(code, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				there := f.abroad("red", otherAccount, otherRegion)
				f.aws.ResetCalls()
				there.ResetCalls()
				there.Inject(sandbox.Fault{Code: code, Match: func(c sandbox.Call) bool {
					return c.Service != "sts" && count(slices.Concat(f.aws.Calls(), there.Calls()), "AssumeRole") == 0
				}})
				_, _ = f.try(web("red"))
				f.sweep()
				equal(f, "state", f.describe(web("red")).State, ready)
			})
		})
	}
}
