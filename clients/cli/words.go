package cli

import (
	"cmp"
	"fmt"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// This file words the parts of a reply that several commands show.

func stateName(lb *lbaasv1.LB) string {
	return strings.ToLower(strings.TrimPrefix(lb.GetState().String(), "STATE_"))
}

func isNLB(s *lbaasv1.Settings) bool { return s.GetType() == lbaasv1.LBType_LB_TYPE_NLB }

func kindName(t lbaasv1.LBType) string {
	return either(t == lbaasv1.LBType_LB_TYPE_NLB, "nlb", "classic")
}

// protocolName is AWS's word for it on a load balancer with these settings.
func protocolName(s *lbaasv1.Settings, p lbaasv1.Protocol) string {
	return either(isNLB(s) && p == lbaasv1.Protocol_PROTOCOL_SSL, "TLS", strings.TrimPrefix(p.String(), "PROTOCOL_"))
}

func either(cond bool, yes, no string) string {
	if cond {
		return yes
	}
	return no
}

func changeCount(changes []*lbaasv1.Change, dryRun bool) string {
	n := either(len(changes) == 0, "no changes", count(len(changes), "change"))
	return either(dryRun, "dry run, would make "+n, n)
}

var actionSigns = map[lbaasv1.Change_Action]string{
	lbaasv1.Change_ACTION_ADD:    "+",
	lbaasv1.Change_ACTION_UPDATE: "~",
	lbaasv1.Change_ACTION_REMOVE: "-",
}

func writeChanges(p *page, changes []*lbaasv1.Change) {
	for _, c := range changes {
		p.linef("  %s %s%s", cmp.Or(actionSigns[c.GetAction()], "?"), c.GetSubject(), either(c.GetDetail() != "", ": "+c.GetDetail(), ""))
	}
}

func listenerLines(lb *lbaasv1.LB) (lines []string) {
	s := lb.GetSettings()
	for _, l := range s.GetListeners() {
		line := fmt.Sprintf("%s:%d -> %s:%d", protocolName(s, l.GetProtocol()), l.GetPort(), protocolName(s, l.GetBackendProtocol()), l.GetNodePort())
		if l.GetProxyProtocol() {
			line += " with PROXY"
		}
		if isNLB(s) && l.PreserveClientIp != nil && !l.GetPreserveClientIp() {
			line += ", from the NLB's address"
		}
		if addr := lb.GetSandbox().GetAddresses()[l.GetPort()]; addr != "" {
			line += " (sandbox: " + addr + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func ownerLines(lb *lbaasv1.LB) (lines []string) {
	for _, o := range lb.GetOwners() {
		switch {
		case o.GetTagOnly():
			lines = append(lines, o.GetClaim()+" (known only from the ELB's tags)")
		case o.GetDrained():
			lines = append(lines, o.GetClaim()+" (drained)")
		case !o.GetServing():
			lines = append(lines, o.GetClaim()+" (its instances get no traffic)")
		default:
			lines = append(lines, o.GetClaim())
		}
	}
	return lines
}

// heldLines says who wants what changed, and who has yet to follow.
func heldLines(lb *lbaasv1.LB) (lines []string) {
	var unchanged []string
	for _, o := range lb.GetOwners() {
		if len(o.GetDifferences()) == 0 && !o.GetDrained() {
			unchanged = append(unchanged, o.GetClaim())
		}
		for _, d := range o.GetDifferences() {
			lines = append(lines, fmt.Sprintf("%s wants %s %s; the load balancer has %s",
				o.GetClaim(), d.GetField(), cmp.Or(d.GetWanted(), "none"), cmp.Or(d.GetCurrent(), "none")))
		}
	}
	switch {
	case len(lines) == 0:
		return nil
	case len(unchanged) == 0:
		return append(lines, "waiting until all owners ask for the same")
	default:
		return append(lines, "waiting for the same change from "+strings.Join(unchanged, ", "))
	}
}
