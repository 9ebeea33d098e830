package auth_test

import (
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store/storetest"
)

func TestTokenOfFormat1StillWorks(t *testing.T) {
	const token = "the-token-of-format-1"
	keyring, err := auth.Open(t.Context(), storetest.OpenFixture(t, "../../store/testdata/format1"), token)
	if err != nil {
		t.Fatal(err)
	}
	if who, _ := keyring.Identify(token); who.Role != lbaasv1.Role_ROLE_CLUSTER || who.Cluster != "blue" {
		t.Errorf("it stands for %+v, want cluster blue", who)
	}
}
