package agent

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lbaas-project/lbaas/clients/manifest"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const (
	finalizer          = "lbaas/cleanup"
	incumbentFinalizer = "service.kubernetes.io/load-balancer-cleanup" // of cloud-provider-aws
	lbcFinalizer       = "service.k8s.aws/resources"                   // of aws-load-balancer-controller
)

// Annotations.
const (
	adoptKey      = "lbaas/adopt"
	retainKey     = "lbaas/retain"
	secretNameKey = "lbaas/secret-name"
	secretKeyKey  = "lbaas/secret-key"
	movingKey     = "lbaas/moving-health-check-port" // the agent's own note; see movePorts

	awsPrefix     = "service.beta.kubernetes.io/aws-load-balancer-"
	typeKey       = awsPrefix + "type"
	targetTypeKey = awsPrefix + "nlb-target-type"
	nodeLabelsKey = awsPrefix + "target-node-labels"
)

// trimService drops the bulk of a Service. The agent only patches, so nothing is lost.
func trimService(svc *corev1.Service) {
	svc.ManagedFields, svc.Labels, svc.OwnerReferences, svc.Spec.Selector = nil, nil, nil, nil
	delete(svc.Annotations, corev1.LastAppliedConfigAnnotation)
}

// wantsLB reports whether a Service exists and asks for a load balancer that could be ours.
func wantsLB(svc *corev1.Service) bool {
	return svc != nil && svc.DeletionTimestamp == nil && svc.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		(svc.Spec.LoadBalancerClass == nil || *svc.Spec.LoadBalancerClass == manifest.Class)
}

// assigned reports whether a Service is the agent's to take. If it is not,
// although its owner may expect that, it also says why.
func assigned(svc *corev1.Service, defaultClass bool) (ours bool, whyNot string) {
	// The other controllers read their annotations letter for letter.
	lbType := svc.Annotations[typeKey]
	_, hasTargetType := svc.Annotations[targetTypeKey]
	adopt, asked := svc.Annotations[adoptKey]
	switch adopt = strings.ToLower(strings.TrimSpace(adopt)); {
	case svc.Spec.LoadBalancerClass != nil:
		return *svc.Spec.LoadBalancerClass == manifest.Class, ""
	case adopt == "false", !asked && !defaultClass:
		return false, ""
	case asked && adopt != "true":
		return false, fmt.Sprintf("%s is %q; write true or false", adoptKey, adopt)
	case controllerutil.ContainsFinalizer(svc, lbcFinalizer):
		return false, "aws-load-balancer-controller serves this Service, so lbaas leaves it alone"
	case lbType == "nlb-ip", lbType == "external" && hasTargetType:
		return false, fmt.Sprintf("%s: %s asks for an NLB from aws-load-balancer-controller, so lbaas leaves this Service alone; "+
			"to have lbaas serve it, create it with loadBalancerClass: %s", typeKey, lbType, manifest.Class)
	case contested(svc, defaultClass):
		return false, fmt.Sprintf("%s needs %s: external as well, which makes cloud-provider-aws let go of the Service", adoptKey, typeKey)
	}
	return true, ""
}

// contested reports whether cloud-provider-aws would serve a Service. With
// --default-class, that controller is off.
func contested(svc *corev1.Service, defaultClass bool) bool {
	return svc.Spec.LoadBalancerClass == nil && !defaultClass && svc.Annotations[typeKey] != "external"
}

// mayRetain leaves it to the server to read any value but false.
func mayRetain(svc *corev1.Service) bool {
	value, set := svc.Annotations[retainKey]
	return set && !strings.EqualFold(strings.TrimSpace(value), "false")
}

// claimOf maps a Service to its request.
func claimOf(svc *corev1.Service, cluster string) *lbaasv1.EnsureLBRequest {
	s := manifest.Service{
		Namespace:                svc.Namespace,
		Name:                     svc.Name,
		UID:                      string(svc.UID),
		Annotations:              svc.Annotations,
		LoadBalancerSourceRanges: svc.Spec.LoadBalancerSourceRanges,
		LoadBalancerIP:           svc.Spec.LoadBalancerIP,
		SessionAffinity:          string(svc.Spec.SessionAffinity),
		HealthCheckNodePort:      svc.Spec.HealthCheckNodePort,
	}
	for _, p := range svc.Spec.Ports {
		s.Ports = append(s.Ports, manifest.Port{Name: p.Name, Protocol: string(p.Protocol), Port: p.Port, NodePort: p.NodePort})
	}
	return s.Request(cluster)
}

func hasAddress(svc *corev1.Service) bool { return len(svc.Status.LoadBalancer.Ingress) > 0 }

// incumbentELB returns the name that cloud-provider-aws gives a Service's ELB.
func incumbentELB(svc *corev1.Service) string {
	name := "a" + strings.ReplaceAll(string(svc.UID), "-", "")
	return name[:min(len(name), 32)]
}

func adoptionOf(svc *corev1.Service) lbaasv1.Adoption {
	incumbents := func(ingress corev1.LoadBalancerIngress) bool {
		return strings.HasPrefix(strings.TrimPrefix(ingress.Hostname, "internal-"), incumbentELB(svc)+"-")
	}
	switch {
	case slices.ContainsFunc(svc.Status.LoadBalancer.Ingress, incumbents):
		return lbaasv1.Adoption_ADOPTION_REQUIRED
	case hasAddress(svc), controllerutil.ContainsFinalizer(svc, incumbentFinalizer):
		return lbaasv1.Adoption_ADOPTION_UNSPECIFIED
	}
	return lbaasv1.Adoption_ADOPTION_SKIPPED
}
