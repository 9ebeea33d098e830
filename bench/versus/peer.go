package versus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/cloud-provider/controllers/service"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/metrics/prometheus/controllers"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// A watch on the in-memory API panics if its reader is this many events behind.
func init() { kubewatch.DefaultChanSize = 1 << 14 }

// peer is cloud-provider-aws under Kubernetes' own service controller, once for
// each cluster. Its workers, queues and retries are therefore the real ones.
type peer struct {
	account  *rig.Account
	workers  int
	clusters map[string]*peerCluster
	cancel   context.CancelFunc
}

// peerCluster is a Kubernetes API in memory, and the provider that serves it.
type peerCluster struct {
	kube     *fake.Clientset
	services typedcorev1.ServiceInterface
	provider *watched
}

func newPeer(workers int, account *rig.Account) product {
	p := &peer{account: account, workers: workers, clusters: map[string]*peerCluster{}, cancel: func() {}}
	for _, name := range []string{blue, green} {
		kube := fake.NewSimpleClientset()
		for _, id := range sandbox.Nodes(name) {
			_ = kube.Tracker().Add(node(id)) // it fails only for a name that is taken
		}
		p.clusters[name] = &peerCluster{kube: kube, services: kube.CoreV1().Services(rig.Namespace)}
	}
	return p
}

func node(instance string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: instance}, Spec: corev1.NodeSpec{ProviderID: "aws:///" + instance}}
}

// start ignores paced, since the peer only reacts to throttling.
func (p *peer) start(ctx context.Context, _ bool, _ []rig.Service) error {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p.cancel = cancel
	for name, c := range p.clusters {
		provider, err := newProvider(p.account.URL, name)
		if err != nil {
			return err
		}
		c.provider = watch(provider)
		shared := informers.NewSharedInformerFactory(c.kube, 0)
		controller, err := service.New(c.provider, c.kube, shared.Core().V1().Services(), shared.Core().V1().Nodes(), name, featuregate.NewFeatureGate())
		if err != nil {
			return err
		}
		if err := c.syncAll(ctx, func() error {
			shared.Start(running.Done())
			go controller.Run(running, p.workers, controllers.NewControllerManagerMetrics(name))
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// syncAll calls cause, and waits until all the cluster's Services have been synced.
func (c *peerCluster) syncAll(ctx context.Context, cause func() error) error {
	all, err := c.services.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	return c.provider.after(ctx, len(all.Items), cause)
}

func (p *peer) apply(ctx context.Context, services []rig.Service) ([]string, error) {
	c := p.clusters[services[0].Cluster]
	if err := c.provider.after(ctx, len(services), func() (err error) {
		for _, s := range services {
			err = errors.Join(err, c.put(ctx, s.Object()))
		}
		return err
	}); err != nil {
		return nil, err
	}
	addresses := make([]string, len(services))
	return addresses, rig.Poll(ctx, time.Millisecond, func() error {
		for i, s := range services {
			stored, err := c.services.Get(ctx, s.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if stored.Status.LoadBalancer.Ingress == nil {
				return fmt.Errorf("%s has no address", s.Key())
			}
			addresses[i] = stored.Status.LoadBalancer.Ingress[0].Hostname
		}
		return nil
	})
}

func (c *peerCluster) put(ctx context.Context, s *corev1.Service) error {
	// Any new annotation makes the controller sync a Service that is otherwise unchanged.
	s.Annotations["example.com/revision"] = rand.Text()
	stored, err := c.services.Get(ctx, s.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = c.services.Create(ctx, s, metav1.CreateOptions{})
	} else if err == nil {
		stored.Annotations, stored.Spec = s.Annotations, s.Spec
		_, err = c.services.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}

// remove does what an API server does to a Service that has a finalizer.
func (p *peer) remove(ctx context.Context, s rig.Service) error {
	c := p.clusters[s.Cluster]
	stored, err := c.services.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	stored.DeletionTimestamp = new(metav1.Now())
	return c.provider.after(ctx, 1, func() error {
		_, err := c.services.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

func (p *peer) addNode(ctx context.Context, cluster string, instances []string) error {
	c := p.clusters[cluster]
	return c.syncAll(ctx, func() error { return c.kube.Tracker().Add(node(instances[len(instances)-1])) })
}

func (p *peer) stop() error {
	p.cancel()
	for _, c := range p.clusters {
		if c.provider != nil {
			c.provider.close()
		}
	}
	return nil
}

func (p *peer) Close() error { return p.stop() }
