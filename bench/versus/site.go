package versus

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// product is lbaas or the peer, serving both clusters on one account. Each call
// returns once the product says that AWS has been told all that it needs to be.
type product interface {
	// start is also a restart, which ends when every Service has been confirmed.
	// Paced means that AWS's rates apply.
	start(ctx context.Context, paced bool, existing []rig.Service) error
	stop() error
	// apply creates or edits Services of one cluster, and returns their addresses.
	apply(ctx context.Context, services []rig.Service) ([]string, error)
	remove(ctx context.Context, service rig.Service) error
	// addNode is given all the cluster's instances, the new one last.
	addNode(ctx context.Context, cluster string, instances []string) error
	Close() error
}

// site is an account, a product, and what that product has said it has done.
type site struct {
	account *rig.Account
	product product
	paced   bool

	mu   sync.Mutex
	want wishes
}

func newSite(account *rig.Account, p product) *site {
	return &site{account: account, product: p, want: wishes{
		services: map[string]served{},
		nodes:    map[string][]string{blue: sandbox.Nodes(blue), green: sandbox.Nodes(green)},
	}}
}

func (s *site) apply(ctx context.Context, services []rig.Service) error {
	addresses, err := s.product.apply(ctx, services)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, service := range services {
		s.want.services[service.Key()] = served{service, addresses[i]}
	}
	return nil
}

func (s *site) remove(ctx context.Context, service rig.Service) error {
	s.mu.Lock()
	delete(s.want.services, service.Key())
	s.mu.Unlock()
	return s.product.remove(ctx, service)
}

func (s *site) addNode(ctx context.Context, cluster string) error {
	s.mu.Lock()
	instances := slices.Concat(s.want.nodes[cluster], s.account.AddInstances(cluster, 1))
	s.want.nodes[cluster] = instances
	s.mu.Unlock()
	return s.product.addNode(ctx, cluster, instances)
}

func (s *site) resume(ctx context.Context) error {
	var existing []rig.Service
	for _, key := range slices.Sorted(maps.Keys(s.want.services)) {
		existing = append(existing, s.want.services[key].Service)
	}
	return s.product.start(ctx, s.paced, existing)
}
