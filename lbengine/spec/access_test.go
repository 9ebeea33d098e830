package spec_test

import (
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	sourceRanges = k8s + "load-balancer-source-ranges"
	groups       = aws + "security-groups"
	extraGroups  = aws + "extra-security-groups"
)

func groupIDs(n int) string { return series(n, "sg-%08x") }

func TestAccess(t *testing.T) {
	admits := func(cidrs ...string) func(*model.Spec) {
		return func(s *model.Spec) { s.SourceRanges = ranges(cidrs...) }
	}
	four := strings.Split(groupIDs(4), ",")
	testAccepted(t, map[string]accepted{
		"masked, sorted and counted once": {
			claim: noted(sourceRanges, "203.0.113.9/24, 203.0.113.0/24,192.0.2.7"),
			want:  admits("192.0.2.7/32", "203.0.113.0/24"),
		},
		"the field wins": {
			claim{`"sourceRanges": [" 10.0.0.0/8"]`, notes{sourceRanges: "$CIDRS"}},
			admits("10.0.0.0/8"),
			says{sourceRanges: "no effect"},
		},
		"IPv6 is dropped": {noted(sourceRanges, "::/0,10.0.0.0/8"), admits("10.0.0.0/8"), says{sourceRanges: "::/0"}},
		"own groups replace the ranges": {
			claim: claim{notes: notes{groups: "sg-00000001", sourceRanges: "0.0.0.0/0"}},
			want:  func(s *model.Spec) { s.SecurityGroups, s.SourceRanges = four[:1], nil },
		},
		"four extras beside a closed front group": {
			claim: claim{notes: notes{extraGroups: groupIDs(4) + ",SG-00000001", sourceRanges: "127.0.0.1/32"}},
			want:  func(s *model.Spec) { s.ExtraSecurityGroups, s.SourceRanges = four, ranges("127.0.0.1/32") },
		},
		"a group in both lists counts once": {
			claim: claim{notes: notes{groups: groupIDs(2), extraGroups: groupIDs(4)}},
			want:  func(s *model.Spec) { s.SecurityGroups, s.ExtraSecurityGroups, s.SourceRanges = four[:2], four, nil },
		},
	})
}

func TestBadAccess(t *testing.T) {
	nineListeners := `"ports": [` + series(9, `{"port": %d, "nodePort": 30080}`) + `]`
	if got := (claim{nineListeners, notes{sourceRanges: series(100, "10.0.0.%d")}}).compile(t); len(got.SourceRanges) != 100 {
		t.Errorf("got %d ranges at the limit of rules, want 100", len(got.SourceRanges))
	}
	testRefused(t, map[string]refused{
		"too many rules":    {claim{nineListeners, notes{sourceRanges: series(101, "10.0.0.%d")}}, says{sourceRanges: "1010"}},
		"unset variable":    badValue(sourceRanges, "$INBOUND_CIDRS", `"$INBOUND_CIDRS"`),
		"only commas":       badValue(sourceRanges, " , ", "only empty items"),
		"only IPv6":         badValue(sourceRanges, "2001:db8::/32", "add an IPv4 range"),
		"group by name":     badValue(groups, "web", "not a security group id"),
		"five groups":       badValue(groups, groupIDs(5), "room for 4"),
		"five extras":       badValue(extraGroups, groupIDs(5), "room for 4"),
		"five in all":       {claim{notes: notes{groups: "sg-000000ff", extraGroups: groupIDs(4)}}, says{extraGroups: "room for 4"}},
		"ranges with group": {claim{`"sourceRanges": ["10.0.0.0/8"]`, notes{groups: groupIDs(1)}}, says{"sourceRanges": "cannot be enforced"}},
		"field against settings": {
			claim{json: `"sourceRanges": ["10.0.0.0/8"], "settings": {"sourceRanges": ["0.0.0.0/0"]}`},
			says{"settings.sourceRanges": "disagrees with sourceRanges"},
		},
	})
}
