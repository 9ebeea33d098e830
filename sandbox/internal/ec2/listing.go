package ec2

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxFilterValues = 200

// query is what every Describe call takes besides ids.
type query struct {
	Filter     []filter
	MaxResults *int
	NextToken  string
}

type filter struct {
	Name  string
	Value []string
}

// paged is what every Describe call returns besides resources.
type paged struct {
	NextToken string `xml:"nextToken,omitempty"`
}

// listing is how one kind of resource is filtered and paged.
type listing[R any] struct {
	kind    kind
	maxPage int
	tags    func(*R) map[string]string
	fields  map[string]func(*R) []string // by filter name
}

// field makes a filter of an attribute with one value.
func field[R any](get func(*R) string) func(*R) []string {
	return func(r *R) []string { return []string{get(r)} }
}

func (l listing[R]) list(tx *world.Tx, all map[string]*R, ids []string, q query) ([]*R, paged, error) {
	size, err := l.pageSize(ids, q)
	if err != nil {
		return nil, paged{}, err
	}
	matches, err := l.matcher(q.Filter)
	if err != nil {
		return nil, paged{}, err
	}
	for _, id := range ids {
		if all[id] == nil {
			return nil, paged{}, l.kind.missing(id)
		}
	}
	if len(ids) == 0 {
		ids = slices.Collect(maps.Keys(all))
	}
	ids = world.Set(slices.DeleteFunc(ids, func(id string) bool { return !matches(all[id]) }))
	ids, next := wire.PageByKey(tx, ids, func(id string) string { return id }, q.NextToken, size)
	return wire.Map(ids, func(id string) *R { return all[id] }), paged{next}, nil
}

func (l listing[R]) pageSize(ids []string, q query) (int, error) {
	switch {
	case q.NextToken != "" && !l.kind.wellFormed(q.NextToken):
		return 0, wire.Errorf("InvalidPaginationToken", "The token %q is not valid.", q.NextToken)
	case q.MaxResults == nil:
		return math.MaxInt, nil
	case len(ids) > 0:
		return 0, wire.Errorf("InvalidParameterCombination", "A list of ids cannot be used with the parameter maxResults")
	case *q.MaxResults < 5 || *q.MaxResults > l.maxPage:
		return 0, invalid("Value ( %d ) for parameter maxResults is invalid. Expecting a value from 5 to %d.", *q.MaxResults, l.maxPage)
	}
	return *q.MaxResults, nil
}

// matcher selects the resources that have, for every filter, one of its values.
func (l listing[R]) matcher(filters []filter) (func(*R) bool, error) {
	var tests []func(*R) bool
	total := 0
	for _, f := range filters {
		if total += len(f.Value); total > maxFilterValues {
			return nil, wire.Errorf("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
		}
		values := l.values(f.Name)
		if values == nil || len(f.Value) == 0 {
			return nil, invalid("The filter '%s' is invalid", f.Name)
		}
		pattern, err := wildcards(f.Value)
		if err != nil {
			return nil, invalid("The filter '%s' has an invalid value", f.Name)
		}
		tests = append(tests, func(r *R) bool { return slices.ContainsFunc(values(r), pattern.MatchString) })
	}
	return func(r *R) bool {
		return !slices.ContainsFunc(tests, func(passes func(*R) bool) bool { return !passes(r) })
	}, nil
}

// values returns what a filter looks at, or nil if there is no such filter.
func (l listing[R]) values(filter string) func(*R) []string {
	if key, ok := strings.CutPrefix(filter, "tag:"); ok {
		return func(r *R) []string {
			if value, ok := l.tags(r)[key]; ok {
				return []string{value}
			}
			return nil
		}
	}
	if filter == "tag-key" {
		return func(r *R) []string { return slices.Collect(maps.Keys(l.tags(r))) }
	}
	return l.fields[filter]
}

// quotedWildcards rewrites what regexp.QuoteMeta makes of EC2's escapes and wildcards.
var quotedWildcards = strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\\\?`, `\?`, `\\`, `\\`, `\*`, `.*`, `\?`, `.`)

func wildcards(values []string) (*regexp.Regexp, error) {
	alternatives := wire.Map(values, func(v string) string { return quotedWildcards.Replace(regexp.QuoteMeta(v)) })
	return regexp.Compile(`(?s)^(?:` + strings.Join(alternatives, "|") + `)$`)
}
