package cloud

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Error codes that are acted on. EC2 models no error types, so all errors are
// told apart by their wire codes.
const (
	dependencyThrottle  = "DependencyThrottle"
	elbNotFound         = "LoadBalancerNotFound"
	groupNotFound       = "InvalidGroup.NotFound"
	invalidGroup        = "InvalidSecurityGroup"
	invalidRequest      = "InvalidConfigurationRequest"
	invalidInstance     = "InvalidInstance"
	duplicateListener   = "DuplicateListener"
	listenerNotFound    = "ListenerNotFound"
	invalidTarget       = "InvalidTarget"
	targetGroupNotFound = "TargetGroupNotFound"
	resourceInUse       = "ResourceInUse"
	groupAssociated     = "TargetGroupAssociationLimit"
)

type meaning struct {
	kind   model.Kind
	advice string
}

var (
	stale     = meaning{model.Stale, ""}
	forbidden = meaning{model.Conflict, "allow it in the IAM policy of lbaas"}
	overQuota = meaning{model.Exhausted, "remove some, or raise the limit in Service Quotas"}
	passing   = meaning{model.Unavailable, ""}
)

var meanings = map[string]meaning{
	elbNotFound:                 stale,
	groupNotFound:               stale,
	invalidGroup:                stale,
	invalidInstance:             stale,
	duplicateListener:           stale,
	"DuplicateLoadBalancerName": stale,
	listenerNotFound:            stale,
	invalidTarget:               stale,
	targetGroupNotFound:         stale,
	"DuplicateTargetGroupName":  stale,
	"PolicyNotFound":            stale,
	"SubnetNotFound":            stale,
	"InvalidChangeBatch":        stale,
	"NoSuchHostedZone":          stale,

	"CertificateNotFound":    {model.Conflict, "check the ARN and its region; a new certificate can take minutes to be usable"},
	"InvalidGroup.Duplicate": {model.Conflict, "lbaas uses a group of that name only if it has the tag " + model.DeploymentTag + "; restore the tag, or delete the group"},
	"InvalidVpcID.NotFound":  {model.Conflict, "check the id, the region and the account of the credentials"},
	"AllocationIdNotFound":   {model.Conflict, "check the Elastic IP's id and its region"},
	"OperationNotPermitted":  {model.Conflict, "if someone has turned on its deletion protection, lbaas leaves that to them"},
	"InvalidSubnet":          {model.Conflict, "check that the VPC has an internet gateway and the subnets have free addresses"},

	"AccessDenied":          forbidden,
	"AccessDeniedException": forbidden,
	"UnauthorizedOperation": forbidden,

	"TooManyLoadBalancers":               overQuota,
	"TooManyPolicies":                    overQuota,
	"TooManyTargetGroups":                overQuota,
	"TooManyTargets":                     overQuota,
	"TooManyCertificates":                overQuota,
	"TooManyTags":                        {model.Exhausted, "remove some of the ELB's tags"},
	"RulesPerSecurityGroupLimitExceeded": overQuota,
	"SecurityGroupLimitExceeded":         {model.Exhausted, "raise the limit in Service Quotas, or use --elb-security-group"},

	resourceInUse:           passing,
	groupAssociated:         passing,
	"AuthFailure":           passing,
	"RequestTimeout":        passing,
	"SignatureDoesNotMatch": passing,
	"ExpiredToken":          passing,
	"InvalidClientTokenId":  passing,
	"RequestExpired":        passing,
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// is returns a test for any of the error codes.
func is(codes ...string) func(error) bool {
	return func(err error) bool { return slices.Contains(codes, code(err)) }
}

// unless drops an error with one of the codes: one that says that the write is
// already in effect, perhaps from an attempt whose reply was lost.
func unless(err error, codes ...string) error {
	if is(codes...)(err) {
		return nil
	}
	return err
}

func throttled(err error) bool {
	_, known := retry.DefaultThrottleErrorCodes[code(err)]
	return known || code(err) == dependencyThrottle
}

// explain turns an SDK error into a problem that a user can act on.
func explain(err error) error {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	if inner, ok := errors.AsType[*smithy.OperationError](call.Err); ok {
		// It never got as far as the call. STS's own words name both accounts' roles, and clusters read this.
		return model.Problemf(model.Unavailable, "", "the role could not be assumed: %s; check that it trusts the server, and its external id", cmp.Or(code(inner), inner.Err.Error()))
	}
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return model.Problemf(model.Unavailable, "", "%s failed: %v", call.Operation(), call.Err)
	}
	m, known := meanings[api.ErrorCode()]
	if !known {
		m = meaning{kind: model.Conflict}
		if reply, ok := errors.AsType[*awshttp.ResponseError](err); throttled(err) || !ok || reply.HTTPStatusCode() >= http.StatusInternalServerError {
			m = passing
		}
	}
	text := api.ErrorMessage()
	if batch, ok := errors.AsType[*types.InvalidChangeBatch](err); ok {
		text = cmp.Or(strings.Join(batch.Messages, "; "), text)
	}
	problem := model.Problemf(m.kind, "", "AWS answered %s with %s (%s)", call.Operation(), api.ErrorCode(), strings.TrimSuffix(text, "."))
	if m.advice != "" {
		problem.Message += "; " + m.advice
	}
	return problem
}
