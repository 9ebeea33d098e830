package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func describeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe NAMESPACE/NAME --cluster NAME",
		Short: "Show a claim's load balancer in full",
		Args:  oneArg("NAMESPACE/NAME"),
	}
	s := newSession(cmd)
	flags := claimFlags(cmd, s)
	live := cmd.Flags().Bool("live", false, "read AWS afresh, and show each instance's health")
	cmd.ValidArgsFunction = s.completeClaims(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.exactly(cmd, args[0])
		if err != nil {
			return err
		}
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: c.cluster, Namespace: c.namespace, Name: c.name, Live: *live})
			return s.show(resp, err, func(p *page) {
				describe(p, resp.GetLb())
				p.field("Events:", eventLines(resp.GetEvents())...)
			})
		})
	}
	return cmd
}

func describe(p *page, lb *lbaasv1.LB) {
	p.field("Claim:", claimOf(lb).String())
	p.field("UID:", lb.GetUid())
	p.field("State:", stateName(lb))
	p.field("Problems:", problemLines(lb)...)
	p.field("Held:", heldLines(lb)...)
	p.field(either(isNLB(lb.GetSettings()), "NLB:", "ELB:"), lb.GetAwsName())
	p.field("Scope:", scopeName(lb.GetScope()))
	p.field("Address:", lb.GetDnsName())
	p.field("Hostnames:", lb.GetHostnames()...)
	p.field("DNS routing:", routingName(lb.GetSettings().GetDnsRouting()))
	p.field("Listeners:", listenerLines(lb)...)
	p.field("Owners:", ownerLines(lb)...)
	p.field("Share tag:", lb.GetShareTag())
	p.field("Instances:", instanceLines(lb)...)
	p.field("Subnets:", lb.GetSubnetIds()...)
	p.field("Security groups:", lb.GetSecurityGroupIds()...)
	if settings := lb.GetSettings(); settings != nil {
		describeSettings(p, settings)
	}
}

func describeSettings(p *page, s *lbaasv1.Settings) {
	check, draining, log := s.GetHealthCheck(), s.GetConnectionDraining(), s.GetAccessLog()
	p.field("Scheme:", either(s.GetInternal(), "internal", "internet-facing"))
	p.field("Fixed addresses:", slices.Concat(s.GetEipAllocations(), s.GetPrivateIpv4Addresses())...)
	p.field("Source ranges:", s.GetSourceRanges()...)
	for _, l := range s.GetListeners() {
		p.field(fmt.Sprintf("Certificate %d:", l.GetPort()), append([]string{l.GetCertificateArn()}, l.GetExtraCertificateArns()...)...)
	}
	p.field("TLS policy:", s.GetTlsPolicy())
	p.field("Health check:", fmt.Sprintf("%s:%s%s every %ds, timeout %ds, healthy after %d, unhealthy after %d",
		protocolName(s, check.GetProtocol()), either(check.GetPort() == 0, "traffic-port", fmt.Sprint(check.GetPort())), check.GetPath(), check.GetIntervalSeconds(),
		check.GetTimeoutSeconds(), check.GetHealthyThreshold(), check.GetUnhealthyThreshold()))
	p.field("Idle timeout:", either(isNLB(s), "", fmt.Sprintf("%ds", s.GetIdleTimeoutSeconds())))
	p.field("Draining:", either(draining.GetEnabled(), fmt.Sprintf("%ds", draining.GetTimeoutSeconds()), "off"))
	p.field("Cross-zone:", either(s.GetCrossZone(), "on", "off"))
	interval := either(isNLB(s), "", fmt.Sprintf(" every %d minutes", log.GetIntervalMinutes()))
	p.field("Access log:", either(log.GetEnabled(), "s3://"+log.GetBucket()+"/"+log.GetPrefix()+interval, "off"))
	p.field("Retained:", either(s.GetRetain(), "yes", "no"))
	p.field("Node labels:", pairs(s.GetNodeLabels())...)
	p.field("Tags:", pairs(s.GetTags())...)
}

func routingName(r *lbaasv1.DNSRouting) string {
	switch r.GetPolicy() {
	case lbaasv1.DNSRouting_POLICY_WEIGHTED:
		return fmt.Sprint("weight ", r.GetWeight())
	case lbaasv1.DNSRouting_POLICY_LATENCY:
		return "by latency"
	default:
		return ""
	}
}

func eventLines(events []*lbaasv1.Event) (lines []string) {
	for _, e := range events {
		kind := strings.ToLower(strings.TrimPrefix(e.GetType().String(), "TYPE_"))
		line := fmt.Sprintf("%s %-7s %s", when(e.GetTime()), kind, e.GetSubject())
		lines = append(lines, line+either(e.GetActor() != "", " by "+e.GetActor(), "")+either(e.GetDetail() != "", ": "+e.GetDetail(), ""))
	}
	return lines
}

func problemLines(lb *lbaasv1.LB) (lines []string) {
	for _, p := range lb.GetProblems() {
		lines = append(lines, fmt.Sprintf("%s%s: %s", either(p.GetWarning(), "warning: ", ""), p.GetSubject(), p.GetMessage()))
	}
	return lines
}

func instanceLines(lb *lbaasv1.LB) []string {
	health := map[string]string{}
	for _, h := range lb.GetInstanceHealth() {
		health[h.GetInstanceId()] = either(h.GetCluster() != "", "  "+h.GetCluster(), "") + "  " + h.GetState() + either(h.GetReason() != "", ": "+h.GetReason(), "")
	}
	var lines []string
	for _, id := range lb.GetInstanceIds() {
		lines = append(lines, id+health[id])
	}
	if len(lines) == 0 {
		return []string{"none"}
	}
	return lines
}

func pairs(m map[string]string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		lines = append(lines, key+"="+m[key])
	}
	return lines
}
