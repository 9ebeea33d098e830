package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

func in(there *sandbox.Sandbox) func(*lbaasv1.RegisterClusterRequest) {
	return func(r *lbaasv1.RegisterClusterRequest) {
		r.Scope = &lbaasv1.Scope{Region: there.Region(), Vpc: there.VPC()}
		r.Access = &lbaasv1.Access{RoleArn: there.AddRole("lbaas", "an-external-id"), ExternalId: "an-external-id"}
	}
}

func TestAClusterDoesNotLearnItsScopesRoles(t *testing.T) {
	f := start(t)
	there := f.aws.AddScope("210987654321", "eu-west-1")
	red := tenant{f.dial(f.register("red", in(there))), "red"}
	set, err := red.SetNodes(t.Context(), red.nodes(there.Nodes("blue")...))
	f.check(err)
	listed, err := red.ListClusters(t.Context(), &lbaasv1.ListClustersRequest{})
	f.check(err)
	if seen := fmt.Sprint(set, listed); strings.Contains(seen, "role/") || !strings.Contains(seen, there.VPC()) {
		t.Errorf("the cluster sees %s", seen)
	}
	listed, err = f.client.ListClusters(t.Context(), &lbaasv1.ListClustersRequest{})
	if f.check(err); !strings.Contains(listed.String(), "role/lbaas") {
		t.Errorf("an admin sees %v", listed)
	}
}

func TestAScopeThatDoesNotAnswerHoldsUpNoOtherRegistration(t *testing.T) {
	f := start(t)
	there := f.aws.AddScope("210987654321", "eu-west-1")
	var other sync.Once
	there.Inject(sandbox.Fault{Action: "DescribeVpcs", Match: func(sandbox.Call) bool {
		other.Do(func() { f.register("blue") }) // while the first waits for this answer
		return false
	}})
	f.register("red", in(there))
}
