package elbv2

import (
	"cmp"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const instanceTargets = "instance"

type createGroupInput struct {
	healthCheck
	Name, Protocol, VPCID, TargetType, IPAddressType string
	Port                                             int32
	Tags                                             []lbapi.Pair
}

type groupsOutput struct {
	TargetGroups wire.Members[groupDescription]
	NextMarker   string `xml:",omitempty"`
}

func (in createGroupInput) parse(tx *world.Tx) (g *world.TargetGroup, err error) {
	switch {
	case cmp.Or(in.TargetType, instanceTargets) != instanceTargets || cmp.Or(in.IPAddressType, ipv4) != ipv4:
		return nil, lbapi.Invalid("The sandbox has only the TargetType instance and the IpAddressType ipv4.")
	case fitting[in.Protocol] == nil:
		return nil, lbapi.Invalid("Protocol %q must be TCP, UDP, TCP_UDP or TLS.", in.Protocol)
	case tx.VPCs[in.VPCID] == nil:
		return nil, lbapi.Invalid("The VPC ID '%s' is not found", in.VPCID)
	}
	g = (&world.TargetGroup{Name: in.Name, Protocol: in.Protocol, Port: in.Port, VPC: in.VPCID}).Clone()
	g.HealthCheck, err = in.over(world.DefaultCheck(in.HealthCheckProtocol))
	return g, cmp.Or(lbapi.CheckName(g.Name), lbapi.CheckPort("Port", g.Port), err, lbapi.PutTags(g.Tags, in.Tags))
}

func createGroup(tx *world.Tx, in createGroupInput) (out groupsOutput, err error) {
	g, err := in.parse(tx)
	if err != nil {
		return out, err
	}
	if existing := lbapi.Namesake(tx.TargetGroups, g.Name); existing != nil {
		if !sameGroup(existing, g) {
			return out, wire.Errorf("DuplicateTargetGroupName", "A target group with the same name '%s' exists, but with different settings", g.Name)
		}
		return oneGroup(tx, existing), nil
	}
	if len(tx.TargetGroups) >= tx.Quotas.TargetGroups {
		return out, wire.Errorf("TooManyTargetGroups", "Exceeded quota of account %s: %d target groups", tx.Account, tx.Quotas.TargetGroups)
	}
	tx.CompleteTargetGroup(g)
	tx.TargetGroups[g.Name] = g
	return oneGroup(tx, g), nil
}

func sameGroup(a, b *world.TargetGroup) bool {
	return a.Name == b.Name && a.Protocol == b.Protocol && a.Port == b.Port && a.VPC == b.VPC && a.HealthCheck == b.HealthCheck
}

func oneGroup(tx *world.Tx, g *world.TargetGroup) groupsOutput {
	return groupsOutput{TargetGroups: []groupDescription{describeGroup(g, tx.Users()[g.Name])}}
}

type modifyGroupInput struct {
	ofGroup
	healthCheck
}

func modifyGroup(tx *world.Tx, g *world.TargetGroup, in modifyGroupInput) (out groupsOutput, err error) {
	g.HealthCheck, err = in.over(g.HealthCheck)
	return oneGroup(tx, g), err
}

func deleteGroup(tx *world.Tx, in ofGroup) (none wire.None, err error) {
	g, ok, err := groups.lookUp(tx.World, in.arn())
	if !ok {
		return none, err
	}
	_, seen := groups.get(tx.Seen, g.Name, g.ARN)
	if tx.Users()[g.Name] != nil || seen && tx.Seen.Users()[g.Name] != nil {
		return none, wire.Errorf("ResourceInUse", "Target group '%s' is currently in use by a listener or a rule", g.ARN)
	}
	delete(tx.TargetGroups, g.Name)
	return none, nil
}

type groupDescription struct {
	ARN             string `xml:"TargetGroupArn"`
	TargetGroupName string
	Protocol        string
	Port            int32
	VPC             string `xml:"VpcId"`
	TargetType      string
	IPAddressType   string               `xml:"IpAddressType"`
	Users           wire.Members[string] `xml:"LoadBalancerArns"`
	healthCheck
}

func describeGroup(g *world.TargetGroup, user *world.NLB) groupDescription {
	d := groupDescription{g.ARN, g.Name, g.Protocol, g.Port, g.VPC, instanceTargets, ipv4, nil, describeCheck(g.HealthCheck)}
	if user != nil {
		d.Users = []string{user.ARN}
	}
	return d
}

type describeGroupsInput struct {
	lbapi.Paging
	ofNLB
	Names, TargetGroupARNs []string
}

func describeGroups(tx *world.Tx, in describeGroupsInput) (out groupsOutput, err error) {
	found, err := choose(groups, tx.Seen, tx.Seen.TargetGroups, in.Names, in.TargetGroupARNs)
	users := tx.Seen.Users()
	if in.arn() != "" {
		if len(in.Names)+len(in.TargetGroupARNs) > 0 {
			return out, lbapi.Invalid("A load balancer ARN cannot be specified with names or target group ARNs")
		}
		var n *world.NLB
		n, err = nlbs.find(tx.Seen, in.arn())
		found = slices.DeleteFunc(found, func(g *world.TargetGroup) bool { return users[g.Name] != n })
	}
	if err != nil {
		return out, err
	}
	out.TargetGroups, out.NextMarker, err = page(tx, in.Paging, found,
		func(g *world.TargetGroup) string { return g.Name },
		func(g *world.TargetGroup) groupDescription { return describeGroup(g, users[g.Name]) })
	return out, err
}
