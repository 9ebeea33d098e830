// Package nodeaccess is the one writer of what lets a VPC's load balancers reach
// their nodes: the backend group, and one rule for it in each node group. It
// also removes those, and front groups, once nothing uses them.
package nodeaccess

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Need is what one LB uses.
type Need struct {
	LB          string
	FrontGroup  bool
	FrontIsGlue bool // nodes admit the front group, and there is no backend group
	NodeGroups  []string
	FormerGlue  bool // an adopted ELB still carries the group that it came with
}

// ref names one of lbaas's groups or, with a node group, the rule that admits it
// there. It uses the group's name, which is known before the group exists.
type ref struct{ group, nodeGroup string }

func (r ref) String() string {
	if r.nodeGroup == "" {
		return "group " + r.group
	}
	return "rule for " + r.group + " in " + r.nodeGroup
}

// resource is a group or a rule that exists, is needed, or just was.
type resource struct {
	// writing is held while AWS is asked to make or remove it.
	writing *semaphore.Weighted

	id       string // of lbaas's group; empty if the resource is not known to exist
	users    int
	idle     time.Time // when its last user let go
	written  time.Time
	removing bool
}

// Keeper looks after one VPC. It is safe for concurrent use.
type Keeper struct {
	cloud    *cloud.Cloud
	log      *slog.Logger
	released chan struct{}

	mu        sync.Mutex
	needs     map[string][]ref // by LB
	resources map[ref]*resource
}

// New returns a Keeper that knows of nothing until it is given groups to Observe.
func New(c *cloud.Cloud, log *slog.Logger) *Keeper {
	return &Keeper{
		cloud:     c,
		log:       log,
		released:  make(chan struct{}, 1),
		needs:     map[string][]ref{},
		resources: map[ref]*resource{},
	}
}

// Reserve keeps what an LB needs from being cleaned up, in place of what it
// needed before. It waits for any removal that is already under way.
func (k *Keeper) Reserve(ctx context.Context, need Need) error {
	refs := []ref{{group: k.glue(need)}}
	if need.FrontGroup {
		refs = append(refs, ref{group: k.cloud.Deployment.FrontGroup(need.LB)})
	}
	for _, nodeGroup := range need.NodeGroups {
		refs = append(refs, ref{k.glue(need), nodeGroup})
		if need.FormerGlue {
			refs = append(refs, ref{model.AdoptedGroupPrefix + need.LB, nodeGroup})
		}
	}
	for _, r := range k.setNeeds(need.LB, refs) {
		if err := r.writing.Acquire(ctx, 1); err != nil {
			return err
		}
		r.writing.Release(1)
	}
	return k.confirmBackendGroup(ctx)
}

// confirmBackendGroup looks again at all groups if that one has gone. It makes
// no call until AWS has refused a group, which empties the cache.
func (k *Keeper) confirmBackendGroup(ctx context.Context) error {
	id := k.BackendGroup()
	if id == "" {
		return nil
	}
	groups, err := k.cloud.Groups(ctx, []string{id})
	if err != nil || len(groups) > 0 {
		return err
	}
	_, err = k.look(ctx)
	return err
}

func (k *Keeper) look(ctx context.Context) ([]model.Group, error) {
	began := time.Now()
	groups, err := k.cloud.ListGroups(ctx)
	if err == nil {
		k.Observe(groups, began)
	}
	return groups, err
}

// Release ends an LB's reservation.
func (k *Keeper) Release(lb string) { k.setNeeds(lb, nil) }

// setNeeds returns those of the resources that are being removed.
func (k *Keeper) setNeeds(lb string, refs []ref) (removing []*resource) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, name := range refs {
		r := k.resource(name)
		if r.users++; r.removing {
			removing = append(removing, r)
		}
	}
	for _, name := range k.needs[lb] {
		r := k.resource(name)
		if r.users--; r.users == 0 {
			r.idle = time.Now()
			k.Wake()
		}
	}
	if k.needs[lb] = refs; refs == nil {
		delete(k.needs, lb)
	}
	return removing
}

// BackendGroup returns the backend group's id, or "" if there is none.
func (k *Keeper) BackendGroup() string { return k.id(ref{group: k.cloud.Deployment.BackendGroup()}) }

// Admitting returns the node groups that already admit the LB.
func (k *Keeper) Admitting(need Need) []string {
	return model.Filter(need.NodeGroups, func(nodeGroup string) bool { return k.id(ref{k.glue(need), nodeGroup}) != "" })
}

// CreateBackendGroup returns the backend group's id, and makes it if need be.
func (k *Keeper) CreateBackendGroup(ctx context.Context) (string, error) {
	d := k.cloud.Deployment
	return k.ensure(ctx, ref{group: d.BackendGroup()}, func() (string, error) {
		group, err := k.cloud.CreateGroup(ctx, d.BackendGroup(), "Carried by load balancers, admitted by their nodes", model.Tags{model.DeploymentTag: string(d)})
		return group.ID, err
	})
}

// Admit adds a node rule, unless another LB has just done so.
func (k *Keeper) Admit(ctx context.Context, need Need, change model.AdmitToNodes) error {
	_, err := k.ensure(ctx, ref{k.glue(need), change.NodeGroup}, func() (string, error) {
		return change.Source, k.cloud.Grant(ctx, change.NodeGroup, k.rule(change.Source))
	})
	return err
}

func (k *Keeper) ensure(ctx context.Context, name ref, create func() (string, error)) (string, error) {
	k.mu.Lock()
	r := k.resource(name)
	k.mu.Unlock()
	if err := r.writing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer r.writing.Release(1)
	if id := k.id(name); id != "" {
		return id, nil
	}
	id, err := create()
	if err != nil {
		return "", err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	r.id, r.written = id, time.Now()
	return id, nil
}

// Observe takes in a listing of the VPC's groups that began at the given time.
func (k *Keeper) Observe(groups []model.Group, began time.Time) {
	found := k.find(groups)
	k.mu.Lock()
	defer k.mu.Unlock()
	for name := range found {
		k.resource(name)
	}
	for name, r := range k.resources {
		if began.Sub(r.written) < model.ReadLag {
			continue
		}
		r.id = found[name]
		if r.id == "" && r.unused(began) && !r.removing {
			delete(k.resources, name)
		}
	}
}

// find returns the deployment's groups and node rules, each with its group's id.
func (k *Keeper) find(groups []model.Group) map[ref]string {
	found, names := map[ref]string{}, map[string]string{}
	for _, group := range groups {
		if k.cloud.Deployment.Made(group.Tags) {
			found[ref{group: group.Name}], names[group.ID] = group.ID, group.Name
		}
	}
	for _, group := range groups {
		for _, rule := range group.Rules {
			if name, own := names[rule.Group]; own && rule.Protocol == model.AnyProtocol {
				found[ref{name, group.ID}] = rule.Group
			}
		}
	}
	return found
}

func (k *Keeper) rule(source string) model.Rule {
	return model.Rule{Protocol: model.AnyProtocol, Group: source, Description: k.cloud.Deployment.NodeRuleDescription()}
}

func (k *Keeper) glue(need Need) string {
	if need.FrontIsGlue {
		return k.cloud.Deployment.FrontGroup(need.LB)
	}
	return k.cloud.Deployment.BackendGroup()
}

func (k *Keeper) id(name ref) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.resources[name]; r != nil {
		return r.id
	}
	return ""
}

// resource needs k.mu.
func (k *Keeper) resource(name ref) *resource {
	if k.resources[name] == nil {
		k.resources[name] = &resource{writing: semaphore.NewWeighted(1)}
	}
	return k.resources[name]
}

// unused reports whether no LB has needed the resource for so long that a
// listing that began at the given time shows all that was done with it.
func (r *resource) unused(began time.Time) bool {
	return r.users == 0 && began.Sub(r.idle) >= model.ReadLag
}
