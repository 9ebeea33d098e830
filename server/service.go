package server

import (
	"context"
	"sync"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store"
)

// service validates requests, hands them to the engine, and shows each caller as
// much of the reply as it may see.
type service struct {
	lbaasv1.UnimplementedLBServiceServer

	engine   *lbengine.Engine
	store    store.Store
	keyring  *auth.Keyring
	accounts *auth.Accounts
	sandbox  func(elb string, port int32) (string, bool)
	closing  context.Context // ends watches, which would otherwise hold up a shutdown

	registering sync.Mutex // keeps a cluster and its credentials in step
}

func confined(ctx context.Context) bool { return identityOf(ctx).Role == cluster }

// show fits an LB to its caller, and returns the lens that it used. It marks a
// simulated LB, and says where its listeners really are.
func (s *service) show(caller model.Caller, lb *lbaasv1.LB) *lbengine.Lens {
	lens := s.engine.Lens(caller, lb)
	lens.LB(lb)
	if s.sandbox != nil {
		lb.Sandbox = &lbaasv1.Sandbox{Addresses: map[int32]string{}}
		for _, listener := range lb.GetSettings().GetListeners() {
			if address, ok := s.sandbox(lb.AwsName, listener.Port); ok {
				lb.Sandbox.Addresses[listener.Port] = address
			}
		}
	}
	return lens
}

func (s *service) showOutcome(caller model.Caller, reply *lbaasv1.EnsureLBResponse, err error) error {
	lens := s.show(caller, reply.Lb)
	lens.Changes(reply.Changes)
	for i, warning := range reply.Warnings {
		_, reply.Warnings[i] = lens.Entry("", warning)
	}
	return lens.Error(err)
}
