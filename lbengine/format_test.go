package lbengine

import (
	"log/slog"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/storetest"
)

// No reply shows all that is stored, so this looks at what the ledger would write back.
func TestStoreOfFormat1IsLoadedWhole(t *testing.T) {
	storetest.EachFixture(t, "../store/testdata", loadWhole)
}

func loadWhole(t *testing.T, folder string) {
	s := storetest.OpenFixture(t, folder)
	aws, err := sandbox.New(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c, err := cloud.Connect(t.Context(), cloud.Options{
		VPC: sandbox.VPC, Deployment: "lbaas", RateScale: 1, StandIn: &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: aws.Client()},
	})
	if err != nil {
		t.Fatal(err)
	}
	e, err := New(t.Context(), c, s, Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.stop(nil)
	l := e.ledger

	got := storetest.Contents{}
	add := func(record *storev1.Record) { got[store.Key(record)] = record }
	for _, cluster := range l.clusters {
		add(clusterRecord(cluster))
	}
	for b := range l.balancers {
		add(lbRecord(l.stored(b.Scope), b.Party))
		for _, claim := range b.Claims {
			add(claimRecord(claim))
		}
	}
	for scope, s := range l.sites {
		if s != e.home {
			add(siteRecord(scope, s.access))
		}
		for name := range s.deleted {
			add(goneRecord(l.stored(scope), name))
		}
	}
	for _, secret := range l.secrets {
		add(secretRecord(secret))
	}

	want := storetest.Load(t, s)
	for key, record := range want {
		if record.GetDeployment() != nil || record.GetToken() != nil { // checked by load; the server's
			delete(want, key)
		}
		for _, settings := range []*lbaasv1.Settings{record.GetClaim().GetSettings(), record.GetLb().GetAgreed()} {
			if settings != nil && settings.Type == lbaasv1.LBType_LB_TYPE_UNSPECIFIED {
				settings.Type = lbaasv1.LBType_LB_TYPE_CLASSIC // the default is written out
			}
		}
	}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("records (-stored +loaded):\n%s", diff)
	}
}
