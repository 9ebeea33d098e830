package cloud

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Read reads one LB's ELB and front group in full. Either may not exist.
func (c *Cloud) Read(ctx context.Context, at model.Locator) (o model.Observed, _ error) {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if at.NLB {
			o.ELB, err = c.readNLB(ctx, at)
		} else {
			o.ELB, err = c.readClassic(ctx, at.Name)
		}
		return err
	})
	g.Go(func() (err error) { o.Front, err = c.ownGroup(ctx, c.Deployment.FrontGroup(at.Name)); return err })
	if err := g.Wait(); err != nil {
		return model.Observed{}, explain(err)
	}
	return o, nil
}

func wentAway(name string) error {
	return model.Problemf(model.Stale, "", "%s went away while it was being read", name)
}

// Details completes an outline from a Survey with all that takes a call per ELB.
func (c *Cloud) Details(ctx context.Context, outline model.ELB) (e model.ELB, err error) {
	if e = outline; e.NLB {
		e, err = c.nlbDetails(ctx, e)
	} else {
		e.Attributes, err = c.classicAttributes(ctx, e.Name)
	}
	return e, explain(err)
}

// ListELBs reads the VPC's ELBs of both kinds, as far as one call for each kind tells.
func (c *Cloud) ListELBs(ctx context.Context) ([]model.ELB, error) {
	return bothKinds(ctx, func(ctx context.Context) ([]model.ELB, error) {
		described, err := c.describeELBs(ctx)
		return model.Map(described, func(d description) model.ELB { return *d.ELB }), err
	}, func(ctx context.Context) ([]model.ELB, error) { return c.describeNLBs(ctx) })
}

// Named returns the ELBs of either kind that have a name, with little but their tags.
func (c *Cloud) Named(ctx context.Context, name string) ([]model.ELB, error) {
	return bothKinds(ctx, func(ctx context.Context) ([]model.ELB, error) {
		return c.tagClassics(ctx, []model.ELB{{Name: name}})
	}, func(ctx context.Context) ([]model.ELB, error) {
		found, err := c.describeNLBs(ctx, name)
		if err != nil {
			return nil, unless(err, elbNotFound)
		}
		return c.tagNLBs(ctx, found)
	})
}

// WithTags reads the tags of ELBs afresh, and drops those that have gone.
func (c *Cloud) WithTags(ctx context.Context, elbs ...model.ELB) ([]model.ELB, error) {
	return bothKinds(ctx, func(ctx context.Context) ([]model.ELB, error) {
		return c.tagClassics(ctx, model.Filter(elbs, func(e model.ELB) bool { return !e.NLB }))
	}, func(ctx context.Context) ([]model.ELB, error) {
		return c.tagNLBs(ctx, model.Filter(elbs, func(e model.ELB) bool { return e.NLB }))
	})
}

func (c *Cloud) tagClassics(ctx context.Context, elbs []model.ELB) ([]model.ELB, error) {
	tags, err := c.classicTags(ctx, model.Map(elbs, func(e model.ELB) string { return e.Name })...)
	elbs = model.Map(elbs, func(e model.ELB) model.ELB { e.Tags = tags[e.Name]; return e })
	return model.Filter(elbs, func(e model.ELB) bool { return e.Tags != nil }), err
}

func bothKinds(ctx context.Context, readClassic, readNLBs func(context.Context) ([]model.ELB, error)) ([]model.ELB, error) {
	var classic, nlbs []model.ELB
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { classic, err = readClassic(ctx); return err })
	g.Go(func() (err error) { nlbs, err = readNLBs(ctx); return err })
	if err := g.Wait(); err != nil {
		return nil, explain(err)
	}
	return append(classic, nlbs...), nil
}

// Health reads the state of an ELB's instances.
func (c *Cloud) Health(ctx context.Context, e model.ELB) ([]model.Health, error) {
	read := c.classicHealth
	if e.NLB {
		read = c.nlbHealth
	}
	health, err := read(ctx, e)
	slices.SortFunc(health, func(a, b model.Health) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return health, explain(err)
}

// withAccess adds whom the ELB's groups let in or, if it has none, the nodes' do.
func withAccess(e model.ELB, groups entries[model.Group]) model.ELB {
	guards := model.Map(e.Groups, func(id string) model.Group { return groups[id].value })
	if e.Groupless() {
		guards = e.NodeGroups
	}
	e.Admits, e.OpenPorts = nil, nil
	for _, l := range e.Listeners {
		ports := []int32{l.Port}
		if e.Groupless() {
			behind, _ := e.TargetGroup(e.Routes[l.Port].TargetGroup)
			ports = model.Union(model.Map(behind.Targets, func(t model.Target) int32 { return t.Port }))
			if ports == nil {
				ports = []int32{behind.Port} // cloud-provider-aws puts the node port there
			}
		}
		for _, group := range guards {
			for _, rule := range group.Rules {
				// A rule for all traffic may as well be in a group that no node has.
				if !rule.Range.Addr().Is4() || e.Groupless() && (rule.From != rule.To || rule.From == 0 || rule.Description == model.HealthRulePrefix+e.Name) ||
					!slices.ContainsFunc(ports, func(port int32) bool { return rule.Admits(l.Protocol, port) }) {
					continue
				}
				if e.Admits = append(e.Admits, rule.Range); rule.Range == model.Everyone {
					e.OpenPorts = append(e.OpenPorts, l.Port)
				}
			}
		}
	}
	slices.SortFunc(e.Admits, netip.Prefix.Compare)
	e.Admits = slices.Compact(e.Admits)
	return e
}
