package telemetry

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/lbaas-project/lbaas/audit"
)

// The headers of W3C Trace Context.
const (
	TraceParent = "traceparent"
	TraceState  = "tracestate"
)

// tracer records nothing until the process sets a provider.
var tracer = otel.Tracer("github.com/lbaas-project/lbaas")

// Begin starts the span of a call to the API, in its caller's trace if the
// headers name one.
func Begin(ctx context.Context, name string, header func(key string) string) (context.Context, trace.Span) {
	if parent := header(TraceParent); parent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{TraceParent: parent, TraceState: header(TraceState)})
	}
	return tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer))
}

// Continue starts a span for work that sampled calls have caused. Work for several
// joins the trace of the first, and links to the others. Work for none gets no
// span, or each sweep would make a trace for every LB.
func Continue(ctx context.Context, name string, kind trace.SpanKind) (context.Context, trace.Span) {
	causes := audit.CauseOf(ctx).Spans
	if len(causes) == 0 {
		return ctx, noop.Span{}
	}
	var links []trace.Link
	for _, other := range causes[1:] {
		links = append(links, trace.Link{SpanContext: other})
	}
	return tracer.Start(trace.ContextWithSpanContext(ctx, causes[0]), name, trace.WithSpanKind(kind), trace.WithLinks(links...))
}
