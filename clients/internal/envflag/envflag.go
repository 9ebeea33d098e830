// Package envflag gives every flag of a command an LBAAS_* variable.
package envflag

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Annotations of flags.
const (
	variableKey = "lbaas-variable" // the variable's name
	scopedKey   = "lbaas-scoped"   // that name includes the command's
	fromEnvKey  = "lbaas-from-env" // the value came from the variable
)

// Scope puts the command's name into the variables of the given flags,
// as in LBAAS_DELETE_FILE. It is for a flag that means something else to
// another command, or that would do harm if it were left set for one.
func Scope(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		annotate(cmd.Flag(name), scopedKey, "true")
	}
}

// Name gives each of cmd's flags its variable, and says so in the
// help. Cobra adds --help and --version later, so those have none: many a
// deployment script sets LBAAS_VERSION for its own ends.
func Name(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		prefix := "lbaas"
		if f.Annotations[scopedKey] != nil {
			prefix = cmd.CommandPath()
		}
		name := strings.ToUpper(strings.NewReplacer("-", "_", " ", "_").Replace(prefix + " " + f.Name))
		annotate(f, variableKey, name)
		f.Usage += " [$" + name + "]"
	})
}

// Read sets the flags that the command line left out from their variables.
func Read(cmd *cobra.Command) error {
	var errs []error
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Changed || f.Annotations[variableKey] == nil {
			return
		}
		name := f.Annotations[variableKey][0]
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			annotate(f, fromEnvKey, "true")
			if err := cmd.Flags().Set(f.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

// Typed reports whether a flag was on the command line. Its variable is only a
// default, which a more specific argument may override without complaint.
func Typed(cmd *cobra.Command, flag string) bool {
	f := cmd.Flag(flag)
	return f.Changed && f.Annotations[fromEnvKey] == nil
}

func annotate(f *pflag.Flag, key, value string) {
	if f.Annotations == nil {
		f.Annotations = map[string][]string{}
	}
	f.Annotations[key] = []string{value}
}
