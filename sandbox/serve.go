package sandbox

import (
	"context"
	"net/http"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// ServeHTTP answers a call to any of the services. Signatures are not checked.
func (sb *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if lost := sb.serve(w, r); lost {
		panic(http.ErrAbortHandler)
	}
}

func (sb *Sandbox) serve(w http.ResponseWriter, r *http.Request) (lost bool) {
	req := wire.Read(r, sb.family.services)
	addressee, refusal := sb.family.route(req)
	return addressee.take(r.Context(), w, req, refusal)
}

// take answers a request that was routed to this sandbox, and logs it.
func (sb *Sandbox) take(ctx context.Context, w http.ResponseWriter, req *wire.Request, refusal error) (lost bool) {
	call := Call{Service: req.Service.Name, Action: req.Action, Write: req.IsWrite(), Params: req.Params, Body: req.Body, Start: time.Now()}
	var latency time.Duration
	sb.locked(func() { latency = sb.conditions.latency })

	// A request that has been sent takes effect even if its caller gives up.
	wait(ctx, latency/2)
	var result any
	if refusal == nil {
		result, refusal = sb.answer(req, call)
	}
	reply := req.Reply(result, refusal)
	wait(ctx, latency-latency/2)

	call.End = time.Now()
	if reply.Err != nil {
		call.Code, call.Message = reply.Err.Code, reply.Err.Message
	}
	sb.record(call)
	if call.Code == ReplyLost {
		return true
	}
	reply.Send(w)
	return false
}

// answer puts a call through throttling and faults.
func (sb *Sandbox) answer(req *wire.Request, call Call) (any, error) {
	if err := sb.throttle(call); err != nil {
		return nil, err
	}
	switch fault := sb.faultFor(call); {
	case fault == nil:
		return sb.run(req, true)
	case fault.NoEffect:
		return sb.run(req, false)
	case fault.AfterEffect:
		_, _ = sb.run(req, true) // the outcome is what gets lost
		return nil, fault.err()
	default:
		return nil, fault.err()
	}
}

// run carries out a request, and commits what a successful write did if keep is set.
func (sb *Sandbox) run(req *wire.Request, keep bool) (any, error) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	now := time.Now()
	tx := &world.Tx{
		World: sb.current(), Seen: sb.seen(now), Now: now, Worlds: sb.family.worlds,
		GroupHold: sb.conditions.groupHold, WarmUp: sb.conditions.warmUp, PageSize: sb.conditions.pageSize,
	}
	if !req.IsWrite() {
		return req.Run(tx)
	}
	tx.World = tx.Fork()
	result, err := req.Run(tx)
	if err != nil || !keep {
		return result, err
	}
	return result, sb.commit(tx.World, now)
}

func wait(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
