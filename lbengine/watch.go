package lbengine

import (
	"context"
	"maps"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// watcher holds which claims have changed rather than the changes, so a slow
// one costs no more than a key per claim and never blocks the engine.
type watcher struct {
	cluster string
	wake    chan struct{}
	dirty   map[model.ClaimKey]bool // guarded by Engine.mu
}

// Watch sends the claims of a cluster, or of all, and then each that changes,
// until ctx ends or send fails.
func (e *Engine) Watch(ctx context.Context, cluster string, send func(*lbaasv1.WatchLBsResponse) error) error {
	w := &watcher{cluster: cluster, wake: make(chan struct{}, 1), dirty: map[model.ClaimKey]bool{}}
	e.mu.Lock()
	e.watchers[w] = true
	w.mark(e.keys(cluster))
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.watchers, w)
	}()

	if err := e.catchUp(w, send); err != nil {
		return err
	}
	if err := send(&lbaasv1.WatchLBsResponse{Type: lbaasv1.WatchLBsResponse_TYPE_SYNCED}); err != nil {
		return err
	}
	for {
		if _, err := await(ctx, e, w.wake); err != nil {
			return err
		}
		if err := e.catchUp(w, send); err != nil {
			return err
		}
	}
}

func (e *Engine) catchUp(w *watcher, send func(*lbaasv1.WatchLBsResponse) error) error {
	e.mu.Lock()
	dirty := w.dirty
	w.dirty = map[model.ClaimKey]bool{}
	e.mu.Unlock()
	for _, key := range slices.SortedFunc(maps.Keys(dirty), model.ClaimKey.Compare) {
		event := &lbaasv1.WatchLBsResponse{
			Type: lbaasv1.WatchLBsResponse_TYPE_DELETED,
			Lb:   &lbaasv1.LB{Cluster: key.Cluster, Namespace: key.Namespace, Name: key.Name},
		}
		if s, ok := e.snapshotOf(key); ok {
			event.Type, event.Lb = lbaasv1.WatchLBsResponse_TYPE_UPDATED, s.view(key)
		}
		if err := send(event); err != nil {
			return err
		}
	}
	return nil
}

// publish tells the watchers that a party's claims have changed. It needs e.mu.
func (e *Engine) publish(party share.Party) {
	keys := slices.Concat(party.Keys(), party.Leaving)
	for w := range e.watchers {
		w.mark(keys)
	}
}

func (w *watcher) mark(keys []model.ClaimKey) {
	for _, key := range keys {
		if w.cluster == "" || w.cluster == key.Cluster {
			w.dirty[key] = true
			select {
			case w.wake <- struct{}{}:
			default:
			}
		}
	}
}
