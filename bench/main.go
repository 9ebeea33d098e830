// Command bench times lbaas on the sandbox: beside cloud-provider-aws, and alone
// with many claims. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/bench/scale"
	"github.com/lbaas-project/lbaas/bench/versus"
)

const maxBulk = 59

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	cmd := versusCommand()
	cmd.SilenceUsage, cmd.CompletionOptions.DisableDefaultCmd = true, true
	cmd.PersistentFlags().String("lbaas", "", "`path` of the binary to time (default: built from the checkout)")
	cmd.AddCommand(serverCommand())
	return cmd
}

func versusCommand() *cobra.Command {
	var (
		opts              versus.Options
		all, cases, rates []string
		workers           []uint
		bulk              uint
	)
	for _, c := range versus.Cases(1) {
		all = append(all, c.Name)
	}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time lbaas beside cloud-provider-aws, on the sandbox",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(oneOf("--cases", cases, all...), oneOf("--rates", rates, "off", "on")); err != nil {
				return err
			}
			if bulk < 1 || bulk > maxBulk {
				return fmt.Errorf("--bulk %d is out of range; give 1 to %d, as the peer takes one of a node group's 60 rules for each", bulk, maxBulk)
			}
			opts.Cases = slices.DeleteFunc(versus.Cases(int(bulk)), func(c versus.Case) bool { return !slices.Contains(cases, c.Name) })
			for _, r := range rates {
				opts.Rates = append(opts.Rates, r == "on")
			}
			for _, n := range workers {
				if n > 0 {
					opts.Workers = append(opts.Workers, int(n))
				}
			}
			return withLbaas(cmd, func(binary string) error {
				opts.Binary, opts.Progress = binary, cmd.ErrOrStderr()
				return versus.Run(cmd.Context(), opts, cmd.OutOrStdout())
			})
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&cases, "cases", all, "the rows")
	f.StringSliceVar(&rates, "rates", []string{"off", "on"}, "whether AWS's documented rates apply")
	f.UintSliceVar(&workers, "workers", []uint{1, 10}, "the peer's --concurrent-service-syncs, a column each; 0 leaves the peer out")
	f.UintVar(&bulk, "bulk", 50, "load balancers in the bulk cases")
	f.DurationVar(&opts.Latency, "latency", 100*time.Millisecond, "time that each call to AWS takes")
	f.DurationVar(&opts.Limit, "limit", 270*time.Second, "time after which a measurement is given up")
	return cmd
}

func serverCommand() *cobra.Command {
	var opts scale.Options
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Time the server itself, with many claims",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := oneOf("--stores", opts.Stores, scale.Stores...); err != nil {
				return err
			}
			for _, n := range opts.Claims {
				if n < 1 || n > 1000*scale.Clusters || n%scale.Clusters != 0 {
					return fmt.Errorf("--claims %d will not do; give a multiple of %d, up to 1,000 for each of that many clusters", n, scale.Clusters)
				}
			}
			if opts.Nodes <= 3 || opts.Repeats < 1 {
				return errors.New("--nodes must be over 3, and --repeats at least 1")
			}
			return withLbaas(cmd, func(binary string) error {
				opts.Binary, opts.Progress = binary, cmd.ErrOrStderr()
				return scale.Run(cmd.Context(), opts, cmd.OutOrStdout())
			})
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&opts.Stores, "stores", scale.Stores, "the stores to run on")
	f.IntSliceVar(&opts.Claims, "claims", []int{100, 1000, 10000}, "the sizes to run at")
	f.IntVar(&opts.Nodes, "nodes", 1000, "nodes of the large cluster")
	f.IntVar(&opts.Repeats, "repeats", 5, "how often each feature is timed")
	f.DurationVar(&opts.Window, "window", 300*time.Millisecond, "time over which each rate is taken")
	return cmd
}

func oneOf(flag string, values []string, known ...string) error {
	for _, value := range values {
		if !slices.Contains(known, value) {
			return fmt.Errorf("%s: %q is unknown; choose among %s", flag, value, strings.Join(known, ", "))
		}
	}
	return nil
}

// withLbaas calls use with the binary that --lbaas names, or with one built for it.
func withLbaas(cmd *cobra.Command, use func(binary string) error) error {
	if binary := cmd.Flag("lbaas").Value.String(); binary != "" {
		return use(binary)
	}
	dir, err := os.MkdirTemp("", "lbaas-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := rig.Build(cmd.Context(), dir)
	if err != nil {
		return err
	}
	return use(binary)
}
