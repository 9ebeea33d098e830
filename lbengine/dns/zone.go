package dns

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lbaas-project/lbaas/audit"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// maxBatch is the most swaps that fit Route 53's 1,000 records in one call.
const maxBatch = 500

// zone is one hosted zone. Its listings show every accepted change at once, so
// by making one call at a time it never learns anything out of date.
type zone struct {
	id      string
	cloud   *cloud.Cloud
	queue   batch.Queue[swap]
	calling *semaphore.Weighted

	mu    sync.Mutex
	known map[string]model.Occupant
	used  map[string]bool // asked for since the last refresh
}

type swap struct {
	change model.SetAlias
	cause  audit.Cause
}

func newZone(ctx context.Context, c *cloud.Cloud, id string) *zone {
	z := &zone{id: id, cloud: c, calling: semaphore.NewWeighted(1), known: map[string]model.Occupant{}, used: map[string]bool{}}
	z.queue.Flush = func(changes []swap) (errs []error) {
		for changes := range slices.Chunk(changes, maxBatch) {
			errs = append(errs, batch.Isolate(changes,
				func(changes []swap) error { return z.write(ctx, changes) },
				func(err error) bool { return model.KindOf(err) != model.Unavailable })...)
		}
		return errs
	}
	return z
}

// occupants returns what is at each name, reading only those not known.
func (z *zone) occupants(ctx context.Context, names []string) (map[string]model.Occupant, error) {
	found := map[string]model.Occupant{}
	if names = z.lookup(names, found); names == nil {
		return found, nil
	}
	if err := z.calling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer z.calling.Release(1)
	for names = z.lookup(names, found); names != nil; names = z.lookup(names, found) {
		if _, err := z.readPage(ctx, slices.Concat(names, z.awaited())); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// lookup adds the known names to found, and returns the others.
func (z *zone) lookup(names []string, found map[string]model.Occupant) (missing []string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, name := range names {
		z.used[name] = true
		if occupant, ok := z.known[name]; ok {
			found[name] = occupant
		} else {
			missing = append(missing, name)
		}
	}
	return missing
}

// awaited returns the names that callers have asked for and are not known yet,
// so that one page can answer them all.
func (z *zone) awaited() (names []string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for name := range z.used {
		if _, ok := z.known[name]; !ok {
			names = append(names, name)
		}
	}
	return names
}

// readPage learns about at least one of the names, and returns the rest.
func (z *zone) readPage(ctx context.Context, names []string) ([]string, error) {
	occupants, err := z.cloud.Occupants(ctx, z.id, names)
	z.mu.Lock()
	defer z.mu.Unlock()
	maps.Copy(z.known, occupants)
	return model.Without(names, slices.Collect(maps.Keys(occupants))), err
}

// refresh reads again the given names and those in use, and forgets the others.
// Callers get their turn between pages.
func (z *zone) refresh(ctx context.Context, names []string) (err error) {
	z.mu.Lock()
	maps.DeleteFunc(z.known, func(name string, _ model.Occupant) bool { return !z.used[name] })
	names = model.Union(names, slices.Collect(maps.Keys(z.known)))
	clear(z.used)
	z.mu.Unlock()
	for names != nil && err == nil {
		if err := z.calling.Acquire(ctx, 1); err != nil {
			return err
		}
		names, err = z.readPage(ctx, names)
		z.calling.Release(1)
	}
	return err
}

func (z *zone) recheck(hostnames []string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, hostname := range hostnames {
		for name := hostname; name != ""; _, name, _ = strings.Cut(name, ".") {
			if name == hostname || z.known[name].Delegated {
				delete(z.known, name)
			}
		}
	}
}

func (z *zone) forget(name string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	delete(z.known, name)
}

func (z *zone) write(ctx context.Context, swaps []swap) error {
	ctx = audit.Because(ctx, model.Map(swaps, func(s swap) audit.Cause { return s.cause })...)
	changes := model.Map(swaps, func(s swap) model.SetAlias { return s.change })
	if err := z.calling.Acquire(ctx, 1); err != nil {
		return err
	}
	defer z.calling.Release(1)
	if err := z.check(changes); err != nil {
		return err
	}
	err := z.cloud.SetAliases(ctx, z.id, changes)
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, change := range changes {
		if occupant, ok := z.known[change.Name]; ok && err == nil {
			z.known[change.Name] = change.After(occupant)
		} else {
			delete(z.known, change.Name)
		}
	}
	return err
}

var errChanged = model.Problemf(model.Stale, "", "the record has just been changed by someone else")

// checkAfresh reads a name just before a change, whose plan may have waited for
// minutes for its ELB.
func (z *zone) checkAfresh(ctx context.Context, change model.SetAlias) error {
	occupants, err := z.cloud.Occupants(ctx, z.id, []string{change.Name})
	if err == nil && !change.Fits(occupants[change.Name]) {
		z.forget(change.Name)
		return errChanged
	}
	return err
}

// check catches two LBs that race for one name, which saves a call.
func (z *zone) check(changes []model.SetAlias) error {
	z.mu.Lock()
	defer z.mu.Unlock()
	taken := map[string]bool{}
	for _, change := range changes {
		if occupant, ok := z.known[change.Name]; taken[change.Name] || ok && !change.Fits(occupant) {
			return errChanged
		}
		taken[change.Name] = true
	}
	return nil
}
