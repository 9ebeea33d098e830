package share_test

import (
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// Live ELBs carry these tags, so a release that derived others would lose them.
// The values were computed with Python's cryptography (Argon2id) and hashlib.
func TestNamesInRoute53AndOfTargetGroupsAreAStoredFormat(t *testing.T) {
	scope := model.Scope{Account: "123456789012", Region: "us-east-1", VPC: "vpc-0123456789abcdef0"}
	for got, want := range map[string]string{
		string(model.NewSetID(share.DNSTag("correct-horse-battery"), scope, "edge")):                   "lbaas:862645a07515db91d24131c09b37722ef4d84c43:123456789012:us-east-1:edge",
		model.Deployment("lbaas").TargetGroup("a-name-of-thirty-two-characters1", 65535, model.TCPUDP): "a-name-of-thirt-65535-9657290a9e",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTagsAreAStoredFormat(t *testing.T) {
	scope := model.Scope{Account: "123456789012", Region: "us-east-1", VPC: "vpc-0123456789abcdef0"}
	if got, want := model.ShareTag+"="+share.Tag(scope, "correct-horse-battery"), "lbaas/share=bc16d8b4caf7d9c0b026c5fefb4629077d2b30f6"; got != want {
		t.Errorf("the share tag is %s, want %s", got, want)
	}
	key := model.ClaimKey{Cluster: "blue", Namespace: "shop", Name: "web"}
	if got, want := model.Deployment("lbaas").OwnerTag(key), "lbaas/owner/ebae8064801ebf5950ac"; got != want {
		t.Errorf("the owner tag is %s, want %s", got, want)
	}
}
