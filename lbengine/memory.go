package lbengine

import (
	"maps"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/plan"
)

// maxRepairs is how often in a row one change is made again because AWS accepted
// it and then did not show it.
const maxRepairs = 2

// repairPause is how long it then takes until one more try. Whatever undid the
// change may have stopped, and a port must not stay closed for good.
const repairPause = 15 * time.Minute

// memory is what a worker believes AWS has for its LB: the last reading, with
// its own writes on top. While that is trusted, a pass needs no read.
type memory struct {
	seen    model.Observed // the ELB and the front group
	trusted bool
	outline bool // it is of an NLB, whose details have yet to be read
	readAt  time.Time
	writes  []write // those that a reading may not show yet

	// blindAt is the last time at which there may have been a write that is not
	// among those: one whose reply was lost, or one from before a restart.
	blindAt time.Time
	// unsure is set if there probably was one.
	unsure bool

	registeredAt time.Time
	repairs      map[model.Summary]int
	repairedAt   time.Time
}

type write struct {
	change model.Change
	at     time.Time
}

// reading is an LB as AWS showed it.
type reading struct {
	model.Observed

	began   time.Time
	outline bool // it lacks what takes a call per ELB
}

// see takes in a full reading.
func (m *memory) see(r reading) {
	m.seen, m.trusted, m.outline, m.readAt = m.overlay(r), true, false, r.began
	m.writes = m.unsettled(r.began)
}

// glimpse takes in a reading from the sweep. A listing can miss an ELB when
// others come and go between its pages, so that is only a reason to look.
func (m *memory) glimpse(r reading) {
	fits := true
	if r.outline {
		r.ELB, fits = r.ELB.WithDetails(m.seen.ELB)
	}
	switch {
	case !m.trusted || r.began.Before(m.readAt):
	case !fits && m.unsettled(r.began) != nil: // it may just be behind
	case !fits, r.outline && m.outline, m.seen.ELB.Exists() && !m.overlay(r).ELB.Exists():
		m.trusted = false
	default:
		m.see(r)
	}
}

// overlay corrects a reading that began before a write or lags behind it, so
// that the write is neither undone nor repeated.
func (m *memory) overlay(r reading) model.Observed {
	for _, w := range m.unsettled(r.began) {
		w.change.Apply(&r.Observed)
	}
	return model.Observed{ELB: r.ELB, Front: r.Front}
}

func (m *memory) unsettled(readAt time.Time) []write {
	return model.Filter(m.writes, func(w write) bool { return readAt.Sub(w.at) <= model.ReadLag })
}

func (m *memory) wrote(change model.Change, repair bool) {
	change.Apply(&m.seen)
	m.writes = append(m.writes, write{withoutRelief(change), time.Now()})
	switch change.(type) {
	case model.Register, model.RegisterTargets:
		m.registeredAt = time.Now()
	case model.DeleteELB:
		repair = false // it is planned until all that was behind the ELB has gone too
	}
	if repair {
		if m.repairs == nil {
			m.repairs = map[model.Summary]int{}
		}
		m.repairs[change.Summary()]++
		m.repairedAt = time.Now()
	}
}

// withoutRelief lets go of the list of all that stay, which a large cluster would
// otherwise keep for each LB and each node that left, until the next sweep.
func withoutRelief(change model.Change) model.Change {
	switch c := change.(type) {
	case model.Deregister:
		c.Relief = nil
		return c
	case model.DeregisterTargets:
		c.Relief = nil
		return c
	}
	return change
}

// doubt notes that AWS may have had a write that lbaas does not know of.
func (m *memory) doubt() { m.trusted, m.unsure, m.blindAt = false, true, time.Now() }

// mayLag reports whether the reading may be behind such a write.
func (m *memory) mayLag() bool { return m.readAt.Sub(m.blindAt) < model.ReadLag }

// futile reports whether all of a repair plan has been tried too often already.
func (m *memory) futile(steps []plan.Step) bool {
	planned := summaries(steps)
	if len(m.writes) == 0 {
		// AWS itself shows the rest, so those repairs held.
		maps.DeleteFunc(m.repairs, func(s model.Summary, _ int) bool { return !slices.Contains(planned, s) })
	}
	return planned != nil && time.Since(m.repairedAt) < repairPause &&
		!slices.ContainsFunc(planned, func(s model.Summary) bool { return m.repairs[s] < maxRepairs })
}

func summaries(steps []plan.Step) []model.Summary {
	return model.Map(steps, func(s plan.Step) model.Summary { return s.Change.Summary() })
}
