// Package cloud is lbaas's only door to AWS. It reads, writes, caches and paces,
// and decides nothing. Its errors are model.Problems.
package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Options says where to work.
type Options struct {
	VPC        string
	Region     string // if set, in place of the configured one
	Deployment model.Deployment
	// RateScale multiplies AWS's documented request rates.
	RateScale float64
	// Audit, if set, gets a record of each write.
	Audit *slog.Logger
	// StandIn replaces AWS. Without it, the region, credentials and endpoints
	// come from the SDK's standard chain.
	StandIn *StandIn
}

// StandIn is a server that speaks AWS's protocols. It is given fake credentials,
// and nothing is read from the environment.
type StandIn struct {
	URL, Region string
	Client      *http.Client // optional
}

// Cloud is one scope of AWS. It is safe for concurrent use.
type Cloud struct {
	Scope      model.Scope
	Deployment model.Deployment

	config   aws.Config // the server's own, without the pacer
	pacer    pacer
	identity *identity
	elb      *elb.Client
	nlb      *elbv2.Client
	ec2      *ec2.Client
	route53  *route53.Client

	recent    *recent
	groups    *cache[model.Group]
	instances *cache[model.Instance]
	subnets   *cache[[]model.Subnet]
}

// Connect checks the credentials and the VPC.
func Connect(ctx context.Context, opts Options) (*Cloud, error) {
	c, err := Identify(ctx, opts)
	if err != nil {
		return nil, err
	}
	return c, c.CheckVPC(ctx)
}

// Identify checks only the credentials.
func Identify(ctx context.Context, opts Options) (*Cloud, error) {
	cfg, err := configure(ctx, opts)
	if err != nil {
		return nil, err
	}
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("checking the AWS credentials: %w", err)
	}
	server := Cloud{Deployment: opts.Deployment, config: cfg, pacer: pacer{scale: opts.RateScale, buckets: &registry[allowance, *bucket]{}}}
	return server.In(model.Scope{Account: aws.ToString(caller.Account), Region: cfg.Region, VPC: opts.VPC}, model.Role{}), nil
}

// CheckVPC shows that the scope can be reached.
func (c *Cloud) CheckVPC(ctx context.Context) error {
	if _, err := c.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{c.Scope.VPC}}); err != nil {
		return fmt.Errorf("looking for VPC %q in %s: %w", c.Scope.VPC, c.Scope.Region, explain(err))
	}
	return nil
}

// In returns a Cloud for any scope, with caches of its own. It makes no call.
// Scopes in one account and region share their budgets, as they do in AWS.
func (c *Cloud) In(scope model.Scope, role model.Role) *Cloud {
	paced := c.pacer
	paced.account = scope.Account
	cfg := c.config.Copy()
	cfg.Region = scope.Region
	cfg.APIOptions = slices.Concat([]func(*middleware.Stack) error{paced.install, meter{strings.TrimSuffix(scope.String(), "/")}.install}, cfg.APIOptions)
	id := newIdentity(cfg)
	id.assume(role, c.Deployment)
	cfg.Credentials, cfg.APIOptions = id, append(slices.Clip(cfg.APIOptions), id.install)
	c = &Cloud{
		Scope:      scope,
		Deployment: c.Deployment,
		config:     c.config,
		pacer:      paced,
		identity:   id,
		elb:        elb.NewFromConfig(cfg),
		nlb:        elbv2.NewFromConfig(cfg),
		ec2:        ec2.NewFromConfig(cfg),
		route53:    route53.NewFromConfig(cfg),
		recent:     newRecent(),
	}
	c.groups = newCache(c.fetchGroups)
	c.instances = newCache(c.fetchInstances)
	c.subnets = newCache(c.fetchSubnets)
	return c
}

func configure(ctx context.Context, opts Options) (aws.Config, error) {
	// The SDK sets no timeout, and keeps too few connections for parallel steps.
	client := awshttp.NewBuildableClient().WithTimeout(30 * time.Second).
		WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = 64 })

	var cfg aws.Config
	if s := opts.StandIn; s != nil {
		cfg = aws.Config{
			Region:       cmp.Or(opts.Region, s.Region),
			BaseEndpoint: &s.URL,
			Credentials:  credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
			HTTPClient:   client,
		}
		if s.Client != nil {
			cfg.HTTPClient = s.Client
		}
	} else {
		var err error
		if cfg, err = config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithRegion(opts.Region)); err != nil {
			return aws.Config{}, fmt.Errorf("loading the AWS configuration: %w", err)
		}
		if cfg.Region == "" {
			return aws.Config{}, errors.New("no AWS region is set; set AWS_REGION or use a profile that has one")
		}
	}
	cfg.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = 5
			// The retry quota refills only through successes. The pacer bounds
			// retries instead.
			o.RateLimiter = ratelimit.None
			o.Retryables = append(o.Retryables, retry.RetryableErrorCode{Codes: map[string]struct{}{dependencyThrottle: {}}})
		})
	}
	if opts.Audit != nil {
		cfg.APIOptions = append(cfg.APIOptions, auditor{opts.Audit}.install)
	}
	return cfg, nil
}
