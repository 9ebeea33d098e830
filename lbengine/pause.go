package lbengine

import (
	"context"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Pause stops all writes to an LB, and returns once none is under way.
func (e *Engine) Pause(ctx context.Context, ref ELBRef) error {
	_, err := e.setPaused(ctx, ref, true, false)
	return err
}

// Resume makes a paused LB match its claims again. With an error and a response
// too, it is resumed but does not match yet.
func (e *Engine) Resume(ctx context.Context, ref ELBRef, dryRun bool) (*lbaasv1.ResumeELBResponse, error) {
	result, err := e.setPaused(ctx, ref, false, dryRun)
	if err != nil {
		return nil, err
	}
	return &lbaasv1.ResumeELBResponse{Changes: changeProtos(result.changes)}, result.problems.Err()
}

func (e *Engine) setPaused(ctx context.Context, ref ELBRef, paused, dryRun bool) (outcome, error) {
	b, held, err := e.lockELB(ctx, ref)
	if err != nil {
		return outcome{}, err
	}
	if !held {
		e.mu.Unlock()
		return outcome{}, model.Problemf(model.Conflict, "awsName", "no claim uses %s, so lbaas does not write to it anyway", ref.Name)
	}
	next := b.Party
	next.Paused, next.Settled = paused, false
	b.inbox.asked = b.inbox.asked || !paused && !dryRun // to see what was done by hand
	return e.carryOut(ctx, b, next, "", dryRun)
}
