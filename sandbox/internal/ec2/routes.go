package ec2

import (
	"fmt"
	"strconv"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type routeTable struct {
	ID           string                  `xml:"routeTableId"`
	VPC          string                  `xml:"vpcId"`
	Routes       wire.Items[route]       `xml:"routeSet"`
	Associations wire.Items[association] `xml:"associationSet"`
}

type route struct {
	Destination string `xml:"destinationCidrBlock"`
	Gateway     string `xml:"gatewayId,omitempty"`
	NATGateway  string `xml:"natGatewayId,omitempty"`
	State       string `xml:"state"`
}

type association struct {
	Table  string `xml:"routeTableId"`
	Subnet string `xml:"subnetId,omitempty"`
	Main   bool   `xml:"main"`
}

// routeTableOf derives a VPC's public or private table from its subnets. The
// subnets of the main table are listed nowhere.
func routeTableOf(w *world.World, vpc *world.Network, public bool) *routeTable {
	t := &routeTable{
		ID:     world.StableID("rtb", fmt.Sprint(vpc.ID, public)),
		VPC:    vpc.ID,
		Routes: []route{{Destination: vpc.CIDR, Gateway: "local", State: "active"}},
	}
	if vpc.InternetGateway != "" {
		out := route{Destination: "0.0.0.0/0", State: "active"}
		if public {
			out.Gateway = vpc.InternetGateway
		} else {
			out.NATGateway = world.StableID("nat", vpc.ID)
		}
		t.Routes = append(t.Routes, out)
	}
	if public == vpc.PublicMainTable {
		t.Associations = []association{{Table: t.ID, Main: true}}
		return t
	}
	for _, s := range world.Sorted(w.Subnets) {
		if s.VPC == vpc.ID && s.Public == public {
			t.Associations = append(t.Associations, association{Table: t.ID, Subnet: s.ID})
		}
	}
	return t
}

var routeTableListing = listing[routeTable]{
	kind:    routeTableKind,
	maxPage: 100,
	tags:    func(*routeTable) map[string]string { return nil },
	fields: map[string]func(*routeTable) []string{
		"route-table-id": field(func(t *routeTable) string { return t.ID }),
		"vpc-id":         field(func(t *routeTable) string { return t.VPC }),
		"association.subnet-id": func(t *routeTable) []string {
			return wire.Map(t.Associations, func(a association) string { return a.Subnet })
		},
		"association.main": func(t *routeTable) []string {
			return wire.Map(t.Associations, func(a association) string { return strconv.FormatBool(a.Main) })
		},
	},
}

type describeRouteTablesInput struct {
	query
	RouteTableID []string
}

type describeRouteTablesOutput struct {
	Tables wire.Items[*routeTable] `xml:"routeTableSet"`
	paged
}

func describeRouteTables(tx *world.Tx, in describeRouteTablesInput) (describeRouteTablesOutput, error) {
	all := map[string]*routeTable{}
	for _, vpc := range tx.Seen.VPCs {
		for _, public := range []bool{false, true} {
			t := routeTableOf(tx.Seen, vpc, public)
			all[t.ID] = t
		}
	}
	tables, page, err := routeTableListing.list(tx, all, in.RouteTableID, in.query)
	return describeRouteTablesOutput{tables, page}, err
}
