package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// reason is that of a condition or an Event.
type reason string

// Reasons of conditions, each of which comes with an Event.
const (
	reasonReady    reason = "Ready"
	reasonPending  reason = "Pending"
	reasonHeld     reason = "Held"
	reasonDegraded reason = "Degraded"
	reasonFailed   reason = "Failed"
	reasonPaused   reason = "Paused"
	reasonRefused  reason = "Refused"
	reasonDeleting reason = "Deleting"
	reasonWarnings reason = "Warnings"
)

// Reasons of Events alone.
const (
	reasonPostponed   reason = "Postponed"
	reasonNotServed   reason = "NotServed"
	reasonPortsMoved  reason = "PortsMoved"
	reasonPortsStale  reason = "PortsStale"
	reasonAbandoned   reason = "Abandoned"
	reasonNodeSkipped reason = "NodeSkipped"
)

// troubled reports whether someone has to act.
func (r reason) troubled() bool { return r != reasonReady && r != reasonPending && r != reasonDeleting }

// standing is what a Service's owner should know.
type standing struct {
	address  string // empty leaves the Service's as it is
	reason   reason
	message  string
	warnings []string
}

// standing combines the claim, the last verdict and any advice on node ports.
func (v *visit) standing(advice string) standing {
	var s standing
	if v.claimed() {
		s = standingOf(v.claim)
	}
	verdict := v.memo.verdict
	if verdict.refusal != nil {
		if s.reason.troubled() && s.message != "" {
			s.warnings = append(s.warnings, s.message)
		}
		s.reason, s.message = reasonRefused, messageOf(verdict.refusal)
		if v.claimed() && !clusterRefused(verdict.refusal) {
			s.message += " (the load balancer keeps its last accepted settings)"
		}
	}
	if advice != "" {
		s.message = advice + ": " + s.message
	}
	if contested(v.svc, v.defaultClass) {
		s.warnings = append(s.warnings, fmt.Sprintf("if cloud-provider-aws is running, it manages this load balancer as well, and undoes lbaas's changes; "+
			"annotate the Service with %s: external, or if that controller is off, run the agent with --default-class", typeKey))
	}
	s.warnings = slices.Concat(verdict.warnings, s.warnings)
	return s
}

func standingOf(claim *lbaasv1.LB) standing {
	s := standing{address: strings.ToLower(claim.GetDnsName())} // Kubernetes takes no capitals
	var failures, held []string
	for _, p := range claim.GetProblems() {
		text := clients.Violation{Subject: p.GetSubject(), Description: p.GetMessage()}.String()
		if p.GetWarning() {
			s.warnings = append(s.warnings, text)
		} else {
			failures = append(failures, text)
		}
	}
	for _, owner := range claim.GetOwners() {
		for _, d := range owner.GetDifferences() {
			held = append(held, fmt.Sprintf("%s wants %s %s, where the ELB has %s", owner.GetClaim(), d.GetField(), d.GetWanted(), d.GetCurrent()))
		}
	}

	switch claim.GetState() {
	case lbaasv1.State_STATE_READY:
		s.reason, s.message = reasonReady, "load balancer "+claim.GetAwsName()+" is at "+s.address
	case lbaasv1.State_STATE_HELD:
		s.reason, s.message = reasonHeld, "a change waits until all owners of the ELB make it: "+strings.Join(held, "; ")
		held = nil
	case lbaasv1.State_STATE_DEGRADED:
		s.reason, s.message = reasonDegraded, strings.Join(failures, "; ")
	case lbaasv1.State_STATE_FAILED:
		s.reason, s.message = reasonFailed, strings.Join(failures, "; ")
	case lbaasv1.State_STATE_PAUSED:
		s.reason, s.message = reasonPaused, "changes to load balancer "+claim.GetAwsName()+" are stored, and wait until it is resumed"
	default:
		s.reason, s.message = reasonPending, "the claim is stored and being applied"
	}
	s.warnings = append(s.warnings, held...)
	switch self := ownerOf(claim); {
	case self.GetDrained():
		s.warnings = append(s.warnings, "this cluster is drained, so its nodes get no traffic")
	case self != nil && !self.GetServing():
		s.warnings = append(s.warnings, "this Service's ports differ from the ELB's, so its nodes get no traffic")
	}
	return s
}

// ownerOf returns a claim's own entry among the owners of its LB.
func ownerOf(claim *lbaasv1.LB) *lbaasv1.Owner {
	key := claim.GetCluster() + "/" + claim.GetNamespace() + "/" + claim.GetName()
	for _, owner := range claim.GetOwners() {
		if owner.GetClaim() == key {
			return owner
		}
	}
	return nil
}
