package agent

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/lbaas-project/lbaas/clients"
)

// callTimeout frees a worker from a call that waits for AWS's rate limits. The
// server pursues what it has stored all the same.
const callTimeout = time.Minute

var callsMetric = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "lbaas_agent_calls_total",
	Help: "Calls to the lbaas server that have ended.",
}, []string{"method", "code"})

func observeCall(method string, err error) {
	callsMetric.WithLabelValues(method, status.Code(err).String()).Inc()
}

func interceptCall(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := invoke(ctx, method, req, reply, conn, opts...)
	observeCall(path.Base(method), err)
	return err
}

// stored takes for a success the error that carries the call's reply. The server
// has then stored the request and retries by itself, and the watch tells the rest.
func stored[R any](reply *R, err error) (*R, error) {
	if soFar := clients.Detail[*R](err); soFar != nil {
		return soFar, nil
	}
	return reply, err
}

// refusef returns a refusal of the agent's own, in the form of the server's.
func refusef(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, format, args...)
}

// refused reports whether err is a verdict on a request, rather than a failure to get one.
func refused(err error) bool {
	switch status.Code(err) {
	case codes.InvalidArgument, codes.FailedPrecondition, codes.PermissionDenied:
		return true
	case codes.ResourceExhausted:
		return clients.Violations(err) != nil // a quota, and not the limit on calls
	default:
		return false
	}
}

// clusterRefused reports whether the cluster's name is bound to another cluster.
func clusterRefused(err error) bool {
	return slices.ContainsFunc(clients.Violations(err), func(v clients.Violation) bool { return v.Subject == "clusterUid" })
}

func messageOf(err error) string { return status.Convert(err).Message() }
