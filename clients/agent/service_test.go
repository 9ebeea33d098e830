package agent

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func annotated(keysAndValues ...string) *corev1.Service {
	svc := &corev1.Service{}
	for i := 0; i < len(keysAndValues); i += 2 {
		metav1.SetMetaDataAnnotation(&svc.ObjectMeta, keysAndValues[i], keysAndValues[i+1])
	}
	return svc
}

func TestWhichServicesAreTaken(t *testing.T) {
	class := func(name string) *corev1.Service {
		return &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerClass: &name}}
	}
	for name, test := range map[string]struct {
		svc                *corev1.Service
		defaultClass, ours bool
		whyNot             string
	}{
		"our class":         {svc: class("lbaas/elb"), ours: true},
		"another class":     {svc: class("service.k8s.aws/nlb"), defaultClass: true},
		"no class":          {svc: annotated()},
		"default class":     {svc: annotated(), defaultClass: true, ours: true},
		"opted out":         {svc: annotated(adoptKey, "false"), defaultClass: true},
		"only let go":       {svc: annotated(typeKey, "external")},
		"handed over":       {svc: annotated(adoptKey, " True", typeKey, "external"), ours: true},
		"not let go":        {svc: annotated(adoptKey, "true", typeKey, "External"), whyNot: "let go"},
		"unclear":           {svc: annotated(adoptKey, "", typeKey, "external"), whyNot: "true or false"},
		"external NLB":      {svc: annotated(adoptKey, "true", typeKey, "external", targetTypeKey, "ip"), whyNot: "aws-load-balancer-controller"},
		"NLB of IP targets": {svc: annotated(typeKey, "nlb-ip"), defaultClass: true, whyNot: "aws-load-balancer-controller"},
		"served by another": {svc: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{lbcFinalizer}}}, defaultClass: true, whyNot: "serves"},
	} {
		ours, whyNot := assigned(test.svc, test.defaultClass)
		if ours != test.ours || !strings.Contains(whyNot, test.whyNot) || (whyNot == "") != (test.whyNot == "") {
			t.Errorf("%s: got %t, %q; want %t, %q", name, ours, whyNot, test.ours, test.whyNot)
		}
	}
}

func TestAdoptionFollowsWhatTheServiceHas(t *testing.T) {
	for _, test := range []struct {
		address, finalizer string
		want               lbaasv1.Adoption
	}{
		{"a123456789abcdef0123456789abcdef-42.us-east-1.elb.amazonaws.com", "", lbaasv1.Adoption_ADOPTION_REQUIRED},
		{"internal-a123456789abcdef0123456789abcdef-42.us-east-1.elb.amazonaws.com", "", lbaasv1.Adoption_ADOPTION_REQUIRED},
		{"shop-web-abcdefgh-42.us-east-1.elb.amazonaws.com", finalizer, lbaasv1.Adoption_ADOPTION_UNSPECIFIED},
		{"", incumbentFinalizer, lbaasv1.Adoption_ADOPTION_UNSPECIFIED},
		{"", finalizer, lbaasv1.Adoption_ADOPTION_SKIPPED},
	} {
		svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{UID: "12345678-9abc-def0-1234-56789abcdef0", Finalizers: []string{test.finalizer}}}
		if test.address != "" {
			svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: test.address}}
		}
		if got := adoptionOf(svc); got != test.want {
			t.Errorf("address %q and finalizer %q: got %s, want %s", test.address, test.finalizer, got, test.want)
		}
	}
}
