package elb

import (
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type instance struct {
	InstanceID string `xml:"InstanceId"`
}

type instancesInput struct {
	named
	Instances []instance
}

func (in instancesInput) ids() []string {
	return wire.Map(in.Instances, func(i instance) string { return i.InstanceID })
}

type instancesOutput struct{ Instances wire.Members[instance] }

func members(e *world.ELB) instancesOutput {
	return instancesOutput{wire.Map(e.Instances, func(id string) instance { return instance{id} })}
}

// register names only the first instance at fault, as AWS does.
func register(tx *world.Tx, e *world.ELB, in instancesInput) (out instancesOutput, err error) {
	for _, id := range in.ids() {
		if cause := lbapi.Unfit(tx, e.VPC, id); cause != "" {
			return out, invalidInstance(id, cause)
		}
	}
	e.Instances = world.Set(e.Instances, in.ids())
	if len(e.Instances) > tx.Quotas.InstancesPerELB {
		return out, lbapi.Invalid("A load balancer can have at most %d instances.", tx.Quotas.InstancesPerELB)
	}
	return members(e), lbapi.Required("Instances", in.Instances)
}

func deregister(_ *world.Tx, e *world.ELB, in instancesInput) (out instancesOutput, err error) {
	for _, id := range in.ids() {
		if !slices.Contains(e.Instances, id) {
			return out, invalidInstance(id, "is not registered")
		}
	}
	e.Instances = world.Without(e.Instances, in.ids())
	return members(e), lbapi.Required("Instances", in.Instances)
}

func invalidInstance(id, cause string) error {
	return wire.Errorf("InvalidInstance", "EC2 instance %s %s.", id, cause)
}
