package ec2

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type describeZonesOutput struct {
	Zones wire.Items[zoneDescription] `xml:"availabilityZoneInfo"`
}

type zoneDescription struct {
	Name  string `xml:"zoneName"`
	ID    string `xml:"zoneId"`
	Type  string `xml:"zoneType"`
	State string `xml:"zoneState"`
}

// describeZones lists the zones that have a subnet. It is for cloud-provider-aws,
// which sends no parameter.
func describeZones(tx *world.Tx, _ struct{}) (describeZonesOutput, error) {
	names := world.Set(wire.Map(world.Sorted(tx.Seen.Subnets), func(s *world.Subnet) string { return s.Zone }))
	return describeZonesOutput{wire.Map(names, func(name string) zoneDescription {
		return zoneDescription{name, world.StableID("az", name), "availability-zone", "available"}
	})}, nil
}
