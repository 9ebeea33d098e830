package main

import (
	"context"
	"time"

	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/telemetry"
)

// reportTerm has the metrics show an engine until its term ends, so that a former
// leader reports no claims beside its successor.
func reportTerm(engine *lbengine.Engine) (end func()) {
	gauges := engine.Metrics()
	telemetry.Registry.MustRegister(gauges)
	telemetry.Terms.Inc()
	telemetry.Leader.Set(1)
	return func() {
		telemetry.Leader.Set(0)
		telemetry.Registry.Unregister(gauges)
	}
}

// meteredStore counts and times a store's commits.
type meteredStore struct{ store.Store }

func (s meteredStore) Commit(ctx context.Context, writes []store.Write) error {
	began, outcome := time.Now(), "ok"
	err := s.Store.Commit(ctx, writes)
	if err != nil {
		outcome = "failed"
	}
	telemetry.Commits.WithLabelValues(outcome).Inc()
	telemetry.CommitSeconds.Observe(time.Since(began).Seconds())
	return err
}
