package nodeaccess

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Run cleans up after each release and each Wake, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for {
		select {
		case <-k.released:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(model.ReadLag):
		case <-ctx.Done():
			return
		}
		if err := k.clean(ctx); err != nil && ctx.Err() == nil {
			// AWS holds on to a deleted ELB's groups for some minutes.
			k.log.Info("unused security groups or rules remain; will try again", "cause", err)
		}
	}
}

// Wake has Run look for what is unused.
func (k *Keeper) Wake() {
	select {
	case k.released <- struct{}{}:
	default:
	}
}

// clean removes what neither a reservation nor a fresh, complete listing shows
// in use. Nothing about it is stored: what is left is found again by its tag.
func (k *Keeper) clean(ctx context.Context) error {
	began := time.Now()
	k.mu.Lock()
	var idle, idleRule bool
	for name, r := range k.resources {
		if r.unused(began) {
			idle, idleRule = true, idleRule || name.nodeGroup != ""
		}
	}
	k.mu.Unlock()
	if !idle {
		return nil
	}
	groups, err := k.look(ctx)
	if err != nil {
		return err
	}
	found := k.find(groups)
	used, err := k.inUse(ctx, found, idleRule)
	if err != nil {
		return err
	}

	// A group cannot go while a rule names it, so rules go first.
	var errs []error
	for _, group := range groups {
		for _, rule := range group.Rules {
			name := ref{used.names[rule.Group], group.ID}
			if idleRule && found[name] != "" && !used.refs[name] && k.wrote(name, rule) {
				errs = append(errs, k.remove(ctx, name, began, func(ctx context.Context) error { return k.cloud.Revoke(ctx, group.ID, rule) }))
			}
		}
	}
	for name, id := range found {
		if name.nodeGroup == "" && !used.refs[name] {
			errs = append(errs, k.remove(ctx, name, began, func(ctx context.Context) error { return k.cloud.DeleteGroup(ctx, id) }))
		}
	}
	return errors.Join(errs...)
}

// wrote tells a node rule of lbaas's, or of cloud-provider-aws's for an adopted
// ELB, from one that someone else made for the same group.
func (k *Keeper) wrote(name ref, rule model.Rule) bool {
	adopted := strings.HasPrefix(name.group, model.AdoptedGroupPrefix)
	return rule.Protocol == model.AnyProtocol && (adopted || rule.Description == k.rule("").Description)
}

// usage is what the VPC's ELBs use, whether or not the store knows them.
type usage struct {
	names map[string]string // of the deployment's groups, by id
	refs  map[ref]bool
}

// inUse tells of the rules only if asked to, as an NLB's instances take calls to read.
func (k *Keeper) inUse(ctx context.Context, found map[ref]string, rules bool) (usage, error) {
	used := usage{names: map[string]string{}, refs: map[ref]bool{}}
	for name, id := range found {
		used.names[id] = name.group
	}
	elbs, err := k.cloud.ListELBs(ctx)
	if err != nil {
		return usage{}, err
	}
	elbs = model.Filter(elbs, func(e model.ELB) bool {
		return slices.ContainsFunc(e.Groups, func(id string) bool { return used.names[id] != "" })
	})
	for i, elb := range elbs {
		if elb.NLB && rules {
			health, err := k.cloud.Health(ctx, elb)
			if err != nil {
				return usage{}, err
			}
			elbs[i].Instances = model.Map(health, func(h model.Health) string { return h.InstanceID })
		}
	}
	instances, err := k.cloud.Instances(ctx, model.Union(model.Map(elbs, func(e model.ELB) []string { return e.Instances })...))
	if err != nil {
		return usage{}, err
	}
	for _, elb := range elbs {
		carried := model.Map(elb.Groups, func(id string) string { return used.names[id] })
		for _, name := range carried {
			used.refs[ref{group: name}] = true
		}
		if backend := k.cloud.Deployment.BackendGroup(); slices.Contains(carried, backend) {
			carried = []string{backend} // its front group is no longer the glue
		}
		for _, id := range elb.Instances {
			for _, nodeGroup := range instances[id].Groups {
				for _, name := range carried {
					used.refs[ref{name, nodeGroup}] = true
				}
			}
		}
	}
	return used, nil
}

// remove does nothing if an LB has needed the resource since the listing began.
func (k *Keeper) remove(ctx context.Context, name ref, began time.Time, remove func(context.Context) error) error {
	k.mu.Lock()
	r := k.resource(name)
	if !r.unused(began) || !r.writing.TryAcquire(1) {
		k.mu.Unlock()
		return nil
	}
	r.removing = true
	k.mu.Unlock()

	err := remove(audit.Because(ctx, audit.Cause{Changes: []string{"remove unused " + name.String()}}))

	k.mu.Lock()
	defer k.mu.Unlock()
	// Even a call that failed may have worked, and making a thing twice is safe.
	r.id, r.written, r.removing = "", time.Now(), false
	r.writing.Release(1)
	if err == nil {
		k.log.Info("removed what no load balancer uses", "what", name.String())
	}
	return err
}
