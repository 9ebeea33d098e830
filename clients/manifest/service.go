// Package manifest turns Kubernetes Services into requests for load balancers.
//
// [Read] finds the Services in a YAML or JSON manifest, and [Service.Request]
// maps one to its claim. The package has its own small Service type so that a
// program that only reads files need not link the Kubernetes API.
package manifest

import (
	"cmp"
	"maps"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	// Class is the loadBalancerClass that lbaas serves.
	Class = "lbaas/elb"
	// DefaultNamespace is the namespace of a Service that names none.
	DefaultNamespace = "default"

	annotationPrefix = "service.beta.kubernetes.io/"
	// lastApplied is kubectl's copy of the whole manifest, secret included.
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

// Service holds the fields of a v1 Service that shape its load balancer.
type Service struct {
	Namespace   string
	Name        string
	UID         string
	Annotations map[string]string

	Ports                    []Port
	LoadBalancerSourceRanges []string
	LoadBalancerIP           string
	SessionAffinity          string
	// Local stands for externalTrafficPolicy: Local.
	Local               bool
	HealthCheckNodePort int32
	// NoNodePorts stands for allocateLoadBalancerNodePorts: false.
	NoNodePorts bool
}

// Port is one port of a Service.
type Port struct {
	Name     string
	Protocol string
	Port     int32
	NodePort int32
}

// Key returns the Service's namespace/name.
func (s *Service) Key() string {
	return cmp.Or(s.Namespace, DefaultNamespace) + "/" + s.Name
}

// LacksHealthCheckPort reports whether only some nodes serve the Service, and
// nothing names the port that tells which.
func (s *Service) LacksHealthCheckPort() bool {
	return s.Local && s.HealthCheckNodePort == 0 &&
		s.Annotations[annotationPrefix+"aws-load-balancer-healthcheck-port"] == ""
}

// Request returns the Service's claim in a cluster. Judging the values is left
// to the server, so that every caller gets the same answer.
func (s *Service) Request(cluster string) *lbaasv1.EnsureLBRequest {
	req := &lbaasv1.EnsureLBRequest{
		Cluster:             cluster,
		Namespace:           cmp.Or(s.Namespace, DefaultNamespace),
		Name:                s.Name,
		Uid:                 s.UID,
		Annotations:         maps.Clone(s.Annotations),
		SourceRanges:        s.LoadBalancerSourceRanges,
		LoadBalancerIp:      s.LoadBalancerIP,
		SessionAffinity:     s.SessionAffinity,
		HealthCheckNodePort: s.HealthCheckNodePort,
	}
	delete(req.Annotations, lastApplied)
	for _, p := range s.Ports {
		req.Ports = append(req.Ports, &lbaasv1.Port{Name: p.Name, Protocol: p.Protocol, Port: p.Port, NodePort: p.NodePort})
	}
	return req
}
