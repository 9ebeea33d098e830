package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/doctor"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/internal/credential"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
	"github.com/lbaas-project/lbaas/sandbox"
)

// doctorFlags names the fields of a cluster's registration as the flags that set them.
var doctorFlags = strings.NewReplacer("scope.vpc", "--vpc", "scope.region", "--region", "dnsSuffixes", "--dns-suffix",
	"access.roleArn", "--role", "access.externalId", "--external-id-file", "access.dnsRoleArn", "--dns-role", "access.dnsExternalId", "--dns-external-id-file")

func doctorCommand() *cobra.Command {
	var (
		// The flags are read as `lbaas cluster register` would have them read.
		req        = &lbaasv1.RegisterClusterRequest{Cluster: "doctor", Scope: &lbaasv1.Scope{}, Access: &lbaasv1.Access{}}
		opts       doctor.Options
		deployment string
		simulated  bool

		idFile, dnsIDFile string
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that AWS is ready for the service",
		Long: `Check credentials, permissions, the VPC, its subnets and nodes, hosted zones
and quotas, and say how to mend what is wrong. It needs no server, and changes
nothing. Run it with the credentials that the server will have.`,
		Example: "  lbaas doctor --sandbox\n  lbaas doctor --region eu-west-1 --vpc vpc-0123456789abcdef0 --dns-suffix example.com",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			err := cmp.Or(readID(&req.Access.ExternalId, "--external-id-file", idFile), readID(&req.Access.DnsExternalId, "--dns-external-id-file", dnsIDFile))
			if err != nil {
				return err
			}
			cluster, access, err := spec.Cluster(req)
			switch {
			case err != nil:
				return errors.New(doctorFlags.Replace(err.Error()))
			case cluster.Scope.VPC == "" && !simulated:
				return errNoVPC
			}
			opts.Options = cloud.Options{VPC: cluster.Scope.VPC, Region: cluster.Scope.Region, Deployment: model.Deployment(deployment), RateScale: 1}
			opts.Access, opts.DNSSuffixes = *access, cluster.DNSSuffixes
			return checkDeployment(deployment)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if simulated {
				sb, err := sandbox.New(sandbox.Options{})
				if err != nil {
					return err
				}
				defer sb.Close()
				opts.VPC, opts.StandIn = cmp.Or(opts.VPC, sandbox.VPC), &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: sb.Client()}
				fmt.Fprintln(cmd.ErrOrStderr(), "SANDBOX: this examines a new simulated account, and no real one.")
			}
			report := doctor.Examine(cmd.Context(), opts)
			if err := cmd.Context().Err(); err != nil {
				return err // the findings are of the interruption
			}
			fmt.Fprint(cmd.OutOrStdout(), report)
			if report.Count(doctor.Failed) > 0 {
				return errors.New("AWS is not ready for lbaas; see the fixes above")
			}
			return nil
		},
	}
	f := cmd.Flags()
	f.StringVar(&req.Scope.Vpc, "vpc", "", "`id` of the VPC that the load balancers go in")
	f.StringVar(&req.Scope.Region, "region", "", "the VPC's `region` (default: the AWS configuration's)")
	f.StringVar(&req.Access.RoleArn, "role", "", "`ARN` of a role to assume, for a VPC in another account")
	f.StringVar(&idFile, "external-id-file", "", "`file` with that role's external id")
	f.StringVar(&req.Access.DnsRoleArn, "dns-role", "", "`ARN` of a role to assume, for hosted zones in another account")
	f.StringVar(&dnsIDFile, "dns-external-id-file", "", "`file` with that role's external id")
	f.StringSliceVar(&req.DnsSuffixes, "dns-suffix", nil, "a `domain` under which hostnames must have a zone; may be repeated")
	f.StringVar(&deployment, "deployment", "lbaas", "the server's `name`, which the IAM policy may ask for")
	f.BoolVar(&simulated, "sandbox", false, "examine a local stand-in for AWS")
	return cmd
}

func readID(id *string, flag, file string) (err error) {
	if file == "" {
		return nil
	}
	if *id, err = credential.ReadFile(file); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}
