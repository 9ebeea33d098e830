package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Survey is the whole VPC, read in bulk.
type Survey struct {
	// ELBs are those with a tag of lbaas, or asked for, without attributes.
	ELBs   map[string]model.ELB
	Groups []model.Group
}

// Survey reads all ELBs and groups, and refreshes the cached subnets and the
// given instances. It fails unless all of that succeeds.
func (c *Cloud) Survey(ctx context.Context, known func(elb string) bool, instances []string) (Survey, error) {
	var (
		survey    = Survey{ELBs: map[string]model.ELB{}}
		described []types.LoadBalancerDescription
		tags      map[string]model.Tags
	)
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if described, err = c.describeELBs(gctx); err != nil {
			return err
		}
		tags, err = c.Tags(gctx, model.Map(described, func(d types.LoadBalancerDescription) string { return aws.ToString(d.LoadBalancerName) })...)
		return err
	})
	g.Go(func() (err error) { survey.Groups, err = c.ListGroups(gctx); return err })
	g.Go(func() error { return c.instances.refresh(gctx, instances) })
	g.Go(func() error { return c.subnets.refresh(gctx, []string{c.Scope.VPC}) })
	if err := g.Wait(); err != nil {
		return Survey{}, explain(err)
	}

	groups := groupEntries(survey.Groups)
	for _, d := range described {
		name := aws.ToString(d.LoadBalancerName)
		if tags[name] == nil || !known(name) && tags[name].Owners() == nil && !c.Deployment.Made(tags[name]) {
			continue
		}
		e, err := c.withProxyPorts(ctx, d)
		if is(elbNotFound)(err) {
			continue
		} else if err != nil {
			return Survey{}, explain(err)
		}
		e.Tags = tags[name]
		survey.ELBs[name] = withAccess(e, groups)
	}
	return survey, nil
}
