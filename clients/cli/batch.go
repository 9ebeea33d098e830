package cli

import (
	"iter"

	"golang.org/x/sync/errgroup"
	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/lbaas-project/lbaas/clients"
)

// concurrency is how many Services are in flight at once. AWS's rate limits,
// not the server, are the bottleneck beyond that.
const concurrency = 8

// outcome is what a command did about one claim, for scripts and for people.
type outcome interface {
	summary() *result
	write(*page)
}

// result is the part that all outcomes have.
type result struct {
	Claim  string   `json:"claim"`
	DryRun bool     `json:"dryRun"`
	Error  *failure `json:"error"`

	err      error
	warnings []string
}

type failure struct {
	Code       string              `json:"code"`
	Message    string              `json:"message"`
	Violations []clients.Violation `json:"violations"`
}

func newResult(c claimed, dryRun bool, err error) result {
	r := result{Claim: claimOf(c).String(), DryRun: dryRun, err: err}
	if err != nil {
		st := statusOf(err)
		r.Error = &failure{code.Code(st.Code()).String(), st.Message(), orEmpty(clients.Violations(err))}
	}
	return r
}

func (r *result) summary() *result { return r }

// orEmpty makes a nil list encode as [] and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// inOrder runs do for several requests at once, and yields the outcomes in the
// requests' order, each as soon as those before it are in.
func inOrder[R any](requests []R, do func(R) outcome) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		slots := make([]chan outcome, len(requests))
		for i := range slots {
			slots[i] = make(chan outcome, 1)
		}
		go func() {
			var g errgroup.Group
			g.SetLimit(concurrency)
			for i, req := range requests {
				g.Go(func() error {
					slots[i] <- do(req)
					return nil
				})
			}
		}()
		for _, slot := range slots {
			if !yield(<-slot) {
				return
			}
		}
	}
}

// report prints every outcome, and fails with the lowest exit code among them.
func (s *session) report(outcomes iter.Seq[outcome]) error {
	var all []outcome
	var writeErr error
	failed, exit := 0, exitInterrupted
	for o := range outcomes {
		all = append(all, o)
		if s.format == formatTable && writeErr == nil {
			writeErr = s.print(nil, o.write)
		}
		r := o.summary()
		for _, warning := range r.warnings {
			s.notef("warning: %s: %s", r.Claim, warning)
		}
		if r.err == nil {
			continue
		}
		switch code := exitCode(r.err); {
		case code != exitNoServer && code != exitInterrupted:
			printError(s.stderr, r.Claim, r.err)
		case failed == 0 || code != exit: // it is the same for every claim
			printError(s.stderr, "", r.err)
		}
		failed, exit = failed+1, min(exit, exitCode(r.err))
	}
	if s.format != formatTable {
		writeErr = s.print(struct {
			Results []outcome `json:"results"`
		}{all}, nil)
	}
	if writeErr != nil || failed == 0 {
		return writeErr
	}
	if len(all) > 1 {
		s.notef("%d of %d Services failed", failed, len(all))
	}
	return exitError{exit, errReported}
}
