package cloud

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// identity signs a Cloud's calls: as the server, or as a role that can be replaced
// while they go on.
type identity struct {
	own     aws.Config
	current atomic.Pointer[aws.CredentialsProvider]
}

// Assume has all later calls made as a role of the same account.
func (c *Cloud) Assume(role model.Role) { c.identity.assume(role, c.Deployment) }

func (i *identity) assume(role model.Role, session model.Deployment) {
	provider := i.own.Credentials
	if role.ARN != "" {
		assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(i.own), role.ARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID, o.Duration = "lbaas-"+string(session), unlessEmpty(string(role.ExternalID)), time.Hour
		})
		provider = aws.NewCredentialsCache(assumed, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
	}
	i.current.Store(&provider)
}

// Retrieve implements aws.CredentialsProvider.
func (i *identity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	return (*i.current.Load()).Retrieve(ctx)
}
