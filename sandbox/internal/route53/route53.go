// Package route53 stands in for Route 53's zones and record sets. Its reads
// never lag.
package route53

import (
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Service is the Route 53 API.
var Service = &wire.Service{
	Name:      "route53",
	Version:   "2013-04-01",
	Namespace: "https://route53.amazonaws.com/doc/2013-04-01/",
	Protocol:  wire.REST,
	Routes: map[string]string{
		"GET hostedzone":             "ListHostedZones",
		"GET hostedzone/{id}":        "GetHostedZone",
		"GET hostedzone/{id}/rrset":  "ListResourceRecordSets",
		"POST hostedzone/{id}/rrset": "ChangeResourceRecordSets",
	},
	Actions: map[string]wire.Action{
		"ListHostedZones":          wire.Handle(listZones),
		"GetHostedZone":            wire.Handle(getZone),
		"ListResourceRecordSets":   wire.Handle(listRecords),
		"ChangeResourceRecordSets": wire.Handle(changeRecords),
	},
}

func findZone(tx *world.Tx, id string) (*world.HostedZone, error) {
	if tx.Zones[id] == nil {
		return nil, wire.Errorf("NoSuchHostedZone", "No hosted zone found with ID: %s", id)
	}
	return tx.Zones[id], nil
}

// pageSize lowers a size that is too great, as Route 53 does.
func pageSize(asked *int, most int) (int, error) {
	if asked == nil {
		return most, nil
	}
	if *asked < 1 {
		return 0, invalid("maxitems must be at least 1")
	}
	return min(*asked, most), nil
}

func invalid(format string, args ...any) error {
	return wire.Errorf("InvalidInput", format, args...)
}
