package model

import (
	"regexp"
	"slices"
	"strings"
)

// How cloud-provider-aws names and tags what it makes.
const (
	clusterTagPrefix = "kubernetes.io/cluster/"
	legacyClusterTag = "KubernetesCluster"
	serviceTag       = "kubernetes.io/service-name"

	// AdoptedGroupPrefix and an ELB's name make the name of its group.
	AdoptedGroupPrefix = "k8s-elb-"
)

var adoptedName = regexp.MustCompile(`^a[0-9a-f]{31}$`)

// AdoptableName returns the name that cloud-provider-aws gives the ELB of the
// Service with a UID, or "" if that is no Kubernetes UID.
func AdoptableName(uid string) string {
	name := "a" + strings.ReplaceAll(uid, "-", "")
	if name = name[:min(len(name), 32)]; adoptedName.MatchString(name) {
		return name
	}
	return ""
}

// Adopted reports whether the LB's ELB came from cloud-provider-aws. The names
// that lbaas draws have a hyphen.
func (lb LB) Adopted() bool { return !lb.External && adoptedName.MatchString(lb.Name) }

// Name reports whether the tags say that an ELB was made for a claim's Service.
func (t Tags) Name(key ClaimKey) bool {
	return t[serviceTag] == key.Namespace+"/"+key.Name && slices.Contains(t.Clusters(), key.Cluster)
}

// ClusterKeys returns the keys of the tags that assign a resource to a cluster.
func (t Tags) ClusterKeys() []string {
	return Filter(t.Keys(), func(key string) bool { return key == legacyClusterTag || strings.HasPrefix(key, clusterTagPrefix) })
}
