package cloud

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"

	"github.com/lbaas-project/lbaas/audit"
)

// auditor records every attempt at a write. It sits in the SDK's own stack, so
// that no write can go round it.
type auditor struct{ log *slog.Logger }

func (a auditor) install(stack *middleware.Stack) error {
	for _, read := range []string{"Describe", "List", "Get"} {
		if strings.HasPrefix(stack.ID(), read) {
			return nil
		}
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("Audit", a.record), middleware.After)
}

func (a auditor) record(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	middleware.FinalizeOutput, middleware.Metadata, error,
) {
	out, metadata, err := next.HandleFinalize(ctx, in)
	requestID, _ := awsmiddleware.GetRequestIDMetadata(metadata)
	outcome := "OK"
	if err != nil {
		outcome = cmp.Or(code(err), "NoReply")
	}
	cause := audit.CauseOf(ctx)
	a.log.InfoContext(ctx, "aws", "action", awsmiddleware.GetOperationName(ctx), "outcome", outcome, "requestId", requestID,
		"calls", cause.Calls, "lbs", cause.LBs, "changes", cause.Changes)
	return out, metadata, err
}
