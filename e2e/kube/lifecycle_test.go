package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestServiceFromCreateToDelete(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	c.create(service("incumbents", classless, annotate("lbaas/moving-health-check-port", "30099")))
	c.create(service("foreign", func(svc *corev1.Service) { svc.Spec.LoadBalancerClass = new("example.com/other") }))
	c.create(service("web", local))

	address := c.awaitReady("web")
	svc := c.get("web")
	rig.Check(t, rig.Same("finalizers", svc.Finalizers, []string{ourFinalizer}))
	rig.Check(t, rig.Same("health check", c.elbAt(address).HealthCheck.Target, fmt.Sprintf("HTTP:%d/healthz", svc.Spec.HealthCheckNodePort)))
	rig.Check(t, rig.Same("node port", rig.Must(c.visitor(address).Get(c.ctx))(t).Port, svc.Spec.Ports[0].NodePort))

	// A change that means nothing to the load balancer is looked at, and costs no call.
	a.awaitIdle(0)
	calls, visits := a.calls(), a.visits()
	c.kubectl("", "label", "node", sandbox.Nodes("blue")[0], "unselected=yes")
	c.kubectl("", "label", "service", "web", "team=shop")
	a.awaitIdle(visits + 1)
	rig.Check(t, rig.Same("calls", a.calls(), calls))

	c.edit("web", annotate(awsPrefix+"connection-idle-timout", "90"), annotate("lbaas/secretname", "x"))
	c.awaitCondition("web", "lbaas/Warning", "Warnings", "connection-idle-timout", "lbaas/secretname")
	if described := c.kubectl("", "describe", "service", "web"); !hasAll(described, []string{address, "lbaas/secretname: has no effect"}) {
		t.Errorf("kubectl describe lacks the address or the warning:\n%s", described)
	}

	elb := c.elbAt(address).Name
	rig.Must(c.server.PauseELB(c.ctx, &lbaasv1.PauseELBRequest{AwsName: elb}))(t)
	c.awaitCondition("web", "lbaas/Ready", "Paused")
	rig.Must(c.server.ResumeELB(c.ctx, &lbaasv1.ResumeELBRequest{AwsName: elb}))(t)
	c.awaitReady("web")

	c.edit("web", func(svc *corev1.Service) { svc.Spec.Type = corev1.ServiceTypeClusterIP })
	c.eventually(func() error { return rig.Same("finalizers", c.get("web").Finalizers, nil) })
	rig.Check(t, rig.Same("status", c.get("web").Status, corev1.ServiceStatus{}))
	rig.Check(t, rig.Same("ELBs", c.elbNames(), nil))
	c.eventually(c.holdsNothing)

	for _, name := range []string{"incumbents", "foreign"} {
		rig.Check(t, rig.Same("writers of "+name, len(c.get(name).ManagedFields), 1))
		rig.Check(t, rig.Same("events of "+name, c.events(name), nil))
	}
	c.stop(a)
}

func TestNodesAreFollowed(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.startAgent()
	nodes := sandbox.Nodes("blue")
	c.create(service("all"))
	all := c.awaitReady("all")
	rig.Check(t, rig.Same("instances", c.elbAt(all).Instances, nodes))

	// No Service has selected on this label before, so the server has yet to get it.
	c.kubectl("", "label", "node", nodes[0], "pool=edge")
	c.create(service("some", annotate(awsPrefix+"target-node-labels", "pool = edge")))
	some := c.awaitReady("some")
	c.awaitInstances(some, nodes[:1])
	c.kubectl("", "label", "node", nodes[1], "pool=edge")
	c.awaitInstances(some, nodes[:2])

	c.kubectl("", "cordon", nodes[1])
	c.kubectl("", "taint", "node", nodes[0], "ToBeDeletedByClusterAutoscaler=1:NoSchedule")
	c.awaitInstances(all, nodes[1:])
	c.kubectl("", "label", "node", nodes[2], corev1.LabelNodeExcludeBalancers+"=")
	c.awaitInstances(all, nodes[1:2])

	c.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "on-premises"}})
	c.awaitEvent("on-premises", "NodeSkipped", "providerID")
	fresh := c.aws.AddInstances("blue", 1)
	c.create(node(fresh[0]))
	c.kubectl("", "delete", "node", nodes[1])
	c.awaitInstances(all, fresh)
}

func TestEveryServiceGetsAnAddressOrACause(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.startAgent("--default-class")
	causes := []struct {
		name          string
		edit          edit
		reason, words string
	}{
		{"udp", func(svc *corev1.Service) { svc.Spec.Ports[0].Protocol = corev1.ProtocolUDP }, "Refused", "UDP"},
		{"no-node-ports", func(svc *corev1.Service) { svc.Spec.AllocateLoadBalancerNodePorts = new(false) }, "Refused", "nodePort"},
		{"typo", annotate(awsPrefix+"ssl-cret", sandbox.Certificate), "Refused", "ssl-cert"},
		{"no-certificate", annotate(awsPrefix+"ssl-cert", sandbox.Certificate[:len(sandbox.Certificate)-4]+"dead"), "Failed", "certificate"},
		{"long", annotate(awsPrefix+"extra-security-groups", strings.Repeat(strings.Repeat("%sé", 40)+",", 12)), "Refused", "%sé"},
		{"nlb-ip", annotate(awsPrefix+"type", "nlb-ip"), "NotServed", "aws-load-balancer-controller"},
		{"unsure", annotate("lbaas/adopt", "maybe"), "NotServed", "true or false"},
	}
	for _, cause := range causes {
		c.create(service(cause.name, classless, cause.edit))
	}
	for _, cause := range causes {
		c.awaitEvent(cause.name, cause.reason, cause.words)
	}

	for _, example := range rig.Must(filepath.Glob(filepath.Join(rig.Root(), "examples", "*.yaml")))(t) {
		manifest := string(rig.Must(os.ReadFile(example))(t))
		c.kubectl("apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}", "apply", "-f", "-")
		c.kubectl(manifest, "apply", "-f", "-")
		c.kubectl(manifest, "wait", "--for", "condition=lbaas/Ready", "--timeout", patience.String(), "-f", "-")
		c.kubectl(manifest, "delete", "--timeout", patience.String(), "-f", "-")
	}
	for _, cause := range causes {
		c.delete(cause.name)
		c.awaitGone(cause.name)
	}
	c.eventually(c.holdsNothing)
}

func TestRefusedEditStillMovesThePorts(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.startAgent()
	c.create(service("web", nodePort(30001), annotate(awsPrefix+"proxy-protocol", "*")))
	address := c.awaitReady("web")

	c.edit("web", nodePort(30002), annotate(awsPrefix+"proxy-protocol", "sometimes"))
	c.awaitCondition("web", "lbaas/Ready", "Refused", "proxy-protocol", "last accepted settings")
	answer := rig.Must(c.visitor(address).Get(c.ctx))(t)
	rig.Check(t, rig.Same("node port", answer.Port, 30002))
	rig.Check(t, rig.Same("client address from", answer.Via, sandbox.ViaProxy))
	rig.Check(t, rig.Same("address", addressOf(c.get("web")), address))

	c.edit("web", annotate(awsPrefix+"proxy-protocol", "*"))
	rig.Check(t, rig.Same("address", c.awaitReady("web"), address))
}

func TestFailingClaimIsLeftToTheServer(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	c.create(service("web"))
	c.awaitReady("web")

	// The listener must be replaced, and AWS refuses the new one only then.
	c.aws.Inject(sandbox.Fault{
		Action: "CreateLoadBalancerListeners", Code: "InvalidConfigurationRequest",
		Match: func(call sandbox.Call) bool { return call.Params.Get("Listeners.member.1.Protocol") == "HTTP" },
	})
	c.edit("web", annotate(awsPrefix+"backend-protocol", "http"))
	c.awaitCondition("web", "lbaas/Ready", "Degraded", "listener 80")
	a.awaitIdle(0)
	rig.Check(t, rig.Same("interruptions", c.count("DeleteLoadBalancerListeners"), 1))

	c.stop(a)
	c.startAgent().awaitIdle(1)
	rig.Check(t, rig.Same("interruptions after a restart", c.count("DeleteLoadBalancerListeners"), 1))
}

func TestRecreatedServiceThatIsRefusedGetsNothingOfTheOldOne(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	c.create(service("web", nodePort(30001)))
	public := c.awaitReady("web")

	c.stop(a)
	c.edit("web", func(svc *corev1.Service) { svc.Finalizers = nil })
	c.delete("web")
	c.create(service("web", nodePort(30002), annotate(awsPrefix+"internal", "true"), annotate(awsPrefix+"proxy-protocol", "sometimes")))
	a = c.startAgent()
	c.awaitCondition("web", "lbaas/Ready", "Refused", "proxy-protocol")
	a.awaitIdle(1)
	rig.Check(t, rig.Same("address", addressOf(c.get("web")), ""))
	if elb := c.elbAt(public); len(elb.Listeners) > 0 && len(elb.Instances) > 0 {
		t.Errorf("the old ELB still leads to the nodes: %+v", elb)
	}

	c.delete("web")
	c.awaitGone("web")
	c.eventually(c.holdsNothing)
}

func TestSlowELBHoldsUpNoOtherService(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent()
	c.create(service("slow"))
	c.create(service("web", nodePort(30001)))
	slow, web := c.awaitReady("slow"), c.awaitReady("web")
	c.stop(a)

	stuck, gate := c.elbAt(slow).Name, make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	c.aws.OnCall(func(call sandbox.Call) {
		if call.Action == "RegisterInstancesWithLoadBalancer" && call.Params.Get("LoadBalancerName") == stuck {
			<-gate
		}
	})
	fresh := c.aws.AddInstances("blue", 1)
	c.create(node(fresh[0]))
	c.edit("web", nodePort(30002))
	a = c.startAgent()
	c.eventually(func() error { return rig.Same("node port", c.elbAt(web).Listeners[80].InstancePort, 30002) })
	rig.Check(t, rig.Same("calls of SetNodes that failed", a.metric("lbaas_agent_calls_total", "SetNodes"), a.metric("lbaas_agent_calls_total", "SetNodes", "OK")))

	open()
	c.awaitInstances(slow, append(sandbox.Nodes("blue"), fresh...))
}

func TestSelectorOfAClaimMadeByHandIsFollowed(t *testing.T) {
	c := newSite(t).cluster("blue")
	nodes := sandbox.Nodes("blue")
	c.kubectl("", "label", "node", nodes[0], "pool=edge")
	c.startAgent().awaitIdle(1)
	reply := rig.Must(c.server.EnsureLB(c.ctx, &lbaasv1.EnsureLBRequest{
		Cluster: "blue", Namespace: "default", Name: "by-hand", Ports: []*lbaasv1.Port{{Port: 80, NodePort: 30001}},
		Annotations: map[string]string{awsPrefix + "target-node-labels": "pool=edge"},
	}))(t)
	c.awaitInstances(reply.GetLb().GetDnsName(), nodes[:1])
}
