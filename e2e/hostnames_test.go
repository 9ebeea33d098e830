package e2e

import (
	"testing"

	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"google.golang.org/grpc/codes"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestHostnameMovesOnlyOnceItIsFree(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone)
		name := annotations{"hostname": s.hostname("shop")}
		first, second := s.ensure(web("blue").with(name)), s.ensure(web("green"))
		named := func(instances []string) shape {
			want := s.plain(instances)
			want.Hostnames = []string{s.hostname("shop")}
			return want
		}

		s.ensureFails(web("green").with(name), codes.FailedPrecondition, s.hostname("shop"))
		s.expect(first, named(s.blue))
		s.expect(second, s.plain(s.green))

		s.ensure(web("blue"))
		s.ensure(web("green").with(name))
		s.expect(first, s.plain(s.blue))
		s.expect(second, named(s.green))
	})
}

func TestSomeoneElsesRecordIsLeftAlone(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone, nameConflicts)
		taken := s.hostname("taken")
		rig.Check(t, s.aws.changeRecord(s.ctx, r53types.ChangeActionCreate, r53types.ResourceRecordSet{
			Name: &taken, Type: r53types.RRTypeA, TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("192.0.2.7")}},
		}))

		c := web("blue").with(annotations{"hostname": taken + "," + s.hostname("free")})
		s.ensureFails(c, codes.FailedPrecondition, taken)
		lb := s.describe(c)
		rig.Check(t, rig.Same("state", lb.GetState(), lbaasv1.State_STATE_DEGRADED))
		want := s.plain(s.blue)
		want.Hostnames = []string{s.hostname("free")}
		s.expect(lb, want)

		s.delete(c)
		s.already(s.holds("record", taken+"."))
	})
}
