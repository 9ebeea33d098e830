package cloud

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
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
