package kube

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// killAt kills a process once an AWS call has taken effect, before its reply is sent.
func (s *site) killAt(action string, victim process, cause func()) {
	s.t.Helper()
	dead := make(chan struct{})
	strike := sync.OnceFunc(func() { kill(victim); close(dead) })
	s.aws.OnCall(func(call sandbox.Call) {
		if call.Action == action {
			strike()
		}
	})
	cause()
	s.eventually(func() error {
		select {
		case <-dead:
			return nil
		default:
			return fmt.Errorf("no call of %s", action)
		}
	})
}

func (s *site) loseStore() {
	s.t.Helper()
	kill(s.server)
	stores := rig.Must(filepath.Glob(filepath.Join(s.dataDir, "*.db")))(s.t)
	rig.Check(s.t, rig.Same("stores", len(stores), 1))
	rig.Check(s.t, os.Remove(stores[0]))
}

func TestKillsLeakNothing(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	victims := []struct {
		running func() process
		restart func()
	}{
		{func() process { return a }, func() { a = c.startAgent() }},
		{func() process { return c.server }, c.startServer},
	}
	for i, victim := range victims {
		for j, action := range []string{"CreateSecurityGroup", "CreateLoadBalancer", "RegisterInstancesWithLoadBalancer"} {
			name := fmt.Sprintf("web-%d-%d", i, j)
			c.killAt(action, victim.running(), func() { c.create(service(name)) })
			victim.restart()
			c.awaitInstances(c.awaitReady(name), sandbox.Nodes("blue"))
			rig.Check(t, rig.Same("ELBs", len(c.elbNames()), 1))

			c.killAt("DeleteLoadBalancer", victim.running(), func() { c.delete(name) })
			victim.restart()
			c.awaitGone(name)
			rig.Check(t, rig.Same("ELBs", c.elbNames(), nil))
			rig.Check(t, rig.Same("false alarms", a.metric("lbaas_agent_abandoned_total"), 0))
		}

		// The Service goes before anyone has learnt that its ELB exists.
		c.killAt("CreateLoadBalancer", victim.running(), func() { c.create(service("brief")) })
		c.delete("brief")
		victim.restart()
		c.awaitGone("brief")
		rig.Check(t, rig.Same("ELBs", c.elbNames(), nil))
	}
	c.eventually(c.holdsNothing)
}

func TestAgentCatchesUpWithTheServer(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.setToken(c.server.Token) // the admin's, since a cluster's is lost with the store
	a := c.startAgent()
	for _, name := range []string{"steady", "doomed"} {
		c.create(service(name))
		c.awaitReady(name)
	}
	steady := c.get("steady")

	c.loseStore()
	c.eventually(a.probe("/readyz", false))
	rig.Check(t, a.probe("/healthz", true)())
	c.create(service("new"))
	c.delete("doomed")
	c.awaitEvent("new", "Postponed", "cannot reach")
	c.awaitEvent("doomed", "Postponed", "cannot reach")
	rig.Check(t, rig.Same("the steady Service", c.get("steady"), steady))

	c.startServer()
	fresh := c.awaitReady("new")
	rig.Check(t, rig.Same("instances", c.elbAt(fresh).Instances, sandbox.Nodes("blue")))
	c.awaitGone("doomed")
	c.eventually(func() error { return rig.Same("claims", c.claims(), []string{"new", "steady"}) })
	rig.Check(t, rig.Same("ELBs", c.elbNames(), []string{c.elbAt(addressOf(steady)).Name, c.elbAt(fresh).Name}))
	rig.Check(t, rig.Same("address", c.awaitReady("steady"), addressOf(steady)))

	c.lbaas("", "cluster", "release", "blue", "--force")
	c.eventually(func() error { return rig.Same("claims after a release", c.claims(), []string{"new", "steady"}) })
	// A claim that is back before its ELB has gone keeps it, so an address may or may not change.
	c.eventually(func() error {
		instances := map[string][]string{}
		for _, elb := range c.aws.State().ELBs {
			instances[strings.ToLower(elb.DNSName)] = elb.Instances
		}
		nodes := sandbox.Nodes("blue")
		return rig.Same("instances by address", instances, map[string][]string{addressOf(c.get("new")): nodes, addressOf(c.get("steady")): nodes})
	})
	c.awaitReady("new")
}

func TestAgentBringsARestoredStoreUpToDate(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	c.create(service("web", nodePort(30001)))
	address := c.awaitReady("web")
	backup := filepath.Join(t.TempDir(), "backup")
	c.lbaas("", "backup", backup)

	fresh := c.aws.AddInstances("blue", 1)
	nodes := append(sandbox.Nodes("blue"), fresh...)
	c.create(node(fresh[0]))
	c.edit("web", nodePort(30002))
	c.awaitInstances(address, nodes)
	c.eventually(func() error { return rig.Same("node port", c.elbAt(address).Listeners[80].InstancePort, 30002) })
	a.awaitIdle(0)

	c.loseStore()
	c.lbaas("", "restore", backup)
	c.aws.ResetCalls()
	c.startServer()
	c.eventually(func() error {
		reply, err := c.server.DescribeLB(c.ctx, &lbaasv1.DescribeLBRequest{Cluster: "blue", Namespace: "default", Name: "web"})
		return errors.Join(err, rig.Same("state", reply.GetLb().GetState(), lbaasv1.State_STATE_READY))
	})
	rig.Check(t, rig.Same("address", c.awaitReady("web"), address))
	rig.Check(t, rig.Same("instances", c.elbAt(address).Instances, nodes))
	rig.Check(t, rig.Same("steps back", c.count("DeleteLoadBalancerListeners")+c.count("DeregisterInstancesFromLoadBalancer"), 0))
}

func (c *cluster) claims() (names []string) {
	for lb, err := range c.server.LBs(c.ctx, c.name) {
		rig.Check(c.t, err)
		names = append(names, lb.GetName())
	}
	return names
}

func TestOnlyOwnClaimsAreDropped(t *testing.T) {
	s := newSite(t)
	old, rebuilt := s.cluster("blue"), s.cluster("blue")
	a := old.startAgent()
	for _, name := range []string{"web", "vanished", "kept"} {
		old.create(service(name))
		old.awaitReady(name)
	}
	address := addressOf(old.get("web"))
	s.lbaas("apiVersion: v1\nkind: Service\nmetadata: {name: by-hand}\nspec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30001}]}",
		"apply", "-f", "-", "--cluster", "blue")

	s.stop(a)
	old.edit("vanished", func(svc *corev1.Service) { svc.Finalizers = nil })
	old.delete("vanished")
	old.startAgent()
	remaining := []string{"by-hand", "kept", "web"}
	s.eventually(func() error { return rig.Same("claims", old.claims(), remaining) })

	b := rebuilt.startAgent()
	rebuilt.create(service("web"))
	rebuilt.awaitCondition("web", "lbaas/Ready", "Refused", "clusterUid")
	rig.Check(t, rig.Same("address while refused", addressOf(rebuilt.get("web")), ""))

	s.lbaas("", "cluster", "rebind", "blue")
	rig.Check(t, rig.Same("address after the rebind", rebuilt.awaitReady("web"), address))

	// Now it is the old cluster that is refused.
	old.awaitCondition("web", "lbaas/Ready", "Refused", "clusterUid")
	rig.Check(t, rig.Same("the old address", addressOf(old.get("web")), address))
	old.delete("kept")
	old.awaitEvent("kept", "Postponed", "clusterUid")
	rig.Check(t, rig.Same("finalizers", old.get("kept").Finalizers, []string{ourFinalizer}))
	b.awaitIdle(len(remaining))
	rig.Check(t, rig.Same("claims at the end", old.claims(), remaining))
}

func TestStandbyTakesOver(t *testing.T) {
	c := newSite(t).cluster("blue")
	leader := c.startAgent("--leader-elect")
	c.create(service("first"))
	c.awaitReady("first")
	standby := c.startAgent("--leader-elect")
	c.eventually(standby.probe("/readyz", true))
	c.create(service("second"))
	c.awaitReady("second")
	rig.Check(t, rig.Same("the standby's calls", standby.calls(), 0))

	c.stop(leader)
	c.create(service("third"))
	c.awaitReady("third")
	rig.Check(t, rig.Same("ELBs", len(c.elbNames()), 3))
}

func TestLostStoreLeaksAndOrphansNothing(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.setToken(c.server.Token) // the admin's, since a cluster's is lost with the store
	a := c.startAgent("--default-class")
	retained, invalid := annotate("lbaas/retain", "true"), annotate(awsPrefix+"proxy-protocol", "sometimes")
	services := map[string][]edit{
		"invalid": nil, "secretless": nil, "retyped": nil, "edited": nil, "classless": {classless},
		"retained": {shared("a"), retained}, "retained-invalid": {shared("b"), retained},
	}
	addresses, elbs := map[string]string{}, map[string]string{}
	for name, edits := range services {
		c.create(service(name, edits...))
	}
	for name := range services {
		addresses[name] = c.awaitReady(name)
		elbs[name] = c.elbAt(addresses[name]).Name
	}

	c.stop(a)
	c.loseStore()
	c.edit("invalid", invalid)
	c.edit("retained-invalid", invalid)
	c.edit("edited", invalid)
	c.edit("secretless", annotate("lbaas/secret-name", "missing"))
	c.edit("retyped", func(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeClusterIP })
	c.edit("classless", annotate(awsPrefix+"connection-idle-timeout", "90"))
	deleted := []string{"invalid", "secretless", "retained", "retained-invalid"}
	for _, name := range deleted {
		c.delete(name)
	}
	c.startServer()
	a = c.startAgent() // without the flag

	for _, name := range deleted {
		c.awaitGone(name)
	}
	c.eventually(func() error { return rig.Same("finalizers", c.get("retyped").Finalizers, nil) })
	rig.Check(t, rig.Same("ELBs", c.elbNames(), slices.Sorted(slices.Values([]string{elbs["edited"], elbs["classless"], elbs["retained"], elbs["retained-invalid"]}))))
	c.awaitEvent("retained-invalid", "Abandoned", addresses["retained-invalid"], "lbaas/retain")
	rig.Check(t, rig.Same("abandoned", a.metric("lbaas_agent_abandoned_total"), 1))
	c.awaitEvent("edited", "PortsStale", "no claim")
	c.eventually(func() error {
		return rig.Same("idle timeout", c.elbAt(addresses["classless"]).Attributes.IdleTimeout, 90)
	})

	c.create(service("heir", shared("a"), retained))
	rig.Check(t, rig.Same("the heir's address", c.awaitReady("heir"), addresses["retained"]))
}

func TestUndoneRebindIsEnsuredAgain(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.startAgent()
	c.create(service("web"))
	address := c.awaitReady("web")

	c.lbaas("", "cluster", "rebind", "blue")
	c.awaitCondition("web", "lbaas/Ready", "Refused", "clusterUid")
	c.lbaas("", "cluster", "rebind", "blue", "--uid", c.kubectl("", "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}"))
	c.awaitReady("web")
	// The rebind dropped the node list.
	clusters := rig.Must(c.server.ListClusters(c.ctx, &lbaasv1.ListClustersRequest{}))(t).GetClusters()
	rig.Check(t, rig.Same("nodes", int(clusters[0].GetNodeCount()), len(sandbox.Nodes("blue"))))

	fresh := c.aws.AddInstances("blue", 1)
	c.create(node(fresh[0]))
	c.awaitInstances(address, append(sandbox.Nodes("blue"), fresh...))
}
