package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Verdict is how a check came out.
type Verdict string

// Only Failed means that lbaas would not work.
const (
	Passed    Verdict = "ok"
	Warned    Verdict = "warning"
	Failed    Verdict = "FAILED"
	Unchecked Verdict = "unchecked"
)

// Finding is one thing that a check found. Unless it has passed, it has a fix.
type Finding struct {
	Verdict          Verdict
	Check, Text, Fix string
}

// Report is the findings, in the order of the checks.
type Report []Finding

// Count returns how many findings have the verdict.
func (r Report) Count(v Verdict) int {
	return len(model.Filter(r, func(f Finding) bool { return f.Verdict == v }))
}

func (r Report) String() string {
	var b strings.Builder
	for _, f := range r {
		fmt.Fprintf(&b, "%-10s %-12s %s\n", f.Verdict, f.Check, printable(f.Text))
		if f.Fix != "" {
			fmt.Fprintf(&b, "%23s fix: %s\n", "", printable(f.Fix))
		}
	}
	fmt.Fprintf(&b, "\n%d ok, %d with a warning, %d failed, %d unchecked\n", r.Count(Passed), r.Count(Warned), r.Count(Failed), r.Count(Unchecked))
	return b.String()
}

// printable keeps a tag's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// add drops repeats, as clusters mostly get the same subnets.
func (r *Report) add(v Verdict, check, text, fix string) {
	if f := (Finding{v, check, text, fix}); !slices.Contains(*r, f) {
		*r = append(*r, f)
	}
}

func (r *Report) pass(check, text string) { r.add(Passed, check, text, "") }

// problem adds one of the engine's, whose message is a cause and a way out.
func (r *Report) problem(v Verdict, check string, p model.Problem) {
	cause, fix, _ := strings.Cut(p.Message, "; ")
	r.add(v, check, cause, fix)
}

const attachPolicy = "give the role deploy/iam-policy.json, and look for a permissions boundary or a service control policy that overrides it"

// unreadable adds a call to AWS that failed.
func (r *Report) unreadable(v Verdict, check string, err error) {
	fix := attachPolicy
	if model.KindOf(err) != model.Conflict {
		fix = "check the way to AWS's endpoints, and run this again"
	}
	r.add(v, check, err.Error(), fix)
}
