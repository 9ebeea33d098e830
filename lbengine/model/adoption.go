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
	AdoptedGroupPrefix  = "k8s-elb-"
	nlbGroupDescription = "[k8s] Managed SecurityGroup for LoadBalancer"

	// The descriptions of the rules by which nodes admit an NLB's traffic. The first
	// two end in its name; the last is common to all NLBs.
	ClientRulePrefix = "kubernetes.io/rule/nlb/client="
	HealthRulePrefix = "kubernetes.io/rule/nlb/health="
	MTURule          = "kubernetes.io/rule/nlb/mtu"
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
func (lb LB) Adopted() bool { return !lb.External && Adoptable(lb.Name) }

// Adoptable reports whether cloud-provider-aws gives such names.
func Adoptable(name string) bool { return len(name) == 32 && adoptedName.MatchString(name) }

// CameWith reports whether cloud-provider-aws made the group for an ELB that carries it.
func (g Group) CameWith(elb ELB) bool {
	if elb.NLB {
		return g.Description == nlbGroupDescription && strings.HasPrefix(g.Name, "k8s-") && g.Tags.Clusters() != nil
	}
	return g.Name == AdoptedGroupPrefix+elb.Name
}

// CameWith reports whether cloud-provider-aws made the target group for an NLB's Service.
func (g TargetGroup) CameWith(elb ELB) bool {
	return Adoptable(elb.Name) && g.Tags[serviceTag] != "" && g.Tags[serviceTag] == elb.Tags[serviceTag]
}

// Name reports whether the tags say that an ELB was made for a claim's Service.
func (t Tags) Name(key ClaimKey) bool {
	return t[serviceTag] == key.Namespace+"/"+key.Name && slices.Contains(t.Clusters(), key.Cluster)
}

// ClusterKeys returns the keys of the tags that assign a resource to a cluster.
func (t Tags) ClusterKeys() []string {
	return Filter(t.Keys(), func(key string) bool { return key == legacyClusterTag || strings.HasPrefix(key, clusterTagPrefix) })
}
