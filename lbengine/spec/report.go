package spec

import (
	"strconv"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// report collects the problems of one request.
type report struct {
	problems model.Problems
	errors   int
}

// at returns the origin for a field's JSON path or an annotation's key.
func (r *report) at(name string) origin { return origin{report: r, name: name, index: -1} }

// item returns the origin for a path such as "ports[].port", at index i.
func (r *report) item(path string, i int) origin { return origin{report: r, name: path, index: i} }

// origin is the place in a request that a value came from, and so the subject
// of its problems. A valid request never pays for spelling it out.
type origin struct {
	report *report
	name   string
	index  int
}

func (o origin) String() string {
	if o.index < 0 {
		return o.name
	}
	return strings.Replace(o.name, "[]", "["+strconv.Itoa(o.index)+"]", 1)
}

func (o origin) errorf(format string, args ...any) {
	o.report.errors++
	o.report.problems.Addf(model.Invalid, o.String(), format, args...)
}

func (o origin) warnf(format string, args ...any) {
	o.report.problems.Addf(model.Warning, o.String(), format, args...)
}

// parser checks a value and returns its canonical form. It reports what is
// wrong to the value's origin, and then returns the zero value.
type parser[In, Out any] = func(origin, In) Out

// parseAlone parses a value that is not part of a larger request.
func parseAlone[In, Out any](name string, value In, parse parser[In, Out]) (Out, error) {
	var r report
	parsed := parse(r.at(name), value)
	return parsed, r.problems.Err()
}

// clip shortens a user's text for a message, leaving room for a whole ARN.
func clip(s string) string {
	const limit = 120
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
