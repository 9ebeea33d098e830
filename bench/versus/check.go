package versus

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// wishes is the end state that a case asks for, whatever the product.
type wishes struct {
	services map[string]served   // by key
	nodes    map[string][]string // by cluster
}

// served is a Service, and the address that the product gave it.
type served struct {
	rig.Service

	address string
}

// visitors has an address in each source range that a case uses, and one in none.
var visitors = []string{"192.0.2.1", "198.51.100.1", "10.1.2.3", "100.64.0.1"}

// checkCluster returns how the load balancers of a cluster's Services are wrong.
func (w wishes) checkCluster(state sandbox.State, cluster string) (err error) {
	all := loadBalancers(state)
	for _, s := range w.services {
		if s.Cluster != cluster {
			continue
		}
		wrong := errors.New("no load balancer has its address")
		if lb, ok := all[s.address]; ok {
			wrong = lb.check(s.Service, w.nodes[cluster])
		}
		if wrong != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.Key(), wrong))
		}
	}
	return err
}

// checkAll also finds load balancers that nobody asked for.
func (w wishes) checkAll(state sandbox.State) error {
	return errors.Join(w.checkCluster(state, blue), w.checkCluster(state, green),
		same("number of load balancers", len(state.ELBs)+len(state.NLBs), len(w.services)))
}

func (lb loadBalancer) check(s rig.Service, nodes []string) error {
	errs := []error{
		same("is an NLB", lb.nlb, s.NLB),
		same("scheme", lb.scheme, "internet-facing"),
		sameSet("subnets", lb.subnets, sandbox.PublicSubnets()),
		same("number of listeners", len(lb.listeners), len(s.Ports)),
	}
	if s.ExtraGroup != "" {
		errs = append(errs, same("has the extra group", slices.Contains(lb.groups, s.ExtraGroup), true))
	}
	for _, p := range s.Ports {
		l, certificate := lb.listeners[p.Port], ""
		if p.Port == rig.TLSPort {
			certificate = s.Certificate
		}
		errs = append(errs,
			same("TLS", l.tls, certificate != ""),
			same("certificate", l.certificate, certificate),
			same("PROXY protocol", l.proxy, s.Proxy),
			same("targets", fmt.Sprint(l.targets), fmt.Sprint(targets(nodes, p.NodePort))),
			same("health check is on a node port", l.healthPort == p.NodePort || l.healthPort == s.Ports[0].NodePort, true))
		for _, target := range l.targets {
			errs = append(errs, same("reaches "+target.ID, lb.reaches(target), true))
		}
		for _, visitor := range visitors {
			address := netip.MustParseAddr(visitor)
			inRange := func(r string) bool { return netip.MustParsePrefix(r).Contains(address) }
			errs = append(errs, same("admits "+visitor, lb.welcomes(address, p.Port), s.Ranges == nil || slices.ContainsFunc(s.Ranges, inRange)))
		}
	}
	return errors.Join(errs...)
}

// checkNoLitter fails if a group or a target group was made, and no load balancer
// uses it.
func checkNoLitter(state, seeded sandbox.State) error {
	unused := maps.Clone(state.Groups)
	maps.DeleteFunc(unused, func(id string, _ *sandbox.Group) bool { return seeded.Groups[id] != nil })
	for _, lb := range loadBalancers(state) {
		for _, id := range lb.groups {
			delete(unused, id)
		}
	}
	return errors.Join(
		sameSet("unused groups", slices.Collect(maps.Keys(unused)), nil),
		same("unused target groups", len(state.TargetGroups)-len(state.Users()), 0))
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func sameSet(what string, got, want []string) error {
	sorted := func(list []string) string { return fmt.Sprint(slices.Sorted(slices.Values(list))) }
	return same(what, sorted(got), sorted(want))
}
