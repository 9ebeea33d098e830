package clients

import (
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// A Violation is one reason why a call failed.
type Violation struct {
	// Subject is the bad field, or the thing that is in the way.
	Subject string `json:"subject"`
	// Description gives the cause and the way out.
	Description string `json:"description"`
}

func (v Violation) String() string {
	if v.Subject == "" {
		return v.Description
	}
	return v.Subject + ": " + v.Description
}

// Violations returns the bad fields, failed preconditions and exhausted quotas
// that err lists.
func Violations(err error) []Violation {
	var all []Violation
	for _, v := range Detail[*errdetails.BadRequest](err).GetFieldViolations() {
		all = append(all, Violation{v.GetField(), v.GetDescription()})
	}
	for _, v := range Detail[*errdetails.PreconditionFailure](err).GetViolations() {
		all = append(all, Violation{v.GetSubject(), v.GetDescription()})
	}
	for _, v := range Detail[*errdetails.QuotaFailure](err).GetViolations() {
		all = append(all, Violation{v.GetSubject(), v.GetDescription()})
	}
	return all
}

// Outcome returns the response attached to an error of EnsureLB, or nil. There
// is one when the claim was stored, and is still being pursued, although part
// of it failed; and when a dry run foresees such a failure.
func Outcome(err error) *lbaasv1.EnsureLBResponse {
	return Detail[*lbaasv1.EnsureLBResponse](err)
}

// Detail returns the detail of type T that err carries, such as a
// *lbaasv1.Disagreement, or nil.
func Detail[T any](err error) (none T) {
	for _, d := range status.Convert(err).Details() {
		if found, ok := d.(T); ok {
			return found
		}
	}
	return none
}
