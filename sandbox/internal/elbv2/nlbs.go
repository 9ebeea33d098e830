package elbv2

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type createNLBInput struct {
	subnetChoice
	Name, Type, Scheme string
	SecurityGroups     []string
	Tags               []lbapi.Pair
}

type nlbsOutput struct {
	LoadBalancers wire.Members[nlbDescription]
	NextMarker    string `xml:",omitempty"`
}

func createNLB(tx *world.Tx, in createNLBInput) (out nlbsOutput, err error) {
	n := (&world.NLB{Name: in.Name, Scheme: cmp.Or(in.Scheme, world.InternetFacing), Created: tx.Now.UTC(), Active: tx.Now.Add(tx.WarmUp).UTC()}).Clone()
	if in.Type != "network" {
		return out, lbapi.Invalid("The sandbox has only load balancers of Type network; the default is application.")
	}
	if err := cmp.Or(lbapi.CheckIdentity(n.Name, n.Scheme), in.apply(tx, n), lbapi.PutTags(n.Tags, in.Tags)); err != nil {
		return out, err
	}
	if len(in.SecurityGroups) > 0 {
		if err := lbapi.SetGroups(tx, n.VPC, &n.Groups, in.SecurityGroups); err != nil {
			return out, err
		}
	}
	if existing := lbapi.Namesake(tx.NLBs, n.Name); existing != nil {
		if !sameNLB(existing, n) {
			return out, wire.Errorf("DuplicateLoadBalancerName", "A load balancer with the same name '%s' exists, but with different settings", n.Name)
		}
		return nlbsOutput{LoadBalancers: []nlbDescription{describeNLB(tx.World, existing, tx.Now)}}, nil
	}
	if len(tx.NLBs) >= tx.Quotas.NLBs {
		return out, wire.Errorf("TooManyLoadBalancers", "Exceeded quota of account %s: %d network load balancers", tx.Account, tx.Quotas.NLBs)
	}
	tx.CompleteNLB(n)
	tx.NLBs[n.Name] = n
	created := describeNLB(tx.World, n, tx.Now)
	created.State = provisioning
	return nlbsOutput{LoadBalancers: []nlbDescription{created}}, checkAddressesFree(tx, n)
}

// sameNLB leaves out the tags, so a create that succeeds does not prove ownership.
func sameNLB(a, b *world.NLB) bool {
	return a.Name == b.Name && a.Scheme == b.Scheme && slices.Equal(a.Subnets, b.Subnets) &&
		maps.Equal(a.Addresses, b.Addresses) && slices.Equal(a.Groups, b.Groups)
}

func deleteNLB(tx *world.Tx, in ofNLB) (none wire.None, err error) {
	n, ok, err := nlbs.lookUp(tx.World, in.arn())
	if !ok {
		return none, err
	}
	if n.Attributes[world.DeletionProtectionKey] == "true" {
		return none, wire.Errorf("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", n.ARN)
	}
	tx.Release(n.Groups)
	delete(tx.NLBs, n.Name)
	return none, nil
}

const provisioning = "provisioning"

type nlbDescription struct {
	ARN              string `xml:"LoadBalancerArn"`
	LoadBalancerName string
	DNSName          string
	ZoneID           string `xml:"CanonicalHostedZoneId"`
	CreatedTime      time.Time
	Scheme           string
	VPC              string `xml:"VpcId"`
	State            string `xml:"State>Code"`
	Type             string
	SecurityGroups   wire.Members[string] `xml:",omitempty"`
	subnetsOutput
}

func describeNLB(w *world.World, n *world.NLB, now time.Time) nlbDescription {
	state := "active"
	if now.Before(n.Active) {
		state = provisioning
	}
	return nlbDescription{
		n.ARN, n.Name, n.DNSName, w.NLBZoneID(), n.Created.Truncate(time.Millisecond), n.Scheme, n.VPC, state, "network", n.Groups, describeSubnets(w, n),
	}
}

type describeNLBsInput struct {
	lbapi.Paging
	Names, LoadBalancerARNs []string
}

func describeNLBs(tx *world.Tx, in describeNLBsInput) (out nlbsOutput, err error) {
	found, err := choose(nlbs, tx.Seen, tx.Seen.NLBs, in.Names, in.LoadBalancerARNs)
	if err != nil {
		return out, err
	}
	out.LoadBalancers, out.NextMarker, err = page(tx, in.Paging, found,
		func(n *world.NLB) string { return n.Name },
		func(n *world.NLB) nlbDescription { return describeNLB(tx.Seen, n, tx.Now) })
	return out, err
}
