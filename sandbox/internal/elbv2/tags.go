package elbv2

import (
	"cmp"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// tagsOf returns the tags of a resource of any kind: to be changed, or as reads see them.
func tagsOf(tx *world.Tx, arn string, change bool) (map[string]string, error) {
	switch {
	case groups.pattern.MatchString(arn):
		return groups.tags(tx, arn, change, func(g *world.TargetGroup) map[string]string { return g.Tags })
	case listeners.pattern.MatchString(arn):
		return listeners.tags(tx, arn, change, func(l listener) map[string]string { return l.Tags })
	}
	return nlbs.tags(tx, arn, change, func(n *world.NLB) map[string]string { return n.Tags })
}

func (k kind[R]) tags(tx *world.Tx, arn string, change bool, of func(R) map[string]string) (map[string]string, error) {
	r, err := k.find(tx.Seen, arn)
	if change {
		r, err = k.edit(tx, arn)
	}
	if err != nil {
		return nil, err
	}
	return of(r), nil
}

type resources struct{ ResourceARNs []string }

func (in resources) editTags(tx *world.Tx, change func(map[string]string) error) (none wire.None, err error) {
	if len(in.ResourceARNs) != 1 {
		return none, lbapi.Invalid("Exactly one resource can be tagged at a time.")
	}
	tags, err := tagsOf(tx, in.ResourceARNs[0], true)
	if err != nil {
		return none, err
	}
	return none, change(tags)
}

type addTagsInput struct {
	resources
	Tags []lbapi.Pair
}

func addTags(tx *world.Tx, in addTagsInput) (wire.None, error) {
	return in.editTags(tx, func(tags map[string]string) error {
		return cmp.Or(lbapi.Required("Tags", in.Tags), lbapi.PutTags(tags, in.Tags))
	})
}

type removeTagsInput struct {
	resources
	TagKeys []string
}

func removeTags(tx *world.Tx, in removeTagsInput) (wire.None, error) {
	return in.editTags(tx, func(tags map[string]string) error { return lbapi.RemoveTags(tags, in.TagKeys) })
}

type tagDescription struct {
	ARN  string `xml:"ResourceArn"`
	Tags wire.Members[lbapi.Pair]
}

type describeTagsOutput struct{ TagDescriptions wire.Members[tagDescription] }

func describeTags(tx *world.Tx, in resources) (describeTagsOutput, error) {
	described, err := batch(in.ResourceARNs, func(arn string) (tagDescription, error) {
		tags, err := tagsOf(tx, arn, false)
		return tagDescription{arn, lbapi.Pairs(tags)}, err
	})
	return describeTagsOutput{described}, err
}
