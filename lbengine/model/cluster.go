package model

import (
	"cmp"
	"slices"
	"strings"
)

// Scope is the place where a cluster's load balancers live.
type Scope struct {
	Account, Region, VPC string
}

func (s Scope) String() string { return s.Account + "/" + s.Region + "/" + s.VPC }

// Role is an IAM role to assume. The zero value stands for the server's own credentials.
type Role struct {
	ARN        string
	ExternalID Secret
}

// Account returns the account that the role is in, or "" for the zero value.
func (r Role) Account() string {
	if parts := strings.Split(r.ARN, ":"); len(parts) > 4 {
		return parts[4]
	}
	return ""
}

// Access is the way into a scope.
type Access struct {
	Role    Role
	DNSRole Role // zero if the zones are in the scope's own account
}

// ForDNS returns the role that reaches the zones.
func (a Access) ForDNS() Role { return cmp.Or(a.DNSRole, a.Role) }

// Cluster is a named caller.
type Cluster struct {
	Name             string
	Scope            Scope // zero for the deployment's own
	DNSSuffixes      []string
	ELBSecurityGroup string
	Nodes            []Node // by instance id
	Drained          bool
	Allowance        Allowance
	ServiceAccount   ServiceAccount
	// Confined is set if the nodes came with the cluster's own token.
	Confined bool
	// Restored is set while the nodes are from a backup, and may be out of date.
	Restored bool

	UID       string // of its kube-system namespace, once a caller has sent it
	FormerUID string // the one before the last rebind
}

// Allowance bounds what a cluster may do with a token of its own. An empty list
// allows all.
type Allowance struct {
	MaxLBs         int32 // zero for the default
	Certificates   []string
	SecurityGroups []string
}

// ServiceAccount says which Kubernetes tokens stand for a cluster.
type ServiceAccount struct {
	Issuer, Audience, Subject string
	JWKS                      string
}

// Covers reports whether a hostname is under one of the cluster's suffixes.
func (c Cluster) Covers(hostname string) bool {
	return slices.ContainsFunc(c.DNSSuffixes, func(suffix string) bool { return InDomain(hostname, suffix) })
}

// Bound returns the cluster bound to a caller's UID, if it sent one. A second
// cluster with a copied configuration must not edit the first one's claims.
func (c Cluster) Bound(uid string) (Cluster, error) {
	switch {
	case uid == "" || uid == c.UID:
	case c.UID == "" && uid != c.FormerUID:
		c.UID = uid
	default:
		return c, Problemf(Conflict, "clusterUid", "the name %s belongs to another Kubernetes cluster; give this one a name of its own or, "+
			"if it replaces the other, have an admin run `lbaas cluster rebind %[1]s`", c.Name)
	}
	return c, nil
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
