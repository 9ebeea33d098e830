package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/internal/credential"
)

// vpcFlag names a scope. Its variable is the command's own, since LBAAS_VPC is the server's.
func vpcFlag(cmd *cobra.Command, byDefault string) *string {
	vpc := cmd.Flags().String("vpc", "", "the `VPC` of the scope (default: "+byDefault+")")
	envflag.Scope(cmd, "vpc")
	return vpc
}

// scopeFlags say where a cluster is, and how the server gets there.
type scopeFlags struct {
	cmd           *cobra.Command
	region, vpc   *string
	role, dnsRole roleFlags
}

func newScopeFlags(cmd *cobra.Command) scopeFlags {
	const asBefore = "the cluster's present one, else the server's"
	f := scopeFlags{
		cmd:     cmd,
		region:  cmd.Flags().String("region", "", "the `REGION` of the scope (default: "+asBefore+")"),
		vpc:     vpcFlag(cmd, asBefore),
		role:    newRoleFlags(cmd, "", "for all clusters in the scope"),
		dnsRole: newRoleFlags(cmd, "dns-", "for Route 53, if the zones are in another account"),
	}
	envflag.Scope(cmd, "region")
	return f
}

// fill leaves the access out unless a flag speaks of it, so that the scope keeps what it has.
func (f scopeFlags) fill(req *lbaasv1.RegisterClusterRequest) error {
	if *f.role.idFile == "-" && *f.dnsRole.idFile == "-" {
		return usagef("stdin can hold only one external id; put the other in a file or a variable")
	}
	id, errID := f.role.externalID(f.cmd)
	dnsID, errDNSID := f.dnsRole.externalID(f.cmd)
	req.Scope = &lbaasv1.Scope{Region: *f.region, Vpc: *f.vpc}
	if flags := f.cmd.Flags(); flags.Changed("role") || flags.Changed("dns-role") || id+dnsID != "" {
		req.Access = &lbaasv1.Access{RoleArn: *f.role.arn, ExternalId: id, DnsRoleArn: *f.dnsRole.arn, DnsExternalId: dnsID}
	}
	return errors.Join(errID, errDNSID)
}

// roleFlags have no flag for the external id itself, which would show in process lists.
type roleFlags struct {
	arn, idFile        *string
	idFlag, idVariable string
}

func newRoleFlags(cmd *cobra.Command, prefix, purpose string) roleFlags {
	r := roleFlags{
		idFlag:     prefix + "external-id-file",
		idVariable: "LBAAS_CLUSTER_REGISTER_" + strings.ToUpper(strings.ReplaceAll(prefix, "-", "_")) + "EXTERNAL_ID",
	}
	r.arn = cmd.Flags().String(prefix+"role", "", "the `ARN` of the role that the server assumes "+purpose)
	r.idFile = cmd.Flags().String(r.idFlag, "", "the `FILE` with that role's external id, or - for stdin (default: the id in $"+r.idVariable+")")
	envflag.Scope(cmd, prefix+"role", r.idFlag)
	return r
}

func (r roleFlags) externalID(cmd *cobra.Command) (id string, err error) {
	switch *r.idFile {
	case "":
		return strings.TrimSpace(os.Getenv(r.idVariable)), nil
	case "-":
		id, err = readSecret(cmd)
	default:
		id, err = credential.ReadFile(*r.idFile)
	}
	if err != nil {
		return "", usagef("--%s: %w", r.idFlag, err)
	}
	return id, nil
}

func scopeName(s *lbaasv1.Scope) string {
	if s == nil {
		return ""
	}
	return s.GetAccount() + "/" + s.GetRegion() + "/" + s.GetVpc()
}
