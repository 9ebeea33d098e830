package e2e

import (
	"maps"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	prefix  = "service.beta.kubernetes.io/"
	typeKey = "aws-load-balancer-type"
)

// annotations have keys without the prefix.
type annotations map[string]string

// claim is a request that its methods copy, so that a scenario can go back to it.
type claim struct{ *lbaasv1.EnsureLBRequest }

// web returns a cluster's plain claim on port 80.
func web(cluster string) claim {
	return claim{&lbaasv1.EnsureLBRequest{Cluster: cluster, Namespace: "shop", Name: "web"}}.on(80)
}

func (c claim) clone() claim { return claim{proto.CloneOf(c.EnsureLBRequest)} }

// on replaces the ports. Each one's node port is 30000 higher.
func (c claim) on(ports ...int32) claim {
	c = c.clone()
	c.Ports = nil
	for _, port := range ports {
		c.Ports = append(c.Ports, &lbaasv1.Port{Port: port, NodePort: 30000 + port})
	}
	return c
}

// at moves the first port to another node port.
func (c claim) at(nodePort int32) claim {
	c = c.clone()
	c.Ports[0].NodePort = nodePort
	return c
}

func (c claim) with(more annotations) claim {
	all := map[string]string{}
	maps.Copy(all, c.Annotations)
	for key, value := range more {
		if !strings.HasPrefix(key, "lbaas/") {
			key = prefix + key
		}
		all[key] = value
	}
	c = c.clone()
	c.Annotations = all
	return c
}

func (c claim) from(ranges ...string) claim {
	c = c.clone()
	c.SourceRanges = ranges
	return c
}

func (c claim) named(name string) claim {
	c = c.clone()
	c.Name = name
	return c
}

// shared returns a cluster's plain claim with the scenario's secret.
func (s *scenario) shared(cluster string) claim {
	return web(cluster).with(annotations{"load-balancer-secret": s.secret})
}

// https adds a certificate, with TLS to the nodes too, which every target can show.
func (c claim) https(certificate string) claim {
	return c.on(443).with(annotations{"aws-load-balancer-certarn": "https=" + certificate})
}

// request gives a claim the scenario's kind, unless it names one.
func (s *scenario) request(c claim) *lbaasv1.EnsureLBRequest {
	if s.kind == nlb && c.Annotations[prefix+typeKey] == "" {
		c = c.with(annotations{typeKey: string(nlb)})
	}
	return c.EnsureLBRequest
}

// ensure makes a claim that must become ready.
func (s *scenario) ensure(c claim) *lbaasv1.LB {
	s.t.Helper()
	return s.ensureAs(lbaasv1.State_STATE_READY, c)
}

func (s *scenario) ensureAs(state lbaasv1.State, c claim) *lbaasv1.LB {
	s.t.Helper()
	lb := rig.Must(s.server.EnsureLB(s.ctx, s.request(c)))(s.t).GetLb()
	if lb.GetState() != state {
		s.t.Fatalf("want %s, got %v", state, lb)
	}
	return lb
}

// ensureFails makes a claim that must fail, with a reason that mentions something.
func (s *scenario) ensureFails(c claim, code codes.Code, mention string) (stored bool) {
	s.t.Helper()
	_, err := s.server.EnsureLB(s.ctx, s.request(c))
	if status.Code(err) != code || !strings.Contains(err.Error(), mention) {
		s.t.Fatalf("want %s about %q, got %v", code, mention, err)
	}
	return clients.Outcome(err) != nil
}

// refuse makes a claim that must be turned down, and change nothing.
func (s *scenario) refuse(c claim, code codes.Code, mention string) {
	s.t.Helper()
	s.withoutWrites(func() {
		s.t.Helper()
		if s.ensureFails(c, code, mention) {
			s.t.Fatal("the claim failed, but was stored")
		}
	})
}

func (s *scenario) describe(c claim) *lbaasv1.LB {
	s.t.Helper()
	return rig.Must(s.server.DescribeLB(s.ctx, &lbaasv1.DescribeLBRequest{Cluster: c.Cluster, Namespace: c.Namespace, Name: c.Name}))(s.t).GetLb()
}

func (s *scenario) delete(c claim) {
	s.t.Helper()
	reply := rig.Must(s.server.DeleteLB(s.ctx, &lbaasv1.DeleteLBRequest{Cluster: c.Cluster, Namespace: c.Namespace, Name: c.Name}))(s.t)
	rig.Check(s.t, rig.Same("found", reply.GetFound(), true))
}

func (s *scenario) setNodes(cluster string, ids []string) {
	s.t.Helper()
	request := &lbaasv1.SetNodesRequest{Cluster: cluster}
	for _, id := range ids {
		request.Nodes = append(request.Nodes, &lbaasv1.Node{InstanceId: id, Labels: map[string]string{"id": id}})
	}
	rig.Must(s.server.SetNodes(s.ctx, request))(s.t)
}
