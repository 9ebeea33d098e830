package rig

import (
	"crypto/sha256"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbaas-project/lbaas/clients/manifest"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	// Namespace holds every Service.
	Namespace = "shop"
	// TLSPort is the port that a Service's certificate is for.
	TLSPort = 443
)

// Service is a LoadBalancer Service, in terms that an end state can be checked against.
type Service struct {
	Cluster, Name string
	Ports         []manifest.Port
	Certificate   string
	Proxy         bool
	Ranges        []string
	ExtraGroup    string
	NLB           bool
	// The peer has neither of these.
	Hostname, Secret string
}

// Plain returns a cluster's nth Service, with one TCP port.
func Plain(cluster string, n int) Service {
	return Service{Cluster: cluster, Name: fmt.Sprint("web-", n), Ports: []manifest.Port{port("http", 80, 30000+2*n)}}
}

// Full adds a TLS port, PROXY protocol, two source ranges and an extra group.
func Full(cluster string, n int) Service {
	s := Plain(cluster, n)
	s.Ports = append(s.Ports, port("https", TLSPort, 30001+2*n))
	s.Certificate, s.Proxy, s.ExtraGroup = sandbox.Certificate, true, sandbox.OfficeGroup
	s.Ranges = []string{"192.0.2.0/24", "198.51.100.0/24"}
	return s
}

func port(name string, number, nodePort int) manifest.Port {
	return manifest.Port{Name: name, Protocol: "TCP", Port: int32(number), NodePort: int32(nodePort)}
}

// Key returns cluster/namespace/name.
func (s Service) Key() string { return s.Cluster + "/" + Namespace + "/" + s.Name }

func (s Service) uid() string {
	sum := sha256.Sum256([]byte(s.Key()))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (s Service) annotations() map[string]string {
	const prefix, aws = "service.beta.kubernetes.io/", "service.beta.kubernetes.io/aws-load-balancer-"
	all := map[string]string{
		prefix + "hostname":             s.Hostname,
		prefix + "load-balancer-secret": s.Secret,
		aws + "extra-security-groups":   s.ExtraGroup,
	}
	if s.Certificate != "" {
		all[aws+"ssl-cert"], all[aws+"ssl-ports"] = s.Certificate, fmt.Sprint(TLSPort)
	}
	if s.Proxy {
		all[aws+"proxy-protocol"] = "*"
	}
	if s.NLB {
		all[aws+"type"] = "nlb"
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// Object returns the Service as Kubernetes would hold it.
func (s Service) Object() *corev1.Service {
	svc := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: s.Name, UID: types.UID(s.uid()), Annotations: s.annotations()},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, SessionAffinity: corev1.ServiceAffinityNone, LoadBalancerSourceRanges: s.Ranges},
	}
	for _, p := range s.Ports {
		svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: p.Name, Protocol: corev1.Protocol(p.Protocol), Port: p.Port, NodePort: p.NodePort})
	}
	return svc
}

// Request returns what the agent sends for a Service that nothing else has served.
func (s Service) Request() *lbaasv1.EnsureLBRequest {
	svc := manifest.Service{Namespace: Namespace, Name: s.Name, UID: s.uid(), Annotations: s.annotations(), Ports: s.Ports, LoadBalancerSourceRanges: s.Ranges}
	req := svc.Request(s.Cluster)
	req.Adoption = lbaasv1.Adoption_ADOPTION_SKIPPED
	return req
}

// Deletion returns the request that drops the Service's claim.
func (s Service) Deletion() *lbaasv1.DeleteLBRequest {
	return &lbaasv1.DeleteLBRequest{Cluster: s.Cluster, Namespace: Namespace, Name: s.Name, Uid: s.uid()}
}

// NodeList returns the request that makes instances a cluster's nodes.
func NodeList(cluster string, instances []string) *lbaasv1.SetNodesRequest {
	req := &lbaasv1.SetNodesRequest{Cluster: cluster}
	for _, id := range instances {
		req.Nodes = append(req.Nodes, &lbaasv1.Node{InstanceId: id})
	}
	return req
}
