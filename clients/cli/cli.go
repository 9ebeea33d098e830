// Package cli is the lbaas command line.
//
// Results go to stdout, as text for people or as JSON or YAML for scripts.
// Notes, progress and errors go to stderr.
package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	"github.com/lbaas-project/lbaas/clients/internal/version"
)

// Run runs the command that args name, prints its error if it has one, and
// returns the exit code. The extra commands are added to the client's own.
// Their flags get LBAAS_* variables too, through the root's PersistentPreRunE,
// which they must not override.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, extra ...*cobra.Command) int {
	root := &cobra.Command{
		Use:               "lbaas",
		Short:             "AWS load balancers as a service for Kubernetes clusters",
		Example:           "  lbaas serve --sandbox    # needs no AWS account; then, in another terminal:\n  lbaas apply -f examples/web.yaml --cluster blue\n  lbaas get",
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return envflag.Read(cmd) },
	}
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.AddCommand(applyCommand(), getCommand(), describeCommand(), deleteCommand(), clusterCommand(), elbCommand(), tokenCommand(), backupCommand(), secretCommand())
	root.AddCommand(extra...)
	root.InitDefaultCompletionCmd(args...)

	// Cobra's errors have no type, so a usage error is one from before RunE.
	started := false
	walk(root, func(cmd *cobra.Command) {
		envflag.Name(cmd)
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	})

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !errors.Is(err, errReported) {
		printError(stderr, "", err)
	}
	if !started {
		printLine(stderr, "See '%s --help'.", cmd.CommandPath())
		return exitUsage
	}
	return exitCode(err)
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}

// input returns the command's input, whose reads end at an interrupt.
func input(cmd *cobra.Command) io.Reader {
	r, w := io.Pipe()
	stop := context.AfterFunc(cmd.Context(), func() { w.CloseWithError(errInterrupted) })
	go func() {
		defer stop()
		_, err := io.Copy(w, cmd.InOrStdin())
		w.CloseWithError(err)
	}()
	return r
}

// oneArg is cobra.ExactArgs(1) with an error that names the argument.
func oneArg(name string) cobra.PositionalArgs {
	return someArgs(1, 1, "one argument, "+name)
}

// someArgs is cobra.RangeArgs with an error that names the arguments.
func someArgs(least, most int, names string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usagef("%s takes %s", cmd.Name(), names)
		}
		return nil
	}
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		// Without these, cobra answers a misspelt subcommand with exit code 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// listing returns a command that takes no arguments and shows what the server has.
func listing(name, short string, list func(context.Context, *session) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	s := newSession(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return s.run(cmd, func(ctx context.Context) error { return list(ctx, s) })
	}
	return cmd
}
