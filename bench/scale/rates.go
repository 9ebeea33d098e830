package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/local"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
)

// rates measures unchanged requests, sent with their cluster's token. Each is
// compared with the health check, and REST with gRPC, within the same round.
func rates(window time.Duration) measure {
	return func(ctx context.Context, f *fleet, out *sheet) error {
		conn, err := grpc.NewClient("passthrough:///"+f.server.Endpoints.GRPC, grpc.WithTransportCredentials(local.NewCredentials()), grpc.WithNoProxy())
		if err != nil {
			return err
		}
		defer conn.Close()
		health := func() error {
			_, err := healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{})
			return err
		}
		full := f.clusters[9]
		spent, err := f.cost(ctx, func() error {
			return errors.Join(
				f.compareRates(ctx, out, window, health, "plain", f.small(), f.small().own[0], false),
				f.compareRates(ctx, out, window, health, "TLS and hostname", full, full.own[0], false),
				f.compareRates(ctx, out, window, health, fmt.Sprint(sharers, " owners"), f.small(), f.small().shared, false),
				f.compareRates(ctx, out, window, health, fmt.Sprint(len(f.large().nodes), " nodes"), f.large(), f.large().own[0], false),
				f.compareRates(ctx, out, window, health, fmt.Sprint(len(f.large().nodes), " nodes, omitted"), f.large(), f.large().own[0], true))
		})
		return expect("writes to AWS and commits", spent.calls.Writes+spent.commits, 0, err)
	}
}

func (f *fleet) compareRates(ctx context.Context, out *sheet, window time.Duration, health func() error, title string, c *cluster, s rig.Service, omitInstances bool) error {
	agent, err := clients.Dial(f.server.Endpoints.GRPC, c.token)
	if err != nil {
		return err
	}
	defer agent.Close()
	request := s.Request()
	request.OmitInstanceIds = omitInstances
	body, err := protojson.Marshal(request)
	if err != nil {
		return err
	}
	viaGRPC := func() error { return ready(agent.EnsureLB(ctx, request)) }
	// The client shares the processor, so its JSON work would count against the server.
	viaREST := func() error {
		reply, err := f.server.REST(ctx, c.token, http.MethodPut, lbPath(s), body)
		if err != nil {
			return err
		}
		defer reply.Close()
		_, err = io.Copy(io.Discard, reply)
		return err
	}

	const rounds = 5
	var grpcRates, restRates, ofHealth, ofGRPC []float64
	for range rounds {
		h, healthErr := rate(window, health)
		g, grpcErr := rate(window, viaGRPC)
		r, restErr := rate(window, viaREST)
		if err := errors.Join(healthErr, grpcErr, restErr); err != nil {
			return err
		}
		grpcRates, restRates = append(grpcRates, g), append(restRates, r)
		ofHealth, ofGRPC = append(ofHealth, g/h), append(ofGRPC, r/g)
	}
	out.note("Unchanged, "+title+": gRPC (of the health check)", fmt.Sprintf("%.0f/s (%.2f)", median(grpcRates), median(ofHealth)))
	out.note("Unchanged, "+title+": REST (of gRPC)", fmt.Sprintf("%.0f/s (%.2f)", median(restRates), median(ofGRPC)))
	return nil
}

// rate returns how many calls a second several callers get through.
func rate(window time.Duration, call func() error) (float64, error) {
	var (
		g     errgroup.Group
		calls atomic.Int64
	)
	start := time.Now()
	for range callers {
		g.Go(func() (err error) {
			for more := true; more; more = err == nil && time.Since(start) < window {
				err = call()
				calls.Add(1)
			}
			return err
		})
	}
	err := g.Wait()
	return float64(calls.Load()) / time.Since(start).Seconds(), err
}
