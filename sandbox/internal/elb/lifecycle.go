package elb

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

type createInput struct {
	named
	Scheme         string
	Listeners      []listener
	Subnets        []string
	SecurityGroups []string
	Tags           []lbapi.Pair
}

type createOutput struct{ DNSName string }

func create(tx *world.Tx, in createInput) (out createOutput, err error) {
	e, err := draft(tx, in)
	if err != nil {
		return out, err
	}
	if existing := lbapi.Namesake(tx.ELBs, e.Name); existing != nil {
		if !sameRequest(existing, e) {
			return out, wire.Errorf("DuplicateLoadBalancerName", "Load Balancer named %s already exists and it is configured with different parameters.", existing.Name)
		}
		return out, nil // AWS has been seen to leave the DNS name out of a repeat
	}
	if len(tx.ELBs) >= tx.Quotas.ELBs {
		return out, wire.Errorf("TooManyLoadBalancers", "Exceeded quota of account %s: %d load balancers", tx.Account, tx.Quotas.ELBs)
	}
	e.DNSName = fmt.Sprintf("%s-%d.%s", e.Name, crc32.ChecksumIEEE([]byte(tx.NewID("elb"))), tx.ELBDomain())
	if e.Scheme == world.Internal {
		e.DNSName = "internal-" + e.DNSName
	}
	tx.ELBs[e.Name] = e
	return createOutput{e.DNSName}, nil
}

// draft returns the ELB that a request asks for, with the API's defaults.
func draft(tx *world.Tx, in createInput) (*world.ELB, error) {
	e := (&world.ELB{
		Name:        in.LoadBalancerName,
		Scheme:      cmp.Or(in.Scheme, world.InternetFacing),
		Created:     tx.Now.UTC(),
		Attributes:  world.Attributes{DrainingTimeout: 300, IdleTimeout: 60, DesyncMode: "defensive"},
		HealthCheck: world.HealthCheck{Target: "TCP:80", Interval: 30, Timeout: 5, HealthyThreshold: 10, UnhealthyThreshold: 2},
	}).Clone()
	if err := cmp.Or(lbapi.CheckIdentity(e.Name, e.Scheme), addListeners(tx, e, in.Listeners), addSubnets(tx, e, in.Subnets), lbapi.PutTags(e.Tags, in.Tags)); err != nil {
		return nil, err
	}
	if len(in.SecurityGroups) == 0 {
		e.Groups = []string{tx.VPCs[e.VPC].DefaultGroup}
		return e, nil
	}
	return e, lbapi.SetGroups(tx, e.VPC, &e.Groups, in.SecurityGroups)
}

func sameRequest(a, b *world.ELB) bool {
	return a.Name == b.Name && a.Scheme == b.Scheme && maps.EqualFunc(a.Listeners, b.Listeners, sameListener) &&
		slices.Equal(a.Subnets, b.Subnets) && slices.Equal(a.Groups, b.Groups) && maps.Equal(a.Tags, b.Tags)
}

func remove(tx *world.Tx, in named) (wire.None, error) {
	if in.LoadBalancerName == "" {
		return wire.None{}, lbapi.Invalid("LoadBalancerName cannot be empty.")
	}
	if e := tx.ELBs[in.LoadBalancerName]; e != nil {
		tx.Release(e.Groups)
		delete(tx.ELBs, e.Name)
	}
	return wire.None{}, nil
}
