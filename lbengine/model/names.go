package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The tags that lbaas writes. They are a stored format.
const (
	DeploymentTag  = "lbaas/deployment"
	ShareTag       = "lbaas/share"
	ownerTagPrefix = "lbaas/owner/"
)

// Deployment names one installation of lbaas. It marks all that the
// installation makes, so that several can work in one VPC.
type Deployment string

// Made reports whether a resource with these tags is the deployment's.
func (d Deployment) Made(tags Tags) bool { return tags[DeploymentTag] == string(d) }

// FrontGroup returns the name of the group that admits an LB's clients.
func (d Deployment) FrontGroup(lb string) string { return string(d) + "-" + lb }

// BackendName is no LB's name, since its front group would be the backend group.
const BackendName = "backend"

// BackendGroup returns the name of the group that nodes admit.
func (d Deployment) BackendGroup() string { return d.FrontGroup(BackendName) }

// TargetGroup returns the name of the group behind a port of an NLB. A group's
// protocol is fixed for life, so another protocol takes another name.
func (d Deployment) TargetGroup(lb string, port int32, protocol Protocol) string {
	const longest, digits = 32, 10
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d/%s", d, lb, port, protocol))
	end := fmt.Sprintf("-%d-%x", port, sum[:digits/2])
	return strings.TrimRight(lb[:min(len(lb), longest-len(end))], "-") + end
}

// NodeRuleDescription marks the deployment's rules in groups that are not its own.
func (d Deployment) NodeRuleDescription() string { return "lbaas:" + string(d) }

// OwnerTag returns the key of the tag that marks a claim as an owner. The claim
// itself is too long for a key, and is the tag's value.
func (d Deployment) OwnerTag(key ClaimKey) string {
	sum := sha256.Sum256([]byte(string(d) + "/" + key.String()))
	return ownerTagPrefix + hex.EncodeToString(sum[:10])
}

// Owners returns the keys of the tags that mark owners, of any deployment.
func (t Tags) Owners() []string {
	var keys []string
	for key := range t {
		if strings.HasPrefix(key, ownerTagPrefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Clusters returns the Kubernetes clusters that the tags assign a resource to.
func (t Tags) Clusters() []string {
	var clusters []string
	for key, value := range t {
		if name, ok := strings.CutPrefix(key, clusterTagPrefix); ok {
			clusters = append(clusters, name)
		} else if key == legacyClusterTag {
			clusters = append(clusters, value)
		}
	}
	return Union(clusters)
}
