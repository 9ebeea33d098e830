package route53

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type hostedZone struct {
	ID                     string `xml:"Id"`
	Name                   string
	CallerReference        string
	Private                bool `xml:"Config>PrivateZone"`
	ResourceRecordSetCount int
}

func describeZone(z *world.HostedZone) hostedZone {
	return hostedZone{"/hostedzone/" + z.ID, z.Name, z.ID, z.Private, len(z.Records)}
}

type listZonesInput struct {
	Marker   string
	MaxItems *int
}

type listZonesOutput struct {
	HostedZones []hostedZone `xml:"HostedZones>HostedZone"`
	Marker      string       `xml:",omitempty"`
	IsTruncated bool
	NextMarker  string `xml:",omitempty"`
	MaxItems    int
}

func listZones(tx *world.Tx, in listZonesInput) (listZonesOutput, error) {
	size, err := pageSize(in.MaxItems, 100)
	zones, next := wire.PageByKey(tx, world.Sorted(tx.Zones), func(z *world.HostedZone) string { return z.ID }, in.Marker, size)
	return listZonesOutput{wire.Map(zones, describeZone), in.Marker, next != "", next, size}, err
}

type getZoneOutput struct {
	HostedZone    hostedZone
	DelegationSet *delegationSet // of a public zone
	VPCs          *vpcs          // of a private one
}

type delegationSet struct {
	NameServers []string `xml:"NameServers>NameServer"`
}

type vpcs struct{ VPC []vpc }

type vpc struct{ VPCRegion, VPCId string }

func regionOf(tx *world.Tx, vpcID string) string {
	for _, w := range tx.Worlds() {
		if w.VPCs[vpcID] != nil {
			return w.Region
		}
	}
	return tx.Region
}

func getZone(tx *world.Tx, in struct{ ID string }) (out getZoneOutput, err error) {
	z, err := findZone(tx, in.ID)
	if err != nil {
		return out, err
	}
	out.HostedZone = describeZone(z)
	if z.Private {
		out.VPCs = &vpcs{wire.Map(z.VPCs, func(id string) vpc { return vpc{regionOf(tx, id), id} })}
	} else {
		servers, _ := z.Record(z.Name, "NS")
		out.DelegationSet = &delegationSet{servers.Values}
	}
	return out, nil
}
