package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest manifest that Read accepts.
const MaxSize = 32 << 20

// File is what one manifest holds.
type File struct {
	// Services are the LoadBalancer Services that lbaas serves, in file order.
	Services []Entry
	// Skipped are the other objects.
	Skipped []Skip
}

// Entry is a Service and its place in a manifest.
type Entry struct {
	Service
	// Position is file:line.
	Position string
}

// Skip is an object that asks nothing of lbaas.
type Skip struct {
	// Position is file:line.
	Position string
	// Kind is empty for a document that is not a Kubernetes object.
	Kind string
	// Reason is set for a Service, which a reader may have expected to count.
	Reason string
}

// Read parses a manifest: YAML or JSON documents, each an object or a list of
// them. The name is for positions and errors.
//
// Like kubectl, it refuses a Service with an unknown field, since a misspelt or
// misplaced restriction would leave the load balancer open. The error lists
// every fault, one to a line, and never quotes an annotation's value.
func Read(name string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxSize+1))
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return File{}, fmt.Errorf("%s: larger than %d MiB; split it", name, MaxSize>>20)
	}

	rd := &reader{name: name}
	documents := yaml.NewDecoder(bytes.NewReader(joinSurrogates(data)))
	for {
		var doc yaml.Node
		if err := documents.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			rd.errs = append(rd.errs, syntaxError(name, err))
			break
		}
		rd.document(value{reader: rd, node: doc.Content[0]})
	}
	if len(rd.errs) > 0 {
		return File{}, errors.Join(rd.errs...)
	}
	return rd.file, nil
}

// jsonEscape matches a surrogate pair, or the start of any other escape.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// joinSurrogates makes JSON a subset of YAML, which has no escape like the
// \ud83d\ude00 that Python and .NET write for an emoji.
func joinSurrogates(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var char string
		if len(escape) == 2 || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &char) != nil {
			return escape
		}
		return []byte(char)
	})
}

func syntaxError(name string, err error) error {
	const advice = "put quotes around a value that starts with * or &"
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	cause := fault.Message
	switch {
	case fault.Stage == yaml.ComposerStage:
		// The library would quote the alias, which may be an unquoted secret.
		cause = "an alias refers to no anchor; " + advice
	case strings.HasSuffix(fault.ContextMsg, "an alias"):
		cause += "; " + advice
	case strings.HasSuffix(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and put quotes around a value that starts with @, % or a backtick"
	case fault.ContextMark.Line > 0 && fault.ContextMark.Line != fault.Mark.Line:
		cause += fmt.Sprintf(" (%s at line %d)", fault.ContextMsg, fault.ContextMark.Line)
	}
	if fault.Mark.Line > 0 {
		name += fmt.Sprint(":", fault.Mark.Line)
	}
	return fmt.Errorf("%s: not valid YAML or JSON: %s", name, cause)
}
