package spec

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxHostnames = 100
	maxDomainLen = 253
)

var (
	hostnames   = set(maxHostnames, hostname)
	dnsSuffixes = set(maxHostnames, dnsSuffix)

	// Route 53 takes names that idna.Lookup refuses, such as _acme.example.com
	// and r3---eu.example.com, so the labels are checked afterwards.
	domainProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

func hostname(at origin, written string) string {
	name, ok := asciiDomain(written)
	if !ok || !strings.Contains(name, ".") || !isDomain(strings.TrimPrefix(name, "*.")) {
		at.errorf(`%q is not a hostname; write a full name such as shop.example.com or *.example.com, `+
			`of at most %d characters and %d between dots`, clip(written), maxDomainLen, maxDNSLabelLen)
		return ""
	}
	return name
}

func dnsSuffix(at origin, written string) string {
	name, ok := asciiDomain(strings.TrimPrefix(written, "."))
	if !ok || !isDomain(name) {
		at.errorf("%q is not a domain; write one such as example.com, which covers all names under it", clip(written))
		return ""
	}
	return name
}

// asciiDomain returns a name in lower-case ASCII, without its final dot.
func asciiDomain(name string) (string, bool) {
	// idna takes quadratic time on a long name, and turns invalid UTF-8 into a
	// name that it then refuses.
	if len(name) > utf8.UTFMax*maxDomainLen || !utf8.ValidString(name) {
		return "", false
	}
	name, err := domainProfile.ToASCII(name)
	name = strings.TrimSuffix(name, ".")
	return name, err == nil && len(name) <= maxDomainLen
}

func isDomain(name string) bool {
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if !isDNSLabel(last, "-_") {
			return false
		}
	}
	// A last label of digits alone makes it an IP address.
	return strings.TrimLeft(last, "0123456789") != ""
}
