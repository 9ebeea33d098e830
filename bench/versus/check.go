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
	elbs := map[string]*sandbox.ELB{}
	for _, elb := range state.ELBs {
		elbs[elb.DNSName] = elb
	}
	for _, s := range w.services {
		if s.Cluster != cluster {
			continue
		}
		wrong := errors.New("no load balancer of the kind asked for has its address")
		if elb := elbs[s.address]; elb != nil && !s.NLB {
			wrong = checkELB(state, elb, s.Service, w.nodes[cluster])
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
		same("number of load balancers", len(state.ELBs), len(w.services)))
}

func checkELB(state sandbox.State, elb *sandbox.ELB, s rig.Service, nodes []string) error {
	errs := []error{
		same("scheme", elb.Scheme, "internet-facing"),
		sameSet("subnets", elb.Subnets, sandbox.PublicSubnets()),
		sameSet("instances", elb.Instances, nodes),
		same("number of listeners", len(elb.Listeners), len(s.Ports)),
		same("health check port", elb.HealthCheck.Port(), s.Ports[0].NodePort),
	}
	if s.ExtraGroup != "" {
		errs = append(errs, same("extra group is attached", slices.Contains(elb.Groups, s.ExtraGroup), true))
	}
	for _, p := range s.Ports {
		listener, protocol, certificate := elb.Listeners[p.Port], "TCP", ""
		if p.Port == rig.TLSPort {
			protocol, certificate = "SSL", s.Certificate
		}
		errs = append(errs,
			same("protocol", listener.Protocol, protocol),
			same("certificate", listener.Certificate, certificate),
			same("node port", listener.InstancePort, p.NodePort),
			same("PROXY protocol", elb.ProxyProtocol(p.NodePort), s.Proxy),
			checkAccess(state, elb.Groups, p.Port, s.Ranges))
		for _, node := range nodes {
			errs = append(errs, same("reaches "+node, state.Reaches(elb, node, p.NodePort), true))
		}
	}
	return errors.Join(errs...)
}

// checkAccess fails unless groups admit the clients in ranges, and no others.
func checkAccess(state sandbox.State, groups []string, port int32, ranges []string) (err error) {
	for _, client := range visitors {
		address := netip.MustParseAddr(client)
		welcome := ranges == nil || slices.ContainsFunc(ranges, func(r string) bool { return netip.MustParsePrefix(r).Contains(address) })
		err = errors.Join(err, same("admits "+client, state.Admits(groups, sandbox.Source{Address: address}, port), welcome))
	}
	return err
}

// checkNoLitter fails if a group that the account did not start with is on no
// load balancer.
func checkNoLitter(state, seeded sandbox.State) error {
	unused := maps.Clone(state.Groups)
	maps.DeleteFunc(unused, func(id string, _ *sandbox.Group) bool { return seeded.Groups[id] != nil })
	for _, elb := range state.ELBs {
		for _, id := range elb.Groups {
			delete(unused, id)
		}
	}
	return sameSet("unused groups", slices.Collect(maps.Keys(unused)), nil)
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
