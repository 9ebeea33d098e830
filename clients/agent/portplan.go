package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const healthPortField = "healthCheck.port"

// portMove is the node ports that a Service needs in order to share an ELB.
type portMove struct {
	nodePorts  map[int32]int32 // by port
	healthPort int32           // zero if it stays
}

func nodePortField(port int32) string { return fmt.Sprintf("listeners[%d].nodePort", port) }

// planMove returns the move that ends all the differences, if there is one.
func planMove(svc *corev1.Service, differences []*lbaasv1.Difference) (portMove, bool) {
	move := portMove{nodePorts: map[int32]int32{}}
	// Without a healthCheckNodePort, the check is on a node port and moves with it.
	followsNodePort := func(health *lbaasv1.Difference) bool {
		return slices.ContainsFunc(differences, func(d *lbaasv1.Difference) bool {
			return d != health && d.GetWanted() == health.GetWanted() && d.GetCurrent() == health.GetCurrent()
		})
	}
	for _, d := range differences {
		from, to := portNumber(d.GetWanted()), portNumber(d.GetCurrent())
		i := slices.IndexFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return nodePortField(p.Port) == d.GetField() })
		switch {
		case from == 0 || to == 0:
			return portMove{}, false
		case i >= 0 && svc.Spec.Ports[i].NodePort == from:
			move.nodePorts[svc.Spec.Ports[i].Port] = to
		case d.GetField() == healthPortField && svc.Spec.HealthCheckNodePort == from:
			move.healthPort = to
		case d.GetField() != healthPortField || !followsNodePort(d):
			return portMove{}, false
		}
	}
	return move, len(differences) > 0
}

func portNumber(text string) int32 {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int32(n)
}

// yielded returns the differences that an owner should end by giving way. No two
// agents chase each other, because the owner that is given way to never moves: it
// is the one that the ELB serves or, for a port that is new, the one that sorts first.
func yielded(claim *lbaasv1.LB) []*lbaasv1.Difference {
	self := ownerOf(claim)
	if claim.GetState() != lbaasv1.State_STATE_HELD || self.GetDrained() {
		return nil
	}
	if !self.GetServing() {
		return self.GetDifferences()
	}
	var yields []*lbaasv1.Difference
	for _, own := range self.GetDifferences() {
		if first := firstWish(claim, own.GetField()); strings.HasSuffix(own.GetField(), ".nodePort") && first != own.GetWanted() {
			yields = append(yields, &lbaasv1.Difference{Field: own.GetField(), Wanted: own.GetWanted(), Current: first})
		}
	}
	return yields
}

// firstWish returns what the first owner with a held change of the field asks for.
func firstWish(claim *lbaasv1.LB, field string) (wish string) {
	var first string
	for _, owner := range claim.GetOwners() {
		// An agent may see no more of another owner than its cluster.
		cluster, _, _ := strings.Cut(owner.GetClaim(), "/")
		for _, d := range owner.GetDifferences() {
			if d.GetField() == field && !owner.GetDrained() && (first == "" || cluster < first) {
				first, wish = cluster, d.GetWanted()
			}
		}
	}
	return wish
}

// targets returns the node ports that the move needs.
func (m portMove) targets() (ports []int32) {
	for _, nodePort := range m.nodePorts {
		ports = append(ports, nodePort)
	}
	if m.healthPort != 0 {
		ports = append(ports, m.healthPort)
	}
	slices.Sort(ports)
	return ports
}

// describe names the fields and values as a manifest has them.
func (m portMove) describe(svc *corev1.Service) string {
	var parts []string
	for _, p := range svc.Spec.Ports {
		if nodePort, moves := m.nodePorts[p.Port]; moves {
			parts = append(parts, fmt.Sprintf("nodePort: %d on port %d", nodePort, p.Port))
		}
	}
	if m.healthPort != 0 {
		parts = append(parts, fmt.Sprintf("healthCheckNodePort: %d", m.healthPort))
	}
	return strings.Join(parts, ", ")
}

// pinned reports whether someone chose a port that the move would change. What the
// API server allocates has no field manager.
func (m portMove) pinned(svc *corev1.Service) bool {
	moved := fieldpath.NewSet()
	for _, p := range svc.Spec.Ports {
		if _, moves := m.nodePorts[p.Port]; moves {
			moved.Insert(fieldpath.MakePathOrDie("spec", "ports", fieldpath.KeyByFields("port", int64(p.Port), "protocol", string(p.Protocol)), "nodePort"))
		}
	}
	if m.healthPort != 0 {
		moved.Insert(fieldpath.MakePathOrDie("spec", "healthCheckNodePort"))
	}
	tracked := false
	for _, entry := range svc.ManagedFields {
		if entry.Manager == name || entry.FieldsV1 == nil {
			continue
		}
		owned := fieldpath.NewSet()
		if owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil || !owned.Intersection(moved).Empty() {
			return true
		}
		tracked = true
	}
	return !tracked // with the record wiped, any port may be someone's choice
}
