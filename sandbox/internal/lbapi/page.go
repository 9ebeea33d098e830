package lbapi

import (
	"strconv"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxPageSize = 400

// Paging is the part of a request that asks for a page.
type Paging struct {
	Marker   string
	PageSize *int
}

// Page returns a page of a list that is sorted by key, and the next one's marker.
func Page[T any](tx *world.Tx, in Paging, sorted []T, key func(T) string) (page []T, next string, err error) {
	size := maxPageSize
	if in.PageSize != nil {
		size = *in.PageSize
	}
	if err := Within("PageSize", size, 1, maxPageSize); err != nil {
		return nil, "", err
	}
	page, next = wire.PageByKey(tx, sorted, key, in.Marker, size)
	return page, next, nil
}

type limit struct{ Name, Max string }

type limitsOutput struct {
	Limits     wire.Members[limit]
	NextMarker string `xml:",omitempty"`
}

// DescribeLimits makes the action that lists an API's quotas, by AWS's names.
func DescribeLimits(named func(world.Quotas) map[string]int) wire.Action {
	return wire.Handle(func(tx *world.Tx, in Paging) (limitsOutput, error) {
		limits := named(tx.Quotas)
		names, next, err := Page(tx, in, world.Keys(limits), func(name string) string { return name })
		return limitsOutput{wire.Map(names, func(name string) limit { return limit{name, strconv.Itoa(limits[name])} }), next}, err
	})
}
