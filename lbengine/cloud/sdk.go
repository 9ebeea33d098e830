package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine/internal/batch"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// paginator is any of the SDK's paginators.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// collect returns the items of every page, or an error: never a part of them.
func collect[Item, Page, Options any](ctx context.Context, pages paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// inChunks reads ids a few at a time, side by side. With no ids it makes no
// call, which AWS would take as asking for everything.
func inChunks[Item any](ctx context.Context, ids []string, size int, read func(context.Context, []string) ([]Item, error)) ([]Item, error) {
	chunks := slices.Collect(slices.Chunk(ids, size))
	results := make([][]Item, len(chunks))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(8)
	for i, chunk := range chunks {
		g.Go(func() (err error) {
			results[i], err = read(ctx, chunk)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}

// existing reads the named things that exist, in calls of 20, the most that ELB
// takes. One that does not exist fails a whole call.
func existing[Item any](ctx context.Context, names []string, absent func(error) bool, read func(context.Context, []string) ([]Item, error)) ([]Item, error) {
	return inChunks(ctx, names, 20, func(ctx context.Context, names []string) (found []Item, _ error) {
		errs := batch.Isolate(names, func(names []string) error {
			items, err := read(ctx, names)
			found = append(found, items...)
			return err
		}, absent)
		return found, cmp.Or(slices.DeleteFunc(errs, absent)...)
	})
}

// keyed reads one of the SDK's many lists of keys and values.
func keyed[Pair any](list []Pair, split func(Pair) (key, value *string)) map[string]string {
	values := make(map[string]string, len(list))
	for _, pair := range list {
		key, value := split(pair)
		values[deref(key)] = deref(value)
	}
	return values
}

// listed is the inverse of keyed.
func listed[Pair any](values map[string]string, join func(key, value *string) Pair) []Pair {
	return model.Map(slices.Sorted(maps.Keys(values)), func(key string) Pair { return join(&key, new(values[key])) })
}

// deref reads a field that AWS may have left out.
func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// errOf keeps only the error of a call whose reply says nothing new.
func errOf[Reply any](_ Reply, err error) error { return err }

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
