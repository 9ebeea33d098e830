package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	"github.com/lbaas-project/lbaas/clients/manifest"
)

// claim names a claim or, with parts left empty, selects several.
type claim struct{ cluster, namespace, name string }

// claimed is a request or a reply that names a claim.
type claimed interface {
	GetCluster() string
	GetNamespace() string
	GetName() string
}

func claimOf(c claimed) claim { return claim{c.GetCluster(), c.GetNamespace(), c.GetName()} }

func (c claim) String() string {
	return cmp.Or(c.cluster, "*") + "/" + cmp.Or(c.namespace, "*") + "/" + cmp.Or(c.name, "*")
}

func (c claim) selects(lb claimed) bool {
	other := claimOf(lb)
	return other == claim{cmp.Or(c.cluster, other.cluster), cmp.Or(c.namespace, other.namespace), cmp.Or(c.name, other.name)}
}

// claimFlags adds --cluster and --namespace to cmd, and returns where they go.
func claimFlags(cmd *cobra.Command, s *session) *claim {
	c := new(claim)
	cmd.Flags().StringVar(&c.cluster, "cluster", "", "the cluster's `NAME`")
	cmd.Flags().StringVarP(&c.namespace, "namespace", "n", "", "the `NAMESPACE` of a Service that names none")
	completeFlag(cmd, "cluster", s.completeClusters)
	return c
}

// with fills in the flags' claim from an argument: [[CLUSTER/]NAMESPACE/]NAME.
func (c claim) with(cmd *cobra.Command, arg string) (claim, error) {
	parts := strings.Split(strings.TrimSpace(arg), "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return c, usagef("%q is not NAME, NAMESPACE/NAME or CLUSTER/NAMESPACE/NAME", arg)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	cluster, clusterErr := prefer(cmd, "cluster", parts[0])
	namespace, namespaceErr := prefer(cmd, "namespace", parts[1])
	if err := cmp.Or(clusterErr, namespaceErr); err != nil {
		return c, usagef("%s %w", arg, err)
	}
	return claim{cluster, namespace, parts[2]}, nil
}

// exactly is like with, for a command that needs one claim and no more.
func (c claim) exactly(cmd *cobra.Command, arg string) (claim, error) {
	c, err := c.with(cmd, arg)
	c.namespace = cmp.Or(c.namespace, manifest.DefaultNamespace)
	return c, cmp.Or(err, c.needCluster())
}

func (c claim) needCluster() error {
	if c.cluster == "" {
		return usagef("which cluster? Give --cluster or set LBAAS_CLUSTER; 'lbaas cluster list' shows the known ones")
	}
	return nil
}

// prefer returns what an argument or a manifest says, else the flag's value.
func prefer(cmd *cobra.Command, flag, said string) (string, error) {
	value := cmd.Flag(flag).Value.String()
	if said != "" && value != "" && said != value && envflag.Typed(cmd, flag) {
		return said, fmt.Errorf("is in %s %s, but --%s is %s; drop the flag or make them agree", flag, said, flag, value)
	}
	return cmp.Or(said, value), nil
}
