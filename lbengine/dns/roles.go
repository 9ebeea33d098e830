package dns

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// roles is what the Zones of several roles have in common. Each has its own queues
// and caches, so that a broken role holds up no other, but two may reach one zone.
type roles struct {
	mu       sync.Mutex
	all      []*Zones
	entering map[model.RecordName]chan struct{} // closed on leaving
}

func (r *roles) add(ctx context.Context, c *cloud.Cloud) *Zones {
	z := &Zones{ctx: ctx, cloud: c, roles: r, cataloging: semaphore.NewWeighted(1), zones: map[string]*zone{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, z)
	return z
}

// enter waits until no other alias is being added at a name.
func (r *roles) enter(ctx context.Context, name model.RecordName) (leave func(), _ error) {
	r.mu.Lock()
	for other := r.entering[name]; other != nil; other = r.entering[name] {
		r.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		r.mu.Lock()
	}
	defer r.mu.Unlock()
	r.entering[name] = make(chan struct{})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(r.entering[name])
		delete(r.entering, name)
	}, nil
}

// tellOthers has all but the writer of a name read it again.
func (r *roles) tellOthers(writer *Zones, name model.RecordName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, z := range r.all {
		z.mu.Lock()
		if zone := z.zones[name.ZoneID]; zone != nil && z != writer {
			zone.forget(name.Name)
		}
		z.mu.Unlock()
	}
}
