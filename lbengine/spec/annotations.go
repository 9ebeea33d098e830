package spec

import (
	"strconv"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// maxAnnotationBytes is what Kubernetes allows on one object.
const maxAnnotationBytes = 256 << 10

// annotated is what a request's annotations ask for. Only their syntax has
// been checked: the values are checked with those of the typed settings.
type annotated struct {
	*lbaasv1.Settings

	keys      map[field]string // the annotation that gave each field
	ports     []port
	nlb       bool
	listening listenerAnnotations
}

var annotationByKey = func() map[string]*annotation {
	byKey := make(map[string]*annotation, len(annotations))
	for i := range annotations {
		byKey[annotations[i].key] = &annotations[i]
	}
	return byKey
}()

// annotation returns the origin of what the annotations say about a field.
func (c *compiler) annotation(f field) origin { return c.at(c.annotated.keys[f]) }

// readAnnotations fills in c.annotated, with one listener for each port.
func (c *compiler) readAnnotations(ports []port) {
	c.annotated = annotated{
		Settings: &lbaasv1.Settings{
			HealthCheck:        &lbaasv1.HealthCheck{},
			ConnectionDraining: &lbaasv1.ConnectionDraining{},
			AccessLog:          &lbaasv1.AccessLog{},
			DnsRouting:         &lbaasv1.DNSRouting{},
		},
		keys:  map[field]string{},
		ports: ports,
		nlb:   c.nlb,
	}
	written := c.req.GetAnnotations()
	if size := sizeOf(written); size > maxAnnotationBytes {
		c.at("annotations").errorf("take %d bytes, and at most %d are allowed, as in Kubernetes; remove some", size, maxAnnotationBytes)
		written = nil
	}
	var others []string
	for _, key := range sortedKeys(written) {
		a, honoured := annotationByKey[key]
		if !honoured {
			others = append(others, key)
			continue
		}
		switch value := strings.TrimSpace(written[key]); {
		case a.parse == nil:
		case value != "":
			a.parse(&c.annotated, c.at(key), value)
			c.annotated.keys[a.field] = key
		case a.needsValue:
			c.at(key).errorf("is empty; give it a value, or remove the annotation")
		}
	}
	if written != nil {
		c.readAttributes()
	}
	c.annotated.Listeners = c.annotatedListeners()
	for _, key := range others {
		c.reportIgnored(key)
	}
}

func sizeOf(annotations map[string]string) (bytes int) {
	for key, value := range annotations {
		bytes += len(key) + len(value)
	}
	return bytes
}

func parseBool(value string) (b, ok bool) {
	switch keyword(value) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

func boolean(at origin, value string) *bool {
	b, ok := parseBool(value)
	if !ok {
		at.errorf("%q is not a boolean; write true or false", clip(value))
		return nil
	}
	return &b
}

func integer(at origin, value string) *int32 {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		at.errorf("%q is not a whole number in range; write digits alone, with no unit", clip(value))
		return nil
	}
	return new(int32(n))
}

// list splits at commas, and at the line breaks of a YAML block.
func list(value string) []string { return strings.Split(strings.ReplaceAll(value, "\n", ","), ",") }

// pairs reads a list of key=value, key= or key.
func pairs(at origin, value string) map[string]string {
	parsed := map[string]string{}
	warned := false
	for _, item := range list(value) {
		if strings.TrimSpace(item) == "" {
			continue
		}
		k, v, _ := strings.Cut(item, "=")
		k, v = strings.TrimSpace(k), strings.TrimSpace(v)
		if earlier, repeated := parsed[k]; repeated && earlier != v && !warned {
			at.warnf("has the key %q more than once; the last value counts", clip(k))
			warned = true
		}
		parsed[k] = v
	}
	return parsed
}

// protocolNamed returns PROTOCOL_UNSPECIFIED for all but tcp, ssl, http and https.
func protocolNamed(name string) lbaasv1.Protocol {
	if p := model.Protocol(strings.ToUpper(strings.TrimSpace(name))); !p.Datagrams() {
		return p.Proto()
	}
	return lbaasv1.Protocol_PROTOCOL_UNSPECIFIED
}

// readInternal takes unknown text for true, since a mistake the other way
// would put a private service on the internet.
func (a *annotated) readInternal(at origin, value string) {
	internal, ok := parseBool(value)
	if !ok && value != "0.0.0.0/0" {
		at.warnf("%q is not a boolean, and is taken for true; write true or false", clip(value))
	}
	a.setInternal(at, internal || !ok)
}

func (a *annotated) readScheme(at origin, value string) {
	switch scheme := keyword(value); scheme {
	case "internal", "internet-facing":
		a.setInternal(at, scheme == "internal")
	default:
		at.errorf("%q is not a scheme; write internal or internet-facing", clip(value))
	}
}

func (a *annotated) setInternal(at origin, internal bool) {
	if a.Internal != nil && *a.Internal != internal {
		at.errorf(disagrees, a.keys[fieldInternal])
	}
	a.Internal = &internal
}

func (a *annotated) readCheckProtocol(at origin, value string) {
	if a.HealthCheck.Protocol = protocolNamed(value); a.HealthCheck.Protocol == lbaasv1.Protocol_PROTOCOL_UNSPECIFIED {
		at.errorf(notAProtocol, clip(value))
	}
}

func (a *annotated) readCheckPort(at origin, value string) {
	named, isName := model.Find(a.ports, func(p port) bool { return p.isNamed(value) && p.nodePort != 0 })
	switch first := firstNodePort(a.ports); {
	case isName:
		a.HealthCheck.Port = &named.nodePort
	case keyword(value) != model.TrafficPort:
		a.HealthCheck.Port = integer(at, value)
	case a.nlb:
		a.HealthCheck.Port = new(int32(0))
	case first != 0:
		a.HealthCheck.Port = &first
	}
}
