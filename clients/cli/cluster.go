package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func clusterCommand() *cobra.Command {
	return group("cluster", "Register, drain and release clusters, and set their nodes",
		registerCommand(), listClustersCommand(), setNodesCommand(), drainCommand(), undrainCommand(), rebindCommand(), releaseCommand())
}

// clusterEdit returns a command that changes the cluster which it names.
func clusterEdit(verb, short string, do func(ctx context.Context, s *session, cluster string) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " CLUSTER", Short: short, Args: oneArg("CLUSTER"), PreRunE: refuseDryRun}
	s := newSession(cmd)
	cmd.ValidArgsFunction = firstArg(s.completeClusters)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error { return do(ctx, s, args[0]) })
	}
	return cmd
}

// refuseDryRun guards the commands that have no dry run: whoever has set
// LBAAS_DRY_RUN expects nothing to change.
func refuseDryRun(cmd *cobra.Command, _ []string) error {
	if on, _ := strconv.ParseBool(strings.TrimSpace(os.Getenv("LBAAS_DRY_RUN"))); on {
		return usagef("LBAAS_DRY_RUN is set, but '%s' has no dry run; unset it to go ahead", cmd.CommandPath())
	}
	return nil
}

func registerCommand() *cobra.Command {
	req := &lbaasv1.RegisterClusterRequest{Allowance: &lbaasv1.Allowance{}, ServiceAccount: &lbaasv1.ServiceAccount{}}
	var jwksFile string
	var scope scopeFlags
	cmd := clusterEdit("register", "Add a cluster, or replace all its settings", func(ctx context.Context, s *session, cluster string) error {
		if err := scope.fill(req); err != nil {
			return err
		}
		if jwksFile != "" {
			jwks, err := os.ReadFile(jwksFile)
			if err != nil {
				return usagef("--jwks-file: %w", err)
			}
			req.ServiceAccount.Jwks = string(jwks)
		}
		req.Cluster = cluster
		resp, err := s.RegisterCluster(ctx, req)
		return s.show(resp, err, func(p *page) {
			if writeClusters(p, resp.GetCluster()); resp.GetToken() != "" {
				p.linef("")
				p.linef("Its token, shown only now: %s", resp.GetToken())
			}
		})
	})
	cmd.Long = `Add a cluster, or replace all its settings: a flag that is left out goes back to
its default, except for the scope and its roles. Name the cluster as its
instances' tag kubernetes.io/cluster/NAME does.`
	cmd.Example = "  lbaas cluster register blue --dns-suffix example.com"
	scope = newScopeFlags(cmd)
	f := cmd.Flags()
	f.StringSliceVar(&req.DnsSuffixes, "dns-suffix", nil, "allow hostnames at or under this `DOMAIN`; repeatable")
	f.StringVar(&req.ElbSecurityGroup, "elb-security-group", "", "one existing `GROUP` for all the cluster's ELBs (default: the server's)")
	f.Int32Var(&req.Allowance.MaxLbs, "max-lbs", 0, "the most load balancers that its token may have (default 1000)")
	f.StringSliceVar(&req.Allowance.CertificateArns, "allow-certificate", nil, "allow its token only the certificates with these `ARN`s")
	f.StringSliceVar(&req.Allowance.SecurityGroups, "allow-security-group", nil, "allow its token only these existing `GROUP`s")
	f.StringVar(&req.ServiceAccount.Issuer, "issuer", "", "accept service-account tokens from the OIDC issuer at this `URL`")
	f.StringVar(&req.ServiceAccount.Subject, "subject", "", "their `SUBJECT`, such as system:serviceaccount:lbaas-system:lbaas-agent")
	f.StringVar(&req.ServiceAccount.Audience, "audience", "", "their `AUDIENCE` (default lbaas)")
	f.StringVar(&jwksFile, "jwks-file", "", "the issuer's keys, in a `FILE`, if the server cannot reach it")
	envflag.Scope(cmd, "elb-security-group") // serve has one too, for all clusters
	return cmd
}

func listClustersCommand() *cobra.Command {
	return listing("list", "List the clusters", func(ctx context.Context, s *session) error {
		resp, err := s.ListClusters(ctx, &lbaasv1.ListClustersRequest{})
		return s.show(resp, err, func(p *page) { writeClusters(p, resp.GetClusters()...) })
	})
}

func writeClusters(p *page, clusters ...*lbaasv1.Cluster) {
	p.row("NAME", "NODES", "CLAIMS", "DRAINED", "ACCOUNT", "REGION", "VPC", "DNS-SUFFIXES", "ELB-SECURITY-GROUP", "ROLE", "DNS-ROLE")
	for _, c := range clusters {
		scope := c.GetScope()
		p.row(c.GetName(), fmt.Sprint(c.GetNodeCount()), fmt.Sprint(c.GetClaimCount()), either(c.GetDrained(), "yes", "no"),
			scope.GetAccount(), scope.GetRegion(), scope.GetVpc(),
			cmp.Or(strings.Join(c.GetDnsSuffixes(), ","), "-"), cmp.Or(c.GetElbSecurityGroup(), "-"),
			cmp.Or(c.GetAccess().GetRoleArn(), "-"), cmp.Or(c.GetAccess().GetDnsRoleArn(), "-"))
	}
}

func setNodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set-nodes CLUSTER INSTANCE[,LABEL=VALUE]...",
		Short:   "Replace a cluster's nodes, and update its load balancers",
		Example: "  lbaas cluster set-nodes blue i-0123456789abcdef0,role=edge i-0123456789abcdef1",
		PreRunE: refuseDryRun,
	}
	s := newSession(cmd)
	cmd.ValidArgsFunction = firstArg(s.completeClusters)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 {
			return usagef("give a cluster and the instance ids of all its nodes")
		}
		nodes, err := parseNodes(args[1:])
		if err != nil {
			return err
		}
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.SetNodes(ctx, &lbaasv1.SetNodesRequest{Cluster: args[0], Nodes: nodes})
			if err != nil {
				return err
			}
			for _, warning := range resp.GetWarnings() {
				s.notef("warning: %s", warning)
			}
			return s.print(message{resp}, func(p *page) {
				p.linef("%s: %s, %s updated", args[0], count(resp.GetCluster().GetNodeCount(), "node"), count(resp.GetUpdatedLbs(), "load balancer"))
			})
		})
	}
	return cmd
}

// parseNodes reads instance ids, each followed by its labels, with commas or
// spaces between them all.
func parseNodes(args []string) ([]*lbaasv1.Node, error) {
	var nodes []*lbaasv1.Node
	for item := range strings.FieldsFuncSeq(strings.Join(args, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		switch key, value, isLabel := strings.Cut(item, "="); {
		case !isLabel:
			nodes = append(nodes, &lbaasv1.Node{InstanceId: item, Labels: map[string]string{}})
		case len(nodes) == 0:
			return nil, usagef("label %s must follow an instance id", item)
		default:
			nodes[len(nodes)-1].Labels[key] = value
		}
	}
	return nodes, nil
}
