package lbengine

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/telemetry"
)

// maxEvents is how many an LB keeps. The audit log has the rest.
const maxEvents = 24

// event is an lbaasv1.Event in half the memory.
type event struct {
	time                   int64 // Unix nanoseconds
	kind                   lbaasv1.Event_Type
	subject, detail, actor string
	cluster                string // set if it is one cluster's business alone
}

// Note adds a call to the events of a claim's LB, if it has one.
func (e *Engine) Note(key model.ClaimKey, what *lbaasv1.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b := e.ledger.homes[key]; b != nil {
		b.note(event{what.Time.AsTime().UnixNano(), what.Type, what.Subject, what.Detail, what.Actor, key.Cluster})
	}
}

// Events returns what has lately happened to a claim's LB, oldest first.
func (e *Engine) Events(caller model.Caller) []*lbaasv1.Event {
	s, _ := e.snapshotOf(caller.Key)
	visible := model.Filter(s.events, func(ev event) bool { return !caller.Confined || ev.cluster == "" || ev.cluster == caller.Key.Cluster })
	return model.Map(visible, func(ev event) *lbaasv1.Event {
		return &lbaasv1.Event{Time: timestamppb.New(time.Unix(0, ev.time)), Type: ev.kind, Subject: ev.subject, Detail: ev.detail, Actor: ev.actor}
	})
}

// note needs Engine.mu.
func (b *balancer) note(events ...event) {
	if events == nil {
		return
	}
	all := slices.Concat(b.events, events)
	// A call is noted when it ends, but dated from when it began.
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.time, b.time) })
	b.events = all[max(0, len(all)-maxEvents):]
}

// events returns what a pass has to tell: its changes, and the new problems.
func (p *pass) events(before, after model.Problems) []event {
	now, kind := time.Now().UnixNano(), lbaasv1.Event_TYPE_CHANGE
	if !p.inbox.edited && before.Err() == nil {
		kind = lbaasv1.Event_TYPE_REPAIR
	}
	events := model.Map(p.changes, func(c model.Summary) event {
		return event{time: now, kind: kind, subject: c.Subject, detail: string(c.Action) + " " + c.Detail}
	})
	for _, problem := range model.Without(after, before) {
		events = append(events, event{time: now, kind: lbaasv1.Event_TYPE_PROBLEM, subject: problem.Subject, detail: problem.Message, cluster: problem.Cluster})
	}
	return events
}

func (p *pass) logEvents(lb string, events []event) {
	var calls []string
	for _, cause := range p.inbox.causes {
		calls = append(calls, cause.Calls...)
	}
	for _, ev := range events {
		log := p.log.With("lb", lb, "subject", ev.subject, "detail", ev.detail, "calls", calls)
		switch ev.kind {
		case lbaasv1.Event_TYPE_PROBLEM:
			log.Warn("problem")
		case lbaasv1.Event_TYPE_REPAIR:
			telemetry.Repairs.WithLabelValues(p.scope.String()).Inc()
			log.Info("repaired drift")
		default:
			log.Info("changed AWS")
		}
	}
}
