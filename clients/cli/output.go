package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"
)

// format is the value of --output.
type format string

const (
	formatTable = "table"
	formatJSON  = "json"
	formatYAML  = "yaml"
)

var formats = []string{formatTable, formatJSON, formatYAML}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(formats, value) {
		return errors.New("use table, json or yaml")
	}
	*f = format(value)
	return nil
}

// message encodes a protobuf message under the names of the REST API. Empty
// lists and zeros are written out, so that scripts always find the same keys.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) {
	if m.Message == nil || !m.ProtoReflect().IsValid() {
		return []byte("null"), nil
	}
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m.Message)
}

func messages[M proto.Message](list []M) []message {
	wrapped := make([]message, len(list))
	for i, m := range list {
		wrapped[i] = message{m}
	}
	return wrapped
}

// print writes a result to stdout: v for scripts, or what forPeople writes.
func (s *session) print(v any, forPeople func(*page)) error {
	var p page
	switch s.format {
	case formatJSON:
		data, err := json.MarshalIndent(v, "", "  ")
		if err != nil {
			return err
		}
		for line := range strings.SplitSeq(string(data), "\n") {
			p.linef("%s", line)
		}
	case formatYAML:
		data, err := yaml.Marshal(v)
		if err != nil {
			return err
		}
		p.text.Write(data)
	default:
		forPeople(&p)
	}
	return p.writeTo(s.stdout)
}

func (s *session) notef(format string, args ...any) { printLine(s.stderr, format, args...) }

// page is text for a terminal. Consecutive rows line up in columns.
type page struct{ text strings.Builder }

func (p *page) linef(format string, args ...any) { printLine(&p.text, format, args...) }

func (p *page) row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(printable(cell))
	}
	p.text.WriteByte('\n')
}

// field writes a label beside the first of its values, and nothing if there are none.
func (p *page) field(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			p.row(label, value)
			label = ""
		}
	}
}

func (p *page) writeTo(w io.Writer) error {
	var aligned strings.Builder // one write, where tabwriter makes one per cell
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, p.text.String())
	_ = columns.Flush()
	_, err := io.WriteString(w, aligned.String())
	return err
}

func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// printable escapes the characters with which text from a server or a file
// could steer a terminal. The escape is JSON's, so JSON keeps its meaning.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// count words a number of things: "1 node", "2 nodes".
func count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// lockedWriter keeps the notes of concurrent calls whole.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// show prints the reply of a call that succeeded.
func (s *session) show(reply proto.Message, err error, forPeople func(*page)) error {
	if err != nil {
		return err
	}
	return s.print(message{reply}, forPeople)
}
