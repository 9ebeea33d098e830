package cloud

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// identity signs a Cloud's calls: as the server, or as a role that can be replaced
// while they go on.
type identity struct {
	own      aws.Config
	role     atomic.Pointer[aws.CredentialsCache] // nil for the server itself
	renewing rate.Sometimes
}

func newIdentity(own aws.Config) *identity {
	return &identity{own: own, renewing: rate.Sometimes{Interval: time.Minute}}
}

// Assume has all later calls made as a role of the same account.
func (c *Cloud) Assume(role model.Role) { c.identity.assume(role, c.Deployment) }

func (i *identity) assume(role model.Role, session model.Deployment) {
	if role.ARN == "" {
		i.role.Store(nil)
		return
	}
	assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(i.own), role.ARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.ExternalID, o.Duration = "lbaas-"+string(session), unlessEmpty(string(role.ExternalID)), time.Hour
	})
	i.role.Store(aws.NewCredentialsCache(assumed, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute }))
}

// Retrieve implements aws.CredentialsProvider.
func (i *identity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if role := i.role.Load(); role != nil {
		return role.Retrieve(ctx)
	}
	return i.own.Credentials.Retrieve(ctx)
}

func (i *identity) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Renew", i.renew), middleware.After)
}

// renew drops a session that AWS refuses. One that was revoked, or whose role was
// made again, would otherwise be used for the rest of its hour.
func (i *identity) renew(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	middleware.InitializeOutput, middleware.Metadata, error,
) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if role := i.role.Load(); role != nil && is("AccessDenied", "UnauthorizedOperation", "InvalidClientTokenId", "AuthFailure", "ExpiredToken")(err) {
		i.renewing.Do(role.Invalidate)
	}
	return out, metadata, err
}
