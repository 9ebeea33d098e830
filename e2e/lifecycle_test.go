package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestDeleteLeavesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		c := web("blue")
		if s.zone != "" {
			c = c.with(annotations{"hostname": s.hostname("shop")})
		}
		other := web("green")
		s.ensure(c)
		kept := s.ensure(other)

		s.delete(c)
		s.already(s.holds("ELB", kept.GetAwsName()))
		s.already(s.holds("record"))
		s.expect(kept, s.plain(s.green))

		s.delete(other)
		s.already(s.holds("ELB"))
		s.eventually(s.holdsNothing)
	})
}

func TestCleanUpSparesWhatAnotherLBUses(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		s.ensure(web("blue").named("gone"))
		kept := s.ensure(web("blue"))
		s.delete(web("blue").named("gone"))
		s.eventually(s.holds("group", kept.GetSecurityGroupIds()...))
		s.expect(kept, s.plain(s.blue))
	})
}

func TestCleanUpSurvivesACrash(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		s.ensure(web("blue"))
		s.delete(web("blue"))
		s.kill()
		s.start()
		s.eventually(s.holdsNothing)
	})
}

func TestREST(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		const path = "/v1/clusters/blue/namespaces/shop/lbs/web"
		var ensured lbaasv1.EnsureLBResponse
		s.rest(http.MethodPut, path, `{
		"ports": [{"port": 80, "nodePort": 30080}],
		"sourceRanges": ["198.51.100.0/24"],
		"settings": {"crossZone": true, "type": "`+pick(k, "LB_TYPE_CLASSIC", "LB_TYPE_NLB")+`"}
	}`, &ensured)
		want := s.plain(s.blue)
		want.Ingress, want.CrossZone = ingress("198.51.100.0/24", 80), true
		s.expect(ensured.GetLb(), want)

		s.already(func() error {
			var described lbaasv1.DescribeLBResponse
			s.rest(http.MethodGet, path+"?live=true", "", &described)
			var reported []string
			for _, health := range described.GetLb().GetInstanceHealth() {
				reported = append(reported, health.GetInstanceId())
			}
			return rig.Same("instances with a health", reported, s.blue)
		})

		s.rest(http.MethodDelete, path, "", new(lbaasv1.DeleteLBResponse))
		s.already(s.holds("ELB"))
	})
}

func TestCommandLine(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		manifest := `
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: ` + string(k) + `
    service.beta.kubernetes.io/aws-load-balancer-cross-zone-load-balancing-enabled: "true"
spec:
  type: LoadBalancer
  ports:
    - {port: 80, nodePort: 30080}
`
		s.withoutWrites(func() { s.lbaas(manifest, "apply", "-f", "-", "--cluster", "blue", "--dry-run") })
		s.already(s.holdsNothing)

		s.lbaas(manifest, "apply", "-f", "-", "--cluster", "blue")
		var described lbaasv1.DescribeLBResponse
		rig.Check(t, protojson.Unmarshal(s.lbaas("", "describe", "blue/shop/web", "-o", "json"), &described))
		want := s.plain(s.blue)
		want.CrossZone = true
		s.expect(described.GetLb(), want)

		s.lbaas("", append([]string{"cluster", "set-nodes", "blue"}, s.green...)...)
		want.Instances = s.green
		s.expect(described.GetLb(), want)

		s.lbaas(manifest, "delete", "-f", "-", "--cluster", "blue")
		s.already(s.holds("ELB"))
		rig.Check(t, rig.Same("claims", string(rig.Must(json.Marshal(json.RawMessage(s.lbaas("", "get", "-o", "json"))))(t)), `{"lbs":[]}`))
	})
}

func TestInternalLBKeepsItsScheme(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		lb := s.ensure(web("blue").with(annotations{"aws-load-balancer-internal": "true"}))
		want := s.plain(s.blue)
		want.Scheme, want.Subnets = "internal", s.aws.subnets[privateRole]
		s.expect(lb, want)

		s.refuse(web("blue"), codes.FailedPrecondition, "internal")
		s.expect(lb, want)
	})
}

func TestBadRequestMakesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		s.refuse(web("blue").with(annotations{"aws-load-balancer-certarn": "bacon=foo"}), codes.InvalidArgument, "bacon")
		s.refuse(web("blue").with(annotations{"aws-load-balancer-extra-security-groups": "sg-00000000000000000"}), codes.FailedPrecondition, "sg-00000000000000000")
		s.already(s.holdsNothing)
	})
}

// This is the clean-up on which a run against a real account depends.
func TestPurgeRemovesOnlyItsOwnDeployment(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone)
		lb := s.ensure(web("blue").with(annotations{"hostname": s.hostname("shop")}))
		s.kill()

		stranger := *s.aws
		stranger.deployment = s.deployment + "x"
		rig.Check(t, stranger.purge(s.ctx))
		want := s.plain(s.blue)
		want.Hostnames = []string{s.hostname("shop")}
		s.expect(lb, want)

		kinds := map[string]int{}
		for _, h := range rig.Must(s.aws.holdings(s.ctx))(t) {
			kinds[h.kind] = 1
		}
		wanted := map[string]int{"record": 1, "ELB": 1, "node rule": 1, "group": 1}
		if k == nlb {
			wanted["target group"] = 1
		}
		rig.Check(t, rig.Same("kinds found", kinds, wanted))
		s.eventually(func() error { return s.aws.purge(s.ctx) })
		if _, _, err := s.lbs.read(s.ctx, lb.GetAwsName()); err == nil {
			t.Error("the ELB is still there")
		}
	})
}
