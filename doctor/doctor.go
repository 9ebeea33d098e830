// Package doctor finds out whether lbaas could work in a scope, and writes
// nothing. It asks the engine's own code wherever that has a say, so that its
// verdicts are the engine's.
package doctor

import (
	"cmp"
	"context"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Options say what to examine.
type Options struct {
	cloud.Options

	Access model.Access
	// DNSSuffixes are domains under which hostnames must have a zone.
	DNSSuffixes []string
}

type exam struct {
	Report

	opts Options
	aws  *cloud.Cloud
}

// Examine runs every check that the earlier ones leave possible.
func Examine(ctx context.Context, opts Options) Report {
	e := &exam{opts: opts}
	if !e.credentials(ctx) || !e.vpc(ctx) {
		e.add(Unchecked, "the rest", "nothing else can be checked until that is mended", "run this again")
		return e.Report
	}
	nodes := e.nodes(ctx)
	e.subnets(ctx, nodes)
	e.zones(ctx)
	e.quotas(ctx)
	e.reads(ctx)
	e.writes(ctx, nodes)
	return e.Report
}

func (e *exam) credentials(ctx context.Context) bool {
	own, err := cloud.Identify(ctx, e.opts.Options)
	if err != nil {
		e.add(Failed, "credentials", err.Error(), "give the region and valid credentials as for the AWS CLI, such as with AWS_REGION and AWS_PROFILE")
		return false
	}
	scope := own.Scope
	scope.Account = cmp.Or(e.opts.Access.Role.Account(), scope.Account)
	e.aws = own.In(scope, e.opts.Access.Role)
	return e.identify(ctx, "credentials", e.aws)
}

func (e *exam) identify(ctx context.Context, check string, aws *cloud.Cloud) bool {
	caller, err := aws.Caller(ctx)
	if err != nil {
		e.add(Failed, check, err.Error(), "let the server's role call sts:AssumeRole on it, name that role in its trust policy, and give its external id")
		return false
	}
	e.pass(check, caller)
	return true
}

func (e *exam) vpc(ctx context.Context) bool {
	if err := e.aws.CheckVPC(ctx); err != nil {
		e.add(Failed, "vpc", err.Error(), "check that the VPC is in this region and in account "+e.aws.Scope.Account+", and that ec2:DescribeVpcs is allowed")
		return false
	}
	e.pass("vpc", e.aws.Scope.String())
	return true
}
