package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/lbengine/model"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestRequestsPastALimitAreRefused(t *testing.T) {
	f := start(t)
	blue := f.tenant("blue")
	large, many := web("web"), web("web")
	large.Uid, many.Settings = strings.Repeat("x", 1<<20), &lbaasv1.Settings{Listeners: slices.Repeat([]*lbaasv1.Listener{{}}, 200_000)}
	_, err := blue.EnsureLB(t.Context(), large)
	f.wantCode("a large request", err, codes.ResourceExhausted, "1 MiB")
	_, err = blue.EnsureLB(t.Context(), many)
	f.wantCode("a long list", err, codes.ResourceExhausted, "200000 values")
	f.want(f.rest("PUT", webPath, strings.Repeat(" ", 1<<20+1)), http.StatusTooManyRequests, "1 MiB")

	nodes := blue.nodes()
	for i := range 5001 {
		nodes.Nodes = append(nodes.Nodes, &lbaasv1.Node{InstanceId: fmt.Sprintf("i-%017x", i), Labels: map[string]string{}})
		for label := range 20 {
			nodes.Nodes[i].Labels[fmt.Sprint("node.kubernetes.io/label-", label)] = "a-value-of-ordinary-length"
		}
	}
	_, err = blue.SetNodes(t.Context(), nodes)
	f.wantCode("too many nodes", err, codes.InvalidArgument, "at most 5000")
	nodes.Nodes = nodes.Nodes[:5000]
	_, err = blue.SetNodes(t.Context(), nodes)
	f.check(err)
}

func TestOneClustersBudgetIsNotAnothers(t *testing.T) {
	f := start(t)
	blueToken, greenToken := f.register("blue"), f.register("green")
	for range 16 {
		f.watch(blueToken)
	}
	blue := f.dial(f.token(lbaasv1.Role_ROLE_CLUSTER, "blue").Token)
	stream, err := blue.WatchLBs(t.Context(), &lbaasv1.WatchLBsRequest{})
	f.check(err)
	_, err = stream.Recv()
	f.wantCode("one watch too many", err, codes.ResourceExhausted, "watches")
	f.watch(greenToken)
}

func TestACallRateIsHeldTo(t *testing.T) {
	f := startWith(t, func(s *setup) { s.CallRate = 0.001 })
	blue, green := f.register("blue"), f.register("green")
	f.check(f.list(blue))
	f.wantCode("over gRPC", f.list(blue), codes.ResourceExhausted, "calls a second")
	f.want(f.restAs("Bearer "+blue, "GET", "/v1/lbs", ""), http.StatusTooManyRequests)
	f.want(f.restAs("Bearer "+green, "GET", "/v1/lbs", ""), http.StatusOK)
}

func TestSecretsCannotBeGuessedAtSpeed(t *testing.T) {
	f := start(t)
	blue, green := f.tenant("blue"), f.tenant("green")
	own := blue.claim("own", &lbaasv1.Settings{Secret: "blue-has-this-secret"})
	_, err := blue.EnsureLB(t.Context(), own)
	f.check(err)
	_, err = green.EnsureLB(t.Context(), green.claim("web", &lbaasv1.Settings{Secret: "green-has-this-secret"}))
	f.check(err)

	// Even right guesses run out, or a refusal would mark a wrong one.
	guess := blue.claim("web", &lbaasv1.Settings{Secret: "green-has-this-secret"})
	guess.DryRun = true
	for range 1000 {
		if _, err = blue.EnsureLB(t.Context(), guess); err != nil {
			break
		}
	}
	f.wantCode("guessing", err, codes.ResourceExhausted, "secrets a minute")
	_, err = blue.EnsureLB(t.Context(), own)
	f.check(err)
	_, err = green.EnsureLB(t.Context(), green.claim("api", &lbaasv1.Settings{Secret: "green-has-another-one"}))
	f.check(err)
}

func TestAWatcherThatTakesNothingBlocksNobody(t *testing.T) {
	f := start(t)
	req := web("web")
	req.InstanceIds = f.aws.AddInstances("blue", 1000)
	stalled, err := clients.Dial(f.grpc, adminToken, clients.WithDialOptions(grpc.WithStaticStreamWindowSize(64<<10)))
	f.check(err)
	defer stalled.Close()
	watch, err := stalled.WatchLBs(t.Context(), &lbaasv1.WatchLBsRequest{})
	f.check(err)
	// Each edit is some 20 kB to the watcher, and together they overflow its buffers.
	for i := range 100 {
		req.Uid = fmt.Sprint(i)
		_, err := f.client.EnsureLB(t.Context(), req)
		f.check(err)
	}
	events := 0
	for event := new(lbaasv1.WatchLBsResponse); event.GetLb().GetUid() != req.Uid; events++ {
		event, err = watch.Recv()
		f.check(err)
	}
	if events >= 100 {
		t.Errorf("the watcher got %d events, so it was never behind", events)
	}
}

func TestEveryPageFitsADefaultGRPCClient(t *testing.T) {
	f := start(t)
	// Each owner of a load balancer lists all its instances: 5 MB in all.
	const lbs, owners = 11, 20
	instances := f.aws.AddInstances("blue", 1000)
	var want, got []string
	for i := range lbs * owners {
		req := web(fmt.Sprintf("web-%03d", i))
		req.Annotations = map[string]string{"service.beta.kubernetes.io/load-balancer-secret": fmt.Sprint("a-long-secret-", i/owners)}
		if i%owners == 0 {
			req.InstanceIds = instances
		}
		_, err := f.client.EnsureLB(t.Context(), req)
		f.check(err)
		want = append(want, req.Name)
	}
	for req := (&lbaasv1.ListLBsRequest{}); ; {
		page, err := f.client.ListLBs(t.Context(), req, grpc.MaxCallRecvMsgSize(4<<20))
		f.check(err)
		got = append(got, model.Map(page.Lbs, (*lbaasv1.LB).GetName)...)
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages hold %v", got)
	}
}
