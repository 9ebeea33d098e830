package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func elbCommand() *cobra.Command {
	return group("elb", "Work on ELBs by their names in AWS", unclaimedCommand(), shareCommand(), removeOwnerCommand(), deleteELBCommand())
}

func unclaimedCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unclaimed", Short: "List the retained and the orphaned ELBs", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	s := newSession(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.ListUnclaimedELBs(ctx, &lbaasv1.ListUnclaimedELBsRequest{})
			return s.show(resp, err, func(p *page) {
				p.row("ELB", "WHY", "INSTANCES", "ADDRESS", "OWNERS")
				for _, elb := range resp.GetElbs() {
					p.row(elb.GetAwsName(), either(elb.GetRetained(), "retained", "orphaned"), fmt.Sprint(elb.GetInstanceCount()),
						elb.GetDnsName(), cmp.Or(strings.Join(elb.GetOwners(), ","), "-"))
				}
			})
		})
	}
	return cmd
}

func shareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "share ELB",
		Short:   "Let claims with the secret on stdin use an existing ELB",
		Example: "  lbaas elb share legacy-web < secret.txt",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return noSecretArgs(cmd, args)
			}
			return oneArg("ELB")(cmd, args)
		},
		PreRunE: refuseDryRun,
	}
	s := newSession(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.runWithSecret(cmd, func(ctx context.Context, secret string) error {
			resp, err := s.ShareELB(ctx, &lbaasv1.ShareELBRequest{AwsName: args[0], Secret: secret})
			return s.show(resp, err, func(p *page) { p.linef("%s: has share tag %s", args[0], resp.GetShareTag()) })
		})
	}
	return cmd
}

func removeOwnerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-owner ELB OWNER",
		Short: "Remove an owner that is known only from the ELB's tags",
		Long: `Remove an owner that is known only from the ELB's tags: CLUSTER/NAMESPACE/NAME, or
"external" for whoever made the ELB. Once none is left, lbaas manages all of the
ELB, takes out the instances of no claim, and deletes it with its last claim.`,
		Args: cobra.ExactArgs(2),
	}
	s, dryRun := newSession(cmd), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.RemoveOwner(ctx, &lbaasv1.RemoveOwnerRequest{AwsName: args[0], Owner: args[1], DryRun: *dryRun})
			return s.show(resp, err, listChanges(args[0], resp.GetChanges(), *dryRun))
		})
	}
	return cmd
}

func deleteELBCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete ELB", Short: "Delete a retained or orphaned ELB, and its address for good", Args: oneArg("ELB")}
	s, dryRun := newSession(cmd), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.DeleteUnclaimedELB(ctx, &lbaasv1.DeleteUnclaimedELBRequest{AwsName: args[0], DryRun: *dryRun})
			return s.show(resp, err, listChanges(args[0], resp.GetChanges(), *dryRun))
		})
	}
	return cmd
}

func listChanges(elb string, changes []*lbaasv1.Change, dryRun bool) func(*page) {
	return func(p *page) {
		p.linef("%s: %s", elb, changeCount(changes, dryRun))
		writeChanges(p, changes)
	}
}
