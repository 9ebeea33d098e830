package lbengine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/telemetry"
)

// censusChunk is how many LBs a scrape copies each time that it takes the lock.
const censusChunk = 128

var (
	claimsDesc   = prometheus.NewDesc("lbaas_claims", "Claims, by the state of their load balancer as each sees it.", []string{"scope", "state"}, nil)
	lbsDesc      = prometheus.NewDesc("lbaas_load_balancers", "Load balancers that lbaas holds.", []string{"scope", "kind"}, nil)
	queueDesc    = prometheus.NewDesc("lbaas_queue_depth", "Load balancers with an edit that has yet to go through their worker.", []string{"scope"}, nil)
	heldDesc     = prometheus.NewDesc("lbaas_held_change_age_seconds", "Age of the oldest change that waits for other owners, or 0.", []string{"scope"}, nil)
	sweptDesc    = prometheus.NewDesc("lbaas_last_sweep_timestamp_seconds", "When the last sweep that could read AWS began, or 0.", []string{"scope"}, nil)
	intervalDesc = prometheus.NewDesc("lbaas_sweep_interval_seconds", "The time between sweeps.", nil, nil)
)

// Metrics returns the gauges of the engine's state, which are worked out at each scrape.
func (e *Engine) Metrics() prometheus.Collector { return prometheus.CollectorFunc(e.collect) }

// census is the count of one scope.
type census struct {
	swept          time.Time
	claims         map[lbaasv1.State]int
	classics, nlbs int
	queued         int
	held           time.Duration
}

func (e *Engine) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(intervalDesc, e.opts.SweepInterval.Seconds())
	for s, c := range e.takeCensus() {
		scope := s.scope.String()
		for state, name := range lbaasv1.State_name {
			if state := lbaasv1.State(state); state != lbaasv1.State_STATE_UNSPECIFIED {
				gauge(claimsDesc, float64(c.claims[state]), scope, strings.ToLower(strings.TrimPrefix(name, "STATE_")))
			}
		}
		gauge(lbsDesc, float64(c.classics), scope, "classic")
		gauge(lbsDesc, float64(c.nlbs), scope, "nlb")
		gauge(queueDesc, float64(c.queued), scope)
		gauge(heldDesc, c.held.Seconds(), scope)
		gauge(sweptDesc, float64(max(0, c.swept.Unix())), scope)
	}
}

// takeCensus only copies under the lock, and lets calls in between its chunks.
func (e *Engine) takeCensus() map[*site]*census {
	counts, all := e.listForCensus()
	copies := make([]snapshot, censusChunk)
	for chunk := range slices.Chunk(all, censusChunk) {
		e.mu.Lock()
		for i, b := range chunk {
			copies[i] = b.snapshot
		}
		e.mu.Unlock()
		for i, b := range chunk {
			counts[b.site].add(copies[i])
		}
	}
	return counts
}

func (e *Engine) listForCensus() (map[*site]*census, []*balancer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	counts, n := map[*site]*census{}, 0
	for _, s := range e.ledger.sites {
		counts[s], n = &census{swept: s.swept, claims: map[lbaasv1.State]int{}}, n+len(s.lbs)
	}
	return counts, slices.AppendSeq(make([]*balancer, 0, n), e.ledger.balancers)
}

func (c *census) add(s snapshot) {
	if s.Agreed.NLB {
		c.nlbs++
	} else {
		c.classics++
	}
	if s.pending {
		c.queued++
	}
	c.claims[lbaasv1.State_STATE_DELETING] += len(s.Leaving)
	guest := s.Guest()
	for _, claim := range s.Claims {
		held := !claim.Spec.Config.Equal(s.Terms(claim.Spec.Config, guest))
		c.claims[s.stateOf(claim, true, held)]++
		if held {
			// A revision is the time of the claim's last change, so the age outlasts a restart.
			c.held = max(c.held, time.Since(time.UnixMicro(claim.Revision)))
		}
	}
}

// countFromZero exports a scope's counter before its first event, which Prometheus
// would otherwise not see as an increase.
func countFromZero(scope model.Scope) { telemetry.Repairs.WithLabelValues(scope.String()) }

// traced starts the span of a pass, if a traced call waits for it.
func traced(ctx context.Context, lb string) (context.Context, trace.Span) {
	ctx, span := telemetry.Continue(ctx, "reconcile", trace.SpanKindInternal)
	if span.IsRecording() {
		span.SetAttributes(attribute.String("lbaas.lb", lb))
	}
	return ctx, span
}

// noteConvergence stops the clock that an edit started, once nothing is left to
// do. It needs p.mu.
func (p *pass) noteConvergence() {
	if b := p.b; !b.editedAt.IsZero() && !b.pending && b.problems.Err() == nil {
		telemetry.ConvergeSeconds.WithLabelValues(p.scope.String()).Observe(time.Since(b.editedAt).Seconds())
		b.editedAt = time.Time{}
	}
}
