package lbengine

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/storetest"
)

// No reply shows all that is stored, so this looks at what the ledger would write back.
func TestStoreOfFormat1IsLoadedWhole(t *testing.T) {
	s := storetest.OpenFixture(t, "../store/testdata/format1")
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	l := newLedger(ctx, fail, s)
	if err := l.load(ctx, s, "lbaas", model.Scope{Account: "123456789012", Region: "us-east-1", VPC: "vpc-0123456789abcdef0"}); err != nil {
		t.Fatal(err)
	}

	got := storetest.Contents{}
	add := func(record *storev1.Record) { got[store.Key(record)] = record }
	for _, cluster := range l.clusters {
		add(clusterRecord(cluster))
	}
	for _, b := range l.lbs {
		add(lbRecord(b.Party))
		for _, claim := range b.Claims {
			add(claimRecord(claim))
		}
	}
	for name := range l.deleted {
		add(goneRecord(name))
	}
	for digest, tag := range l.tags {
		add(secretRecord(secret{digest: digest, tag: tag}))
	}

	want := storetest.Load(t, s)
	for key, record := range want {
		if record.GetDeployment() != nil || record.GetToken() != nil { // checked by load; the server's
			delete(want, key)
		}
	}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("records (-stored +loaded):\n%s", diff)
	}
}
