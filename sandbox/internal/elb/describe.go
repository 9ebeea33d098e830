package elb

import (
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type describeInput struct {
	lbapi.Paging
	LoadBalancerNames []string
}

type describeOutput struct {
	LoadBalancerDescriptions wire.Members[description]
	NextMarker               string `xml:",omitempty"`
}

type description struct {
	LoadBalancerName          string
	DNSName                   string
	CanonicalHostedZoneName   string `xml:",omitempty"`
	CanonicalHostedZoneNameID string
	Scheme                    string
	VPCId                     string
	CreatedTime               time.Time
	ListenerDescriptions      wire.Members[listenerDescription]
	BackendServerDescriptions wire.Members[backendDescription]
	Policies                  struct{ AppCookieStickinessPolicies, LBCookieStickinessPolicies, OtherPolicies wire.Members[string] }
	HealthCheck               world.HealthCheck
	Instances                 wire.Members[instance]
	AvailabilityZones         wire.Members[string]
	Subnets                   wire.Members[string]
	SecurityGroups            wire.Members[string]
	SourceSecurityGroup       struct{ OwnerAlias, GroupName string }
}

type listenerDescription struct {
	Listener    listener
	PolicyNames wire.Members[string]
}

type backendDescription struct {
	InstancePort int32
	PolicyNames  wire.Members[string]
}

func describe(tx *world.Tx, in describeInput) (out describeOutput, err error) {
	var elbs []*world.ELB
	if len(in.LoadBalancerNames) == 0 {
		elbs = world.Sorted(tx.Seen.ELBs)
	} else if elbs, err = findAll(tx.Seen, in.LoadBalancerNames); err != nil {
		return out, err
	}
	elbs, out.NextMarker, err = lbapi.Page(tx, in.Paging, elbs, func(e *world.ELB) string { return e.Name })
	out.LoadBalancerDescriptions = wire.Map(elbs, func(e *world.ELB) description { return describeOne(tx.Seen, e) })
	return out, err
}

func describeOne(w *world.World, e *world.ELB) description {
	d := description{
		LoadBalancerName:          e.Name,
		DNSName:                   e.DNSName,
		CanonicalHostedZoneNameID: w.ELBZoneID(),
		Scheme:                    e.Scheme,
		VPCId:                     e.VPC,
		CreatedTime:               e.Created.Truncate(time.Millisecond),
		HealthCheck:               e.HealthCheck,
		Instances:                 members(e).Instances,
		AvailabilityZones:         lbapi.Zones(w, e.Subnets),
		Subnets:                   e.Subnets,
		SecurityGroups:            e.Groups,
	}
	if e.Scheme == world.InternetFacing {
		d.CanonicalHostedZoneName = e.DNSName
	}
	for _, port := range world.Keys(e.Listeners) {
		l := e.Listeners[port]
		d.ListenerDescriptions = append(d.ListenerDescriptions, listenerDescription{
			listener{l.Protocol, port, l.InstanceProtocol, l.InstancePort, l.Certificate}, l.Policies,
		})
	}
	for _, port := range world.Keys(e.BackendPolicies) {
		d.BackendServerDescriptions = append(d.BackendServerDescriptions, backendDescription{port, e.BackendPolicies[port]})
	}
	d.Policies.OtherPolicies = world.Keys(e.Policies)
	d.SourceSecurityGroup.OwnerAlias = w.Account
	if len(e.Groups) > 0 && w.Groups[e.Groups[0]] != nil {
		d.SourceSecurityGroup.GroupName = w.Groups[e.Groups[0]].Name
	}
	return d
}
