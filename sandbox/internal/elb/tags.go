package elb

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxTags = 50

var tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

type tag struct{ Key, Value string }

// check applies the guide's lengths, which are one less than the API model's.
func (t tag) check() error {
	for _, text := range []string{t.Key, t.Value} {
		if !tagText.MatchString(text) || text != strings.TrimSpace(text) || strings.HasPrefix(strings.ToLower(text), "aws:") {
			return invalid("Tag text %q may hold only letters, digits, inner spaces and _.:/=+-@, and may not begin with aws:.", text)
		}
	}
	return cmp.Or(
		within("the length of a tag key", utf8.RuneCountInString(t.Key), 1, 127),
		within("the length of a tag value", utf8.RuneCountInString(t.Value), 0, 255),
	)
}

func putTags(e *world.ELB, tags []tag) error {
	given := map[string]bool{}
	for _, t := range tags {
		if err := t.check(); err != nil {
			return err
		}
		if given[t.Key] {
			return wire.Errorf("DuplicateTagKeys", "The tag key %q was specified more than once.", t.Key)
		}
		given[t.Key] = true
		e.Tags[t.Key] = t.Value
	}
	if len(e.Tags) > maxTags {
		return wire.Errorf("TooManyTags", "A load balancer can have at most %d tags.", maxTags)
	}
	return nil
}

type addTagsInput struct {
	namedInList
	Tags []tag
}

func addTags(_ *world.Tx, e *world.ELB, in addTagsInput) (wire.None, error) {
	return wire.None{}, cmp.Or(required("Tags", in.Tags), putTags(e, in.Tags))
}

type removeTagsInput struct {
	namedInList
	Tags []struct{ Key string }
}

func removeTags(_ *world.Tx, e *world.ELB, in removeTagsInput) (wire.None, error) {
	for _, t := range in.Tags {
		if err := (tag{Key: t.Key}).check(); err != nil {
			return wire.None{}, err
		}
		delete(e.Tags, t.Key)
	}
	return wire.None{}, required("Tags", in.Tags)
}

type tagDescription struct {
	LoadBalancerName string
	Tags             wire.Members[tag]
}

type describeTagsOutput struct{ TagDescriptions wire.Members[tagDescription] }

func describeTags(tx *world.Tx, in namedInList) (describeTagsOutput, error) {
	elbs, err := findAll(tx.Seen, in.LoadBalancerNames)
	return describeTagsOutput{wire.Map(elbs, func(e *world.ELB) tagDescription {
		keys := slices.Sorted(maps.Keys(e.Tags))
		return tagDescription{e.Name, wire.Map(keys, func(key string) tag { return tag{key, e.Tags[key]} })}
	})}, err
}
