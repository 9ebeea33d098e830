package server

import (
	"context"
	"errors"
	"slices"
	"strings"

	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/anypb"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// maxMessage keeps an error, which travels in headers, within what clients take.
const maxMessage = 2000

var codeOf = map[model.Kind]codes.Code{
	model.Invalid:     codes.InvalidArgument,
	model.Conflict:    codes.FailedPrecondition,
	model.Forbidden:   codes.PermissionDenied,
	model.Exhausted:   codes.ResourceExhausted,
	model.Outdated:    codes.Aborted,
	model.NotFound:    codes.NotFound,
	model.Unavailable: codes.Unavailable,
	model.Stale:       codes.Unavailable,
}

// unfinished is the error of a call that got far enough to have a reply.
type unfinished struct {
	error
	progress string // how far it got
	reply    protoadapt.MessageV1
}

func (u unfinished) Unwrap() error { return u.error }

const keepsTrying = ", and lbaas keeps trying, but AWS does not match yet"

// soFar returns an engine's reply and error as a call's. If there are both, the
// error says how far the call got, and carries the reply.
func soFar[R interface {
	comparable
	protoadapt.MessageV1
}](reply R, err error, progress string) (none R, _ error) {
	if err == nil || reply == none {
		return reply, err
	}
	return none, unfinished{err, progress, reply}
}

// statusOf is the one place where an error gets its code and its details.
func statusOf(err error) error {
	if _, done := status.FromError(err); done {
		return err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	problems := model.ProblemsOf(err)
	code, message := codeOf[problems[0].Kind], clip(problems.Error(), maxMessage)
	details := []protoadapt.MessageV1{detailsOf(code, problems)}
	if d, ok := errors.AsType[share.Disagreement](err); ok {
		details = append(details, &lbaasv1.Disagreement{Differences: model.Map(d, share.Difference.Proto)})
	}
	if u, ok := errors.AsType[unfinished](err); ok {
		message, details = u.progress+": "+message, append(details, u.reply)
	}
	s, err := status.New(code, message).WithDetails(details...)
	if err != nil {
		return status.Error(code, message)
	}
	return s.Err()
}

// tookEffect reports whether a call that failed may have been stored all the same.
func tookEffect(s *status.Status) bool {
	return s.Code() == codes.Canceled || s.Code() == codes.DeadlineExceeded || slices.ContainsFunc(s.Proto().GetDetails(), func(detail *anypb.Any) bool {
		return strings.HasSuffix(detail.GetTypeUrl(), "Response")
	})
}

func detailsOf(code codes.Code, problems model.Problems) protoadapt.MessageV1 {
	switch code {
	case codes.InvalidArgument:
		return &errdetails.BadRequest{FieldViolations: model.Map(problems, func(p model.Problem) *errdetails.BadRequest_FieldViolation {
			return &errdetails.BadRequest_FieldViolation{Field: p.Subject, Description: p.Message}
		})}
	case codes.FailedPrecondition:
		return &errdetails.PreconditionFailure{Violations: model.Map(problems, func(p model.Problem) *errdetails.PreconditionFailure_Violation {
			return &errdetails.PreconditionFailure_Violation{Subject: p.Subject, Description: p.Message}
		})}
	case codes.ResourceExhausted:
		return &errdetails.QuotaFailure{Violations: model.Map(problems, func(p model.Problem) *errdetails.QuotaFailure_Violation {
			return &errdetails.QuotaFailure_Violation{Subject: p.Subject, Description: p.Message}
		})}
	}
	return &errdetails.ErrorInfo{Domain: "lbaas", Reason: rpccode.Code(code).String()}
}
