// Package dns is the one writer of each hosted zone. It finds the zones for a
// hostname, remembers what is at the names that lbaas uses, and batches changes.
package dns

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Zones is the hosted zones that one role reaches, for all the scopes that use it.
// It is safe for concurrent use.
type Zones struct {
	ctx   context.Context // bounds the batches, which outlive any one caller
	cloud *cloud.Cloud
	roles *roles

	cataloging *semaphore.Weighted // guards catalog
	catalog    *catalog
	needed     atomic.Bool // a hostname has been placed, or tried
	rechecks   atomic.Int64

	mu    sync.Mutex
	zones map[string]*zone
}

// New returns Zones that write until ctx ends.
func New(ctx context.Context, c *cloud.Cloud) *Zones {
	return (&roles{entering: map[model.RecordName]chan struct{}{}}).add(ctx, c)
}

// Through returns the Zones of another role, which may reach some of the same.
func (z *Zones) Through(c *cloud.Cloud) *Zones { return z.roles.add(z.ctx, c) }

// Slots returns the places where an LB's aliases should be or may still be,
// with what is there now, and a problem for each hostname that has no place.
func (z *Zones) Slots(ctx context.Context, want model.Desired) ([]model.Slot, model.Problems, error) {
	slots, problems, err := z.place(ctx, want)
	if err != nil {
		return nil, nil, err
	}
	wanted := model.Map(slots, func(s model.Slot) model.RecordName { return s.RecordName })
	occupants, err := z.occupants(ctx, slices.Concat(wanted, want.Footprint.Records))
	if err != nil {
		return nil, nil, err
	}
	for i := range slots {
		slots[i].Occupant = occupants[slots[i].RecordName].For(want.Scope, want.Name)
	}
	for _, name := range model.Without(want.Footprint.Records, wanted) {
		slot := model.Slot{RecordName: name, Occupant: occupants[name].For(want.Scope, want.Name)}
		// A name that is wanted but has no place today keeps the alias it has.
		slot.Wanted = slot.Alias != model.Alias{} && slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Hostname == name.Name })
		slots = append(slots, slot)
	}
	return slots, problems, nil
}

// Apply makes a change, together with others that wait for the same zone.
func (z *Zones) Apply(ctx context.Context, change model.SetAlias) error {
	zone := z.zone(change.ZoneID)
	if change.Enters() {
		leave, err := z.roles.enter(ctx, change.RecordName)
		if err != nil {
			return err
		}
		defer leave()
		if err := zone.checkAfresh(ctx, change); err != nil {
			return err
		}
	}
	defer z.roles.tellOthers(z, change.RecordName)
	return zone.queue.Submit(swap{change, audit.CauseOf(ctx)}).Wait(ctx)
}

// AliasesTo finds the aliases to an ELB by reading every zone in full.
func (z *Zones) AliasesTo(ctx context.Context, elb model.ELB) ([]model.RecordName, error) {
	return z.cloud.AliasesTo(ctx, elb)
}

// Recheck has whatever could stand in the way of the hostnames read again when
// they are next placed, since a user may just have removed it.
func (z *Zones) Recheck(hostnames []string) {
	if hostnames == nil {
		return
	}
	z.rechecks.Add(1)
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, zone := range z.zones {
		zone.recheck(hostnames)
	}
}

// Refresh reads again the list of zones, if it has been needed, and every name
// that is remembered or given. Zones that lbaas does not use are never read,
// and one that cannot be read does not stop the others.
func (z *Zones) Refresh(ctx context.Context, names []model.RecordName) error {
	wanted := byZone(names)
	for id := range wanted {
		z.zone(id)
	}
	errs := []error{z.refreshCatalog(ctx)}
	z.mu.Lock()
	zones := maps.Clone(z.zones)
	z.mu.Unlock()
	for id, zone := range zones {
		errs = append(errs, zone.refresh(ctx, wanted[id]))
	}
	return errors.Join(errs...)
}

func (z *Zones) occupants(ctx context.Context, names []model.RecordName) (map[model.RecordName]model.Occupant, error) {
	all := map[model.RecordName]model.Occupant{}
	for id, names := range byZone(names) {
		occupants, err := z.zone(id).occupants(ctx, names)
		if err != nil {
			return nil, err
		}
		for name, occupant := range occupants {
			all[model.RecordName{ZoneID: id, Name: name}] = occupant
		}
	}
	return all, nil
}

func (z *Zones) zone(id string) *zone {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.zones[id] == nil {
		z.zones[id] = newZone(z.ctx, z.cloud, id)
	}
	return z.zones[id]
}

func byZone(names []model.RecordName) map[string][]string {
	grouped := map[string][]string{}
	for _, name := range names {
		grouped[name.ZoneID] = append(grouped[name.ZoneID], name.Name)
	}
	return grouped
}
