package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func tokenCommand() *cobra.Command {
	return group("token", "Make, rotate and revoke tokens", createTokenCommand(), listTokensCommand(), rotateCommand(), revokeCommand())
}

func createTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create (admin | read-only | cluster NAME)",
		Short:   "Make a token, and print it this once",
		Example: "  lbaas token create cluster blue > blue.token",
		Args:    someArgs(1, 2, "a role: admin, read-only, or cluster NAME"),
		PreRunE: refuseDryRun,
	}
	s := newSession(cmd)
	description := cmd.Flags().String("description", "", "`TEXT` that says who has it")
	envflag.Scope(cmd, "description")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		role := lbaasv1.Role(lbaasv1.Role_value["ROLE_"+strings.ToUpper(strings.ReplaceAll(args[0], "-", "_"))])
		if role == lbaasv1.Role_ROLE_UNSPECIFIED {
			return usagef("%q is not a role; write admin, read-only or cluster", args[0])
		}
		return s.run(cmd, func(ctx context.Context) error {
			return s.showToken(s.CreateToken(ctx, &lbaasv1.CreateTokenRequest{Role: role, Cluster: strings.Join(args[1:], ""), Description: *description}))
		})
	}
	return cmd
}

func rotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate ID", Short: "Make a token's successor, and print it this once", Args: oneArg("ID"), PreRunE: refuseDryRun}
	s := newSession(cmd)
	overlap := cmd.Flags().Duration("overlap", time.Hour, "how long the old token still works")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			return s.showToken(s.RotateToken(ctx, &lbaasv1.RotateTokenRequest{Id: args[0], Overlap: durationpb.New(*overlap)}))
		})
	}
	return cmd
}

type newToken interface {
	proto.Message
	GetInfo() *lbaasv1.Token
	GetToken() string
}

// showToken leaves stdout to the token alone, so that it can go to a file.
func (s *session) showToken(resp newToken, err error) error {
	return s.show(resp, err, func(p *page) {
		s.notef("token %s is shown only now", resp.GetInfo().GetId())
		p.linef("%s", resp.GetToken())
	})
}

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "End a token at once, with its calls and watches", Args: oneArg("ID"), PreRunE: refuseDryRun}
	s := newSession(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(cmd, func(ctx context.Context) error {
			resp, err := s.RevokeToken(ctx, &lbaasv1.RevokeTokenRequest{Id: args[0]})
			return s.show(resp, err, func(p *page) { p.linef("%s: revoked", args[0]) })
		})
	}
	return cmd
}

func listTokensCommand() *cobra.Command {
	return listing("list", "List the valid tokens", func(ctx context.Context, s *session) error {
		resp, err := s.ListTokens(ctx, &lbaasv1.ListTokensRequest{})
		return s.show(resp, err, func(p *page) {
			p.row("ID", "ROLE", "CLUSTER", "CREATED", "EXPIRES", "DESCRIPTION")
			for _, t := range resp.GetTokens() {
				role := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(t.GetRole().String(), "ROLE_"), "_", "-"))
				p.row(t.GetId(), role, cmp.Or(t.GetCluster(), "-"), when(t.GetCreateTime()), when(t.GetExpireTime()), t.GetDescription())
			}
		})
	})
}

func when(t *timestamppb.Timestamp) string {
	return either(t == nil, "-", t.AsTime().Local().Format(time.DateTime))
}
