package lbengine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// BenchmarkScrape times the gauges of 10,000 claims, and the longest part of that
// which holds the lock.
func BenchmarkScrape(b *testing.B) {
	e := &Engine{ledger: &ledger{sites: map[model.Scope]*site{}}}
	s := &site{Engine: e, lbs: map[string]*balancer{}}
	e.ledger.sites[s.scope] = s
	for i := range 10_000 {
		lb := &balancer{site: s}
		lb.Name, lb.Deployment, lb.Claims = fmt.Sprint("web-", i), "lbaas", make([]model.Claim, 1)
		lb.Agreed.Listeners = []model.Listener{{Port: 80, NodePort: 30080}, {Port: 443, NodePort: 30443}}
		lb.Claims[0].Spec.Listeners = slices.Clone(lb.Agreed.Listeners)
		lb.ELB = model.ELB{DNSName: lb.Name, Tags: model.Tags{lb.Deployment.OwnerTag(lb.Claims[0].Key): ""}}
		s.lbs[lb.Name] = lb
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(e.Metrics())
	b.Run("whole", func(b *testing.B) {
		for b.Loop() {
			if _, err := registry.Gather(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("locked", func(b *testing.B) {
		for b.Loop() {
			e.listForCensus()
		}
	})
}
