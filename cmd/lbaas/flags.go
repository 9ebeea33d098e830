package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/cli"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// config is what `lbaas serve` is told.
type config struct {
	storage

	grpcAddr, httpAddr string
	advertiseHost      string
	replicaCAFile      string
	behindTLSProxy     bool
	tlsCert, tlsKey    string
	callRate           float64
	vpc, deployment    string
	elbSecurityGroup   string
	sweepInterval      time.Duration
	rateScale          float64
	logLevel           slog.Level
	logFormat          string
}

func serveCommand() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Run the service. Clusters get their load balancers in --vpc, unless
'lbaas cluster register' puts them in another VPC, region or account.

The region, credentials and endpoints come from the AWS SDK's standard chain
(AWS_REGION, AWS_PROFILE, AWS_ENDPOINT_URL, a role). With --sandbox it needs no
AWS account, and works on a local stand-in instead.`,
		Example: "  lbaas serve --sandbox\n  AWS_REGION=eu-west-1 lbaas serve --vpc vpc-0123456789abcdef0",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return c.check() },
		RunE: func(cmd *cobra.Command, _ []string) error {
			tuneGC()
			return serve(cmd.Context(), c, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.StringVar(&c.dataDir, "data-dir", cli.DefaultDataDir(), "`folder` for the store, the admin token and the server's key")
	f.StringVar(&c.grpcAddr, "grpc-addr", cli.DefaultGRPCAddr, "`address` to serve gRPC on")
	f.StringVar(&c.httpAddr, "http-addr", "127.0.0.1:7071", "`address` to serve REST on")
	f.StringVar(&c.tlsCert, "tls-cert", "", "PEM `file` of the certificate for both addresses; a renewed one is picked up at once")
	f.StringVar(&c.tlsKey, "tls-key", "", "PEM `file` of its key")
	f.Float64Var(&c.callRate, "call-rate", 200, "calls a second that each cluster may make, with ten seconds' worth at once")
	f.BoolVar(&c.behindTLSProxy, "behind-tls-proxy", false, "allow plaintext on addresses other than loopback, because a proxy in front terminates TLS")
	f.BoolVar(&c.sandbox, "sandbox", false, "work on a local stand-in for AWS")
	f.StringVar(&c.vpc, "vpc", "", "`id` of the VPC that load balancers go in by default")
	f.StringVar(&c.deployment, "deployment", "lbaas", "`name` that marks what this server makes in AWS; each server in a VPC needs its own")
	f.StringVar(&c.elbSecurityGroup, "elb-security-group", "", "`id` of one existing group for all ELBs, in place of a group each")
	f.DurationVar(&c.sweepInterval, "sweep-interval", time.Minute, "time between searches for drift")
	f.Float64Var(&c.rateScale, "aws-rate-scale", 1, "multiplies AWS's documented request rates, for raised limits and stand-ins")
	f.TextVar(&c.logLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
	f.StringVar(&c.logFormat, "log-format", "text", "`format` of the log: text or json")
	c.etcd.addFlags(f)
	f.StringVar(&c.advertiseHost, "advertise-host", "", "with --etcd: the `name` or IP address at which other replicas reach this one (default: the one it listens on)")
	f.StringVar(&c.replicaCAFile, "replica-ca-file", "", "with --etcd and TLS: PEM `file` of the authority for the replicas' certificates (default: the system's)")
	return cmd
}

// The name goes into tags and the names of groups, which must not start with sg-.
var deploymentName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

var errNoVPC = errors.New("--vpc is missing; name the VPC for the load balancers, or try lbaas without AWS with --sandbox")

func checkDeployment(name string) error {
	if !deploymentName.MatchString(name) || strings.HasPrefix(name+"-", "sg-") {
		return fmt.Errorf("--deployment %q will not do; use up to 63 lower-case letters, digits and hyphens, not starting with sg-", name)
	}
	return nil
}

func (c *config) check() (err error) {
	c.vpc, c.advertiseHost = strings.TrimSpace(c.vpc), strings.Trim(c.advertiseHost, " []")
	c.logFormat = strings.ToLower(strings.TrimSpace(c.logFormat))
	switch {
	case c.vpc == "" && !c.sandbox:
		return errNoVPC
	case (c.tlsCert == "") != (c.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together; give both")
	case strings.ContainsAny(c.advertiseHost, ":/ ") && net.ParseIP(c.advertiseHost) == nil:
		return fmt.Errorf("--advertise-host %q will not do; give a name or an IP address, with no scheme or port", c.advertiseHost)
	case c.replicaCAFile != "" && c.tlsCert == "":
		return errors.New("--replica-ca-file needs --tls-cert and --tls-key, as replicas use TLS only if they serve it")
	case c.logFormat != "text" && c.logFormat != "json":
		return fmt.Errorf("--log-format %q is not known; use text or json", c.logFormat)
	case !(c.callRate > 0):
		return fmt.Errorf("--call-rate %g is not positive; give a rate such as 200", c.callRate)
	case c.sweepInterval <= 0:
		return fmt.Errorf("--sweep-interval %s is not positive; give a time such as 60s", c.sweepInterval)
	case !(c.rateScale > 0 && c.rateScale <= math.MaxInt32):
		return fmt.Errorf("--aws-rate-scale %g is out of range; give a positive factor such as 2", c.rateScale)
	}
	if err := checkDeployment(c.deployment); err != nil {
		return err
	}
	if c.elbSecurityGroup != "" {
		if c.elbSecurityGroup, err = spec.GroupID(c.elbSecurityGroup); err != nil {
			return fmt.Errorf("--elb-security-group: %w", err)
		}
	}
	return c.storage.check()
}
