package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

func TestKey(t *testing.T) {
	got, err := spec.Key(" Prod_1.k8s.example ", "shop\n", " 2-web")
	if want := "Prod_1.k8s.example/shop/2-web"; err != nil || got.String() != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	for _, bad := range [][3]string{
		{"", "", ""},
		{"a/b", "c/d", "Web"},
		{"..", "-a", "a.b"},
		{strings.Repeat("a", 101), strings.Repeat("a", 64), "a-"},
	} {
		_, err := spec.Key(bad[0], bad[1], bad[2])
		says{"cluster": "cluster name", "namespace": "Kubernetes name", "name": "Kubernetes name"}.checkError(t, err, model.Invalid)
	}
}

func TestSingleValues(t *testing.T) {
	if got, err := spec.ClusterName(" Blue "); got != "Blue" || err != nil {
		t.Errorf("ClusterName: got %q, %v", got, err)
	}
	if got, err := spec.GroupID(" SG-0000000A "); got != "sg-0000000a" || err != nil {
		t.Errorf("GroupID: got %q, %v", got, err)
	}
	if got, err := spec.Secret(" twelve chars\n"); got != "twelve chars" || err != nil {
		t.Errorf("Secret: got %q, %v", string(got), err)
	}
	_, err := spec.ClusterName("a b")
	says{"cluster": `"a b"`}.checkError(t, err, model.Invalid)
	_, err = spec.GroupID("")
	says{"elbSecurityGroup": "sg-"}.checkError(t, err, model.Invalid)
	_, err = spec.Secret(strings.Repeat("é", 11))
	says{"secret": "12 characters"}.checkError(t, err, model.Invalid)
}

func TestCluster(t *testing.T) {
	got, _, err := spec.Cluster(&lbaasv1.RegisterClusterRequest{Cluster: "blue", DnsSuffixes: []string{"internal", ".Example.com.", "example.com"}})
	want := model.Cluster{Name: "blue", DNSSuffixes: []string{"example.com", "internal"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	_, _, err = spec.Cluster(&lbaasv1.RegisterClusterRequest{DnsSuffixes: []string{"*.example.com"}, ElbSecurityGroup: "web"})
	says{"cluster": "", "dnsSuffixes": "not a domain", "elbSecurityGroup": `"web"`}.checkError(t, err, model.Invalid)
}

func TestNodes(t *testing.T) {
	edge := map[string]string{"role": "edge"}
	got, err := spec.Nodes([]*lbaasv1.Node{
		{InstanceId: "i-0000000b", Labels: edge},
		{InstanceId: " i-0000000a", Labels: map[string]string{}},
		{InstanceId: "I-0000000B", Labels: edge},
	})
	want := []model.Node{{InstanceID: "i-0000000a"}, {InstanceID: "i-0000000b", Labels: edge}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}

	_, err = spec.Nodes([]*lbaasv1.Node{{InstanceId: "i-0000000a"}, {InstanceId: "i-0000000a", Labels: edge}, {InstanceId: "node-1"}})
	says{"nodes[1].labels": "other labels", "nodes[2].instanceId": `"node-1"`}.checkError(t, err, model.Invalid)

	many := make([]*lbaasv1.Node, 5001)
	for i := range many {
		many[i] = &lbaasv1.Node{InstanceId: fmt.Sprintf("i-%017x", i)}
	}
	if got, err := spec.Nodes(many[:5000]); len(got) != 5000 {
		t.Errorf("got %d nodes at the limit: %v", len(got), err)
	}
	_, err = spec.Nodes(many)
	says{"nodes": "at most 5000"}.checkError(t, err, model.Invalid)
}

func TestRestrict(t *testing.T) {
	strict := model.Cluster{Name: "blue", DNSSuffixes: []string{"example.com"}, ELBSecurityGroup: "sg-000000ff"}
	for name, tc := range map[string]struct {
		cluster     model.Cluster
		given, want notes
	}{
		"no restrictions":     {model.Cluster{}, notes{k8s + "hostname": "a.test"}, notes{k8s + "hostname": "a.test"}},
		"own groups stay":     {strict, notes{groups: groupIDs(4)}, notes{groups: groupIDs(4)}},
		"the cluster's group": {strict, notes{extraGroups: groupIDs(3)}, notes{extraGroups: groupIDs(3), groups: "sg-000000ff"}},
		"names in the suffix": {strict, notes{k8s + "hostname": "example.com,*.example.com"}, notes{k8s + "hostname": "example.com,*.example.com", groups: "sg-000000ff"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := spec.Restrict(claim{notes: tc.given}.compile(t), tc.cluster)
			if diff := diffSpecs(claim{notes: tc.want}.compile(t), got); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}

	_, err := spec.Restrict(claim{notes: notes{
		sourceRanges: "10.0.0.0/8", extraGroups: groupIDs(4), k8s + "hostname": "ok.example.com,badexample.com",
	}}.compile(t), strict)
	says{
		"sourceRanges": "cannot be enforced", "extraSecurityGroups": "there are 5", "hostname badexample.com": "under example.com",
	}.checkError(t, err, model.Conflict)
}
