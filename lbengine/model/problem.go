package model

import (
	"errors"
	"fmt"
	"strings"
)

// Kind classifies a problem by what the caller can do about it.
type Kind int

// The kinds of problem. The zero value suits an error of unknown cause.
const (
	Unavailable Kind = iota // AWS is failing; retry
	Invalid                 // the request is wrong in itself
	Conflict                // the request does not fit what exists
	Forbidden               // the caller may not
	Exhausted               // a quota or limit is reached
	Outdated                // the request's etag is stale
	NotFound                // there is no such claim
	Stale                   // AWS is not as last seen; read again and replan
	Warning                 // worth knowing, but fails nothing
)

// Problem is one reason why a request is refused or AWS does not match it.
type Problem struct {
	Kind    Kind
	Subject string // a request field, or a thing such as "listener 443"
	Message string // the cause and the way out

	// Either is set if only the owners that ask for that name, or those of that
	// cluster, are concerned.
	Hostname, Cluster string
}

// Problemf makes a Problem with a formatted message.
func Problemf(kind Kind, subject, format string, args ...any) Problem {
	return Problem{Kind: kind, Subject: subject, Message: fmt.Sprintf(format, args...)}
}

func (p Problem) Error() string {
	if p.Subject == "" {
		return p.Message
	}
	return p.Subject + ": " + p.Message
}

// Problems is an error made of several problems.
type Problems []Problem

func (ps Problems) Error() string { return strings.Join(Map(ps, Problem.Error), "; ") }

// Addf appends a Problem with a formatted message.
func (ps *Problems) Addf(kind Kind, subject, format string, args ...any) {
	*ps = append(*ps, Problemf(kind, subject, format, args...))
}

// Err returns the problems that are not warnings, or nil if there are none.
func (ps Problems) Err() error {
	if failures := Filter(ps, func(p Problem) bool { return p.Kind != Warning }); failures != nil {
		return Problems(failures)
	}
	return nil
}

// Warnings returns the problems that fail nothing.
func (ps Problems) Warnings() Problems {
	return Filter(ps, func(p Problem) bool { return p.Kind == Warning })
}

// ProblemsOf returns the problems that a non-nil error stands for: at least one.
func ProblemsOf(err error) Problems {
	if ps, ok := errors.AsType[Problems](err); ok {
		return ps
	}
	if p, ok := errors.AsType[Problem](err); ok {
		return Problems{p}
	}
	return Problems{{Kind: Unavailable, Message: err.Error()}}
}

// KindOf returns the kind of a non-nil error's first problem.
func KindOf(err error) Kind { return ProblemsOf(err)[0].Kind }

// Join returns the problems of all the errors, or nil if there are none.
func Join(errs ...error) error {
	var all Problems
	for _, err := range errs {
		if err != nil {
			all = append(all, ProblemsOf(err)...)
		}
	}
	return all.Err()
}
