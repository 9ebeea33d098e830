package kube

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// incumbent creates a Service, and gives it what cloud-provider-aws would in a
// cluster with that id: a finalizer, an ELB with its group and node rule, and a status.
func (c *cluster) incumbent(name, clusterID string) (address string) {
	c.t.Helper()
	svc, elbName := c.incumbentService(name)
	port, clusterTag := svc.Spec.Ports[0].NodePort, "kubernetes.io/cluster/"+clusterID

	group := c.aws.AddGroup(sandbox.Group{
		Name:        "k8s-elb-" + elbName,
		Description: fmt.Sprintf("Security group for Kubernetes ELB %s (default/%s)", elbName, name),
		Tags:        map[string]string{clusterTag: "owned"},
		Rules:       []sandbox.Rule{{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "0.0.0.0/0"}, {Protocol: "icmp", FromPort: 3, ToPort: 4, CIDR: "0.0.0.0/0"}},
	})
	c.aws.Edit(func(state *sandbox.State) {
		nodes := state.Groups[sandbox.NodeGroup(c.name)]
		nodes.Rules = append(nodes.Rules, sandbox.Rule{Protocol: "-1", Group: group})
	})

	api := elb.NewFromConfig(aws.Config{Region: sandbox.Region, BaseEndpoint: &c.awsURL, Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", "")})
	created := rig.Must(api.CreateLoadBalancer(c.ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: &elbName,
		Listeners:        []elbtypes.Listener{{Protocol: new("tcp"), LoadBalancerPort: 80, InstanceProtocol: new("tcp"), InstancePort: &port}},
		Subnets:          sandbox.PublicSubnets(),
		SecurityGroups:   []string{group},
		Tags:             []elbtypes.Tag{{Key: &clusterTag, Value: new("owned")}, {Key: new("kubernetes.io/service-name"), Value: new("default/" + name)}},
	}))(c.t)
	rig.Must(api.ConfigureHealthCheck(c.ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: &elbName, HealthCheck: &elbtypes.HealthCheck{
		Target: new(fmt.Sprint("TCP:", port)), Interval: aws.Int32(10), Timeout: aws.Int32(5), HealthyThreshold: aws.Int32(2), UnhealthyThreshold: aws.Int32(6),
	}}))(c.t)
	for _, instance := range sandbox.Nodes(c.name) {
		rig.Must(api.RegisterInstancesWithLoadBalancer(c.ctx, &elb.RegisterInstancesWithLoadBalancerInput{
			LoadBalancerName: &elbName, Instances: []elbtypes.Instance{{InstanceId: &instance}},
		}))(c.t)
	}

	return c.publish(svc, *created.DNSName)
}

// incumbentService returns a new Service with cloud-provider-aws's finalizer, and
// the name which that gives its load balancer.
func (c *cluster) incumbentService(name string, edits ...edit) (*corev1.Service, string) {
	c.t.Helper()
	svc := service(name, append(edits, classless)...)
	svc.Finalizers = []string{incumbentFinalizer}
	c.create(svc)
	return svc, ("a" + strings.ReplaceAll(string(svc.UID), "-", ""))[:32]
}

func (c *cluster) publish(svc *corev1.Service, address string) string {
	c.t.Helper()
	svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: address}}
	rig.Check(c.t, c.kube.Status().Update(c.ctx, svc))
	c.aws.ResetCalls()
	return address
}

// expectAdoption hands a Service over under load.
func (c *cluster) expectAdoption(name, address string, handOver func()) {
	c.t.Helper()
	_, after := c.visitor(address).UnderLoad(c.ctx, c.t, func(*rig.Load) {
		handOver()
		rig.Check(c.t, rig.Same("address", c.awaitReady(name), address))
	})
	rig.Check(c.t, rig.Same("nodes", rig.Distinct(after, rig.ByInstance), sandbox.Nodes(c.name)))
	rig.Check(c.t, rig.Same("finalizers", c.get(name).Finalizers, []string{ourFinalizer}))
	for _, action := range []string{"CreateLoadBalancer", "DeleteLoadBalancer", "DeleteLoadBalancerListeners", "DeregisterInstancesFromLoadBalancer", "DeleteListener", "DeregisterTargets"} {
		rig.Check(c.t, rig.Same("calls of "+action, c.count(action), 0))
	}
}

func TestWholeClusterIsHandedOver(t *testing.T) {
	c := newSite(t).cluster("blue")
	address := c.incumbent("web", "blue")

	before := c.aws.State()
	plan := c.lbaas(c.kubectl("", "get", "services", "--all-namespaces", "-o", "yaml"), "apply", "-f", "-", "--cluster", "blue", "--dry-run")
	if !strings.Contains(plan, c.elbAt(address).Name) {
		t.Errorf("the dry run does not name the ELB:\n%s", plan)
	}
	rig.Check(t, rig.Same("AWS after the dry run", c.aws.State(), before))

	var a *agent
	c.expectAdoption("web", address, func() { a = c.startAgent("--default-class") })

	// A flag that is dropped by mistake costs no load balancer.
	c.stop(a)
	c.edit("web", annotate(awsPrefix+"connection-idle-timeout", "90"))
	c.startAgent()
	c.eventually(func() error { return rig.Same("idle timeout", c.elbAt(address).Attributes.IdleTimeout, 90) })

	c.delete("web")
	c.awaitGone("web")
	c.eventually(c.holdsNothing)
}

func TestSingleServiceIsHandedOver(t *testing.T) {
	c := newSite(t).cluster("blue")
	address, others := c.incumbent("web", "blue"), c.incumbent("other", "blue")
	untouched := c.elbAt(others)
	c.startAgent()

	c.edit("web", annotate("lbaas/adopt", "true"))
	c.awaitEvent("web", "NotServed", "aws-load-balancer-type: external")
	c.expectAdoption("web", address, func() { c.edit("web", annotate(awsPrefix+"type", "external")) })

	// The old manifest is applied again, and cloud-provider-aws puts its finalizer back.
	c.edit("web", func(svc *corev1.Service) {
		svc.Annotations, svc.Finalizers = nil, append(svc.Finalizers, incumbentFinalizer)
	})
	c.awaitCondition("web", "lbaas/Warning", "Warnings", "cloud-provider-aws", "external")
	rig.Check(t, rig.Same("finalizers", c.get("web").Finalizers, []string{ourFinalizer, incumbentFinalizer}))

	rig.Check(t, rig.Same("the other ELB", c.elbAt(others), untouched))
	rig.Check(t, rig.Same("the other Service's finalizers", c.get("other").Finalizers, []string{incumbentFinalizer}))
}

func TestRefusedHandOverCanBeCalledOff(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.incumbent("web", "purple")
	c.startAgent()
	c.edit("web", annotate(awsPrefix+"type", "external"), annotate("lbaas/adopt", "true"))
	c.awaitCondition("web", "lbaas/Ready", "Refused", "adoption")
	c.awaitEvent("web", "PortsStale", "no claim")

	c.edit("web", func(svc *corev1.Service) { svc.Annotations = nil })
	c.eventually(func() error { return rig.Same("finalizers", c.get("web").Finalizers, []string{incumbentFinalizer}) })
	rig.Check(t, rig.Same("ELBs", len(c.elbNames()), 1))
}

func TestServicesThatCannotBeAdoptedFirst(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.incumbent("deleted", "blue")
	strangers := c.incumbent("mistagged", "purple")
	untouched := c.elbAt(strangers)
	c.delete("deleted")
	a := c.startAgent("--default-class")

	c.awaitGone("deleted")
	c.awaitCondition("mistagged", "lbaas/Ready", "Refused", "adoption", untouched.Name)
	svc := c.get("mistagged")
	rig.Check(t, rig.Same("address", addressOf(svc), strangers))
	rig.Check(t, rig.Same("finalizers", svc.Finalizers, []string{incumbentFinalizer, ourFinalizer}))

	c.delete("mistagged")
	c.awaitGone("mistagged")
	c.awaitEvent("mistagged", "Abandoned", strangers)
	rig.Check(t, rig.Same("abandoned", a.metric("lbaas_agent_abandoned_total"), 1))
	rig.Check(t, rig.Same("ELBs", c.aws.State().ELBs, map[string]*sandbox.ELB{untouched.Name: untouched}))
}
