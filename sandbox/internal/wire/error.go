package wire

import (
	"cmp"
	"fmt"
	"net/http"
)

// Error is an error as AWS reports it.
type Error struct {
	Code    string
	Status  int
	Message string
	// Faults, if set, are sent in Route 53's other form for a refused batch.
	Faults []string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// statuses holds the codes that do not come with 400.
var statuses = map[string]int{
	"AccessDenied":                http.StatusForbidden,
	"UnauthorizedOperation":       http.StatusForbidden,
	"NoSuchHostedZone":            http.StatusNotFound,
	"InvalidConfigurationRequest": http.StatusConflict,
	"InternalError":               http.StatusInternalServerError,
	"InternalFailure":             http.StatusInternalServerError,
	"RequestLimitExceeded":        http.StatusServiceUnavailable,
	"ServiceUnavailable":          http.StatusServiceUnavailable,
	"Unavailable":                 http.StatusServiceUnavailable,
}

// Errorf returns an error with the HTTP status that AWS gives its code.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Status: cmp.Or(statuses[code], http.StatusBadRequest), Message: fmt.Sprintf(format, args...)}
}
