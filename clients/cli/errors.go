package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/grpc/status"

	"github.com/lbaas-project/lbaas/clients"
)

// Exit codes, as docs/cli.md lists them.
const (
	exitOK          = 0
	exitFailed      = 1   // the server refused or failed the request
	exitUsage       = 2   // a bad command line or manifest; nothing was sent
	exitNoServer    = 3   // no server, or no token that it takes
	exitUnfinished  = 4   // the server has, or may have, work left on the request
	exitInterrupted = 130 // what a shell reports after SIGINT
)

// errReported is for a command that has printed its own errors.
var errReported = errors.New("failed")

var errInterrupted = errors.New("interrupted")

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	return exitFailed
}

// statusOf returns the status inside err, whose message, unlike the one from
// status.Convert, has no "rpc error" preamble.
func statusOf(err error) *status.Status {
	if e, ok := errors.AsType[exitError](err); ok {
		err = e.error
	}
	return status.Convert(err)
}

// printError prints each of err's causes on a line of its own.
func printError(w io.Writer, subject string, err error) {
	prefix := "error: "
	if subject != "" {
		prefix += subject + ": "
	}
	headline, violations := statusOf(err).Message(), clients.Violations(err)
	if len(violations) > 0 {
		// The message goes on to list the violations, for clients that show no details.
		headline, _, _ = strings.Cut(headline, violations[0].String())
		headline = cmp.Or(strings.TrimRight(headline, ": "), "refused") + ":"
	}
	for line := range strings.SplitSeq(strings.TrimSpace(headline), "\n") {
		if line == "" || line[0] == ' ' || line[0] == '\t' {
			printLine(w, "%s", strings.ReplaceAll(line, "\t", "  "))
		} else {
			printLine(w, "%s%s", prefix, line)
		}
	}
	for _, v := range violations {
		printLine(w, "  %s", v)
	}
}
