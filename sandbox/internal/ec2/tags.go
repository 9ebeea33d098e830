package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxTags = 50

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func describeTags(tags map[string]string) wire.Items[tag] {
	return wire.Map(slices.Sorted(maps.Keys(tags)), func(key string) tag { return tag{key, tags[key]} })
}

func putTags(into map[string]string, tags []tag) error {
	given := map[string]bool{}
	for _, t := range tags {
		switch {
		case t.Key == "" || utf8.RuneCountInString(t.Key) > 127 || utf8.RuneCountInString(t.Value) > 256:
			return invalid("Tag %q needs a key of 1 to 127 characters and a value of at most 256.", t.Key)
		case strings.HasPrefix(strings.ToLower(t.Key), "aws:"):
			return invalid("Tag keys starting with 'aws:' are reserved for internal use")
		case given[t.Key]:
			return invalid("Duplicate tag key '%s' specified.", t.Key)
		}
		given[t.Key] = true
		into[t.Key] = t.Value
	}
	if len(into) > maxTags {
		return wire.Errorf("TagLimitExceeded", "A resource can have at most %d tags.", maxTags)
	}
	return nil
}

// editTags lets change edit the tags of each resource.
func editTags(tx *world.Tx, ids []string, change func(map[string]string) error) (done, error) {
	if len(ids) == 0 {
		return done{}, missingParameter("resourceIdSet")
	}
	for _, id := range ids {
		tags, err := tagsOf(tx, id)
		if err != nil {
			return done{}, err
		}
		if err := change(tags); err != nil {
			return done{}, err
		}
	}
	return done{true}, nil
}

func tagsOf(tx *world.Tx, id string) (map[string]string, error) {
	switch {
	case tx.Groups[id] != nil && tx.Seen.Groups[id] != nil:
		return world.Edit(tx.Groups, id).Tags, nil
	case tx.Instances[id] != nil && tx.Seen.Instances[id] != nil:
		return world.Edit(tx.Instances, id).Tags, nil
	case tx.Subnets[id] != nil:
		return world.Edit(tx.Subnets, id).Tags, nil
	case tx.VPCs[id] != nil:
		return world.Edit(tx.VPCs, id).Tags, nil
	}
	for _, k := range []kind{groupKind, instanceKind, subnetKind, vpcKind} {
		if k.wellFormed(id) {
			return nil, k.missing(id)
		}
	}
	return nil, wire.Errorf("InvalidID", "The ID '%s' is not valid", id)
}

type createTagsInput struct {
	ResourceID []string
	Tag        []tag
}

func createTags(tx *world.Tx, in createTagsInput) (done, error) {
	if len(in.Tag) == 0 {
		return done{}, missingParameter("tagSet")
	}
	return editTags(tx, in.ResourceID, func(tags map[string]string) error { return putTags(tags, in.Tag) })
}

type deleteTagsInput struct {
	ResourceID []string
	Tag        []struct {
		Key   string
		Value *string // if given, only a tag with this value goes
	}
}

func deleteTags(tx *world.Tx, in deleteTagsInput) (done, error) {
	return editTags(tx, in.ResourceID, func(tags map[string]string) error {
		if len(in.Tag) == 0 {
			clear(tags) // as in AWS, naming no tag means all of them
		}
		for _, t := range in.Tag {
			if t.Value == nil || *t.Value == tags[t.Key] {
				delete(tags, t.Key)
			}
		}
		return nil
	})
}
