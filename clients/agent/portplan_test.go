package agent

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func webService() *corev1.Service {
	return &corev1.Service{Spec: corev1.ServiceSpec{
		Ports:               []corev1.ServicePort{{Port: 80, Protocol: "TCP", NodePort: 30080}, {Port: 443, Protocol: "TCP", NodePort: 30443}},
		HealthCheckNodePort: 30999,
	}}
}

// differences reads lines of field, wanted and current.
func differences(lines ...string) (all []*lbaasv1.Difference) {
	for _, line := range lines {
		words := strings.Fields(line)
		all = append(all, &lbaasv1.Difference{Field: words[0], Wanted: words[1], Current: words[2]})
	}
	return all
}

func TestPortsMoveOnlyIfThatEndsEveryDifference(t *testing.T) {
	for name, test := range map[string]struct {
		differences []*lbaasv1.Difference
		want        string
	}{
		"none":                   {},
		"node port":              {differences("listeners[443].nodePort 30443 31000"), "nodePort: 31000 on port 443"},
		"health check port":      {differences("healthCheck.port 30999 31000"), "healthCheckNodePort: 31000"},
		"check on the node port": {differences("healthCheck.port 30080 31000", "listeners[80].nodePort 30080 31000"), "nodePort: 31000 on port 80"},
		"check on another port":  {differences: differences("healthCheck.port 10256 31000", "listeners[80].nodePort 30080 31000")},
		"another setting too":    {differences: differences("idleTimeoutSeconds 60 90", "listeners[80].nodePort 30080 31000")},
		"a port the ELB lacks":   {differences: differences("listeners[443].nodePort 30443 none")},
		"already moved":          {differences: differences("listeners[80].nodePort 32000 30080")},
	} {
		got := ""
		if move, ok := planMove(webService(), test.differences); ok {
			got = move.describe(webService())
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyOneOfTwoOwnersGivesWay(t *testing.T) {
	// Each sees its own claim in full, and "blue-2/" sorts before "blue/".
	yields := func(cluster string) []*lbaasv1.Difference {
		owners := []*lbaasv1.Owner{
			{Claim: "blue-2", Serving: true, Differences: differences("listeners[443].nodePort 30443 none")},
			{Claim: "blue", Serving: true, Differences: differences("listeners[443].nodePort 31000 none")},
		}
		for _, owner := range owners {
			if owner.Claim == cluster {
				owner.Claim += "/shop/web"
			}
		}
		return yielded(&lbaasv1.LB{Cluster: cluster, Namespace: "shop", Name: "web", State: lbaasv1.State_STATE_HELD, Owners: owners})
	}
	if got := yields("blue"); got != nil {
		t.Errorf("blue gives way: %v", got)
	}
	if move, _ := planMove(webService(), yields("blue-2")); move.nodePorts[443] != 31000 {
		t.Errorf("blue-2 moves to %v, want blue's port", move)
	}
}

func TestPortIsPinnedUnlessKnownToBeAllocated(t *testing.T) {
	const port80, port443 = `{"f:spec":{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{"f:nodePort":{}}}}}`,
		`{"f:spec":{"f:ports":{"k:{\"port\":443,\"protocol\":\"TCP\"}":{"f:nodePort":{}}}}}`
	entry := func(manager, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	for about, test := range map[string]struct {
		entries []metav1.ManagedFieldsEntry
		pinned  bool
	}{
		"another port is chosen": {[]metav1.ManagedFieldsEntry{entry("helm", port443)}, false},
		"the agent moved it":     {[]metav1.ManagedFieldsEntry{entry("helm", port443), entry(name, port80)}, false},
		"the node port":          {[]metav1.ManagedFieldsEntry{entry("helm", port80)}, true},
		"the health check port":  {[]metav1.ManagedFieldsEntry{entry("helm", `{"f:spec":{"f:healthCheckNodePort":{}}}`)}, true},
		"no record":              {nil, true},
	} {
		svc := webService()
		svc.ManagedFields = test.entries
		if got := (portMove{nodePorts: map[int32]int32{80: 31000}, healthPort: 31001}).pinned(svc); got != test.pinned {
			t.Errorf("%s: pinned is %t", about, got)
		}
	}
}
