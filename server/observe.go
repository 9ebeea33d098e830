package server

import (
	"context"
	"log/slog"
	"path"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"google.golang.org/grpc/codes"

	"github.com/lbaas-project/lbaas/telemetry"
)

// observe counts and logs a call that has ended, and ends its span.
func (g *guard) observe(c *call, code codes.Code) {
	method, took := "other", time.Since(c.began) // a REST call's path is its caller's to choose
	if _, known := rules[c.method]; known {
		method = path.Base(c.method)
	}
	telemetry.Calls.WithLabelValues(method, code.String()).Inc()
	telemetry.CallSeconds.WithLabelValues(method).Observe(took.Seconds())

	level := slog.LevelDebug
	if code == codes.Internal || code == codes.Unknown {
		level = slog.LevelError
	}
	if ctx := context.Background(); g.opts.Log.Enabled(ctx, level) {
		g.opts.Log.Log(ctx, level, "call", "id", c.ID, "method", method, "target", target(c.request), "outcome", code.String(), "seconds", took.Seconds())
	}

	if c.span == nil || !c.span.IsRecording() {
		return
	}
	c.span.SetAttributes(attribute.String("lbaas.request_id", c.ID), attribute.String("lbaas.target", target(c.request)), attribute.Bool("lbaas.unchanged", c.Unchanged))
	if code != codes.OK {
		c.span.SetStatus(otelcodes.Error, code.String())
	}
	c.span.End()
}
