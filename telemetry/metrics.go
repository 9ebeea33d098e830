// Package telemetry is what a server's process tells about itself: metrics, and
// the spans of traces. No label names a cluster or a claim, and no label or span
// has the text of an error, which may quote a request.
package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Registry has the process's metrics. Those that describe an engine's state are
// registered only while it leads.
var Registry = prometheus.NewRegistry()

func init() {
	Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// The counts of events, as docs/monitoring.md lists them.
var (
	Calls       = counter("lbaas_calls_total", "Calls to the API that have ended.", "method", "code")
	CallSeconds = histogram("lbaas_call_duration_seconds", "How long calls to the API took.", "method")
	Forwarded   = counter("lbaas_forwarded_calls_total", "Calls that this follower has passed to the leader, or could not.", "outcome")

	AWSCalls      = counter("lbaas_aws_calls_total", "Attempts at calls to AWS.", "scope", "service", "action", "outcome")
	AWSSeconds    = histogram("lbaas_aws_call_duration_seconds", "How long AWS took to answer an attempt.", "scope", "service")
	BudgetSeconds = histogram("lbaas_aws_budget_wait_seconds", "How long attempts were held back to stay within AWS's rate limits.", "scope", "service")

	ConvergeSeconds = histogram("lbaas_converge_duration_seconds", "Time from an edit until AWS had accepted all of it.", "scope")
	Repairs         = counter("lbaas_drift_repairs_total", "Changes made to AWS that no request asked for.", "scope")

	Commits       = counter("lbaas_store_commits_total", "Commits to the store.", "outcome")
	CommitSeconds = histogram("lbaas_store_commit_duration_seconds", "How long commits to the store took.").WithLabelValues()

	Leader = promauto.With(Registry).NewGauge(prometheus.GaugeOpts{Name: "lbaas_leader", Help: "1 while this server runs the engine, and 0 while it follows."})
	Terms  = counter("lbaas_leader_terms_total", "Times that this server has begun to lead.").WithLabelValues()
)

// buckets span an unchanged EnsureLB and a create that queues behind hundreds.
var buckets = []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(Registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	return promauto.With(Registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}
