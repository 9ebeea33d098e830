package spec

import (
	"strings"
	"unicode/utf8"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	maxClusterNameLen = 100
	maxDNSLabelLen    = 63
	minSecretLen      = 12
	maxSubnets        = 20 // one per zone, and no region comes near
)

// Key returns the key of a claim. Names that differ by more than the spaces
// around them give different keys.
func Key(cluster, namespace, name string) (model.ClaimKey, error) {
	var r report
	key := r.claimKey(cluster, namespace, name)
	if err := r.problems.Err(); err != nil {
		return model.ClaimKey{}, err
	}
	return key, nil
}

// Call is a request about one Service.
type Call interface {
	GetCluster() string
	GetNamespace() string
	GetName() string
	GetUid() string
	GetClusterUid() string
}

// Caller returns who a call is from and about.
func Caller(call Call) (model.Caller, error) {
	var r report
	caller := r.caller(call)
	return caller, r.problems.Err()
}

func (r *report) caller(call Call) model.Caller {
	return model.Caller{
		Key:        r.claimKey(call.GetCluster(), call.GetNamespace(), call.GetName()),
		UID:        token(r.at("uid"), call.GetUid()),
		ClusterUID: token(r.at("clusterUid"), call.GetClusterUid()),
	}
}

// Token trims and checks the UID or etag in a field.
func Token(field, value string) (string, error) { return parseAlone(field, value, token) }

var token = text(128)

// ELBName trims and checks the name of an ELB.
func ELBName(name string) (string, error) {
	return parseAlone("awsName", name, func(at origin, name string) string {
		if name = strings.TrimSpace(name); name == "" || len(name) > 32 || !consistsOf(name, "-") {
			at.errorf("%q is not an ELB's name; give its name in AWS, of up to 32 letters, digits and hyphens, and not its address", clip(name))
		}
		return name
	})
}

// ClusterName trims and checks the name of a cluster. Its letter case is kept.
func ClusterName(name string) (string, error) { return parseAlone("cluster", name, clusterName) }

// Secret trims and checks a load-balancer-secret.
func Secret(value string) (model.Secret, error) { return parseAlone("secret", value, secret) }

// GroupID trims and checks the id of the one security group for all ELBs.
func GroupID(id string) (string, error) { return parseAlone("elbSecurityGroup", id, groupID) }

func (r *report) claimKey(cluster, namespace, name string) model.ClaimKey {
	return model.ClaimKey{
		Cluster:   clusterName(r.at("cluster"), cluster),
		Namespace: kubernetesName(r.at("namespace"), namespace),
		Name:      kubernetesName(r.at("name"), name),
	}
}

func clusterName(at origin, name string) string {
	name = strings.TrimSpace(name)
	if name == "" || len(name) > maxClusterNameLen || !consistsOf(name, "-_.") || !consistsOf(name[:1], "") {
		at.errorf(`%q is not a cluster name; use 1 to %d letters, digits, "-", "_" and ".", starting with a letter or digit`,
			clip(name), maxClusterNameLen)
		return ""
	}
	return name
}

// kubernetesName refuses capitals, as folding them would let one caller's
// "Web" replace another's "web".
func kubernetesName(at origin, name string) string {
	name = strings.TrimSpace(name)
	if !isDNSLabel(name, "-") {
		at.errorf(`%q is not a Kubernetes name; use 1 to %d lower-case letters, digits and "-", with no "-" at either end`,
			clip(name), maxDNSLabelLen)
		return ""
	}
	return name
}

func isDNSLabel(s, punctuation string) bool {
	return s != "" && len(s) <= maxDNSLabelLen && consistsOf(s, punctuation) &&
		s == strings.ToLower(s) && s[0] != '-' && s[len(s)-1] != '-'
}

func secret(at origin, value string) model.Secret {
	value = strings.TrimSpace(value)
	if utf8.RuneCountInString(value) < minSecretLen {
		at.errorf("a secret needs at least %d characters; `lbaas secret` makes one", minSecretLen)
		return ""
	}
	return model.Secret(value)
}

var (
	instanceID = ec2ID("i-", "an instance id")
	groupID    = ec2ID("sg-", "a security group id")
	subnets    = set(maxSubnets, subnet)
)

func ec2ID(prefix, what string) parser[string, string] {
	return func(at origin, written string) string {
		id := keyword(written)
		if !isEC2ID(id, prefix) {
			at.errorf("%q is not %s; write %q and 8 or 17 hex digits", clip(written), what, prefix)
			return ""
		}
		return id
	}
}

func isEC2ID(id, prefix string) bool {
	digits, ok := strings.CutPrefix(id, prefix)
	return ok && (len(digits) == 8 || len(digits) == 17) && strings.TrimLeft(digits, "0123456789abcdef") == ""
}

// subnet parses a subnet's id or its Name tag, in which letter case matters.
func subnet(at origin, name string) string {
	if id := keyword(name); isEC2ID(id, "subnet-") {
		return id
	}
	return text(maxTagValueLen)(at, name)
}
