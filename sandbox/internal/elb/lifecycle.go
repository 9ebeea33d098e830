package elb

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,30}[a-zA-Z0-9])?$`)

type createInput struct {
	named
	Scheme         string
	Listeners      []listener
	Subnets        []string
	SecurityGroups []string
	Tags           []tag
}

type createOutput struct{ DNSName string }

func create(tx *world.Tx, in createInput) (out createOutput, err error) {
	e, err := draft(tx, in)
	if err != nil {
		return out, err
	}
	for name, existing := range tx.ELBs {
		if !strings.EqualFold(name, e.Name) {
			continue
		}
		if !sameRequest(existing, e) {
			return out, wire.Errorf("DuplicateLoadBalancerName", "Load Balancer named %s already exists and it is configured with different parameters.", name)
		}
		return out, nil // AWS has been seen to leave the DNS name out of a repeat
	}
	if len(tx.ELBs) >= tx.Quotas.ELBs {
		return out, wire.Errorf("TooManyLoadBalancers", "Exceeded quota of account %s: %d load balancers", world.Account, tx.Quotas.ELBs)
	}
	e.DNSName = fmt.Sprintf("%s-%d.%s", e.Name, crc32.ChecksumIEEE([]byte(tx.NewID("elb"))), world.ELBDomain)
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
	if !namePattern.MatchString(e.Name) || strings.HasPrefix(strings.ToLower(e.Name), "internal-") {
		return nil, invalid("LoadBalancerName %q must be 1 to 32 letters, digits and inner hyphens, and not begin with internal-.", e.Name)
	}
	if e.Scheme != world.InternetFacing && e.Scheme != world.Internal {
		return nil, wire.Errorf("InvalidScheme", "Invalid scheme %q", e.Scheme)
	}
	if err := cmp.Or(addListeners(tx, e, in.Listeners), addSubnets(tx, e, in.Subnets), putTags(e, in.Tags)); err != nil {
		return nil, err
	}
	if len(in.SecurityGroups) == 0 {
		e.Groups = []string{tx.VPCs[e.VPC].DefaultGroup}
		return e, nil
	}
	return e, setGroups(tx, e, in.SecurityGroups)
}

func sameRequest(a, b *world.ELB) bool {
	return a.Name == b.Name && a.Scheme == b.Scheme && maps.EqualFunc(a.Listeners, b.Listeners, sameListener) &&
		slices.Equal(a.Subnets, b.Subnets) && slices.Equal(a.Groups, b.Groups) && maps.Equal(a.Tags, b.Tags)
}

func remove(tx *world.Tx, in named) (wire.None, error) {
	if in.LoadBalancerName == "" {
		return wire.None{}, invalid("LoadBalancerName cannot be empty.")
	}
	if e := tx.ELBs[in.LoadBalancerName]; e != nil {
		tx.Release(e.Groups)
		delete(tx.ELBs, e.Name)
	}
	return wire.None{}, nil
}
