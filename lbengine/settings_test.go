package lbengine_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestRemovingAnAnnotationRestoresTheDefault(t *testing.T) {
	scenario(t, func(f *fixture) {
		logging := web("blue").with("access-log-enabled", "true", "access-log-s3-bucket-name", "logs")
		lb := f.ensure(logging.with("access-log-s3-bucket-prefix", "edge", "access-log-emit-interval", "5",
			"connection-idle-timeout", "900", "connection-draining-timeout", "30", "cross-zone-load-balancing-enabled", "true"))
		equal(f, "attributes", f.elb(lb).Attributes, sandbox.Attributes{
			CrossZone: true, Draining: true, DrainingTimeout: 30, IdleTimeout: 900, DesyncMode: "defensive",
			AccessLog: sandbox.AccessLog{Enabled: true, S3BucketName: "logs", S3BucketPrefix: "edge", EmitInterval: 5},
		})
		f.ensure(logging)
		equal(f, "attributes", f.elb(lb).Attributes, sandbox.Attributes{
			Draining: true, DrainingTimeout: 300, IdleTimeout: 60, DesyncMode: "defensive",
			AccessLog: sandbox.AccessLog{Enabled: true, S3BucketName: "logs", EmitInterval: 60},
		})
		f.ensure(web("blue").with("connection-draining-enabled", "false"))
		equal(f, "logging", f.elb(lb).Attributes.AccessLog.Enabled, false)
		equal(f, "draining", f.elb(lb).Attributes.Draining, false)
		equal(f, "writes of a sweep", f.writes(f.sweep), nil)
	})
}

func TestEachFieldOfTheHealthCheckChangesOnItsOwn(t *testing.T) {
	scenario(t, func(f *fixture) {
		c := web("blue")
		lb := f.ensure(c)
		standard := sandbox.HealthCheck{Target: "TCP:30080", Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 6}
		want := standard
		for _, step := range []struct {
			key, value string
			expect     func()
		}{
			{"unhealthy-threshold", "3", func() { want.UnhealthyThreshold = 3 }},
			{"healthy-threshold", "4", func() { want.HealthyThreshold = 4 }},
			{"timeout", "7", func() { want.Timeout = 7 }},
			{"interval", "20", func() { want.Interval = 20 }},
			{"protocol", "http", func() { want.Target = "HTTP:30080/" }},
			{"path", "healthz", func() { want.Target = "HTTP:30080/healthz" }},
			{"port", "10256", func() { want.Target = "HTTP:10256/healthz" }},
		} {
			c = c.with("healthcheck-"+step.key, step.value)
			equal(f, "writes", f.writes(func() { f.ensure(c) }), []string{"ConfigureHealthCheck"})
			step.expect()
			equal(f, step.key, f.elb(lb).HealthCheck, want)
		}
		equal(f, "writes of a sweep", f.writes(f.sweep), nil)
		equal(f, "with no annotation", f.elb(f.ensure(web("blue"))).HealthCheck, standard)
	})
}

func TestTagsFollowTheClaimAndOtherPeoplesStay(t *testing.T) {
	scenario(t, func(f *fixture) {
		lb := f.ensure(web("blue").with("additional-resource-tags", "team=a,env=prod"))
		f.aws.Edit(func(s *sandbox.State) {
			s.ELBs[lb.AwsName].Tags["budget"], frontGroup(*s, lb).Tags["budget"] = "7", "7"
		})
		f.sweep()
		f.restart()
		f.ensure(web("blue").with("additional-resource-tags", "team=b,flag"))
		f.sweep()
		want := map[string]string{"team": "b", "flag": "", "budget": "7", "lbaas/deployment": "lbaas"}
		equal(f, "the front group's tags", frontGroup(f.aws.State(), lb).Tags, want)
		maps.Copy(want, map[string]string{f.deployment.OwnerTag(web("blue").key()): "blue/shop/web"})
		equal(f, "the ELB's tags", f.elb(lb).Tags, want)
	})
}

func TestAChangeThatNeedsANewELBIsRefusedAndTheDeleteStillWorks(t *testing.T) {
	scenario(t, func(f *fixture) {
		public, private := web("blue"), web("blue").named("admin")
		f.ensure(public)
		f.ensure(private.with("internal", "0.0.0.0/0"))
		f.refused(public.with("internal", "true"), model.Conflict, "is internet-facing", "delete the claim")
		f.refused(private, model.Conflict, "is internal", "delete the claim")
		_, err := f.try(public.with("type", "nlb"))
		f.wantText(err.Error(), "is a Classic ELB", "lbaas/dns-weight")
		equal(f, "ELBs", len(f.aws.State().ELBs), 2)
		f.delete(public)
		f.delete(private)
		f.wantNothingLeft()
	})
}

func TestAnELBsNameCanBeRecognisedAndIsOneThatAWSTakes(t *testing.T) {
	scenario(t, func(f *fixture) {
		for _, test := range []struct{ namespace, name, stem string }{
			{"shop", "web", "shop-web"},
			{"internal", "api", "lb-internal-api"},
			{strings.Repeat("n", 22), strings.Repeat("s", 63), strings.Repeat("n", 22)},
		} {
			lb := f.ensure(web("blue").edit(func(r *lbaasv1.EnsureLBRequest) { r.Namespace, r.Name = test.namespace, test.name }))
			equal(f, lb.AwsName+" has the stem", regexp.MustCompile(`^`+test.stem+`-[a-z0-9]{8}$`).MatchString(f.elb(lb).Name), true)
		}
	})
}
