package lbapi

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxTags = 50

var tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// Pair is a tag or an attribute.
type Pair struct{ Key, Value string }

// check applies the guide's lengths, which are one less than the API model's.
func (t Pair) check() error {
	for _, text := range []string{t.Key, t.Value} {
		if !tagText.MatchString(text) || text != strings.TrimSpace(text) || strings.HasPrefix(strings.ToLower(text), "aws:") {
			return Invalid("Tag text %q may hold only letters, digits, inner spaces and _.:/=+-@, and may not begin with aws:.", text)
		}
	}
	return cmp.Or(
		Within("the length of a tag key", utf8.RuneCountInString(t.Key), 1, 127),
		Within("the length of a tag value", utf8.RuneCountInString(t.Value), 0, 255),
	)
}

// PutTags adds tags to a resource's, or replaces their values.
func PutTags(into map[string]string, tags []Pair) error {
	given := map[string]bool{}
	for _, t := range tags {
		if err := t.check(); err != nil {
			return err
		}
		if given[t.Key] {
			return wire.Errorf("DuplicateTagKeys", "The tag key %q was specified more than once.", t.Key)
		}
		given[t.Key] = true
		into[t.Key] = t.Value
	}
	if len(into) > maxTags {
		return wire.Errorf("TooManyTags", "A resource can have at most %d tags.", maxTags)
	}
	return nil
}

// RemoveTags removes keys, present or not, from a resource's tags.
func RemoveTags(from map[string]string, keys []string) error {
	for _, key := range keys {
		if err := (Pair{Key: key}).check(); err != nil {
			return err
		}
		delete(from, key)
	}
	return Required("The list of tag keys", keys)
}

// Pairs lists tags or attributes in the order of their keys.
func Pairs(m map[string]string) wire.Members[Pair] {
	return wire.Map(world.Keys(m), func(key string) Pair { return Pair{key, m[key]} })
}
