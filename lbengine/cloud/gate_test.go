package cloud_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// turnstile shuts after a number of checks. Its context never ends, as in a
// process that has just been thawed.
type turnstile struct{ left atomic.Int64 }

func (*turnstile) Context() context.Context { return context.Background() }

func (g *turnstile) Check() error {
	if g.left.Add(-1) < 0 {
		return errors.New("the gate is shut")
	}
	return nil
}

func TestNothingReachesAWSOnceTheGateIsShut(t *testing.T) {
	for name, checks := range map[string]int64{"before the attempt": 0, "after the attempt was admitted": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			aws, err := sandbox.New(sandbox.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer aws.Close()
			url, err := aws.Listen("")
			if err != nil {
				t.Fatal(err)
			}
			gate := &turnstile{}
			gate.left.Store(math.MaxInt64)
			c, err := cloud.Connect(t.Context(), cloud.Options{
				VPC: sandbox.VPC, RateScale: 1, StandIn: &cloud.StandIn{URL: url, Region: sandbox.Region},
			})
			if err != nil {
				t.Fatal(err)
			}
			c = c.Behind(gate)
			if _, err := c.ListELBs(t.Context()); err != nil {
				t.Fatal(err)
			}
			assumed := c.In(c.Scope, model.Role{ARN: aws.AddRole("lbaas", "")})
			if _, err := assumed.Zones(t.Context()); err != nil {
				t.Fatal(err)
			}
			aws.ResetCalls()
			gate.left.Store(checks)
			if _, err := c.ListELBs(t.Context()); err == nil || !strings.Contains(err.Error(), "the gate is shut") {
				t.Errorf("got %v, want the gate's error", err)
			}
			gate.left.Store(checks)
			if _, err := c.In(c.Scope, model.Role{ARN: aws.AddRole("dns", "")}).Zones(t.Context()); err == nil {
				t.Error("a new role got through")
			}
			gate.left.Store(checks)
			if _, err := assumed.Zones(t.Context()); err == nil {
				t.Error("a role that was assumed before got through")
			}
			if calls := aws.Calls(); len(calls) > 0 {
				t.Errorf("AWS got %v", calls)
			}
		})
	}
}
