package kube

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// BenchmarkLargeCluster reports the agent's memory with 1,000 Nodes and 500
// Services, each of whose ELBs has every node. Run it with -benchtime 1x.
func BenchmarkLargeCluster(b *testing.B) {
	const nodes, services, maxMebibytes = 1000, 500, 64
	c := newSite(b).cluster("blue")
	c.aws.SetQuotas(sandbox.Quotas{ELBs: services})
	var creating errgroup.Group
	creating.SetLimit(8)
	for _, instance := range c.aws.AddInstances("blue", nodes-len(sandbox.Nodes("blue"))) {
		creating.Go(func() error { return c.kube.Create(c.ctx, busyNode(instance)) })
	}
	for i := range services {
		creating.Go(func() error { return c.kube.Create(c.ctx, service(fmt.Sprint("web-", i))) })
	}
	rig.Check(b, creating.Wait())

	reportPeak := func(a *agent, unit string) {
		peak := a.mebibytes("VmHWM")
		b.ReportMetric(peak, unit)
		if peak > maxMebibytes {
			b.Errorf("%s is %.1f, above %d", unit, peak, maxMebibytes)
		}
	}
	for b.Loop() {
		a := c.startAgent("--leader-elect")
		began := time.Now()
		rig.Check(b, rig.Poll(c.ctx, 10*time.Minute, func() error { return rig.Same("ready Services", c.countReady(), services) }))
		b.ReportMetric(time.Since(began).Seconds(), "s-to-ready")
		a.awaitIdle(services)
		reportPeak(a, "MiB-peak-creating")
		c.stop(a)

		a = c.startAgent("--leader-elect")
		a.awaitIdle(services)
		calls, writes := a.calls(), a.metric("rest_client_requests_total", "PATCH")
		<-time.After(time.Minute + 10*time.Second) // longer than the server's sweep interval
		rig.Check(b, rig.Same("calls to the server when idle", a.calls()-calls, 0))
		rig.Check(b, rig.Same("patches when idle", a.metric("rest_client_requests_total", "PATCH")-writes, 0))
		reportPeak(a, "MiB-peak-restarting")
		b.ReportMetric(a.mebibytes("VmRSS"), "MiB-idle")
		b.ReportMetric(a.mebibytes("RssAnon"), "MiB-idle-anonymous")
		c.stop(a)
	}
}

// busyNode has the bulk that a kubelet reports: labels, and by default up to 50 images.
func busyNode(instance string) *corev1.Node {
	n := node(instance)
	n.Labels = map[string]string{corev1.LabelHostname: instance}
	for i := range 15 {
		n.Labels[fmt.Sprint("node.example.com/label-", i)] = "some-value"
	}
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/team/image-", i)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image))), image + ":v1.2.3"}, SizeBytes: 100 << 20,
		})
	}
	return n
}

func (c *cluster) countReady() (n int) {
	var all corev1.ServiceList
	rig.Check(c.t, c.kube.List(c.ctx, &all))
	for _, svc := range all.Items {
		if meta.IsStatusConditionTrue(svc.Status.Conditions, "lbaas/Ready") {
			n++
		}
	}
	return n
}

// mebibytes reads one of Linux's figures for the agent's memory.
func (a *agent) mebibytes(field string) float64 {
	t := a.cluster.t
	status := rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", a.Pid)))(t)
	kibibytes := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)[1]
	return rig.Must(strconv.ParseFloat(string(kibibytes), 64))(t) / 1024
}
