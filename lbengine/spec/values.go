package spec

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxBadItems bounds the errors of one list, so that a reply stays readable.
const maxBadItems = 10

func asIs[T any](_ origin, value T) T { return value }

// keyword folds a word that may be typed in any letter case.
func keyword(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// consistsOf reports whether s holds only ASCII letters, digits and the extras.
func consistsOf(s, extras string) bool {
	for i := range len(s) {
		b := s[i]
		alphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
		if !alphanumeric && strings.IndexByte(extras, b) < 0 {
			return false
		}
	}
	return true
}

// text parses free text of one line.
func text(limit int) parser[string, string] {
	return func(at origin, s string) string {
		s = strings.TrimSpace(s)
		if utf8.RuneCountInString(s) > limit || !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
			at.errorf("%q must be one line of at most %d characters", clip(s), limit)
			return ""
		}
		return s
	}
}

func between(lowest, highest int32) parser[*int32, *int32] {
	return func(at origin, n *int32) *int32 {
		if *n < lowest || *n > highest {
			at.errorf("%d is out of range; use %d to %d", *n, lowest, highest)
			return nil
		}
		return n
	}
}

// set parses a list of names into canonical form.
func set(limit int, parse parser[string, string]) parser[[]string, []string] {
	return func(at origin, items []string) []string { return parseSet(at, items, limit, parse, strings.Compare) }
}

// parseSet trims and parses the items, and returns them sorted and without
// blanks or repeats.
func parseSet[T comparable](at origin, items []string, limit int, parse parser[string, T], compare func(a, b T) int) []T {
	var parsed []T
	var refused T
	bad := 0
	for _, item := range items {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		value := parse(at, item)
		if value == refused {
			if bad++; bad == maxBadItems {
				break
			}
		} else if i, found := slices.BinarySearchFunc(parsed, value, compare); !found {
			parsed = slices.Insert(parsed, i, value)
		}
		if len(parsed) > limit {
			at.errorf("has more than %d items; remove some", limit)
			return nil
		}
	}
	// This is what a template leaves when its variables are unset. Reading it
	// as "no list" would, for source ranges, admit everyone.
	if len(items) > 0 && len(parsed) == 0 && bad == 0 {
		at.errorf("has only empty items; fill them in, or remove the list")
	}
	return parsed
}

// parsePairs returns a trimmed copy of a map whose pairs all pass the check.
func parsePairs(at origin, pairs map[string]string, limit int, check func(at origin, key, value string)) map[string]string {
	if len(pairs) == 0 {
		return nil
	}
	if len(pairs) > limit {
		at.errorf("has %d keys, and at most %d are allowed; remove some", len(pairs), limit)
		return nil
	}
	parsed := make(map[string]string, len(pairs))
	for _, written := range sortedKeys(pairs) {
		key, value := strings.TrimSpace(written), strings.TrimSpace(pairs[written])
		if other, ok := parsed[key]; ok && other != value {
			at.errorf("has the key %q twice, with different values; remove one", clip(key))
		}
		check(at, key, value)
		parsed[key] = value
	}
	return parsed
}

// sortedKeys gives problems the same order at every call.
func sortedKeys(m map[string]string) []string {
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}
