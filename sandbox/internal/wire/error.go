package wire

import (
	"fmt"
	"net/http"
)

// Error is an error as AWS reports it.
type Error struct {
	Code    string
	Status  int // zero for the one that the service gives Code
	Message string
	// Faults, if set, are sent in Route 53's other form for a refused batch.
	Faults []string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// statuses holds the codes that come with another status than 400 in every service.
var statuses = map[string]int{
	"AccessDenied":          http.StatusForbidden,
	"InvalidClientTokenId":  http.StatusForbidden,
	"ExpiredToken":          http.StatusForbidden,
	"AuthFailure":           http.StatusUnauthorized,
	"UnauthorizedOperation": http.StatusForbidden,
	"NoSuchHostedZone":      http.StatusNotFound,
	"InternalError":         http.StatusInternalServerError,
	"InternalFailure":       http.StatusInternalServerError,
	"RequestLimitExceeded":  http.StatusServiceUnavailable,
	"ServiceUnavailable":    http.StatusServiceUnavailable,
	"Unavailable":           http.StatusServiceUnavailable,
}

// Errorf returns an error with the HTTP status that AWS gives its code.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
