package spec_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protojson"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

const (
	k8s = "service.beta.kubernetes.io/"
	aws = k8s + "aws-load-balancer-"

	acmCert   = "arn:aws:acm:us-east-1:123456789012:certificate/0a1b2c3d-1111-2222-3333-444455556666"
	iamCert   = "arn:aws-cn:iam::123456789012:server-certificate/shop/env=prod"
	tls12     = "ELBSecurityPolicy-TLS-1-2-2017-01"
	theSecret = "correct-horse-battery"
)

type notes = map[string]string

// claim is a request for blue/shop/web: fields in JSON, and annotations. Unless
// the JSON has ports, they are http (80 to 30080) and https (443 to 30443).
type claim struct {
	json  string
	notes notes
}

func (c claim) request(t testing.TB) *lbaasv1.EnsureLBRequest {
	t.Helper()
	req := &lbaasv1.EnsureLBRequest{}
	if err := protojson.Unmarshal([]byte("{"+c.json+"}"), req); err != nil {
		t.Fatal(err)
	}
	req.Cluster, req.Namespace, req.Name, req.Annotations = "blue", "shop", "web", c.notes
	if !strings.Contains(c.json, `"ports"`) {
		req.Ports = []*lbaasv1.Port{{Name: "http", Port: 80, NodePort: 30080}, {Name: "https", Port: 443, NodePort: 30443}}
	}
	return req
}

func (c claim) compile(t testing.TB) model.Spec {
	t.Helper()
	got, _, err := spec.Compile(c.request(t), nil)
	if err != nil {
		t.Fatal(err)
	}
	return got.Spec
}

// defaults is the Spec of an empty claim.
func defaults() model.Spec {
	return model.Spec{Config: model.Config{
		Listeners: []model.Listener{
			{Port: 80, NodePort: 30080, Protocol: model.TCP, BackendProtocol: model.TCP},
			{Port: 443, NodePort: 30443, Protocol: model.TCP, BackendProtocol: model.TCP},
		},
		HealthCheck:  model.HealthCheck{Protocol: model.TCP, Port: 30080, Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 6},
		Attributes:   model.Attributes{IdleTimeout: 60, DrainTimeout: 300},
		SourceRanges: ranges("0.0.0.0/0"),
	}}
}

// diffSpecs compares field by field, where cmp would stop at Spec.Equal.
func diffSpecs(want, got model.Spec) string {
	type config model.Config
	fields := func(s model.Spec) []any { return []any{config(s.Config), s.Hostnames, s.InstanceIDs, s.NodeLabels} }
	return cmp.Diff(fields(want), fields(got), cmpopts.EquateComparable(netip.Prefix{}))
}

// says maps the subjects of messages to a phrase that each must hold.
type says map[string]string

func (want says) check(t *testing.T, messages []string) {
	t.Helper()
	for subject, phrase := range want {
		if !slices.ContainsFunc(messages, func(m string) bool { return strings.HasPrefix(m, subject+": ") && strings.Contains(m, phrase) }) {
			t.Errorf("nothing about %s says %q in %q", subject, phrase, messages)
		}
	}
	if len(messages) != len(want) {
		t.Errorf("got %d messages, want %d: %q", len(messages), len(want), messages)
	}
}

func (want says) checkError(t *testing.T, err error, kind model.Kind) {
	t.Helper()
	problems, ok := errors.AsType[model.Problems](err)
	if !ok {
		t.Fatalf("got error %v, want problems", err)
	}
	for _, p := range problems {
		if p.Kind != kind {
			t.Errorf("%v has kind %d, want %d", p, p.Kind, kind)
		}
	}
	want.check(t, model.Map(problems, model.Problem.Error))
}

// accepted is a claim, how its Spec differs from the defaults, and its warnings.
type accepted struct {
	claim
	want  func(*model.Spec)
	warns says
}

func testAccepted(t *testing.T, cases map[string]accepted) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, warnings, err := spec.Compile(tc.request(t), nil)
			if err != nil {
				t.Fatal(err)
			}
			want := defaults()
			if tc.want != nil {
				tc.want(&want)
			}
			if diff := diffSpecs(want, got.Spec); diff != "" {
				t.Errorf("Spec (-want +got):\n%s", diff)
			}
			tc.warns.check(t, warnings)
		})
	}
}

// refused is a claim and all of its errors.
type refused struct {
	claim
	errs says
}

func testRefused(t *testing.T, cases map[string]refused) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, _, err := spec.Compile(tc.request(t), nil)
			tc.errs.checkError(t, err, model.Invalid)
		})
	}
}

func noted(key, value string) claim { return claim{notes: notes{key: value}} }

func typed(settings string) claim { return claim{json: `"settings": {` + settings + `}`} }

// badValue is a claim with one annotation, refused with the phrase.
func badValue(key, value, phrase string) refused {
	return refused{noted(key, value), says{key: phrase}}
}

func ranges(cidrs ...string) []netip.Prefix { return model.Map(cidrs, netip.MustParsePrefix) }

// series returns n comma-separated items, each the format with its number.
func series(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, ",")
}
