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

	addresses := c.addresses(named, fieldEIPs, typed.GetEipAllocations(), annotated.EipAllocations, allocationID)
	misplaced := c.addresses(named, fieldPrivateAddresses, typed.GetPrivateIpv4Addresses(), annotated.PrivateIpv4Addresses, privateAddress)
	if config.Internal {
		addresses, misplaced = misplaced, addresses
	}
	if config.Addresses = addresses.value; misplaced.given() {
		misplaced.errorf("an %s NLB cannot have these; remove them, or change %s", model.Scheme(config.Internal), keyScheme)
	}
}

// addresses returns a list in the order of the named subnets. Typed addresses go
// with the typed subnets and annotated ones with the annotated, if there are both.
func (c *compiler) addresses(named setting[[]string], f field, typed, annotated []string, parse parser[string, string]) setting[[]string] {
	paired := func(at origin, written, beside, otherwise []string) setting[[]string] {
		s := nlbOnly(c, read(at, written, sequence(parse)))
		if !s.given() || s.refused || !named.given() || named.refused {
			return s
		}
		if len(beside) == 0 {
			beside = otherwise
		}
		order := sequence(subnet)(named.origin, beside)
		if len(order) != len(s.value) || len(order) != len(named.value) {
			s.errorf("has %d items for the %d subnets in %s; give one for each, in the same order", len(s.value), len(named.value), named.origin)
			return setting[[]string]{origin: at, refused: true}
		}
		s.value = model.Map(named.value, func(name string) string { return s.value[slices.Index(order, name)] })
		return s
	}
	return agree(
		paired(c.at(string(f)), typed, c.typed.GetSubnets(), c.annotated.Subnets),
		paired(c.annotation(f), annotated, c.annotated.Subnets, c.typed.GetSubnets()))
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
	if name == model.BackendName {
		at.errorf("%q is reserved, as its security group would be the one that all nodes admit; choose another, such as shop-backend", name)
		return ""
	}
	if name != "" && (len(name) > 32 || !isDNSLabel(name, "-") || strings.HasPrefix(name, "internal-") || model.Adoptable(name)) {
		at.errorf(`%q cannot name an NLB; use up to 32 letters, digits and "-", with no "-" at either end, `+
			`and neither "internal-" at the start nor the form of cloud-provider-aws's names`, clip(written))
		return ""
	}
	return name
}
