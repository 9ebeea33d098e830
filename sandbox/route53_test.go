package sandbox_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	oldELB = "old-1.us-east-1.elb.amazonaws.com"
	newELB = "new-2.us-east-1.elb.amazonaws.com"
)

func TestRecordsAreListedInRoute53sFormAndOrder(t *testing.T) {
	a := newAccount(t)
	a.AddRecord(sandbox.ZoneID, sandbox.Record{Name: "A.example.com", Type: "TXT", TTL: 300, Values: []string{`"hello"`}})
	succeed(t,
		a.change(change("CREATE", alias("a.example.com", oldELB)), change("CREATE", alias("*.Example.com.", "dualstack."+oldELB))),
		a.change(change("UPSERT", record("a-b.example.com", "A", "192.0.2.1"))),
		a.change(change("DELETE", alias("a.example.com.", oldELB+".")), change("CREATE", alias("a.example.com", newELB))),
	)
	var got []*types.ResourceRecordSet
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: aws.String(sandbox.ZoneID), StartRecordName: aws.String("0.example.com"), MaxItems: aws.Int32(1)}
	for pages := route53.NewListResourceRecordSetsPaginator(a.r53, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		succeed(t, err)
		got = append(got, &page.ResourceRecordSets[0])
	}
	equal(t, "records", got, []*types.ResourceRecordSet{
		alias(`\052.example.com.`, "dualstack."+oldELB+"."),
		record("a-b.example.com.", "A", "192.0.2.1"),
		alias("a.example.com.", newELB+"."),
		record("a.example.com.", "TXT", `"hello"`),
	})
}

func TestZones(t *testing.T) {
	a := newAccount(t)
	private := a.AddZone("example.com", true)
	a.SetPageSize(1)
	got := map[string]bool{}
	for pages := route53.NewListHostedZonesPaginator(a.r53, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		succeed(t, err)
		zone := page.HostedZones[0]
		got[*zone.Id+" "+*zone.Name] = zone.Config.PrivateZone
	}
	equal(t, "zones", got, map[string]bool{"/hostedzone/" + sandbox.ZoneID + " example.com.": false, "/hostedzone/" + private + " example.com.": true})

	out, err := a.r53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &private})
	succeed(t, err)
	equal(t, "VPCs", out.VPCs, []types.VPC{{VPCId: aws.String(sandbox.VPC), VPCRegion: sandbox.Region}})
}

func TestABatchWithSeveralFaultsListsEach(t *testing.T) {
	err := newAccount(t).change(change("DELETE", alias("a.example.com", oldELB)), change("DELETE", alias("b.example.com", oldELB)))
	refused, ok := errors.AsType[*types.InvalidChangeBatch](err)
	if !ok {
		t.Fatalf("got %v, want InvalidChangeBatch", err)
	}
	equal(t, "messages", refused.Messages, []string{
		"Tried to delete resource record set [name='a.example.com.', type='A'] but it was not found",
		"Tried to delete resource record set [name='b.example.com.', type='A'] but it was not found",
	})
}

func TestRoute53Refusals(t *testing.T) {
	const refused = "InvalidChangeBatch"
	a := newAccount(t)
	shop := alias("shop.example.com", oldELB)
	succeed(t, a.change(change("CREATE", shop)))
	// Each batch starts with a sound change, which must not stay.
	batch := func(changes ...types.Change) func() error {
		return func() error {
			return a.change(append([]types.Change{change("CREATE", alias("sound.example.com", newELB))}, changes...)...)
		}
	}
	shopWith := func(edit func(*types.ResourceRecordSet)) *types.ResourceRecordSet {
		set := alias("shop.example.com", oldELB)
		edit(set)
		return set
	}
	var upserts []types.Change
	for i := range 500 {
		upserts = append(upserts, change("UPSERT", alias(fmt.Sprint("n", i, ".example.com"), newELB)))
	}

	a.refuses(t, []refusal{
		{"create over an equal record", refused, batch(change("CREATE", shop))},
		{"delete of nothing", refused, batch(change("DELETE", alias("gone.example.com", oldELB)))},
		{"delete with another target", refused, batch(change("DELETE", alias("shop.example.com", newELB)))},
		{"delete with another health flag", refused, batch(change("DELETE", shopWith(func(s *types.ResourceRecordSet) { s.AliasTarget.EvaluateTargetHealth = true })))},
		{"create before delete", refused, batch(change("CREATE", alias("shop.example.com", newELB)), change("DELETE", shop))},
		{"one key written twice", refused, batch(change("UPSERT", shop), change("UPSERT", shop))},
		{"CNAME beside an alias", refused, batch(change("UPSERT", record("shop.example.com", "CNAME", "example.org")))},
		{"outside the zone", refused, batch(change("CREATE", alias("badexample.com", oldELB)))},
		{"alias naming the wrong zone", refused, batch(change("UPSERT", shopWith(func(s *types.ResourceRecordSet) { s.AliasTarget.HostedZoneId = aws.String(sandbox.ZoneID) })))},
		{"weighted beside simple", refused, batch(change("UPSERT", shopWith(func(s *types.ResourceRecordSet) { s.SetIdentifier, s.Weight = aws.String("x"), aws.Int64(1) })))},
		{"upserts count double", refused, batch(upserts...)},
		{"alias with a TTL", "InvalidInput", batch(change("DELETE", shopWith(func(s *types.ResourceRecordSet) { s.TTL = aws.Int64(60) })))},
		{"routing that is not simulated", "InvalidInput", batch(change("UPSERT", shopWith(func(s *types.ResourceRecordSet) { s.Failover = "PRIMARY" })))},
		{"unknown zone", "NoSuchHostedZone", func() error {
			return errOf(a.r53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: aws.String("Z0")}))
		}},
	})
}
