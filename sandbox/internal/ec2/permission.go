package ec2

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// permission is EC2's form for the rules that share a protocol and ports.
type permission struct {
	IPProtocol    string             `xml:"ipProtocol"`
	FromPort      *int32             `xml:"fromPort"`
	ToPort        *int32             `xml:"toPort"`
	Groups        wire.Items[source] `xml:"groups"`
	IPRanges      wire.Items[source] `xml:"ipRanges"`
	IPv6Ranges    wire.Items[source] `xml:"ipv6Ranges"`
	PrefixListIDs wire.Items[source] `xml:"prefixListIds"`
}

// source is an item of any of a permission's lists.
type source struct {
	UserID       string `xml:"userId,omitempty"`
	GroupID      string `xml:"groupId,omitempty"`
	CidrIP       string `xml:"cidrIp,omitempty"`
	CidrIPv6     string `xml:"cidrIpv6,omitempty"`
	PrefixListID string `xml:"prefixListId,omitempty"`
	Description  string `xml:"description,omitempty"`
}

func isIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

// merge gathers rules under their protocol and ports, as Describe does.
func merge(account string, rules []world.Rule) []permission {
	var merged []permission
	index := map[world.Rule]int{}
	for _, r := range rules {
		key := world.Rule{Protocol: r.Protocol, FromPort: r.FromPort, ToPort: r.ToPort}
		if _, ok := index[key]; !ok {
			index[key] = len(merged)
			merged = append(merged, permission{IPProtocol: r.Protocol})
		}
		p := &merged[index[key]]
		if hasPorts(r.Protocol) {
			p.FromPort, p.ToPort = &r.FromPort, &r.ToPort
		}
		switch {
		case r.Group != "":
			p.Groups = append(p.Groups, source{UserID: account, GroupID: r.Group, Description: r.Description})
		case r.PrefixList != "":
			p.PrefixListIDs = append(p.PrefixListIDs, source{PrefixListID: r.PrefixList, Description: r.Description})
		case isIPv6(r.CIDR):
			p.IPv6Ranges = append(p.IPv6Ranges, source{CidrIPv6: r.CIDR, Description: r.Description})
		default:
			p.IPRanges = append(p.IPRanges, source{CidrIP: r.CIDR, Description: r.Description})
		}
	}
	return merged
}

// flatten returns one rule, in its stored form, for each source.
func (p permission) flatten() ([]world.Rule, error) {
	base, err := p.traffic()
	if err != nil {
		return nil, err
	}
	var rules []world.Rule
	add := func(s source, r world.Rule) {
		r.Protocol, r.FromPort, r.ToPort, r.Description = base.Protocol, base.FromPort, base.ToPort, s.Description
		if s.Description != "" && !groupText.MatchString(s.Description) {
			err = invalid("Invalid rule description. Valid descriptions are up to 255 characters from a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*")
		}
		rules = append(rules, r)
	}
	masked := func(cidr string, wantIPv6 bool) string {
		prefix, malformed := netip.ParsePrefix(cidr)
		if malformed != nil || isIPv6(cidr) != wantIPv6 {
			err = invalid("CIDR block %s is malformed", cidr)
		}
		return prefix.Masked().String()
	}
	for _, s := range p.IPRanges {
		add(s, world.Rule{CIDR: masked(s.CidrIP, false)})
	}
	for _, s := range p.IPv6Ranges {
		add(s, world.Rule{CIDR: masked(s.CidrIPv6, true)})
	}
	for _, s := range p.PrefixListIDs {
		add(s, world.Rule{PrefixList: s.PrefixListID})
	}
	for _, s := range p.Groups {
		add(s, world.Rule{Group: s.GroupID})
	}
	if len(rules) == 0 {
		return nil, missingParameter("for a source: ipRanges, ipv6Ranges, prefixListIds or groups")
	}
	return rules, err
}

var protocolNames = map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}

func hasPorts(protocol string) bool {
	return protocol == "tcp" || protocol == "udp" || protocol == "icmp" || protocol == "icmpv6"
}

// traffic returns a rule with the permission's protocol and ports alone.
func (p permission) traffic() (world.Rule, error) {
	r := world.Rule{Protocol: cmp.Or(protocolNames[p.IPProtocol], strings.ToLower(p.IPProtocol))}
	if !hasPorts(r.Protocol) {
		if _, err := strconv.ParseUint(r.Protocol, 10, 8); err != nil && r.Protocol != world.AllProtocols {
			return r, invalid("Invalid value '%s' for IP protocol. Unknown protocol.", p.IPProtocol)
		}
		return r, nil
	}
	if p.FromPort == nil || p.ToPort == nil {
		return r, invalid("Invalid value for portRange. Must specify both from and to ports with %s.", r.Protocol)
	}
	r.FromPort, r.ToPort = *p.FromPort, *p.ToPort
	valid := 0 <= r.FromPort && r.FromPort <= r.ToPort && r.ToPort <= 65535
	if strings.HasPrefix(r.Protocol, "icmp") {
		valid = min(r.FromPort, r.ToPort) >= -1 && max(r.FromPort, r.ToPort) <= 255
	}
	if !valid {
		return r, invalid("Invalid %s port range (%d:%d)", r.Protocol, r.FromPort, r.ToPort)
	}
	return r, nil
}
