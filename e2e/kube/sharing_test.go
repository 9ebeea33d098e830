package kube

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const sharedManifest = `
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/load-balancer-secret: ` + secret + `
spec:
  type: LoadBalancer
  loadBalancerClass: lbaas/elb
  externalTrafficPolicy: Local
  ports:
    - {name: http, port: 80}
    - {name: https, port: 443}
`

func bothClusters() []string { return slices.Concat(sandbox.Nodes("blue"), sandbox.Nodes("green")) }

// portsOf returns a Service's node ports, that of its health check first.
func portsOf(svc *corev1.Service) []int32 {
	ports := []int32{svc.Spec.HealthCheckNodePort}
	for _, p := range svc.Spec.Ports {
		ports = append(ports, p.NodePort)
	}
	return ports
}

func TestGreenReplacesBlueBehindOneAddress(t *testing.T) {
	s := newSite(t)
	blue, green := s.cluster("blue"), s.cluster("green")
	blueAgent := blue.startAgent()
	green.startAgent()
	blue.kubectl(sharedManifest, "apply", "-f", "-")
	address := blue.awaitReady("web")
	ports, v := portsOf(blue.get("web")), s.visitor(address)

	_, after := v.UnderLoad(s.ctx, t, func(*rig.Load) {
		green.kubectl(sharedManifest, "apply", "--server-side", "-f", "-")
		rig.Check(t, rig.Same("green's address", green.awaitReady("web"), address))
		s.aws.SettleHealth()
	})
	rig.Check(t, rig.Same("nodes of both", rig.Distinct(after, rig.ByInstance), bothClusters()))
	rig.Check(t, rig.Same("ELBs", len(s.elbNames()), 1))
	rig.Check(t, rig.Same("blue's ports", portsOf(blue.get("web")), ports))
	rig.Check(t, rig.Same("green's ports", portsOf(green.get("web")), ports))

	// The move leaves green's manifest in charge of its fields.
	green.kubectl(strings.Replace(sharedManifest, "Local", "Cluster", 1), "apply", "--server-side", "--dry-run=server", "-f", "-")
	green.kubectl(sharedManifest, "apply", "--server-side", "-f", "-")
	rig.Check(t, rig.Same("green's ports after another apply", portsOf(green.get("web")), ports))

	_, after = v.UnderLoad(s.ctx, t, func(*rig.Load) { s.lbaas("", "cluster", "drain", "blue") })
	rig.Check(t, rig.Same("nodes after the drain", rig.Distinct(after, rig.ByInstance), sandbox.Nodes("green")))
	blue.awaitCondition("web", "lbaas/Warning", "Warnings", "drained")

	_, after = v.UnderLoad(s.ctx, t, func(*rig.Load) {
		blue.delete("web")
		blue.awaitGone("web")
		s.stop(blueAgent)
		for _, instance := range sandbox.Nodes("blue") {
			s.aws.SetInstanceState(instance, "terminated")
		}
		s.lbaas("", "cluster", "release", "blue")
	})
	rig.Check(t, rig.Same("nodes at the end", rig.Distinct(after, rig.ByInstance), sandbox.Nodes("green")))
	rig.Check(t, rig.Same("green's address", green.awaitReady("web"), address))

	green.delete("web")
	green.awaitGone("web")
	s.eventually(s.holdsNothing)
}

func TestSharedNodePorts(t *testing.T) {
	s := newSite(t)
	blue, green := s.cluster("blue"), s.cluster("green")
	blue.startAgent()
	green.startAgent()
	both := []*cluster{blue, green}
	agree := func(name string) {
		t.Helper()
		s.eventually(func() error { return rig.Same("ports of "+name, portsOf(green.get(name)), portsOf(blue.get(name))) })
		address := blue.awaitReady(name)
		rig.Check(t, rig.Same("addresses of "+name, green.awaitReady(name), address))
		s.eventually(func() error {
			return rig.Same("listeners of "+name, len(s.elbAt(address).Listeners), len(blue.get(name).Spec.Ports))
		})
		s.awaitInstances(address, bothClusters())
	}

	// Ports below 30086 are kept for manifests, so these meet none that Kubernetes picks.
	blue.create(service("pinned", shared("pinned"), nodePort(30001)))
	blue.awaitReady("pinned")
	green.create(service("pinned", shared("pinned"), nodePort(30002)))
	green.awaitCondition("pinned", "lbaas/Ready", "Refused", "nodePort: 30001 on port 80", "manifest")
	rig.Check(t, rig.Same("the pinned port", green.get("pinned").Spec.Ports[0].NodePort, 30002))
	green.edit("pinned", nodePort(30001))
	agree("pinned")

	blue.create(service("taken", shared("taken"), nodePort(30003)))
	blue.awaitReady("taken")
	green.create(service("squatter", nodePort(30003), classless))
	green.create(service("taken", shared("taken")))
	green.awaitCondition("taken", "lbaas/Ready", "Refused", "default/squatter", "30003")
	green.delete("squatter")
	agree("taken")

	// In each of these steps, the two API servers pick different ports at the same moment.
	for _, c := range both {
		c.create(service("racing", shared("racing")))
	}
	agree("racing")
	for _, c := range both {
		c.edit("racing", func(svc *corev1.Service) {
			svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: "alt", Port: 8080})
		})
	}
	agree("racing")
	for _, c := range both {
		c.edit("racing", local)
	}
	agree("racing")

	blue.edit("racing", annotate(awsPrefix+"connection-idle-timeout", "90"))
	blue.awaitCondition("racing", "lbaas/Ready", "Held", "idleTimeoutSeconds")
	green.awaitCondition("racing", "lbaas/Warning", "Warnings", "blue wants idleTimeoutSeconds")
}

func TestInterruptedPortMoveIsFinished(t *testing.T) {
	c := newSite(t).cluster("blue")
	// This is how an agent leaves a Service if it dies between its two edits.
	halfway := func(port int) edit { return annotate("lbaas/moving-health-check-port", fmt.Sprint(port)) }
	c.create(service("free", halfway(30010)))
	c.create(service("squatter", nodePort(30011), classless))
	c.create(service("taken", halfway(30011)))
	c.startAgent()

	for _, name := range []string{"free", "taken"} {
		address, svc := c.awaitReady(name), c.get(name)
		rig.Check(t, rig.Same("policy", svc.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyLocal))
		rig.Check(t, rig.Same("annotations", svc.Annotations, nil))
		rig.Check(t, rig.Same("health check", c.elbAt(address).HealthCheck.Target, fmt.Sprintf("HTTP:%d/healthz", svc.Spec.HealthCheckNodePort)))
	}
	rig.Check(t, rig.Same("the noted port", c.get("free").Spec.HealthCheckNodePort, 30010))
}

func TestSecretComesFromASecret(t *testing.T) {
	c := newSite(t).cluster("blue")
	a := c.startAgent("--log-level", "debug")
	c.create(service("web", nodePort(30001), annotate("lbaas/secret-name", "lbaas-share")))
	c.awaitCondition("web", "lbaas/Ready", "Refused", "may not read")
	c.install("lbaas-agent", "readableSecrets.default={lbaas-share}")
	c.awaitCondition("web", "lbaas/Ready", "Refused", "no Secret default/lbaas-share")
	rig.Check(t, rig.Same("ELBs with no secret", c.elbNames(), nil))

	object := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "lbaas-share"},
		StringData: map[string]string{"secret": secret + "\n"},
	}
	c.create(object)
	address := c.awaitReady("web")
	tag := rig.Must(c.server.DeriveShareTag(c.ctx, &lbaasv1.DeriveShareTagRequest{Secret: secret}))(t)
	rig.Check(t, rig.Same("share tag", c.elbAt(address).Tags[tag.GetKey()], tag.GetValue()))

	rig.Check(t, c.kube.Delete(c.ctx, object))
	c.edit("web", nodePort(30002))
	c.awaitCondition("web", "lbaas/Ready", "Refused", "no Secret", "last accepted settings")
	rig.Check(t, rig.Same("node port", c.elbAt(address).Listeners[80].InstancePort, 30002))
	rig.Check(t, rig.Same("share tag with the Secret gone", c.elbAt(address).Tags[tag.GetKey()], tag.GetValue()))

	if said := fmt.Sprint(c.events("web"), c.get("web"), string(rig.Must(os.ReadFile(a.log.Name()))(t))); strings.Contains(said, secret) {
		t.Errorf("the secret is in an Event, the Service or the log:\n%s", said)
	}
}
