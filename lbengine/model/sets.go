package model

import (
	"cmp"
	"slices"
)

// Union returns the items of all lists in canonical form: sorted, without
// repeats, and nil if there are none.
func Union[T cmp.Ordered](lists ...[]T) []T {
	all := slices.Concat(lists...)
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Without returns the items of list that are not in drop, in their order.
func Without[T comparable](list, drop []T) []T {
	dropped := make(map[T]bool, len(drop))
	for _, item := range drop {
		dropped[item] = true
	}
	return Filter(list, func(item T) bool { return !dropped[item] })
}

// Common returns the items of list that are also in other, in their order.
func Common[T comparable](list, other []T) []T { return Without(list, Without(list, other)) }

// Filter returns a new list of the items that pass, or nil if none does.
func Filter[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns the result of f for each item, or nil if there are none.
func Map[T, U any](list []T, f func(T) U) []U {
	if len(list) == 0 {
		return nil
	}
	mapped := make([]U, len(list))
	for i, item := range list {
		mapped[i] = f(item)
	}
	return mapped
}

// Find returns the first item that passes.
func Find[T any](list []T, passes func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(list, passes); i >= 0 {
		return list[i], true
	}
	return item, false
}
