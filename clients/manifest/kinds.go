package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// reader collects the objects and the faults of one manifest.
type reader struct {
	name string
	file File
	errs []error
}

func (r *reader) document(doc value) {
	if doc.node.Kind == yaml.SequenceNode {
		for _, item := range doc.list() {
			r.object(item.object(), "")
		}
		return
	}
	o := doc.object()
	kind := o.get("kind").text()
	if !isList(kind) {
		r.object(o, "")
		return
	}
	for _, item := range o.get("items").list() {
		// The API server leaves the kind off the items of a typed list.
		r.object(item.object(), strings.TrimSuffix(kind, "List"))
	}
	o.refuseUnknown("apiVersion", "metadata")
}

func isList(kind string) bool { return kind == "List" || kind == "ServiceList" }

func (r *reader) object(o object, impliedKind string) {
	if len(o.fields) == 0 {
		return
	}
	kind, version := cmp.Or(o.get("kind").text(), impliedKind), o.get("apiVersion").text()
	switch {
	case kind == "" && (version != "" || !o.get("spec").null()):
		o.get("kind").failf("is missing")
	case isList(kind):
		o.failf("is a list inside a list; move its items to the outer one")
	case !strings.EqualFold(kind, "Service") && version == "v1" && resembles(kind, "Service"):
		o.get("kind").failf("is %q; did you mean Service?", kind)
	case !strings.EqualFold(kind, "Service"):
		r.skip(o, kind, "")
	case strings.Contains(version, "/"):
		r.skip(o, kind, fmt.Sprintf("its apiVersion is %s, not v1", version))
	case !strings.EqualFold(version, "v1") && impliedKind == "":
		o.get("apiVersion").failf("must be v1 for a Service")
	default:
		r.service(o)
	}
}

func (r *reader) skip(o object, kind, reason string) {
	r.file.Skipped = append(r.file.Skipped, Skip{Position: o.position(), Kind: kind, Reason: reason})
}

func (r *reader) service(o object) {
	var s Service
	meta, spec := o.get("metadata").object(), o.get("spec").object()
	o.refuseUnknown("status")
	readMetadata(&s, meta)
	typ := spec.get("type").keyword("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
	class := spec.get("loadBalancerClass").text()
	readSpec(&s, spec)

	switch {
	case typ != "LoadBalancer":
		r.skip(o, "Service", fmt.Sprintf("%s has type %s, not LoadBalancer", s.Key(), typ))
	case class != "" && !strings.EqualFold(class, Class):
		r.skip(o, "Service", fmt.Sprintf("%s has loadBalancerClass %s, not %s", s.Key(), class, Class))
	case s.Name == "":
		meta.get("name").failf("is missing")
	default:
		r.file.Services = append(r.file.Services, Entry{Service: s, Position: o.position()})
	}
}

func readMetadata(s *Service, meta object) {
	s.Namespace = meta.get("namespace").text()
	s.Name = meta.get("name").text()
	s.UID = meta.get("uid").text()
	s.Annotations = map[string]string{}
	for key, v := range meta.get("annotations").object().all() {
		s.Annotations[key] = v.verbatim()
		if strings.HasPrefix(key, annotationPrefix) && strings.ContainsRune(s.Annotations[key], '\uFFFD') {
			v.failf("has bytes that are not UTF-8; save the file as UTF-8")
		}
	}
	checkLabels(meta.get("labels"))
	meta.refuseUnknown("creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers",
		"generateName", "generation", "managedFields", "ownerReferences", "resourceVersion", "selfLink", "clusterName")
}

func readSpec(s *Service, spec object) {
	for _, item := range spec.get("ports").list() {
		p := item.object()
		s.Ports = append(s.Ports, Port{
			Name:     p.get("name").text(),
			Protocol: p.get("protocol").text(),
			Port:     p.get("port").port(),
			NodePort: p.get("nodePort").port(),
		})
		p.refuseUnknown("appProtocol", "targetPort")
	}
	for _, item := range spec.get("loadBalancerSourceRanges").list() {
		s.LoadBalancerSourceRanges = append(s.LoadBalancerSourceRanges, item.text())
	}
	// A template that left its only range blank must not open the LB to all.
	if slices.Contains(s.LoadBalancerSourceRanges, "") {
		spec.get("loadBalancerSourceRanges").failf("has an item that is no range; fill it in or remove it")
	}
	s.LoadBalancerIP = spec.get("loadBalancerIP").text()
	s.SessionAffinity = spec.get("sessionAffinity").text()
	s.Local = spec.get("externalTrafficPolicy").keyword("Cluster", "Local") == "Local"
	s.HealthCheckNodePort = spec.get("healthCheckNodePort").port()
	s.NoNodePorts = spec.get("allocateLoadBalancerNodePorts").keyword("true", "false") == "false"
	checkLabels(spec.get("selector"))
	spec.refuseUnknown("clusterIP", "clusterIPs", "externalIPs", "externalName", "internalTrafficPolicy", "ipFamilies",
		"ipFamily", "ipFamilyPolicy", "publishNotReadyAddresses", "sessionAffinityConfig", "topologyKeys", "trafficDistribution")
}

// checkLabels reads labels that lbaas has no use for, because a line indented
// too far lands among them and would be lost.
func checkLabels(labels value) {
	for key, v := range labels.object().all() {
		if strings.HasPrefix(key, annotationPrefix) {
			v.failf("has no effect here; move it to metadata.annotations")
		} else if !v.null() && v.node.Kind != yaml.ScalarNode {
			v.failf("is not a label; check its indentation")
		}
	}
}
