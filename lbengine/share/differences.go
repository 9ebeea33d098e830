package share

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Difference is a setting on which an owner and its LB disagree.
type Difference struct {
	Field           string // a path into the API's settings
	Wanted, Current string
}

// Proto returns the difference in the API's form.
func (d Difference) Proto() *lbaasv1.Difference {
	return &lbaasv1.Difference{Field: d.Field, Wanted: d.Wanted, Current: d.Current}
}

// Disagreement is the error that refuses a claim which differs from the LB of
// its secret. It wraps a problem for each field.
type Disagreement []Difference

func (d Disagreement) Error() string { return d.Unwrap().Error() }

func (d Disagreement) Unwrap() error {
	return model.Problems(model.Map(d, func(d Difference) model.Problem {
		return model.Problemf(model.Conflict, d.Field,
			"this claim has %s, but the load balancer of its secret has %s; match it or use another secret", d.Wanted, d.Current)
	}))
}

// Differences lists, by field, where wanted departs from current.
func Differences(wanted, current model.Config) []Difference {
	if wanted.Equal(current) {
		return nil
	}
	a, b := flatten(wanted, current), flatten(current, wanted)
	var differences []Difference
	for _, field := range model.Union(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
		if a[field] != b[field] {
			differences = append(differences, Difference{field, cmp.Or(a[field], "none"), cmp.Or(b[field], "none")})
		}
	}
	return differences
}

// fields is a Config as text, by path.
type fields map[string]string

// flatten walks the API's form of a Config, so that no setting can be missed.
// A listener that other lacks is one field, and its node port, rather than five.
func flatten(c, other model.Config) fields {
	f := fields{}
	if c.ShareTag != "" {
		f["secret"] = "the one with tag " + c.ShareTag
	}
	for _, l := range c.Listeners {
		path := fmt.Sprintf("listeners[%d]", l.Port)
		if _, both := model.ListenerOn(other.Listeners, l.Port); both {
			f.add(path+".", l.Proto().ProtoReflect())
		} else if c.NLB {
			l.NodePort = 0 // it is each owner's own
			f[path] = l.String()
		} else {
			f[path], f[path+".nodePort"] = l.String(), fmt.Sprint(l.NodePort)
		}
	}
	c.Listeners = nil
	f.add("", model.Spec{Config: c}.Settings().ProtoReflect())
	return f
}

func (f fields) add(prefix string, m protoreflect.Message) {
	for field, value := range m.Range {
		path := prefix + field.JSONName()
		switch {
		case field.IsMap():
			for key, item := range value.Map().Range {
				f[path+"["+key.String()+"]"] = fmt.Sprintf("%q", item.String())
			}
		case field.IsList():
			items := make([]string, value.List().Len())
			for i := range items {
				items[i] = value.List().Get(i).String()
			}
			f[path] = strings.Join(items, ",")
		case field.Message() != nil:
			f.add(path+".", value.Message())
		case field.Enum() != nil:
			f[path] = string(field.Enum().Values().ByNumber(value.Enum()).Name())
		default:
			f[path] = value.String()
		}
	}
}
