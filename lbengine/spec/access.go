package spec

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	// maxRules is the most that AWS lets the quota of rules per group be raised to.
	maxRules = 1000
	// maxGivenGroups leaves a slot for the group that the nodes admit.
	maxGivenGroups = model.MaxGroups - 1

	tooManyGroups = "there are %d security groups, and an ELB has room for %d beside the one that lets it reach the nodes; merge or remove some"
)

// groupIDs leaves the count to addAccess, which knows both lists.
var groupIDs = set(100, groupID)

// addAccess fills in who may connect, for a Config that has its listeners.
func (c *compiler) addAccess(config *model.Config) {
	groups := merge(c, fieldGroups, c.typed.GetSecurityGroups(), c.annotated.SecurityGroups, groupIDs)
	extras := merge(c, fieldExtraGroups, c.typed.GetExtraSecurityGroups(), c.annotated.ExtraSecurityGroups, groupIDs)
	config.SecurityGroups, config.ExtraSecurityGroups = groups.value, extras.value
	if n := len(config.GivenGroups()); n > maxGivenGroups {
		at := groups.origin
		if extras.given() {
			at = extras.origin
		}
		at.errorf(tooManyGroups, n, maxGivenGroups)
	}

	ranges := c.sourceRanges()
	switch {
	case !config.HasFrontGroup():
		if narrows(ranges.value) {
			ranges.errorf("cannot be enforced, as lbaas never edits the groups in %s; "+
				"put the ranges in one of them, or list them as extra security groups", groups.origin)
		}
	case ranges.given():
		config.SourceRanges = ranges.value
		// Each range takes a rule per port, and one for path MTU discovery.
		if rules := len(ranges.value) * (len(config.Listeners) + 1); rules > maxRules {
			ranges.errorf("%d ranges on %d ports need %d security group rules, and AWS allows at most %d; use fewer, wider ranges",
				len(ranges.value), len(config.Listeners), rules, maxRules)
		}
	default:
		config.SourceRanges = []netip.Prefix{model.Everyone}
	}
}

// sourceRanges lets the Service's field win over its annotation, as Kubernetes does.
func (c *compiler) sourceRanges() setting[[]netip.Prefix] {
	at, written := c.annotation(fieldSourceRanges), c.annotated.SourceRanges
	if len(c.req.GetSourceRanges()) > 0 {
		if len(written) > 0 {
			at.warnf("has no effect, as sourceRanges (a Service's loadBalancerSourceRanges) is set; remove one")
		}
		at, written = c.at("sourceRanges"), c.req.GetSourceRanges()
	}
	return agree(read(c.at(string(fieldSourceRanges)), c.typed.GetSourceRanges(), ipv4Ranges), read(at, written, ipv4Ranges))
}

func ipv4Ranges(at origin, items []string) []netip.Prefix {
	all := parseSet(at, items, maxRules, sourceRange, netip.Prefix.Compare)
	// IPv4 sorts first.
	switch i := slices.IndexFunc(all, func(p netip.Prefix) bool { return p.Addr().Is6() }); {
	case i == 0:
		at.errorf("has only IPv6 ranges, and the load balancer takes only IPv4 clients; add an IPv4 range")
		return nil
	case i > 0:
		at.warnf("ignoring %s, as the load balancer takes only IPv4 clients", clip(strings.Join(model.Map(all[i:], netip.Prefix.String), ", ")))
		return all[:i]
	}
	return all
}

func sourceRange(at origin, written string) netip.Prefix {
	if prefix, err := netip.ParsePrefix(written); err == nil {
		return prefix.Masked()
	}
	if addr, err := netip.ParseAddr(written); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	at.errorf("%q is not an address range; write one such as 198.51.100.0/24", clip(written))
	return netip.Prefix{}
}

// narrows reports whether the ranges ask for more than admitting everyone.
func narrows(ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p != model.Everyone })
}
