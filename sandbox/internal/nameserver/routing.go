package nameserver

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// choose returns the one of a name's sets that answers. If none is healthy,
// Route 53 acts as if all were.
func (r resolver) choose(sets []world.Record) world.Record {
	if len(sets) == 1 {
		return sets[0]
	}
	sets = prefer(sets, func(s world.Record) bool { return r.healthy(s, map[string]bool{}) })
	if sets[0].Routing() == world.Latency {
		continent, _, _ := strings.Cut(r.home.Region, "-")
		sets = prefer(sets, func(s world.Record) bool { return strings.HasPrefix(s.Region, continent+"-") })
		return prefer(sets, func(s world.Record) bool { return s.Region == r.home.Region })[0]
	}
	return r.rota.next(r.qtype, prefer(sets, func(s world.Record) bool { return s.Weight > 0 }))
}

// prefer returns the sets that pass a test or, if none does, all.
func prefer(sets []world.Record, test func(world.Record) bool) []world.Record {
	if passed := slices.DeleteFunc(slices.Clone(sets), func(s world.Record) bool { return !test(s) }); len(passed) > 0 {
		return passed
	}
	return sets
}

// healthy follows an alias that evaluates its target's health. Any other set is healthy.
func (r resolver) healthy(set world.Record, visited map[string]bool) bool {
	name := set.Alias.DNSName
	if !set.Alias.EvaluateTargetHealth {
		return true
	}
	if b := r.balancerNamed(name); b != nil {
		return b.healthy(r.now)
	}
	zone := r.zoneOf(name)
	if zone == nil || visited[name] {
		return false
	}
	visited[name] = true
	sets, _ := match(zone, name)
	return slices.ContainsFunc(sets, func(s world.Record) bool { return s.Type == set.Type && r.healthy(s, visited) })
}

// rota gives weighted sets their turns, evenly spread and in exact proportion.
type rota struct {
	mu sync.Mutex
	// credit is what each of a list of sets is owed. Another list, after a change
	// of weights or of health, starts afresh.
	credit map[string][]int64
}

// next returns the set that is owed most; sets of weight zero share equally.
// Each type of query has its own turns, so that a client which asks for A and
// SRV in alternation sees every set in both.
func (r *rota) next(qtype uint16, sets []world.Record) world.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := fmt.Sprint(qtype, sets)
	if r.credit[key] == nil {
		r.credit[key] = make([]int64, len(sets))
	}
	credit := r.credit[key]
	var total int64
	for i, s := range sets {
		credit[i] += max(s.Weight, 1)
		total += max(s.Weight, 1)
	}
	chosen := slices.Index(credit, slices.Max(credit))
	credit[chosen] -= total
	return sets[chosen]
}
