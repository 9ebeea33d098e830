package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

var nlb = annotate(awsPrefix+"type", "nlb")

// targets is how aws-load-balancer-controller's Services ask for an NLB.
func targets(kind string) edit {
	return func(svc *corev1.Service) {
		annotate(awsPrefix+"type", "external")(svc)
		annotate(awsPrefix+"nlb-target-type", kind)(svc)
	}
}

func TestNLBServices(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.startAgent("--default-class")
	c.create(service("dns", nlb, func(svc *corev1.Service) {
		svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: "tcp", Port: 53}, corev1.ServicePort{Name: "udp", Port: 53, Protocol: corev1.ProtocolUDP})
	}))
	c.create(service("instances", targets("instance")))
	c.create(service("theirs", targets("instance"), classless))
	c.create(service("pods", targets("ip")))

	address, ports := c.awaitReady("dns"), c.get("dns").Spec.Ports
	rig.Check(t, rig.Same("TCP's node port", rig.Must(c.visitor(address).Get(c.ctx))(t).Port, ports[0].NodePort))
	answer := rig.Must(rig.SendDatagram(c.ctx, c.aws, c.nameAt(address), 53, sandbox.InternetClient))(t)
	rig.Check(t, rig.Same("UDP's node port", answer.Port, ports[2].NodePort))

	name := c.nameAt(c.awaitReady("instances"))
	rig.Check(t, rig.Same("scheme", c.aws.State().NLBs[name].Scheme, "internal"))
	c.awaitEvent("theirs", "NotServed", "aws-load-balancer-controller", "lbaas/elb")
	c.awaitCondition("pods", "lbaas/Ready", "Refused", "pod IP targets", "write instance")
	rig.Check(t, rig.Same("NLBs", len(c.aws.State().NLBs), 2))

	for _, name := range []string{"dns", "instances", "theirs", "pods"} {
		c.delete(name)
		c.awaitGone(name)
	}
	c.eventually(c.holdsNothing)
}

func TestSharedNLBMovesOnlyTheHealthPort(t *testing.T) {
	s := newSite(t)
	blue, green := s.cluster("blue"), s.cluster("green")
	blue.startAgent()
	green.startAgent()
	for name, policy := range map[string]edit{"cluster": func(*corev1.Service) {}, "local": local} {
		first, joiner := service(name, nlb, shared(name), policy), service(name, nlb, shared(name), policy)
		blue.create(first)
		address := blue.awaitReady(name)
		_, after := s.visitor(address).UnderLoad(s.ctx, t, func(*rig.Load) {
			green.create(joiner)
			rig.Check(t, rig.Same("green's address", green.awaitReady(name), address))
			s.aws.SettleHealth()
		})
		nodePorts := map[string]int32{"blue": first.Spec.Ports[0].NodePort, "green": joiner.Spec.Ports[0].NodePort}
		rig.Check(t, rig.Same("blue's ports", portsOf(blue.get(name)), portsOf(first)))
		rig.Check(t, rig.Same("green's ports", portsOf(green.get(name)), []int32{first.Spec.HealthCheckNodePort, nodePorts["green"]}))
		rig.Check(t, rig.Same("nodes", rig.Distinct(after, rig.ByInstance), bothClusters()))
		for _, r := range after {
			rig.Check(t, rig.Same(r.Cluster+"'s node port", r.Port, nodePorts[r.Cluster]))
		}
	}
}

// incumbentNLB is incumbent for an NLB. That has no security group, so the nodes
// admit its clients and its health checks by their addresses.
func (c *cluster) incumbentNLB(name string) (address string) {
	c.t.Helper()
	svc, nlbName := c.incumbentService(name, nlb)
	port, group := svc.Spec.Ports[0].NodePort, "k8s-default-"+name+"-0123456789"
	c.aws.Edit(func(state *sandbox.State) {
		var targets []sandbox.Target
		for _, instance := range rig.Sorted(sandbox.Nodes(c.name)) {
			targets = append(targets, sandbox.Target{ID: instance, Port: port})
		}
		tags := func() map[string]string {
			return map[string]string{"kubernetes.io/cluster/" + c.name: "owned", "kubernetes.io/service-name": "default/" + name}
		}
		state.TargetGroups[group] = &sandbox.TargetGroup{Name: group, Protocol: "TCP", Port: port, Targets: targets, Tags: tags()}
		state.NLBs[nlbName] = &sandbox.NLB{
			Name: nlbName, Subnets: rig.Sorted(sandbox.PublicSubnets()), Tags: tags(),
			Listeners: map[int32]sandbox.NLBListener{80: {Protocol: "TCP", TargetGroup: group}},
		}
		nodes := state.Groups[sandbox.NodeGroup(c.name)]
		admit := func(cidr, purpose string) {
			nodes.Rules = append(nodes.Rules, sandbox.Rule{Protocol: "tcp", FromPort: port, ToPort: port, CIDR: cidr, Description: "kubernetes.io/rule/nlb/" + purpose + "=" + nlbName})
		}
		admit("0.0.0.0/0", "client")
		for _, subnet := range sandbox.PublicSubnets() {
			admit(state.Subnets[subnet].CIDR, "health")
		}
	})
	return c.publish(svc, c.aws.State().NLBs[nlbName].DNSName)
}

func TestNLBsAreHandedOver(t *testing.T) {
	c := newSite(t).cluster("blue")
	single, rest := c.incumbentNLB("single"), c.incumbentNLB("rest")
	a := c.startAgent()
	c.expectAdoption("single", single, func() { c.edit("single", annotate(awsPrefix+"type", "external"), annotate("lbaas/adopt", "true")) })
	rig.Check(t, rig.Same("the other Service's finalizers", c.get("rest").Finalizers, []string{incumbentFinalizer}))
	c.stop(a)
	c.expectAdoption("rest", rest, func() { c.startAgent("--default-class") })

	// With no group to name, the nodes' own rules must follow an edit.
	for name, address := range map[string]string{"single": single, "rest": rest} {
		port := map[string]int32{"single": 30001, "rest": 30002}[name]
		c.visitor(address).UnderLoad(c.ctx, t, func(l *rig.Load) {
			c.edit(name, nodePort(port))
			c.eventually(func() error {
				c.aws.SettleHealth()
				return rig.Same("node port", l.Next()[0].Port, port)
			})
		})
		c.delete(name)
		c.awaitGone(name)
	}
	c.eventually(c.holdsNothing)
}
