package statuspage

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server/status"
)

var hostile = `"'></title></td><i id=planted></i><script id=planted>window.ran=1</script>{{.}}&amp;?a#b` + strings.Repeat("W", 200)

// hostileAPI has that text in every field, which the real one would refuse for most.
type hostileAPI struct{}

func (hostileAPI) ListLBs(context.Context, *lbaasv1.ListLBsRequest, ...grpc.CallOption) (*lbaasv1.ListLBsResponse, error) {
	lb := &lbaasv1.LB{}
	fill(lb.ProtoReflect())
	return &lbaasv1.ListLBsResponse{Lbs: []*lbaasv1.LB{lb}}, nil
}

func (hostileAPI) DescribeLB(context.Context, *lbaasv1.DescribeLBRequest, ...grpc.CallOption) (*lbaasv1.DescribeLBResponse, error) {
	reply := &lbaasv1.DescribeLBResponse{}
	fill(reply.ProtoReflect())
	return reply, nil
}

func fill(m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		text := field.Kind() == protoreflect.StringKind
		switch {
		case text && field.IsList():
			m.Mutable(field).List().Append(protoreflect.ValueOf(hostile))
		case text:
			m.Set(field, protoreflect.ValueOf(hostile))
		case field.Message() == nil || field.IsMap():
		case field.IsList():
			fill(m.Mutable(field).List().AppendMutable().Message())
		default:
			fill(m.Mutable(field).Message())
		}
	}
}

func TestMarkupInAnyFieldStaysText(t *testing.T) {
	b := newBrowser(t)
	server := httptest.NewServer(status.New(hostileAPI{}, false))
	t.Cleanup(server.Close)
	check := func(name string) {
		t.Helper()
		b.want("#planted")
		b.want("script")
		rig.Check(t, rig.Same("links that leave the pages", eval[[]string](b,
			"[...document.links].filter(a => a.origin != location.origin || !a.pathname.startsWith('/status/') || a.hash).map(a => a.href)"), nil))
		b.look(name)
	}

	b.open(401, server.URL+"/status/")
	b.submit(200, "token", "any")
	b.want("#lbs a", hostile+"/"+hostile)
	check("hostile-list")

	b.open(200, server.URL+"/status/lbs/a/b/c")
	for _, part := range []string{"h1", ".notice", "#hostnames", "#nodes", "#held", "#events"} {
		b.wantPhrase(part, hostile)
	}
	check("hostile-lb")

	// Should markup ever get in, the policy still keeps it from running.
	ran := eval[bool](b, `document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = 1"})); "ran" in window`)
	rig.Check(t, rig.Same("an inline script ran", ran, false))
}
