package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const byName = "the one that has an ELB of that name"

func elbCommand() *cobra.Command {
	return group("elb", "Work on ELBs and NLBs by their names in AWS, which describe shows", unclaimedCommand(), shareCommand(), removeOwnerCommand(), deleteELBCommand(),
		pauseCommand(), resumeCommand())
}

func unclaimedCommand() *cobra.Command {
	return listing("unclaimed", "List the retained and the orphaned ELBs", func(ctx context.Context, s *session) error {
		resp, err := s.ListUnclaimedELBs(ctx, &lbaasv1.ListUnclaimedELBsRequest{})
		return s.show(resp, err, func(p *page) {
			p.row("ELB", "KIND", "WHY", "INSTANCES", "ADDRESS", "OWNERS", "SCOPE")
			for _, elb := range resp.GetElbs() {
				p.row(elb.GetAwsName(), kindName(elb.GetType()), either(elb.GetRetained(), "retained", "orphaned"), fmt.Sprint(elb.GetInstanceCount()),
					elb.GetDnsName(), cmp.Or(strings.Join(elb.GetOwners(), ","), "-"), scopeName(elb.GetScope()))
			}
		})
	})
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
	s, vpc := newSession(cmd), vpcFlag(cmd, "the server's")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.runWithSecret(cmd, func(ctx context.Context, secret string) error {
			resp, err := s.ShareELB(ctx, &lbaasv1.ShareELBRequest{AwsName: args[0], Secret: secret, Vpc: *vpc})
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
		Args: someArgs(2, 2, "two arguments, ELB and OWNER"),
	}
	return elbEdit(cmd, func(ctx context.Context, s *session, args []string, vpc string, dryRun bool) (changed, error) {
		return s.RemoveOwner(ctx, &lbaasv1.RemoveOwnerRequest{AwsName: args[0], Owner: args[1], Vpc: vpc, DryRun: dryRun})
	})
}

func deleteELBCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete ELB", Short: "Delete a retained or orphaned ELB, and its address for good", Args: oneArg("ELB")}
	return elbEdit(cmd, func(ctx context.Context, s *session, args []string, vpc string, dryRun bool) (changed, error) {
		return s.DeleteUnclaimedELB(ctx, &lbaasv1.DeleteUnclaimedELBRequest{AwsName: args[0], Vpc: vpc, DryRun: dryRun})
	})
}

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause ELB", Short: "Stop all writes to an ELB, for edits by hand", Args: oneArg("ELB"), PreRunE: refuseDryRun}
	s, vpc := newSession(cmd), vpcFlag(cmd, byName)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.PauseELB(ctx, &lbaasv1.PauseELBRequest{AwsName: args[0], Vpc: *vpc})
			return s.show(resp, err, func(p *page) { p.linef("%s: paused; it does not follow its nodes until it is resumed", args[0]) })
		})
	}
	return cmd
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume ELB", Short: "Make a paused ELB match its claims again", Args: oneArg("ELB")}
	return elbEdit(cmd, func(ctx context.Context, s *session, args []string, vpc string, dryRun bool) (changed, error) {
		return s.ResumeELB(ctx, &lbaasv1.ResumeELBRequest{AwsName: args[0], Vpc: vpc, DryRun: dryRun})
	})
}

// changed is a reply that lists changes.
type changed interface {
	proto.Message
	GetChanges() []*lbaasv1.Change
}

// elbEdit completes a command that changes the ELB which it names, or says how it would.
func elbEdit(cmd *cobra.Command, edit func(ctx context.Context, s *session, args []string, vpc string, dryRun bool) (changed, error)) *cobra.Command {
	s, vpc, dryRun := newSession(cmd), vpcFlag(cmd, byName), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := edit(ctx, s, args, *vpc, *dryRun)
			return s.show(resp, err, func(p *page) {
				p.linef("%s: %s", args[0], changeCount(resp.GetChanges(), *dryRun))
				writeChanges(p, resp.GetChanges())
			})
		})
	}
	return cmd
}
