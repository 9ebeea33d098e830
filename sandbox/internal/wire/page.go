package wire

import (
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Page returns the first size items of a list, or fewer if the sandbox caps
// its pages, and the item that starts the next page, if there is one.
func Page[T any](tx *world.Tx, list []T, size int) (page []T, next *T) {
	if tx.PageSize > 0 {
		size = min(size, tx.PageSize)
	}
	if len(list) <= size {
		return list, nil
	}
	return list[:size], &list[size]
}

// PageByKey pages through a list in the order of its keys. A token is the key
// at which a page starts, so that items which come and go shift nothing.
func PageByKey[T any](tx *world.Tx, sorted []T, key func(T) string, token string, size int) (page []T, nextToken string) {
	start := slices.IndexFunc(sorted, func(item T) bool { return key(item) >= token })
	if start < 0 {
		return nil, ""
	}
	page, next := Page(tx, sorted[start:], size)
	if next == nil {
		return page, ""
	}
	return page, key(*next)
}
