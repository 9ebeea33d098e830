package cloud

import (
	"context"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Survey is the whole VPC, read in bulk.
type Survey struct {
	// ELBs are the outlines of those with a tag of lbaas, or asked for. An NLB
	// that was asked for is there even if only its target groups are.
	ELBs   map[string]*model.ELB
	Groups []model.Group
}

// Survey reads all ELBs and groups, and refreshes the cached subnets and the
// given instances. It fails unless all of that succeeds.
func (c *Cloud) Survey(ctx context.Context, known map[string]model.Locator, instances []string) (Survey, error) {
	var (
		survey Survey
		elbs   []model.ELB
	)
	wanted := func(e model.ELB) bool {
		at, held := known[e.Name]
		return held && at.NLB == e.NLB || !held && (e.Tags.Owners() != nil || c.Deployment.Made(e.Tags))
	}
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		elbs, err = bothKinds(gctx,
			func(ctx context.Context) ([]model.ELB, error) { return c.surveyClassic(ctx, wanted) },
			func(ctx context.Context) ([]model.ELB, error) { return c.surveyNLBs(ctx, known) })
		return err
	})
	g.Go(func() (err error) { survey.Groups, err = c.ListGroups(gctx); return err })
	g.Go(func() error { return c.instances.refresh(gctx, instances) })
	g.Go(func() error { return c.subnets.refresh(gctx, []string{c.Scope.VPC}) })
	if err := g.Wait(); err != nil {
		return Survey{}, explain(err)
	}

	groups := groupEntries(survey.Groups)
	survey.ELBs = make(map[string]*model.ELB, len(elbs))
	for i := range elbs {
		e := &elbs[i]
		if !wanted(*e) {
			continue
		}
		if e.NLB && usesNodeGroups(*e, known[e.Name]) {
			e.NodeGroups = survey.Groups
		} else if e.NLB {
			e.NodeGroups = model.Map(e.Groups, func(id string) model.Group { return groups[id].value })
		}
		*e, survey.ELBs[e.Name] = withAccess(*e, groups), e
	}
	return survey, nil
}

func (c *Cloud) surveyClassic(ctx context.Context, wanted func(model.ELB) bool) (elbs []model.ELB, _ error) {
	described, err := c.describeELBs(ctx)
	if err != nil {
		return nil, err
	}
	tags, err := c.classicTags(ctx, model.Map(described, func(d description) string { return d.Name })...)
	if err != nil {
		return nil, err
	}
	elbs = make([]model.ELB, 0, len(described))
	for _, d := range described {
		if d.Tags = tags[d.Name]; d.Tags == nil || !wanted(*d.ELB) {
			continue
		}
		e, err := c.withProxyPorts(ctx, d)
		if err == nil {
			elbs = append(elbs, e)
		} else if !is(elbNotFound)(err) {
			return nil, err
		}
	}
	return elbs, nil
}

func (c *Cloud) surveyNLBs(ctx context.Context, known map[string]model.Locator) ([]model.ELB, error) {
	nlbs, err := c.describeNLBs(ctx)
	if err != nil {
		return nil, err
	}
	held := map[string]model.ELB{}
	for name, at := range known {
		if at.NLB {
			held[name] = model.ELB{NLB: true, Name: name}
		}
	}
	nlbs = model.Filter(nlbs, func(e model.ELB) bool {
		if known[e.Name].NLB {
			held[e.Name] = e
		}
		return !known[e.Name].NLB
	})
	var groups []types.TargetGroup
	if len(held) > 0 {
		if groups, err = c.describeTargetGroups(ctx, elbv2.DescribeTargetGroupsInput{}); err != nil {
			return nil, err
		}
	}
	for name, e := range held {
		e.TargetGroups = targetGroupsOf(known[name], groups)
		nlbs = append(nlbs, e)
	}
	return c.tagNLBs(ctx, nlbs)
}
