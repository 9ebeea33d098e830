package versus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"

	"github.com/lbaas-project/lbaas/bench/rig"
)

// watched is a provider that tells when it has finished with a Service. The
// controller itself shows no sign of a sync that changes no status.
type watched struct {
	cloudprovider.Interface
	balancer

	calling sync.RWMutex
	closed  bool

	mu      sync.Mutex
	done    map[string]bool // by name
	failure error           // the latest
}

type balancer = cloudprovider.LoadBalancer

func watch(provider cloudprovider.Interface) *watched {
	lb, _ := provider.LoadBalancer()
	return &watched{Interface: provider, balancer: lb, done: map[string]bool{}}
}

func (w *watched) LoadBalancer() (cloudprovider.LoadBalancer, bool) { return w, true }

func (w *watched) GetLoadBalancer(ctx context.Context, cluster string, s *corev1.Service) (status *corev1.LoadBalancerStatus, exists bool, err error) {
	err = w.call(func() (err error) { status, exists, err = w.balancer.GetLoadBalancer(ctx, cluster, s); return err })
	return status, exists, err
}

func (w *watched) EnsureLoadBalancer(ctx context.Context, cluster string, s *corev1.Service, nodes []*corev1.Node) (status *corev1.LoadBalancerStatus, err error) {
	err = w.sync(s, func() (err error) { status, err = w.balancer.EnsureLoadBalancer(ctx, cluster, s, nodes); return err })
	return status, err
}

func (w *watched) UpdateLoadBalancer(ctx context.Context, cluster string, s *corev1.Service, nodes []*corev1.Node) error {
	return w.sync(s, func() error { return w.balancer.UpdateLoadBalancer(ctx, cluster, s, nodes) })
}

func (w *watched) EnsureLoadBalancerDeleted(ctx context.Context, cluster string, s *corev1.Service) error {
	return w.sync(s, func() error { return w.balancer.EnsureLoadBalancerDeleted(ctx, cluster, s) })
}

func (w *watched) sync(s *corev1.Service, do func() error) error {
	err := w.call(do)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failure = err
	} else {
		w.done[s.Name] = true
	}
	return err
}

func (w *watched) call(do func() error) error {
	w.calling.RLock()
	defer w.calling.RUnlock()
	if w.closed {
		return context.Canceled
	}
	return do()
}

// close waits for the calls under way and refuses later ones. The controller does
// not cancel all of its own, and none may outlive the sandbox's port.
func (w *watched) close() {
	w.calling.Lock()
	defer w.calling.Unlock()
	w.closed = true
}

// after calls cause, and waits until n Services have been synced since.
func (w *watched) after(ctx context.Context, n int, cause func() error) error {
	w.mu.Lock()
	clear(w.done)
	w.mu.Unlock()
	if err := cause(); err != nil {
		return err
	}
	return rig.Poll(ctx, 2*time.Millisecond, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.done) < n {
			return errors.Join(fmt.Errorf("%d of %d Services are synced", len(w.done), n), w.failure)
		}
		return nil
	})
}
