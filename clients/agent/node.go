package agent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const autoscalerTaint = "ToBeDeletedByClusterAutoscaler"

// A providerID is aws:///ZONE/ID, aws:////ID or a bare ID.
var providerID = regexp.MustCompile(`^(?:aws://.*/)?(i-[0-9a-f]{8}(?:[0-9a-f]{9})?)$`)

// trimNode leaves what nodeList reads, and what an Event needs.
func trimNode(node *corev1.Node) {
	trimmed := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			Labels: node.Labels, DeletionTimestamp: node.DeletionTimestamp,
		},
		Spec: corev1.NodeSpec{ProviderID: node.Spec.ProviderID},
	}
	if slices.ContainsFunc(node.Spec.Taints, byAutoscaler) {
		trimmed.Spec.Taints = []corev1.Taint{{Key: autoscalerTaint}}
	}
	*node = trimmed
}

func byAutoscaler(taint corev1.Taint) bool { return taint.Key == autoscalerTaint }

// excluded reports whether a node is to get no traffic. Readiness and cordoning
// do not count: a node that cannot serve fails the health check.
func excluded(node *corev1.Node) bool {
	if value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]; labelled {
		if exclude, err := strconv.ParseBool(value); exclude || err != nil {
			return true
		}
	}
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, byAutoscaler)
}

// nodeList returns the nodes that take traffic, by instance, with only the given
// labels. It also returns those whose providerID names no instance.
func nodeList(all []corev1.Node, labels sets.Set[string]) (list []*lbaasv1.Node, strangers []*corev1.Node) {
	// An instance that rejoined under another name has two Nodes for a while.
	slices.SortFunc(all, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	seen := sets.New[string]()
	for i := range all {
		node := &all[i]
		switch match := providerID.FindStringSubmatch(node.Spec.ProviderID); {
		case excluded(node):
		case match == nil:
			strangers = append(strangers, node)
		case !seen.Has(match[1]):
			seen.Insert(match[1])
			list = append(list, &lbaasv1.Node{InstanceId: match[1], Labels: pick(node.Labels, labels)})
		}
	}
	slices.SortFunc(list, func(a, b *lbaasv1.Node) int { return strings.Compare(a.InstanceId, b.InstanceId) })
	return list, strangers
}

func pick(labels map[string]string, keys sets.Set[string]) map[string]string {
	picked := map[string]string{}
	for key, value := range labels {
		if keys.Has(key) {
			picked[key] = value
		}
	}
	return picked
}

// selectedLabels returns every word of a Service's node selector. The keys are
// among them, and reading the selector is left to the server.
func selectedLabels(svc *corev1.Service) []string {
	return strings.FieldsFunc(svc.Annotations[nodeLabelsKey], func(r rune) bool { return r == ',' || r == '=' || unicode.IsSpace(r) })
}
