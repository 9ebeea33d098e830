package cloud

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// cache holds what AWS said of things by id, and fetches what it lacks. One
// fetch runs at a time, so many callers that miss the same ids cause one.
type cache[V any] struct {
	fetch    func(ctx context.Context, ids []string) (entries[V], error)
	fetching *semaphore.Weighted

	mu    sync.Mutex
	items entries[V]
}

type entries[V any] map[string]entry[V]

type entry[V any] struct {
	value V
	// doubted is set for bad news, which may soon be out of date.
	doubted time.Time
}

func newCache[V any](fetch func(context.Context, []string) (entries[V], error)) *cache[V] {
	return &cache[V]{fetch: fetch, fetching: semaphore.NewWeighted(1), items: entries[V]{}}
}

// get leaves out the ids that AWS does not know.
func (c *cache[V]) get(ctx context.Context, ids []string) (map[string]V, error) {
	found := make(map[string]V, len(ids))
	if ids = c.lookup(ids, found); ids == nil {
		return found, nil
	}
	if err := c.fetching.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.fetching.Release(1)
	if ids = c.lookup(ids, found); ids == nil {
		return found, nil
	}
	fetched, err := c.fetch(ctx, ids)
	if err != nil {
		return nil, explain(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, e := range fetched {
		c.items[id], found[id] = e, e.value
	}
	return found, nil
}

// lookup adds what is cached to found, and returns the other ids.
func (c *cache[V]) lookup(ids []string, found map[string]V) (missing []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if e, ok := c.items[id]; ok && (e.doubted.IsZero() || time.Since(e.doubted) < model.ReadLag) {
			found[id] = e.value
		} else {
			missing = append(missing, id)
		}
	}
	return missing
}

func (c *cache[V]) put(id string, e entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items[id] = e
}

func (c *cache[V]) replace(items entries[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = items
}

func (c *cache[V]) forget(drop func(id string, e entry[V]) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.items, drop)
}

func (c *cache[V]) clear() { c.replace(entries[V]{}) }

// refresh replaces all that is cached with a new reading of the ids.
func (c *cache[V]) refresh(ctx context.Context, ids []string) error {
	fetched, err := c.fetch(ctx, ids)
	if err == nil {
		c.replace(fetched)
	}
	return err
}
