package agent

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const instance = "i-0123456789abcdef0"

func TestNodeSelection(t *testing.T) {
	const listed, leftOut, reported = "listed", "left out", "reported"
	provider := func(id string) func(*corev1.Node) { return func(n *corev1.Node) { n.Spec.ProviderID = id } }
	exclusion := func(value string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: value} }
	}
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "other"}, {Key: key}} }
	}
	for name, test := range map[string]struct {
		edit func(*corev1.Node)
		want string
	}{
		"id with no zone":  {provider("aws:////" + instance), listed},
		"bare id":          {provider(instance), listed},
		"cordoned":         {func(n *corev1.Node) { n.Spec.Unschedulable = true }, listed},
		"not ready":        {taint(corev1.TaintNodeNotReady), listed},
		"exclusion false":  {exclusion("False"), listed},
		"exclusion true":   {exclusion("true"), leftOut},
		"exclusion empty":  {exclusion(""), leftOut},
		"being scaled in":  {taint(autoscalerTaint), leftOut},
		"being deleted":    {func(n *corev1.Node) { n.DeletionTimestamp = &metav1.Time{} }, leftOut},
		"no id yet":        {provider(""), reported},
		"Fargate":          {provider("aws:///us-east-1a/0a1b2c/fargate-ip-10-0-0-1.ec2.internal"), reported},
		"another provider": {provider("gce://project/zone/" + instance), reported},
	} {
		t.Run(name, func(t *testing.T) {
			node := corev1.Node{Spec: corev1.NodeSpec{ProviderID: "aws:///us-east-1a/" + instance}}
			test.edit(&node)
			trimNode(&node)
			got := leftOut
			if list, strangers := nodeList([]corev1.Node{node}, nil); len(strangers) > 0 {
				got = reported
			} else if len(list) > 0 && list[0].GetInstanceId() == instance {
				got = listed
			}
			if got != test.want {
				t.Errorf("the node is %s, want %s", got, test.want)
			}
		})
	}
}

func TestNodeListHasEachInstanceOnceWithTheSelectedLabels(t *testing.T) {
	node := func(name string, labels map[string]string) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: corev1.NodeSpec{ProviderID: instance}}
	}
	selected := sets.New(selectedLabels(annotated(nodeLabelsKey, " pool = edge,\nexample.com/gpu"))...)
	got, _ := nodeList([]corev1.Node{
		node("b", nil),
		node("a", map[string]string{"pool": "core", "example.com/gpu": "", "zone": "a"}),
	}, selected)
	want := []*lbaasv1.Node{{InstanceId: instance, Labels: map[string]string{"pool": "core", "example.com/gpu": ""}}}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
