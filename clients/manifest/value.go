package manifest

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// maxKeys bounds the YAML library's search for repeated keys, which compares
// every pair.
const maxKeys = 1000

// value is a YAML node and the path that led to it. Reading it as the wrong
// type records a fault and gives a zero, so one pass finds every fault.
//
// Decoding into structs would be shorter, but its errors name Go types rather
// than fields, and quote the values.
type value struct {
	reader *reader
	node   *yaml.Node
	path   string
}

func (v value) position() string { return fmt.Sprintf("%s:%d", v.reader.name, v.node.Line) }

func (v value) failf(format string, args ...any) {
	subject := strings.TrimPrefix(v.path, ".")
	if subject == "" {
		subject = "the document"
	}
	v.reader.errs = append(v.reader.errs, fmt.Errorf("%s: %s %s", v.position(), subject, fmt.Sprintf(format, args...)))
}

func (v value) child(step string, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{reader: v.reader, node: node, path: v.path + step}
}

func (v value) null() bool { return v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null" }

// verbatim returns a scalar as it was written: 060 and 1.10 stay what they are.
func (v value) verbatim() string {
	switch n := v.node; {
	case n.Kind != yaml.ScalarNode:
		v.failf("must be text; put quotes around it")
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str", n.Anchor != "" && n.Value == "" && v.null():
		v.failf("starts with ! or &, which YAML does not take for text; put quotes around it")
	case !v.null():
		return n.Value
	}
	return ""
}

func (v value) text() string { return strings.TrimSpace(v.verbatim()) }

// keyword returns the choice that v spells, in any case. The first is the default.
func (v value) keyword(choices ...string) string {
	text := v.text()
	for _, choice := range choices {
		if text == "" || strings.EqualFold(text, choice) {
			return choice
		}
	}
	v.failf("is %q; use one of %s", text, strings.Join(choices, ", "))
	return choices[0]
}

func (v value) port() int32 {
	text := v.text()
	if text == "" {
		return 0
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		v.failf("is %q; use a whole number from 1 to 65535", text)
	} else if n != 0 && text[0] == '0' {
		v.failf("is %s, which Kubernetes may read as octal; drop the leading zero", text)
	}
	return int32(n)
}

func (v value) list() []value {
	if v.node.Kind != yaml.SequenceNode {
		if !v.null() {
			v.failf(`must be a list, with "- " before each item`)
		}
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(fmt.Sprintf("[%d]", i), node)
	}
	return items
}

// object is a mapping that remembers which keys were asked for.
type object struct {
	value
	fields map[string]yaml.Node
	known  map[string]bool
}

func (v value) object() object {
	o := object{value: v, known: map[string]bool{}}
	switch {
	case v.null():
	case v.node.Kind != yaml.MappingNode:
		v.failf(`must be made of "key: value" lines`)
	case len(v.node.Content) > 2*maxKeys:
		v.failf("has more than %d keys", maxKeys)
	default:
		// Decode applies merge keys and refuses repeated ones. Its other
		// complaints may quote a value.
		err := v.node.Decode(&o.fields)
		if fault, ok := errors.AsType[*yaml.LoadError](err); ok && strings.HasPrefix(fault.Message, "mapping key") {
			v.failf("repeats a key on line %d: %s", fault.Mark.Line, fault.Message)
		} else if err != nil {
			v.failf("has a key that is not text, or a bad << merge; is it a template that was not rendered?")
		}
	}
	return o
}

// get returns a field. A missing one is a null on the object's own line.
func (o object) get(key string) value {
	o.known[key] = true
	node, ok := o.fields[key]
	if !ok {
		node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: o.node.Line}
	}
	return o.child("."+key, &node)
}

func (o object) all() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		for _, key := range slices.Sorted(maps.Keys(o.fields)) {
			node := o.fields[key]
			// In braces, key:value is one key. No Kubernetes key has a colon, and
			// what follows it may be a secret.
			if name, _, glued := strings.Cut(key, ":"); glued {
				o.child("."+name, &node).failf("runs into its value; put a space after the colon")
			} else if !yield(key, o.child("."+key, &node)) {
				return
			}
		}
	}
}

// refuseUnknown reports each field that was not read and is not to be ignored.
func (o object) refuseUnknown(ignored ...string) {
	known := append(slices.Sorted(maps.Keys(o.known)), ignored...)
	for key, v := range o.all() {
		if slices.Contains(known, key) {
			continue
		}
		advice := "check its spelling and indentation"
		if i := slices.IndexFunc(known, func(k string) bool { return resembles(key, k) }); i >= 0 {
			advice = "did you mean " + known[i] + "?"
		}
		v.failf("is not a known field; %s", advice)
	}
}

func resembles(typed, field string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(field)) <= 1+len(field)/8
}
