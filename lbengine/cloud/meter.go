package cloud

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/lbaas-project/lbaas/telemetry"
)

// meter counts, times and traces each attempt. It stands on both sides of the
// pacer, to tell the wait for the budget from the wait for AWS.
type meter struct{ scope string }

type releasedKey struct{}

func (m meter) install(stack *middleware.Stack) error {
	return errors.Join(
		stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Meter", m.measure), "Pace", middleware.Before),
		stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Released", noteRelease), "Pace", middleware.After),
	)
}

func noteRelease(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	*ctx.Value(releasedKey{}).(*time.Time) = time.Now()
	return next.HandleFinalize(ctx, in)
}

func (m meter) measure(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	service, action := strings.ReplaceAll(awsmiddleware.GetServiceID(ctx), " ", ""), awsmiddleware.GetOperationName(ctx)
	ctx, span := telemetry.Continue(ctx, service+"."+action, trace.SpanKindClient)
	defer span.End()

	queued, released := time.Now(), time.Time{}
	out, metadata, err := next.HandleFinalize(context.WithValue(ctx, releasedKey{}, &released), in)
	waited := cmp.Or(released, time.Now()).Sub(queued).Seconds()
	telemetry.BudgetSeconds.WithLabelValues(m.scope, service).Observe(waited)
	if !released.IsZero() {
		telemetry.AWSSeconds.WithLabelValues(m.scope, service).Observe(time.Since(released).Seconds())
		telemetry.AWSCalls.WithLabelValues(m.scope, service, action, outcomeOf(ctx, err)).Inc()
	}

	requestID, _ := awsmiddleware.GetRequestIDMetadata(metadata)
	span.SetAttributes(attribute.String("aws.request_id", requestID), attribute.String("lbaas.scope", m.scope), attribute.Float64("lbaas.budget_wait_seconds", waited))
	if err != nil {
		span.SetStatus(codes.Error, cmp.Or(code(err), "NoReply"))
	}
	return out, metadata, err
}

// outcomeOf sorts AWS's countless error codes into a few labels.
func outcomeOf(ctx context.Context, err error) string {
	reply, _ := errors.AsType[*awshttp.ResponseError](err)
	switch {
	case err == nil:
		return "ok"
	case throttled(err):
		return "throttled"
	case code(err) == "" && ctx.Err() != nil:
		return "canceled"
	case code(err) == "" || reply == nil || reply.HTTPStatusCode() >= http.StatusInternalServerError:
		return "failed"
	case reply.HTTPStatusCode() == http.StatusUnauthorized || reply.HTTPStatusCode() == http.StatusForbidden || meanings[code(err)] == forbidden:
		return "denied"
	}
	return "refused"
}
