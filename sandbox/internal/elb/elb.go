// Package elb stands in for the Classic Load Balancer API.
package elb

import (
	"net/http"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Service is the Classic ELB API.
var Service = &wire.Service{
	Name:      "elb",
	Version:   "2012-06-01",
	Namespace: "http://elasticloadbalancing.amazonaws.com/doc/2012-06-01/",
	Protocol:  wire.Query,
	Statuses:  map[string]int{"InvalidConfigurationRequest": http.StatusConflict},
	Actions: map[string]wire.Action{
		"DescribeAccountLimits":                   lbapi.DescribeLimits(limits),
		"CreateLoadBalancer":                      wire.Handle(create),
		"DeleteLoadBalancer":                      wire.Handle(remove),
		"DescribeLoadBalancers":                   wire.Handle(describe),
		"DescribeTags":                            wire.Handle(describeTags),
		"AddTags":                                 edit(addTags),
		"RemoveTags":                              edit(removeTags),
		"CreateLoadBalancerListeners":             edit(createListeners),
		"DeleteLoadBalancerListeners":             edit(deleteListeners),
		"SetLoadBalancerListenerSSLCertificate":   edit(setCertificate),
		"CreateLoadBalancerPolicy":                edit(createPolicy),
		"DeleteLoadBalancerPolicy":                edit(deletePolicy),
		"DescribeLoadBalancerPolicies":            wire.Handle(describePolicies),
		"SetLoadBalancerPoliciesOfListener":       edit(setListenerPolicies),
		"SetLoadBalancerPoliciesForBackendServer": edit(setBackendPolicies),
		"ModifyLoadBalancerAttributes":            edit(modifyAttributes),
		"DescribeLoadBalancerAttributes":          wire.Handle(describeAttributes),
		"ConfigureHealthCheck":                    edit(configureHealthCheck),
		"RegisterInstancesWithLoadBalancer":       edit(register),
		"DeregisterInstancesFromLoadBalancer":     edit(deregister),
		"DescribeInstanceHealth":                  wire.Handle(describeHealth),
		"AttachLoadBalancerToSubnets":             edit(attachSubnets),
		"DetachLoadBalancerFromSubnets":           edit(detachSubnets),
		"ApplySecurityGroupsToLoadBalancer":       edit(applyGroups),
	},
}

func limits(q world.Quotas) map[string]int {
	return map[string]int{"classic-load-balancers": q.ELBs, "classic-listeners": q.ListenersPerELB, "classic-registered-instances": q.InstancesPerELB}
}

// named is the part of a request that names its ELB.
type named struct{ LoadBalancerName string }

func (n named) target() string { return n.LoadBalancerName }

// namedInList is named for the tag calls, which take a list of one.
type namedInList struct{ LoadBalancerNames []string }

func (n namedInList) target() string {
	if len(n.LoadBalancerNames) != 1 {
		return ""
	}
	return n.LoadBalancerNames[0]
}

// edit makes an action of a function that changes the ELB which its request names.
func edit[In interface{ target() string }, Out any](f func(*world.Tx, *world.ELB, In) (Out, error)) wire.Action {
	return wire.Handle(func(tx *world.Tx, in In) (out Out, err error) {
		name := in.target()
		seen, err := find(tx.Seen, name)
		if err != nil {
			return out, err
		}
		if current := tx.ELBs[name]; current == nil || current.DNSName != seen.DNSName {
			return out, notFound(name)
		}
		return f(tx, world.Edit(tx.ELBs, name), in)
	})
}

func find(w *world.World, name string) (*world.ELB, error) {
	switch {
	case name == "":
		return nil, lbapi.Invalid("Exactly one load balancer name is required.")
	case w.ELBs[name] == nil:
		return nil, notFound(name)
	}
	return w.ELBs[name], nil
}

// findAll fails a whole batch for one unknown name.
func findAll(w *world.World, names []string) ([]*world.ELB, error) {
	if err := lbapi.Within("the number of LoadBalancerNames", len(names), 1, 20); err != nil {
		return nil, err
	}
	var found []*world.ELB
	for _, name := range world.Set(names) {
		e, err := find(w, name)
		if err != nil {
			return nil, err
		}
		found = append(found, e)
	}
	return found, nil
}

func notFound(name string) error {
	return wire.Errorf("LoadBalancerNotFound", "There is no ACTIVE Load Balancer named '%s'", name)
}
