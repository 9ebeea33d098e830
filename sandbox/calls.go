package sandbox

import (
	"net/url"
	"slices"
	"time"
)

// MaxCalls is how many of the latest calls the log keeps. OnCall sees them all.
const MaxCalls = 20000

// ReplyLost is the Code of a call whose connection a Fault broke.
const ReplyLost = "ReplyLost"

// Call is one request to the sandbox.
type Call struct {
	Service string // elb, elbv2, ec2, route53 or sts
	Action  string
	Write   bool
	// Params are as sent, such as Listeners.member.1.Protocol. For Route 53 they
	// are the query, and the zone as Id. They must not be changed.
	Params url.Values
	Body   string // the XML of a Route 53 change
	// Code and Message are the error's, or empty on success.
	Code    string
	Message string
	Start   time.Time
	End     time.Time
}

// Calls returns the calls since ResetCalls, in the order in which they ended.
func (sb *Sandbox) Calls() []Call {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return slices.Clone(sb.calls)
}

// ResetCalls empties the call log.
func (sb *Sandbox) ResetCalls() { sb.locked(func() { sb.calls = nil }) }

// OnCall adds a function to run after each call, before its caller has the
// reply. No lock is held, so it may use the sandbox, and may run concurrently.
func (sb *Sandbox) OnCall(observe func(Call)) {
	sb.locked(func() { sb.observers = append(sb.observers, observe) })
}

func (sb *Sandbox) record(c Call) {
	var observers []func(Call)
	sb.locked(func() {
		sb.calls = append(sb.calls[max(0, len(sb.calls)+1-MaxCalls):], c)
		observers = sb.observers
	})
	for _, observe := range observers {
		observe(c)
	}
}
