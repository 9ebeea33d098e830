package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lbaas-project/lbaas/gen"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// register gives a cluster the names under its own subdomain, and returns its token.
func (f *fixture) register(cluster string, adjust ...func(*lbaasv1.RegisterClusterRequest)) string {
	f.Helper()
	req := &lbaasv1.RegisterClusterRequest{Cluster: cluster, DnsSuffixes: []string{cluster + ".example.com"}}
	for _, a := range adjust {
		a(req)
	}
	reply, err := f.client.RegisterCluster(f.Context(), req)
	f.check(err)
	return reply.Token
}

func (f *fixture) token(role lbaasv1.Role, cluster string) *lbaasv1.CreateTokenResponse {
	f.Helper()
	reply, err := f.client.CreateToken(f.Context(), &lbaasv1.CreateTokenRequest{Role: role, Cluster: cluster})
	f.check(err)
	return reply
}

// mayCall is who, beside an admin, may make each call about cluster blue. The
// test fails for an RPC that is missing here, or from the server's own table.
var mayCall = map[protoreflect.Name]string{
	"EnsureLB": "blue", "SetPorts": "blue", "DeleteLB": "blue", "SetNodes": "blue",
	"DescribeLB": "blue reader", "ListLBs": "blue reader", "WatchLBs": "blue reader",
	"ListClusters": "blue green reader", "ListUnclaimedELBs": "reader",
	"RegisterCluster": "", "DrainCluster": "", "UndrainCluster": "", "RebindCluster": "", "ReleaseCluster": "",
	"DeriveShareTag": "", "ShareELB": "", "RemoveOwner": "", "DeleteUnclaimedELB": "", "PauseELB": "", "ResumeELB": "",
	"CreateToken": "", "ListTokens": "", "RotateToken": "", "RevokeToken": "", "Backup": "",
}

func TestEveryCallAnswersEveryIdentityAsItShould(t *testing.T) {
	f := start(t)
	conn, routes, issuer := f.bareConn(), restRoutes(f), newIssuer(f)
	methods := lbaasv1.File_lbaas_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		method := methods.Get(i)
		allowed, known := mayCall[method.Name()]
		if !known {
			t.Fatalf("nobody has decided who may call %s", method.Name())
		}
		f.register("blue", issuer.trusted)
		f.register("green")
		revoked := f.token(lbaasv1.Role_ROLE_ADMIN, "")
		_, err := f.client.RevokeToken(t.Context(), &lbaasv1.RevokeTokenRequest{Id: revoked.Info.Id})
		f.check(err)

		for _, who := range []struct{ name, token string }{
			{"nobody", ""},
			{"nobody", "made-up"},
			{"nobody", revoked.Token},
			{"reader", f.token(lbaasv1.Role_ROLE_READ_ONLY, "").Token},
			{"green", f.token(lbaasv1.Role_ROLE_CLUSTER, "green").Token},
			{"blue", f.token(lbaasv1.Role_ROLE_CLUSTER, "blue").Token},
			{"blue", issuer.sign(nil)},
			{"admin", adminToken}, // last, since it may release blue
		} {
			want := codes.PermissionDenied
			if who.name == "nobody" {
				want = codes.Unauthenticated
			} else if who.name == "admin" || slices.Contains(strings.Fields(allowed), who.name) {
				want = codes.OK
			}
			for via, got := range map[string]codes.Code{"gRPC": f.callGRPC(conn, method, who.token), "REST": f.callREST(routes[method.Name()], who.token)} {
				if got != codes.PermissionDenied && got != codes.Unauthenticated {
					got = codes.OK // past the guard, whatever the handler made of the request
				}
				if got != want {
					t.Errorf("%s over %s by %s: got %v, want %v", method.Name(), via, who.name, got, want)
				}
			}
		}
	}
}

func (f *fixture) callGRPC(conn *grpc.ClientConn, method protoreflect.MethodDescriptor, token string) codes.Code {
	req := dynamicpb.NewMessage(method.Input())
	if field := method.Input().Fields().ByName("cluster"); field != nil {
		req.Set(field, protoreflect.ValueOf("blue"))
	}
	ctx, cancel := context.WithCancel(f.as("Bearer " + token))
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/lbaas.v1.LBService/"+string(method.Name()))
	f.check(err)
	if err := stream.SendMsg(req); !errors.Is(err, io.EOF) { // which means that the answer has come already
		f.check(err)
	}
	return status.Code(stream.RecvMsg(dynamicpb.NewMessage(method.Output())))
}

type route struct{ verb, path string }

// restRoutes returns each RPC's route for cluster blue, from the OpenAPI document.
func restRoutes(f *fixture) map[protoreflect.Name]route {
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	f.check(json.Unmarshal([]byte(gen.OpenAPI), &document))
	fill := strings.NewReplacer("{cluster}", "blue", "{", "", "}", "")
	routes := map[protoreflect.Name]route{}
	for path, verbs := range document.Paths {
		if strings.HasPrefix(path, "/v1/lbs") {
			path += "?cluster=blue"
		}
		for verb, operation := range verbs {
			routes[protoreflect.Name(strings.TrimPrefix(operation.OperationID, "LBService_"))] = route{strings.ToUpper(verb), fill.Replace(path)}
		}
	}
	return routes
}

func (f *fixture) callREST(r route, token string) codes.Code {
	if r.path == "" {
		f.Fatal("an RPC has no REST route")
	}
	req, err := http.NewRequestWithContext(f.Context(), r.verb, f.http+r.path, nil)
	f.check(err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	f.check(err)
	defer resp.Body.Close()
	return map[int]codes.Code{http.StatusUnauthorized: codes.Unauthenticated, http.StatusForbidden: codes.PermissionDenied}[resp.StatusCode]
}

func (f *fixture) wantCode(what string, err error, want codes.Code, phrases ...string) {
	f.Helper()
	if status.Code(err) != want {
		f.Errorf("%s: got %v, want %v", what, err, want)
	}
	f.want(reply{body: status.Convert(err).Message()}, 0, phrases...)
}

func (f *fixture) list(token string) error {
	_, err := f.dial(token).ListLBs(f.Context(), &lbaasv1.ListLBsRequest{})
	return err
}

// watch opens a watch, and returns a function that waits for it to end.
func (f *fixture) watch(token string) (end func() error) {
	f.Helper()
	stream, err := f.dial(token).WatchLBs(f.Context(), &lbaasv1.WatchLBsRequest{})
	f.check(err)
	_, err = stream.Recv()
	f.check(err)
	return func() (err error) {
		for err == nil {
			_, err = stream.Recv()
		}
		return err
	}
}

func TestATokenIsRotatedWithOverlapAndRevokedAtOnce(t *testing.T) {
	f := start(t)
	f.register("blue")
	old := f.token(lbaasv1.Role_ROLE_CLUSTER, "blue")
	oldWatch := f.watch(old.Token)
	next, err := f.client.RotateToken(t.Context(), &lbaasv1.RotateTokenRequest{Id: old.Info.Id})
	f.check(err)
	f.check(errors.Join(f.list(old.Token), f.list(next.Token)))

	nextWatch := f.watch(next.Token)
	_, err = f.client.RevokeToken(t.Context(), &lbaasv1.RevokeTokenRequest{Id: next.Info.Id})
	f.check(err)
	f.wantCode("a revoked token", f.list(next.Token), codes.Unauthenticated)
	f.wantCode("its watch", nextWatch(), codes.Unauthenticated, "revoked")

	_, err = f.client.RotateToken(t.Context(), &lbaasv1.RotateTokenRequest{Id: old.Info.Id, Overlap: durationpb.New(time.Millisecond)})
	f.check(err)
	f.wantCode("a watch past the overlap", oldWatch(), codes.Unauthenticated)
	f.wantCode("its token", f.list(old.Token), codes.Unauthenticated)
}

func TestAReleasedClustersTokenDoesNotComeBackWithItsName(t *testing.T) {
	f := start(t)
	token := f.register("blue")
	if again := f.register("blue"); token == "" || again != "" {
		t.Errorf("registering gave tokens %q and %q, want one and then none", token, again)
	}
	watch := f.watch(token)
	_, err := f.client.ReleaseCluster(t.Context(), &lbaasv1.ReleaseClusterRequest{Cluster: "blue"})
	f.check(err)
	f.wantCode("the watch", watch(), codes.Unauthenticated)
	f.check(f.list(f.register("blue")))
	f.wantCode("the old token", f.list(token), codes.Unauthenticated)
}
