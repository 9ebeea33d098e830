package model

import "strings"

// Scope is the place where a cluster's load balancers live.
type Scope struct {
	Account, Region, VPC string
}

func (s Scope) String() string { return s.Account + "/" + s.Region + "/" + s.VPC }

// Cluster is a named caller.
type Cluster struct {
	Name             string
	DNSSuffixes      []string
	ELBSecurityGroup string
	Nodes            []Node // by instance id
}

// Node is an instance that can take a cluster's traffic.
type Node struct {
	InstanceID string
	Labels     Labels
}

// Select returns the instances of the nodes that have every label of the
// selector. An empty value in the selector matches any value.
func (c Cluster) Select(selector Labels) []string {
	matching := Filter(c.Nodes, func(n Node) bool {
		for key, want := range selector {
			if got, ok := n.Labels[key]; !ok || want != "" && got != want {
				return false
			}
		}
		return true
	})
	return Map(matching, func(n Node) string { return n.InstanceID })
}

// InDomain reports whether a hostname is the domain or lies under it.
func InDomain(hostname, domain string) bool {
	return hostname == domain || strings.HasSuffix(hostname, "."+domain)
}
