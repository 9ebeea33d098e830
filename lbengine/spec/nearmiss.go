package spec

import (
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	// maxTypos stays below the three edits that turn "aws" into another cloud's
	// name, as in oci-load-balancer-internal.
	maxTypos = 2
	// maxDomainTypos reaches service.alpha.kubernetes.io and service.kubernetes.io.
	maxDomainTypos = 5
)

// guardWords show that a key is about TLS or access, however it is put together.
var guardWords = []string{"ssl", "tls", "cert", "internal", "private", "scheme", "sourcerange", "cidr", "securitygroup"}

// spelling is the name of a key, in letters and digits alone.
type spelling struct {
	whole string // awsloadbalancersslcert
	stem  string // sslcert
}

func spell(name string) spelling {
	whole := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, name)
	return spelling{whole, strings.TrimPrefix(strings.TrimPrefix(whole, "aws"), "loadbalancer")}
}

var spellings = model.Map(annotations, func(a annotation) spelling { return spell(strings.TrimPrefix(a.key, prefix)) })

// intendedKey returns the honoured key nearest to an unknown one, and whether
// ignoring the unknown one could expose traffic. It returns "" for a key that
// looks like another program's.
func intendedKey(key string) (nearest string, exposes bool) {
	keyDomain, name := splitKey(strings.ToLower(clip(strings.TrimSpace(key))))
	ourDomain := nearDomain(keyDomain)
	if !ourDomain && !strings.Contains(name, "balanc") {
		return "", false
	}

	written := spell(name)
	ours := strings.HasPrefix(written.whole, "awsloadbalancer") || ourDomain && strings.HasPrefix(written.whole, "aws")
	// Elsewhere a stem proves nothing: cloud.google.com/load-balancer-type is no slip.
	byStem := ours || ourDomain
	best, near := closest(written, byStem, func(annotation) bool { return true })
	guard, nearGuard := closest(written, byStem, func(a annotation) bool { return a.guards })
	switch {
	case near:
		return best.key, nearGuard
	case nearGuard || ours && slices.ContainsFunc(guardWords, func(word string) bool { return strings.Contains(written.stem, word) }):
		return guard.key, true
	case ours:
		return best.key, false
	}
	return "", false
}

// splitKey also finds the name in a key whose slash is missing or misplaced.
func splitKey(key string) (keyDomain, name string) {
	if i := strings.Index(key, "aws-load-balancer"); i >= 0 {
		return strings.TrimSuffix(key[:i], "/"), key[i:]
	}
	if keyDomain, name, ok := strings.Cut(key, "/"); ok {
		return keyDomain, name
	}
	return "", key
}

func nearDomain(written string) bool {
	written = strings.Replace(written, ".k8s.", ".kubernetes.", 1)
	// The lengths rule out most other programs' domains, at no cost.
	return max(len(written)-len(domain), len(domain)-len(written)) <= maxDomainTypos &&
		levenshtein.ComputeDistance(written, domain) <= maxDomainTypos
}

// closest returns the eligible annotation that is spelt most like written, and
// whether it is near enough for a slip of the hand.
func closest(written spelling, byStem bool, eligible func(annotation) bool) (best annotation, near bool) {
	least := math.MaxInt
	for i, known := range spellings {
		if !eligible(annotations[i]) {
			continue
		}
		edits := levenshtein.ComputeDistance(written.whole, known.whole)
		if byStem {
			edits = min(edits, levenshtein.ComputeDistance(written.stem, known.stem))
		}
		// Two swapped letters count as two edits, but keep the length: ssl-cret
		// is as far from "secret" as from ssl-cert.
		if edits < least || edits == least && len(written.stem) == len(known.stem) {
			best, least, near = annotations[i], edits, edits <= min(maxTypos, len(known.stem)/3)
		}
	}
	return best, near
}
