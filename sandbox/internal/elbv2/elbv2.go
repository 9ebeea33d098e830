// Package elbv2 stands in for the part of the ELBv2 API that concerns Network
// Load Balancers with instance targets.
package elbv2

import (
	"net/http"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Service is the ELBv2 API.
var Service = &wire.Service{
	Name:      "elbv2",
	Version:   "2015-12-01",
	Namespace: "http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/",
	Protocol:  wire.Query,
	Statuses:  map[string]int{"PriorRequestNotComplete": http.StatusTooManyRequests},
	Actions: map[string]wire.Action{
		"CreateLoadBalancer":             wire.Handle(createNLB),
		"DeleteLoadBalancer":             wire.Handle(deleteNLB),
		"DescribeLoadBalancers":          wire.Handle(describeNLBs),
		"SetSecurityGroups":              edit(nlbs, setGroups),
		"SetSubnets":                     edit(nlbs, setSubnets),
		"DescribeLoadBalancerAttributes": read(nlbs, describeNLBAttributes),
		"ModifyLoadBalancerAttributes":   edit(nlbs, modifyNLBAttributes),
		"CreateTargetGroup":              wire.Handle(createGroup),
		"ModifyTargetGroup":              edit(groups, modifyGroup),
		"DeleteTargetGroup":              wire.Handle(deleteGroup),
		"DescribeTargetGroups":           wire.Handle(describeGroups),
		"DescribeTargetGroupAttributes":  read(groups, describeGroupAttributes),
		"ModifyTargetGroupAttributes":    edit(groups, modifyGroupAttributes),
		"RegisterTargets":                edit(groups, register),
		"DeregisterTargets":              edit(groups, deregister),
		"DescribeTargetHealth":           read(groups, describeHealth),
		"CreateListener":                 edit(nlbs, createListener),
		"ModifyListener":                 edit(listeners, modifyListener),
		"DeleteListener":                 edit(listeners, deleteListener),
		"DescribeListeners":              wire.Handle(describeListeners),
		"AddListenerCertificates":        edit(listeners, addCertificates),
		"RemoveListenerCertificates":     edit(listeners, removeCertificates),
		"DescribeListenerCertificates":   read(listeners, describeCertificates),
		"DescribeListenerAttributes":     read(listeners, describeListenerAttributes),
		"ModifyListenerAttributes":       edit(listeners, modifyListenerAttributes),
		"AddTags":                        wire.Handle(addTags),
		"RemoveTags":                     wire.Handle(removeTags),
		"DescribeTags":                   wire.Handle(describeTags),
		"DescribeAccountLimits":          lbapi.DescribeLimits(limits),
	},
}

const (
	maxListeners    = 50
	maxCertificates = 25 // per NLB, without the default ones
	maxBatch        = 20 // names or ARNs in a Describe
)

func limits(q world.Quotas) map[string]int {
	return map[string]int{
		"network-load-balancers":                 q.NLBs,
		"target-groups":                          q.TargetGroups,
		"targets-per-target-group-per-region":    q.TargetsPerGroup,
		"listeners-per-network-load-balancer":    maxListeners,
		"certificates-per-network-load-balancer": maxCertificates,
	}
}

// The parts of a request that name its resource.
type (
	ofNLB      struct{ LoadBalancerARN string }
	ofGroup    struct{ TargetGroupARN string }
	ofListener struct{ ListenerARN string }
)

func (in ofNLB) arn() string      { return in.LoadBalancerARN }
func (in ofGroup) arn() string    { return in.TargetGroupARN }
func (in ofListener) arn() string { return in.ListenerARN }

type request interface{ arn() string }

// read makes an action of a function that describes the resource which its request names.
func read[R any, In request, Out any](k kind[R], f func(*world.Tx, R, In) (Out, error)) wire.Action {
	return wire.Handle(func(tx *world.Tx, in In) (out Out, err error) {
		r, err := k.find(tx.Seen, in.arn())
		if err != nil {
			return out, err
		}
		return f(tx, r, in)
	})
}

// edit is read for a function that changes the resource.
func edit[R any, In request, Out any](k kind[R], f func(*world.Tx, R, In) (Out, error)) wire.Action {
	return wire.Handle(func(tx *world.Tx, in In) (out Out, err error) {
		r, err := k.edit(tx, in.arn())
		if err != nil {
			return out, err
		}
		return f(tx, r, in)
	})
}
