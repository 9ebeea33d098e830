package ec2

import (
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var instanceListing = listing[world.Instance]{
	kind:    instanceKind,
	maxPage: 1000,
	tags:    func(i *world.Instance) map[string]string { return i.Tags },
	fields: map[string]func(*world.Instance) []string{
		"instance-id":         field(func(i *world.Instance) string { return i.ID }),
		"instance-state-name": field(func(i *world.Instance) string { return i.State }),
		"availability-zone":   field(func(i *world.Instance) string { return i.Zone }),
		"subnet-id":           field(func(i *world.Instance) string { return attached(i).Subnet }),
		"vpc-id":              field(func(i *world.Instance) string { return attached(i).VPC }),
		"instance.group-id":   func(i *world.Instance) []string { return attached(i).Groups },
	},
}

// attached returns an instance as EC2 shows it: once terminated, it has no
// place in the network.
func attached(i *world.Instance) *world.Instance {
	if i.State != world.Terminated {
		return i
	}
	return &world.Instance{ID: i.ID, State: i.State, Zone: i.Zone, Tags: i.Tags}
}

var stateCodes = map[string]int{"pending": 0, world.Running: 16, "shutting-down": 32, world.Terminated: 48, "stopping": 64, "stopped": 80}

type describeInstancesInput struct {
	query
	InstanceID []string
}

type describeInstancesOutput struct {
	Reservations wire.Items[reservation] `xml:"reservationSet"`
	paged
}

type reservation struct {
	ID        string                          `xml:"reservationId"`
	Owner     string                          `xml:"ownerId"`
	Instances wire.Items[instanceDescription] `xml:"instancesSet"`
}

type instanceDescription struct {
	ID        string                `xml:"instanceId"`
	StateCode int                   `xml:"instanceState>code"`
	State     string                `xml:"instanceState>name"`
	Zone      string                `xml:"placement>availabilityZone"`
	VPC       string                `xml:"vpcId,omitempty"`
	Subnet    string                `xml:"subnetId,omitempty"`
	PrivateIP string                `xml:"privateIpAddress,omitempty"`
	Groups    wire.Items[groupName] `xml:"groupSet"`
	Tags      wire.Items[tag]       `xml:"tagSet,omitempty"`
}

func describeInstances(tx *world.Tx, in describeInstancesInput) (out describeInstancesOutput, err error) {
	instances, page, err := instanceListing.list(tx, tx.Seen.Instances, in.InstanceID, in.query)
	// Two to a reservation, so that a reader has to walk both levels.
	for pair := range slices.Chunk(instances, 2) {
		out.Reservations = append(out.Reservations, reservation{
			ID:        world.StableID("r", pair[0].ID),
			Owner:     tx.Account,
			Instances: wire.Map(pair, func(i *world.Instance) instanceDescription { return describeInstance(tx.Seen, attached(i)) }),
		})
	}
	out.paged = page
	return out, err
}

func describeInstance(w *world.World, i *world.Instance) instanceDescription {
	var groups []groupName
	for _, id := range i.Groups {
		if g := w.Groups[id]; g != nil {
			groups = append(groups, groupName{g.ID, g.Name})
		}
	}
	return instanceDescription{i.ID, stateCodes[i.State], i.State, i.Zone, i.VPC, i.Subnet, i.PrivateIP, groups, describeTags(i.Tags)}
}
