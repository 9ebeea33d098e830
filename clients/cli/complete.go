package cli

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// completionTimeout keeps a dead server from freezing the shell.
const completionTimeout = 2 * time.Second

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag does not exist
	}
}

// firstArg limits a completion to a command's first argument.
func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

// complete offers those of the server's names that start with prefix. Errors
// have nowhere to go but into the line being typed, so they give no offers.
func (s *session) complete(cmd *cobra.Command, prefix string, fetch func() []string) ([]string, cobra.ShellCompDirective) {
	if envflag.Read(cmd) != nil || s.open(cmd) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer s.Close()
	s.stderr, s.timeout = io.Discard, completionTimeout
	return slices.DeleteFunc(fetch(), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || name != printable(name)
	}), cobra.ShellCompDirectiveNoFileComp
}

func (s *session) completeClusters(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return s.complete(cmd, prefix, func() (names []string) {
		resp, _ := s.ListClusters(cmd.Context(), &lbaasv1.ListClustersRequest{})
		for _, c := range resp.GetClusters() {
			names = append(names, c.GetName())
		}
		return names
	})
}

// completeClaims offers the parts of each claim's name that the flags leave open.
func (s *session) completeClaims(flags *claim) cobra.CompletionFunc {
	return firstArg(func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return s.complete(cmd, prefix, func() (names []string) {
			for lb, err := range s.LBs(cmd.Context(), flags.cluster) {
				switch {
				case err != nil || !flags.selects(lb):
				case flags.cluster == "":
					names = append(names, claimOf(lb).String())
				case flags.namespace == "":
					names = append(names, lb.GetNamespace()+"/"+lb.GetName())
				default:
					names = append(names, lb.GetName())
				}
			}
			return names
		})
	})
}
