package route53

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const maxWeightedSets = 100

// objection returns why a zone cannot take a record set, or "" if it can.
func objection(z *world.HostedZone, r world.Record) string {
	reason := cmp.Or(badName(z, r), badTarget(z, r), clash(z, r))
	if reason == "" {
		return ""
	}
	return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted in zone %s: %s", r.Type, r.Name, z.Name, reason)
}

func badName(z *world.HostedZone, r world.Record) string {
	name := strings.TrimSuffix(world.PlainName(r.Name), ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 || len(name) > 253 {
			return "a name has at most 253 characters, in labels of 1 to 63"
		}
	}
	switch {
	case !world.Within(r.Name, z.Name):
		return "the name is outside the zone"
	case r.Type == "CNAME" && r.Name == z.Name:
		return "a CNAME cannot be at the apex"
	}
	return ""
}

func badTarget(z *world.HostedZone, r world.Record) string {
	if r.IsAlias() {
		toELB := r.Alias.ZoneID != "" && r.Alias.ZoneID == world.CanonicalZone(r.Alias.DNSName)
		inZone := r.Alias.ZoneID == z.ID && world.Within(r.Alias.DNSName, z.Name)
		switch {
		case !toELB && !inZone:
			return "the alias target name " + r.Alias.DNSName + " does not lie within the target zone " + r.Alias.ZoneID
		case toELB && r.Type != "A" && r.Type != "AAAA":
			return "an alias to a load balancer is of type A or AAAA"
		}
	}
	for _, value := range r.Values {
		address, _ := netip.ParseAddr(value)
		if r.Type == "A" && !address.Is4() || r.Type == "AAAA" && !address.Is6() ||
			r.Type == "TXT" && !strings.HasPrefix(value, `"`) || r.Type == "CNAME" && len(r.Values) > 1 {
			return "invalid value " + value
		}
	}
	return ""
}

func clash(z *world.HostedZone, r world.Record) string {
	siblings := 0
	for _, other := range z.Named(r.Name) {
		switch {
		case other.Type != r.Type && (other.Type == "CNAME" || r.Type == "CNAME"):
			return "it conflicts with other records with the same DNS name"
		case other.Type == r.Type && other.Routing() != r.Routing():
			return "a set with the same name and type has another routing policy"
		case other.Type == r.Type && other.SetIdentifier != r.SetIdentifier:
			if r.Region != "" && other.Region == r.Region {
				return "a latency set with the same name, type and region already exists"
			}
			siblings++
		}
	}
	if siblings >= maxWeightedSets {
		return "there are too many weighted sets with the same name and type"
	}
	return ""
}
