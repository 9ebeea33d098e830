package lbengine

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// How long a newly registered instance is given to come into service. A Classic
// ELB takes up to half a minute before it even checks one, and an NLB some minutes.
const warmUp, nlbWarmUp = 90 * time.Second, 5 * time.Minute

// errOvertaken ends a wait that an edit should not have to sit out.
var errOvertaken = errors.New("the load balancer has been edited")

// awaitRelief holds back a change that takes traffic off the only healthy instances,
// until a new one has passed its health check or has had the time to.
func (p *pass) awaitRelief(ctx context.Context, elb model.ELB, change model.Change, registeredAt time.Time) error {
	healthy := func(groups ...string) ([]string, error) {
		part := elb
		part.TargetGroups = model.Map(groups, func(name string) model.TargetGroup { g, _ := elb.TargetGroup(name); return g })
		health, err := p.cloud.Health(ctx, part)
		return model.Map(model.Filter(health, model.Health.InService), func(h model.Health) string { return h.InstanceID }), err
	}
	handedOver := func(leaving, relief []string, groups ...string) (bool, error) {
		ids, err := healthy(groups...)
		return model.Common(ids, relief) != nil || model.Common(ids, leaving) == nil, err
	}
	switch c := change.(type) {
	case model.Deregister:
		if c.Relief != nil {
			return p.poll(ctx, warmUp-time.Since(registeredAt), func() (bool, error) { return handedOver(c.Instances, c.Relief) })
		}
	case model.DeregisterTargets:
		if c.Relief != nil {
			return p.poll(ctx, nlbWarmUp-time.Since(registeredAt), func() (bool, error) { return handedOver(model.InstancesOf(c.Targets), c.Relief, c.Group) })
		}
	case model.SetRoute:
		if c.WarmUp {
			return p.poll(ctx, nlbWarmUp, func() (bool, error) {
				if ids, err := healthy(c.Route.TargetGroup); err != nil || ids != nil {
					return true, err
				}
				ids, err := healthy(elb.Routes[c.Port].TargetGroup)
				return ids == nil, err
			})
		}
	}
	return nil
}

// poll asks until the answer is yes, the time is up, or an edit overtakes the pass.
func (p *pass) poll(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	if limit <= 0 {
		return nil
	}
	errNotYet := errors.New("not yet")
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		switch yes, err := done(); {
		case err != nil && model.KindOf(err) != model.Stale:
			return none, backoff.Permanent(err)
		case err == nil && yes:
			return none, nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.b.inbox.edited {
			return none, backoff.Permanent(errOvertaken)
		}
		return none, errNotYet
	}, backoff.WithMaxElapsedTime(limit), backoff.WithBackOff(&backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: 4 * time.Second,
	}))
	if errors.Is(err, errNotYet) {
		return nil
	}
	return err
}
