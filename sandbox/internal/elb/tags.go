package elb

import (
	"cmp"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type addTagsInput struct {
	namedInList
	Tags []lbapi.Pair
}

func addTags(_ *world.Tx, e *world.ELB, in addTagsInput) (wire.None, error) {
	return wire.None{}, cmp.Or(lbapi.Required("Tags", in.Tags), lbapi.PutTags(e.Tags, in.Tags))
}

type removeTagsInput struct {
	namedInList
	Tags []struct{ Key string }
}

func removeTags(_ *world.Tx, e *world.ELB, in removeTagsInput) (wire.None, error) {
	return wire.None{}, lbapi.RemoveTags(e.Tags, wire.Map(in.Tags, func(t struct{ Key string }) string { return t.Key }))
}

type tagDescription struct {
	LoadBalancerName string
	Tags             wire.Members[lbapi.Pair]
}

type describeTagsOutput struct{ TagDescriptions wire.Members[tagDescription] }

func describeTags(tx *world.Tx, in namedInList) (describeTagsOutput, error) {
	elbs, err := findAll(tx.Seen, in.LoadBalancerNames)
	return describeTagsOutput{wire.Map(elbs, func(e *world.ELB) tagDescription {
		return tagDescription{e.Name, lbapi.Pairs(e.Tags)}
	})}, err
}
