// Package audit ties each write to AWS to the calls that caused it. The server
// starts a Call, the engine passes it on as a Cause, and whoever talks to AWS
// records the write. The records themselves are slog's.
package audit

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"
)

// Call is one call to the API.
type Call struct {
	ID string
	// Unchanged is set by the engine if the call asked for what was there
	// already. Such a call leaves no record, and so costs no disk write.
	Unchanged bool
	// Made names the token that the call made, if it made one.
	Made string
}

// Cause is why AWS is written to. With no calls, it is a repair, a retry or clean-up.
type Cause struct {
	Calls   []string
	LBs     []string
	Changes []string
	// Spans are the sampled ones that wait for it. They carry a trace across the
	// queues that a context does not cross.
	Spans []trace.SpanContext
}

type (
	callKey  struct{}
	causeKey struct{}
)

// WithCall returns a context that belongs to the call.
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallOf returns the context's call, or a blank one.
func CallOf(ctx context.Context) *Call {
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		return call
	}
	return &Call{}
}

// Because returns a context whose writes have these causes as well.
func Because(ctx context.Context, causes ...Cause) context.Context {
	all := CauseOf(ctx)
	for _, c := range causes {
		all = Cause{slices.Concat(all.Calls, c.Calls), slices.Concat(all.LBs, c.LBs), slices.Concat(all.Changes, c.Changes), slices.Concat(all.Spans, c.Spans)}
	}
	return context.WithValue(ctx, causeKey{}, all)
}

// CauseOf returns why the context writes: at the least, for its call.
func CauseOf(ctx context.Context) Cause {
	cause, ok := ctx.Value(causeKey{}).(Cause)
	if id := CallOf(ctx).ID; !ok && id != "" {
		cause.Calls = []string{id}
	}
	if span := trace.SpanContextFromContext(ctx); span.IsSampled() {
		cause.Spans = []trace.SpanContext{span}
	}
	return cause
}
