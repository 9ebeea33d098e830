// Package agent translates between a Kubernetes cluster and an lbaas server:
// Services become claims, Nodes become the cluster's node list, and the claims'
// state becomes the Services' status and Events.
//
// It acts only while both of its views are complete, the cache of the cluster
// and the watch of the server. What it remembers only saves calls, so it may be
// killed at any moment. It drops a claim only after reading from the API server
// that the Service has gone, is going, or wants no load balancer any more.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lbaas-project/lbaas/clients"
)

// name is the agent's, as a command, a lease, a field manager and a source of Events.
const name = "lbaas-agent"

// agent is what the controllers of Services and of Nodes have in common.
type agent struct {
	cluster, clusterUID string

	server *clients.Client
	claims *claims
	kube   client.Client // reads from the cache
	live   client.Reader // reads from the API server
	events events.EventRecorder
}

func run(ctx context.Context, c config, server *clients.Client) error {
	mgr, err := newManager(c)
	if err != nil {
		return err
	}
	var system corev1.Namespace
	if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return fmt.Errorf("reading the cluster's UID: %w", err)
	}
	a := &agent{
		cluster:    c.cluster,
		clusterUID: string(system.UID),
		server:     server,
		claims:     newClaims(server, c.cluster),
		kube:       client.WithFieldOwner(mgr.GetClient(), name),
		live:       mgr.GetAPIReader(),
		events:     mgr.GetEventRecorder(name),
	}
	nodes := &nodes{agent: a}
	err = errors.Join(
		mgr.Add(a.claims),
		nodes.register(mgr),
		newServices(a, nodes, c.defaultClass).register(mgr),
		mgr.AddHealthzCheck("process", healthz.Ping),
		mgr.AddReadyzCheck("server", func(*http.Request) error { return errOf(a.claims.connection()) }))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(c config) (manager.Manager, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	rest, errConfig := kubeconfig.ClientConfig()
	namespace, _, errNamespace := kubeconfig.Namespace()
	if err := cmp.Or(errConfig, errNamespace); err != nil {
		return nil, fmt.Errorf("no cluster to serve; run in a pod, or check --kubeconfig: %w", err)
	}
	rest.QPS = -1 // the API server's priority and fairness does the pacing
	return manager.New(rest, manager.Options{
		Cache:                         cacheOptions(),
		LeaderElection:                c.leaderElect,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        c.healthAddr,
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(c.metricsAddr, "0")}, // 0 is off
	})
}

func newBackoff() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, 2*time.Minute)
}

func errOf[T any](_ T, err error) error { return err }
