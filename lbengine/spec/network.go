package spec

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

var allocationID = ec2ID("eipalloc-", "an Elastic IP's allocation id")

// addPlacement fills in the subnets and, for a Config that has its scheme, the
// addresses. Those pair with the subnets as they were written.
func (c *compiler) addPlacement(config *model.Config) {
	typed, annotated := c.typed, c.annotated.Settings
	named := merge(c, fieldSubnets, typed.GetSubnets(), annotated.Subnets, subnets)
	config.Subnets = named.value

	addresses := nlbOnly(c, merge(c, fieldEIPs, typed.GetEipAllocations(), annotated.EipAllocations, sequence(allocationID)))
	misplaced := nlbOnly(c, merge(c, fieldPrivateAddresses, typed.GetPrivateIpv4Addresses(), annotated.PrivateIpv4Addresses, sequence(privateAddress)))
	if config.Internal {
		addresses, misplaced = misplaced, addresses
	}
	if misplaced.given() {
		misplaced.errorf("an %s NLB cannot have these; remove them, or change %s", model.Scheme(config.Internal), keyScheme)
	}
	if config.Addresses = addresses.value; !addresses.given() || !named.given() {
		return
	}
	written := typed.GetSubnets()
	if written == nil {
		written = annotated.Subnets
	}
	order := sequence(subnet)(named.origin, written)
	if len(order) != len(addresses.value) {
		addresses.errorf("has %d items for the %d subnets in %s; give one for each, in the same order", len(addresses.value), len(order), named.origin)
		return
	}
	config.Addresses = model.Map(config.Subnets, func(name string) string { return addresses.value[slices.Index(order, name)] })
}

// sequence is set for a list whose order matters, and in which a repeat is an error.
func sequence(parse parser[string, string]) parser[[]string, []string] {
	return func(at origin, items []string) (inOrder []string) {
		all := set(maxSubnets, func(at origin, item string) string {
			if item = parse(at, item); item != "" && slices.Contains(inOrder, item) {
				at.errorf("has %s twice; give each zone its own", item)
				return ""
			}
			inOrder = append(inOrder, item)
			return item
		})(at, items)
		return model.Common(inOrder, all)
	}
}

func privateAddress(at origin, written string) string {
	address, err := netip.ParseAddr(written)
	if err != nil || !address.Is4() {
		at.errorf("%q is not an IPv4 address; write one such as 10.0.1.20", clip(written))
		return ""
	}
	return address.String()
}

func nlbName(at origin, written string) string {
	name := keyword(written)
	if name != "" && (len(name) > 32 || !isDNSLabel(name, "-") || strings.HasPrefix(name, "internal-") || model.Adoptable(name)) {
		at.errorf(`%q cannot name an NLB; use up to 32 letters, digits and "-", with no "-" at either end, `+
			`and neither "internal-" at the start nor the form of cloud-provider-aws's names`, clip(written))
		return ""
	}
	return name
}
