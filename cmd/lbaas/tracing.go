package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// flushGrace is how long a collector may hold up the end of the process.
const flushGrace = 3 * time.Second

// startTracing exports spans if the OTEL_* variables ask for it.
func startTracing(ctx context.Context, log *slog.Logger) (flush func(), _ error) {
	exporter, err := spanExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "lbaas")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w; write key=value,key=value", err)
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(self))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export traces", "cause", err) }))
	otel.SetTracerProvider(provider)
	return func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushGrace)
		defer cancel()
		if err := provider.Shutdown(grace); err != nil {
			otel.Handle(err)
		}
	}, nil
}

// spanExporter returns nil if tracing is off. The exporters read all the other
// variables themselves.
func spanExporter(ctx context.Context) (trace.SpanExporter, error) {
	env := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_" + name))) }
	otlp := func(name string) string { return cmp.Or(env("EXPORTER_OTLP_TRACES_"+name), env("EXPORTER_OTLP_"+name)) }
	switch kind, protocol := env("TRACES_EXPORTER"), otlp("PROTOCOL"); {
	case env("SDK_DISABLED") == "true", kind == "none", kind == "" && otlp("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER %q is not supported; use otlp or none", kind)
	case protocol == "grpc":
		return otlptracegrpc.New(ctx)
	case protocol == "" || protocol == "http/protobuf":
		return otlptracehttp.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL %q is not supported; use http/protobuf or grpc", protocol)
	}
}
