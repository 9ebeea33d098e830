package elbv2

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type target struct {
	ID   string `xml:"Id"`
	Port *int32
}

type targetsInput struct {
	ofGroup
	Targets []target
}

// parse gives the group's port to each target that has none.
func (in targetsInput) parse(g *world.TargetGroup) (targets []world.Target, err error) {
	for _, sent := range in.Targets {
		t := world.Target{ID: sent.ID, Port: g.Port}
		override(&t.Port, sent.Port)
		if !strings.HasPrefix(t.ID, "i-") {
			return nil, lbapi.Invalid("Instance ID '%s' is not valid", t.ID)
		}
		targets, err = append(targets, t), cmp.Or(err, lbapi.CheckPort("a target's Port", t.Port))
	}
	return targets, err
}

func register(tx *world.Tx, g *world.TargetGroup, in targetsInput) (none wire.None, err error) {
	targets, err := in.parse(g)
	if err != nil {
		return none, err
	}
	var unfit []string
	for _, t := range targets {
		if lbapi.Unfit(tx, g.VPC, t.ID) != "" {
			unfit = append(unfit, t.ID)
		}
	}
	if len(unfit) > 0 {
		return none, wire.Errorf("InvalidTarget", "The following targets are not in a running state in the target group's VPC and cannot be registered: '%s'", strings.Join(world.Set(unfit), "', '"))
	}
	if g.Targets = world.TargetSet(g.Targets, targets); len(g.Targets) > tx.Quotas.TargetsPerGroup {
		return none, wire.Errorf("TooManyTargets", "A target group can have at most %d targets.", tx.Quotas.TargetsPerGroup)
	}
	return none, lbapi.Required("Targets", targets)
}

func deregister(_ *world.Tx, g *world.TargetGroup, in targetsInput) (wire.None, error) {
	targets, err := in.parse(g)
	g.Targets = slices.DeleteFunc(g.Targets, func(t world.Target) bool { return slices.Contains(targets, t) })
	return wire.None{}, cmp.Or(err, lbapi.Required("Targets", targets))
}

type healthDescription struct {
	Target          target
	HealthCheckPort int32
	TargetHealth    targetHealth
}

type targetHealth struct {
	State       string
	Reason      string `xml:",omitempty"`
	Description string `xml:",omitempty"`
}

var explanations = map[string]string{
	"Target.DeregistrationInProgress": "Target deregistration is in progress",
	"Target.NotRegistered":            "Target is not registered to the target group",
	"Target.InvalidState":             "Target is not in the running state",
	"Target.NotInUse":                 "No listener uses the target group, or the target's zone is not enabled for the load balancer",
	"Elb.InitialHealthChecking":       "Initial health checks in progress",
	"Target.FailedHealthChecks":       "Health checks failed",
}

type healthOutput struct {
	TargetHealthDescriptions wire.Members[healthDescription]
}

func describeHealth(tx *world.Tx, g *world.TargetGroup, in targetsInput) (healthOutput, error) {
	w := tx.Seen
	targets, err := in.parse(g)
	if len(in.Targets) == 0 {
		for t, until := range w.TargetPools[g.Name].Draining {
			if tx.Now.Before(until) {
				targets = append(targets, t)
			}
		}
		targets = world.TargetSet(targets, g.Targets)
	}
	user := w.Users()[g.Name]
	return healthOutput{wire.Map(targets, func(t world.Target) healthDescription {
		state, reason := w.TargetState(user, g, t, tx.Now)
		return healthDescription{target{t.ID, &t.Port}, g.HealthCheck.PortOf(t), targetHealth{state, reason, explanations[reason]}}
	})}, err
}
