package versus

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// agentWorkers is how many Services lbaas-agent has under way at once.
const agentWorkers = 16

// lbaas is a server process, called over gRPC as each cluster's agent calls it.
type lbaas struct {
	*rig.Server

	tokens map[string]string          // by cluster
	agents map[string]*clients.Client // of the latest run
}

func newLbaas(binary string, account *rig.Account) (product, error) {
	server, err := rig.NewServer(binary, account)
	return &lbaas{Server: server, tokens: map[string]string{}, agents: map[string]*clients.Client{}}, err
}

func (l *lbaas) start(ctx context.Context, paced bool, existing []rig.Service) (err error) {
	var flags []string
	if !paced {
		flags = []string{rig.Unpaced}
	}
	if err := l.Start(ctx, flags...); err != nil {
		return err
	}
	for _, cluster := range []string{blue, green} {
		if l.tokens[cluster] == "" {
			if l.tokens[cluster], err = l.Register(ctx, cluster, sandbox.Nodes(cluster)); err != nil {
				return err
			}
		}
		if l.agents[cluster], err = clients.Dial(l.Endpoints.GRPC, l.tokens[cluster]); err != nil {
			return err
		}
	}
	_, err = l.apply(ctx, existing)
	return err
}

func (l *lbaas) apply(ctx context.Context, services []rig.Service) ([]string, error) {
	addresses := make([]string, len(services))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(agentWorkers)
	for i, s := range services {
		g.Go(func() error {
			reply, err := l.agents[s.Cluster].EnsureLB(ctx, s.Request())
			if state := reply.GetLb().GetState(); err == nil && state != lbaasv1.State_STATE_READY {
				err = fmt.Errorf("%s is %s", s.Key(), state)
			}
			addresses[i] = reply.GetLb().GetDnsName()
			return err
		})
	}
	return addresses, g.Wait()
}

func (l *lbaas) remove(ctx context.Context, s rig.Service) error {
	_, err := l.agents[s.Cluster].DeleteLB(ctx, s.Deletion())
	return err
}

func (l *lbaas) addNode(ctx context.Context, cluster string, instances []string) error {
	_, err := l.agents[cluster].SetNodes(ctx, rig.NodeList(cluster, instances))
	return err
}

func (l *lbaas) stop() error { return errors.Join(l.hangUp(), l.Stop()) }

func (l *lbaas) Close() error { return errors.Join(l.hangUp(), l.Server.Close()) }

func (l *lbaas) hangUp() (err error) {
	for _, agent := range l.agents {
		err = errors.Join(err, agent.Close())
	}
	clear(l.agents)
	return err
}
