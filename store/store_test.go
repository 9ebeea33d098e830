package store_test

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/store"
)

func TestKeysAreAStoredFormat(t *testing.T) {
	keys := map[string]string{
		`deployment {name: "lbaas"}`: "deployment",
		`cluster {name: "blue"}`:     "cluster/blue",
		`lb {name: "shop-web"}`:      "lb/shop-web",
		`secret {share_tag: "ab12"}`: "secret/ab12",

		`site {scope {account: "1" region: "r" vpc: "v"}}`:            "site/1/r/v",
		`token {info {id: "ab12"}}`:                                   "token/ab12",
		`claim {key {cluster: "blue" namespace: "shop" name: "web"}}`: "claim/blue/shop/web",
	}
	for text, want := range keys {
		record := &storev1.Record{}
		if err := prototext.Unmarshal([]byte(text), record); err != nil {
			t.Fatal(err)
		}
		if got := store.Key(record); got != want {
			t.Errorf("the key of %s is %q, want %q", text, got, want)
		}
	}
	elsewhere := &storev1.LB{Name: "shop-web", Scope: &lbaasv1.Scope{Account: "1", Region: "r", Vpc: "v"}}
	if got := store.Key(&storev1.Record{Kind: &storev1.Record_Lb{Lb: elsewhere}}); got != "lb/1/r/v/shop-web" {
		t.Errorf("the key of an LB in another scope is %q", got)
	}
	if kinds := new(storev1.Record).ProtoReflect().Descriptor().Fields().Len(); kinds != len(keys) {
		t.Errorf("there are %d kinds of record, and %d have a key here", kinds, len(keys))
	}
}
