package sandbox

import (
	"cmp"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
)

// Fault makes calls go wrong. By default a call fails before its effect.
type Fault struct {
	// Action picks the calls; empty means any.
	Action string
	// Match narrows them further. It runs with no lock held, before the call.
	Match func(Call) bool
	// Code is the error code; by default InternalFailure.
	Code string
	// Message is the error's text.
	Message string
	// Status is the HTTP status; by default the one that AWS gives Code.
	Status int
	// Times is how many calls go wrong; zero means all until it is removed.
	// Each of the SDK's retries is a call.
	Times int
	// AfterEffect lets the call take effect and loses its reply: the caller gets
	// the error or, with no Code and no Status, a broken connection.
	AfterEffect bool
	// NoEffect answers as usual and changes nothing.
	NoEffect bool
}

type activeFault struct {
	Fault
	struck int
}

// Inject adds a fault. A call that several match gets the earliest.
func (sb *Sandbox) Inject(f Fault) (remove func()) {
	active := &activeFault{Fault: f}
	sb.locked(func() { sb.faults = append(sb.faults, active) })
	return func() { sb.locked(func() { sb.drop(active) }) }
}

func (sb *Sandbox) drop(f *activeFault) {
	sb.faults = slices.DeleteFunc(sb.faults, func(other *activeFault) bool { return other == f })
}

// faultFor returns the fault that strikes a call, if any.
func (sb *Sandbox) faultFor(c Call) *Fault {
	var faults []*activeFault
	sb.locked(func() { faults = slices.Clone(sb.faults) })
	for _, f := range faults {
		if (f.Action == "" || f.Action == c.Action) && (f.Match == nil || f.Match(c)) && sb.strike(f) {
			return &f.Fault
		}
	}
	return nil
}

// strike uses up one of a fault's times, unless another call took the last.
func (sb *Sandbox) strike(f *activeFault) bool {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if !slices.Contains(sb.faults, f) {
		return false
	}
	if f.struck++; f.struck == f.Times {
		sb.drop(f)
	}
	return true
}

func (f *Fault) err() error {
	code := cmp.Or(f.Code, "InternalFailure")
	if f.AfterEffect && f.Code == "" && f.Status == 0 {
		code = ReplyLost
	}
	err := wire.Errorf(code, "%s", cmp.Or(f.Message, "The sandbox was told to fail this call."))
	err.Status = f.Status
	return err
}
