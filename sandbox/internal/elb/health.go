package elb

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var targetPattern = regexp.MustCompile(`^(?i:(TCP|SSL):\d+|HTTPS?:\d+/[!-~]*)$`)

type healthCheckInput struct {
	named
	HealthCheck world.HealthCheck
}

type healthCheckOutput struct{ HealthCheck world.HealthCheck }

func configureHealthCheck(_ *world.Tx, e *world.ELB, in healthCheckInput) (out healthCheckOutput, err error) {
	h := in.HealthCheck
	if !targetPattern.MatchString(h.Target) {
		return out, lbapi.Invalid("HealthCheck Target %q must be TCP:port, SSL:port, HTTP:port/path or HTTPS:port/path.", h.Target)
	}
	_, path, _ := strings.Cut(h.Target, "/")
	e.HealthCheck = h
	return healthCheckOutput{h}, cmp.Or(
		lbapi.CheckPort("the Target's port", h.Port()),
		lbapi.Within("the length of the Target's path", len(path)+1, 1, 1024),
		lbapi.Within("Interval", h.Interval, 5, 300),
		lbapi.Within("Timeout, which must be less than Interval,", h.Timeout, 2, min(60, h.Interval-1)),
		lbapi.Within("HealthyThreshold", h.HealthyThreshold, 2, 10),
		lbapi.Within("UnhealthyThreshold", h.UnhealthyThreshold, 2, 10),
	)
}

type instanceState struct {
	instance
	State, ReasonCode, Description string
}

type describeHealthOutput struct{ InstanceStates wire.Members[instanceState] }

func describeHealth(tx *world.Tx, in instancesInput) (out describeHealthOutput, err error) {
	w := tx.Seen
	e, err := find(w, in.LoadBalancerName)
	if err != nil {
		return out, err
	}
	ids := in.ids()
	if len(ids) == 0 {
		for id, until := range w.Pools[e.Name].Draining {
			if tx.Now.Before(until) {
				ids = append(ids, id)
			}
		}
		ids = world.Set(ids, e.Instances)
	}
	for _, id := range ids {
		switch i := w.Instances[id]; {
		case i == nil && len(in.Instances) > 0:
			return out, invalidInstance(id, "does not exist")
		case i != nil && i.State != world.Terminated:
			out.InstanceStates = append(out.InstanceStates, health(tx, e, i))
		}
	}
	return out, nil
}

func health(tx *world.Tx, e *world.ELB, i *world.Instance) instanceState {
	state := func(state, reason, description string) instanceState {
		return instanceState{instance{i.ID}, state, reason, description}
	}
	pool := tx.Seen.Pools[e.Name]
	member, registered := pool.Members[i.ID]
	inZone := tx.Seen.Covers(e.Placement(), i.Zone)
	switch {
	case tx.Now.Before(pool.Draining[i.ID]):
		return state("InService", "N/A", "Instance deregistration currently in progress.")
	case !registered:
		return state("OutOfService", "N/A", "Instance is not currently registered with the LoadBalancer.")
	case member.InService(tx.Now):
		return state("InService", "N/A", "N/A")
	case i.State != world.Running:
		return state("OutOfService", "Instance", "Instance is in "+i.State+" state.")
	case !inZone:
		return state("OutOfService", "ELB", "Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to.")
	case member.Passing:
		return state("OutOfService", "Instance", "Instance has not passed the configured HealthyThreshold number of health checks consecutively.")
	}
	return state("OutOfService", "Instance", "Instance has failed at least the UnhealthyThreshold number of health checks consecutively.")
}
