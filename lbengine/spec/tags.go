package spec

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	maxTags        = 25 // of an ELB's 50; lbaas needs the rest, most of them for owners
	maxTagKeyLen   = 128
	maxTagValueLen = 256

	maxLabels        = 500
	maxLabelKeyLen   = maxDomainLen + len("/") + maxDNSLabelLen
	maxLabelValueLen = maxDNSLabelLen
)

var reservedTagPrefixes = []string{"lbaas/", "kubernetes.io/", "aws:"}

func tags(at origin, pairs map[string]string) model.Tags {
	return parsePairs(at, pairs, maxTags, checkTag)
}

func checkTag(at origin, key, value string) {
	const characters = "letters, digits, spaces and _ . : / = + - @"
	switch {
	case key == "" || !isTagText(key, maxTagKeyLen):
		at.errorf("%q is not a tag key; use 1 to %d %s", clip(key), maxTagKeyLen, characters)
	case isReservedTag(strings.ToLower(key)):
		at.errorf("the tag %q is reserved, as lbaas, Kubernetes or AWS tells ownership by it; use another key", clip(key))
	case !isTagText(value, maxTagValueLen):
		at.errorf("the tag %q cannot have the value %q; use up to %d %s", clip(key), clip(value), maxTagValueLen, characters)
	}
}

func isTagText(s string, limit int) bool {
	return utf8.RuneCountInString(s) <= limit && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(" _.:/=+-@", r)
	})
}

func isReservedTag(key string) bool {
	return key == "kubernetescluster" ||
		slices.ContainsFunc(reservedTagPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func labels(at origin, pairs map[string]string) model.Labels {
	return parsePairs(at, pairs, maxLabels, checkLabel)
}

// checkLabel catches selector syntax such as a!=b, which would match no node.
func checkLabel(at origin, key, value string) {
	if key == "" || len(key) > maxLabelKeyLen || !consistsOf(key, "-_./") ||
		len(value) > maxLabelValueLen || !consistsOf(value, "-_.") {
		at.errorf(`%q is not a Kubernetes label; write key=value with letters, digits, "-", "_" and "." (and "/" in the key), `+
			"and a value of at most %d characters", clip(key+"="+value), maxLabelValueLen)
	}
}
