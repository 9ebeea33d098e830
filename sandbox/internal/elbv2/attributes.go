package elbv2

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type attributes struct{ Attributes wire.Members[lbapi.Pair] }

// put changes the attributes that were sent, and returns them all.
func (in attributes) put(values map[string]string, schema world.Schema) (out attributes, err error) {
	sent := map[string]bool{}
	for _, a := range in.Attributes {
		switch attribute, ok := schema[a.Key]; {
		case !ok:
			return out, lbapi.Invalid("The attribute key '%s' is not recognized for this resource", a.Key)
		case sent[a.Key]:
			return out, lbapi.Invalid("The attribute key '%s' has been specified more than once", a.Key)
		case !attribute.Takes(a.Value):
			return out, lbapi.Invalid("The value '%s' is not valid for '%s' on this resource", a.Value, a.Key)
		}
		values[a.Key], sent[a.Key] = a.Value, true
	}
	return attributes{lbapi.Pairs(values)}, lbapi.Required("Attributes", in.Attributes)
}

type nlbAttributesInput struct {
	ofNLB
	attributes
}

func modifyNLBAttributes(_ *world.Tx, n *world.NLB, in nlbAttributesInput) (attributes, error) {
	out, err := in.put(n.Attributes, world.NLBAttributes)
	if err == nil && n.Attributes[world.AccessLogKey] == "true" && n.Attributes[world.AccessLogBucketKey] == "" {
		err = lbapi.Invalid("The value of '%s' cannot be empty while access logs are enabled", world.AccessLogBucketKey)
	}
	return out, err
}

type groupAttributesInput struct {
	ofGroup
	attributes
}

func modifyGroupAttributes(_ *world.Tx, g *world.TargetGroup, in groupAttributesInput) (attributes, error) {
	out, err := in.put(g.Attributes, world.TargetGroupAttributes(g.Protocol))
	if err == nil && g.On(world.CutUnhealthyKey) && world.Duration(g.Attributes[world.DrainUnhealthyKey]) > 0 {
		err = lbapi.Misconfigured("'%s' can be set only while '%s' is false", world.DrainUnhealthyKey, world.CutUnhealthyKey)
	}
	return out, err
}

type listenerAttributesInput struct {
	ofListener
	attributes
}

func modifyListenerAttributes(_ *world.Tx, l listener, in listenerAttributesInput) (attributes, error) {
	return in.put(l.Attributes, world.ListenerAttributes(l.Protocol))
}

func describeNLBAttributes(_ *world.Tx, n *world.NLB, _ ofNLB) (attributes, error) {
	return attributes{lbapi.Pairs(n.Attributes)}, nil
}

func describeGroupAttributes(_ *world.Tx, g *world.TargetGroup, _ ofGroup) (attributes, error) {
	return attributes{lbapi.Pairs(g.Attributes)}, nil
}

func describeListenerAttributes(_ *world.Tx, l listener, _ ofListener) (attributes, error) {
	return attributes{lbapi.Pairs(l.Attributes)}, nil
}
