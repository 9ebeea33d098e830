package spec

import (
	"strconv"
	"strings"
)

// harm is what can come of ignoring a key.
type harm int

const (
	harmless harm = iota
	// opensAccess marks a key that limits who may connect.
	opensAccess
)

// foreignKeys are read only by aws-load-balancer-controller. One
// that ends in a dot stands for all keys that begin with it.
var foreignKeys = map[string]harm{
	awsPrefix + "security-group-prefix-lists": opensAccess,

	prefix + "actions.":                                    harmless,
	awsPrefix + "alpn-policy":                              harmless,
	awsPrefix + "disable-nlb-sg":                           harmless,
	awsPrefix + "enable-icmp-for-path-mtu-discovery":       harmless,
	awsPrefix + "enable-prefix-for-ipv6-source-nat":        harmless,
	awsPrefix + "enable-tcp-udp-listener":                  harmless,
	awsPrefix + "healthcheck-success-codes":                harmless,
	awsPrefix + "inbound-sg-rules-on-private-link-traffic": harmless,
	awsPrefix + "ip-address-type":                          harmless,
	awsPrefix + "ipv6-addresses":                           harmless,
	awsPrefix + "listener-attributes.":                     harmless,
	awsPrefix + "manage-backend-security-group-rules":      harmless,
	awsPrefix + "minimum-load-balancer-capacity":           harmless,
	awsPrefix + "multi-cluster-target-group":               harmless,
	awsPrefix + "proxy-protocol-per-target-group":          harmless,
	awsPrefix + "quic-enabled-ports":                       harmless,
	awsPrefix + "source-nat-ipv6-prefixes":                 harmless,
}

const unknownKey = "has no effect, as it is not a known key (the nearest one is %s)"

// reportIgnored reports a key that lbaas does not honour, unless it is another
// program's. The value is never shown: it may be a secret under a misspelt key.
func (c *compiler) reportIgnored(key string) {
	// No key holds these, so what follows is a value that slipped into the key.
	if i := strings.IndexAny(key, "=:"); i >= 0 {
		key = key[:i+1]
	}
	if h, ok := foreignHarm(key); ok {
		c.reportForeign(c.at(displayKey(key)), h)
		return
	}
	switch nearest, exposes := intendedKey(key); {
	case exposes:
		c.at(displayKey(key)).errorf("is not a known key, and ignoring it could expose traffic; correct or remove it (the nearest known key is %s)", nearest)
	case nearest != "":
		c.at(displayKey(key)).warnf(unknownKey, nearest)
	case inOwnDomain(key):
		c.reportOwn(key)
	}
}

func foreignHarm(key string) (harm, bool) {
	if name, ok := strings.CutPrefix(key, prefix); ok {
		if i := strings.IndexByte(name, '.'); i >= 0 {
			key = key[:len(prefix)+i+1]
		}
	}
	h, ok := foreignKeys[key]
	return h, ok
}

func (c *compiler) reportForeign(at origin, h harm) {
	const foreign = "is for aws-load-balancer-controller"
	if h == opensAccess {
		at.errorf("%s, and ignoring it would admit more clients; put its rules in a group of your own, and name that in %s", foreign, keyGroups)
	} else {
		at.warnf("has no effect, as it %s", foreign)
	}
}

// displayKey quotes a key that has spaces or other characters that no key has.
func displayKey(key string) string {
	if key = clip(key); !consistsOf(key, "-_./") {
		return strconv.Quote(key)
	}
	return key
}
