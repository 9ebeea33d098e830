package server_test

import (
	"fmt"
	"net/http"
	"testing"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/encoding/protojson"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// BenchmarkUnchanged times a repeated EnsureLB, one call after another, beside
// the cheapest call that the server has.
func BenchmarkUnchanged(b *testing.B) {
	for _, size := range []struct{ nodes, owners int }{{3, 1}, {3, 20}, {1000, 1}} {
		f := start(b)
		nodes := &lbaasv1.SetNodesRequest{Cluster: "blue"}
		for _, id := range f.aws.AddInstances("blue", size.nodes) {
			nodes.Nodes = append(nodes.Nodes, &lbaasv1.Node{InstanceId: id})
		}
		_, err := f.client.SetNodes(b.Context(), nodes)
		f.check(err)
		var req *lbaasv1.EnsureLBRequest
		for i := range size.owners {
			req = web(fmt.Sprint("web-", i))
			req.Annotations = map[string]string{
				"service.beta.kubernetes.io/hostname":                   "shop.example.com",
				"service.beta.kubernetes.io/load-balancer-secret":       "correct-horse-battery",
				"service.beta.kubernetes.io/aws-load-balancer-ssl-cert": sandbox.Certificate,
			}
			_, err = f.client.EnsureLB(b.Context(), req)
			f.check(err)
		}

		name := fmt.Sprintf("nodes=%d/owners=%d/", size.nodes, size.owners)
		run := func(via string, call func() error) {
			b.Run(name+via, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					f.check(call())
				}
			})
		}
		health, body := healthv1.NewHealthClient(f.bareConn()), protojson.Format(req)
		run("health", func() error { _, err := health.Check(b.Context(), &healthv1.HealthCheckRequest{}); return err })
		run("gRPC", func() error { _, err := f.client.EnsureLB(b.Context(), req); return err })
		run("REST", func() error {
			f.want(f.rest("PUT", "/v1/clusters/blue/namespaces/shop/lbs/"+req.Name, body), http.StatusOK)
			return nil
		})
	}
}
