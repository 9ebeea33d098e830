package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

const (
	prefix    = "service.beta.kubernetes.io/"
	awsPrefix = prefix + "aws-load-balancer-"
	secret    = "correct-horse-battery-staple"

	ourFinalizer       = "lbaas/cleanup"
	incumbentFinalizer = "service.kubernetes.io/load-balancer-cleanup"
)

type edit = func(*corev1.Service)

// service returns a Service of class lbaas/elb on port 80.
func service(name string, edits ...edit) *corev1.Service {
	svc := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.ServiceSpec{
			Type:              corev1.ServiceTypeLoadBalancer,
			LoadBalancerClass: new("lbaas/elb"),
			Ports:             []corev1.ServicePort{{Name: "http", Port: 80}},
		},
	}
	for _, edit := range edits {
		edit(svc)
	}
	return svc
}

func annotate(key, value string) edit {
	return func(svc *corev1.Service) { metav1.SetMetaDataAnnotation(&svc.ObjectMeta, key, value) }
}

func nodePort(port int32) edit {
	return func(svc *corev1.Service) { svc.Spec.Ports[0].NodePort = port }
}

func shared(name string) edit { return annotate(prefix+"load-balancer-secret", secret+name) }

func classless(svc *corev1.Service) { svc.Spec.LoadBalancerClass = nil }

func local(svc *corev1.Service) {
	svc.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
}

func (c *cluster) get(name string) *corev1.Service {
	c.t.Helper()
	var svc corev1.Service
	rig.Check(c.t, c.kube.Get(c.ctx, client.ObjectKeyFromObject(service(name)), &svc))
	return &svc
}

func (c *cluster) edit(name string, edits ...edit) {
	c.t.Helper()
	rig.Check(c.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		svc := c.get(name)
		for _, edit := range edits {
			edit(svc)
		}
		return c.kube.Update(c.ctx, svc)
	}))
}

func (c *cluster) delete(name string) {
	c.t.Helper()
	rig.Check(c.t, c.kube.Delete(c.ctx, service(name)))
}

func (c *cluster) awaitGone(name string) {
	c.t.Helper()
	c.eventually(func() error {
		svc := service(name)
		if err := c.kube.Get(c.ctx, client.ObjectKeyFromObject(svc), svc); !apierrors.IsNotFound(err) {
			return errors.Join(err, fmt.Errorf("%s is still there, with finalizers %q", name, svc.Finalizers))
		}
		return nil
	})
}

func addressOf(svc *corev1.Service) string {
	if ingress := svc.Status.LoadBalancer.Ingress; len(ingress) == 1 {
		return ingress[0].Hostname
	}
	return ""
}

// awaitReady returns the Service's address.
func (c *cluster) awaitReady(name string) string {
	c.t.Helper()
	c.awaitCondition(name, "lbaas/Ready", "Ready")
	return addressOf(c.get(name))
}

// awaitCondition waits for a condition whose message has all the words, and for its Event.
func (c *cluster) awaitCondition(name, kind, reason string, words ...string) {
	c.t.Helper()
	c.eventually(func() error {
		conditions := c.get(name).Status.Conditions
		if found := meta.FindStatusCondition(conditions, kind); found == nil || found.Reason != reason || !hasAll(found.Message, words) {
			return fmt.Errorf("%s has no condition %s with reason %s and %q, only %+v", name, kind, reason, words, conditions)
		}
		return nil
	})
	c.awaitEvent(name, reason, words...)
}

func (c *cluster) awaitEvent(name, reason string, words ...string) {
	c.t.Helper()
	c.eventually(func() error {
		events := c.events(name)
		if !slices.ContainsFunc(events, func(e string) bool { return strings.HasPrefix(e, reason+": ") && hasAll(e, words) }) {
			return fmt.Errorf("%s has no Event %s with %q, only %q", name, reason, words, events)
		}
		return nil
	})
}

// events returns those of an object, as kubectl describe finds them.
func (c *cluster) events(name string) (lines []string) {
	var events corev1.EventList
	rig.Check(c.t, c.kube.List(c.ctx, &events, client.MatchingFields{"involvedObject.name": name}))
	for _, e := range events.Items {
		lines = append(lines, e.Reason+": "+e.Message)
	}
	return lines
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
