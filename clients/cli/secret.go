package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/internal/credential"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Make a random load-balancer-secret",
		Long:  "Make a random load-balancer-secret. Services that have the same one share a load balancer.",
		Args:  noSecretArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), rand.Text())
			return err
		},
	}
	cmd.AddCommand(tagCommand())
	return cmd
}

// noSecretArgs is cobra.NoArgs, but does not repeat what may be a secret.
func noSecretArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("arguments show in process lists and shell history; give a secret on stdin, as in `lbaas secret tag < FILE`")
	}
	return nil
}

func tagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag",
		Short: "Print the ELB tag that stands for the secret on stdin",
		Long:  "Print the ELB tag that stands for the secret on stdin. `lbaas elb share` puts it\non an existing ELB.",
		Args:  noSecretArgs,
	}
	s, vpc := newSession(cmd), vpcFlag(cmd, "the server's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return s.runWithSecret(cmd, func(ctx context.Context, secret string) error {
			tag, err := s.DeriveShareTag(ctx, &lbaasv1.DeriveShareTagRequest{Secret: secret, Vpc: *vpc})
			return s.show(tag, err, func(p *page) { p.linef("%s=%s", tag.GetKey(), tag.GetValue()) })
		})
	}
	return cmd
}

// runWithSecret is run, for a command that takes a secret on stdin.
func (s *session) runWithSecret(cmd *cobra.Command, do func(ctx context.Context, secret string) error) error {
	secret, err := readSecret(cmd)
	if err != nil {
		return usagef("no secret on stdin: %w", err)
	}
	return s.run(cmd, func(ctx context.Context) error { return do(ctx, secret) })
}

// readSecret reads stdin, without echo if it is a terminal.
func readSecret(cmd *cobra.Command) (string, error) {
	tty, ok := cmd.InOrStdin().(*os.File)
	if !ok || !term.IsTerminal(int(tty.Fd())) {
		return credential.Read(input(cmd))
	}
	// In raw mode Ctrl-C ends the read, so the terminal is always restored.
	state, err := term.MakeRaw(int(tty.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(tty.Fd()), state) //nolint:errcheck // nothing more can be done for the terminal
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{tty, cmd.ErrOrStderr()}, "").ReadPassword("Secret: ")
	if errors.Is(err, io.EOF) {
		return "", errInterrupted
	} else if err != nil {
		return "", err
	}
	return credential.Read(strings.NewReader(line))
}
