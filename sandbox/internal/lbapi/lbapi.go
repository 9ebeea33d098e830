// Package lbapi holds the rules that the APIs for Classic ELBs and for NLBs
// have in common.
package lbapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Invalid returns the error for a malformed request.
func Invalid(format string, args ...any) error {
	return wire.Errorf("ValidationError", format, args...)
}

// Misconfigured returns the error for a request whose parts do not fit.
func Misconfigured(format string, args ...any) error {
	return wire.Errorf("InvalidConfigurationRequest", format, args...)
}

// Within refuses a number outside a range.
func Within[N int | int32](what string, value, least, most N) error {
	if value < least || value > most {
		return Invalid("Value %d for %s must be from %d to %d.", value, what, least, most)
	}
	return nil
}

// Required refuses an empty list.
func Required[T any](what string, list []T) error {
	if len(list) == 0 {
		return Invalid("%s cannot be empty.", what)
	}
	return nil
}

// CheckPort refuses a number that is no port.
func CheckPort(what string, port int32) error { return Within(what, port, 1, 65535) }

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,30}[a-zA-Z0-9])?$`)

// CheckName refuses what cannot be the name of a load balancer or target group.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return Invalid("The name %q must be 1 to 32 letters, digits and inner hyphens.", name)
	}
	return nil
}

// CheckIdentity refuses a new load balancer's name or scheme.
func CheckIdentity(name, scheme string) error {
	switch {
	case strings.HasPrefix(strings.ToLower(name), "internal-"):
		return Invalid("The name %q cannot begin with internal-.", name)
	case scheme != world.InternetFacing && scheme != world.Internal:
		return cmp.Or(CheckName(name), error(wire.Errorf("InvalidScheme", "Invalid scheme %q", scheme)))
	}
	return CheckName(name)
}

// Namesake returns the resource that has a name, in any case, or nil.
func Namesake[R any](resources map[string]*R, name string) *R {
	for other, r := range resources {
		if strings.EqualFold(other, name) {
			return r
		}
	}
	return nil
}

// CheckCertificate refuses a certificate that is unknown or too new.
func CheckCertificate(tx *world.Tx, arn string) error {
	if !slices.Contains(tx.Certificates, arn) || !slices.Contains(tx.Seen.Certificates, arn) {
		return wire.Errorf("CertificateNotFound", "Server Certificate not found for the key: %s", arn)
	}
	return nil
}
