package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const notAProtocol = "%q is not a protocol; write tcp, ssl, http or https"

// listenerAnnotations speak of all ports at once, and only together say what
// each listener is.
type listenerAnnotations struct {
	cert        string // as written, so that a bad ARN causes no further errors
	extraCerts  []string
	certBackend lbaasv1.Protocol
	certPorts   []string
	backend     string

	proxy, preserveClient *bool
}

func (a *annotated) readCertificate(at origin, arn string) {
	if a.nlb && strings.Count(arn, "arn:") > 1 {
		all := model.Without(model.Map(list(arn), strings.TrimSpace), []string{""})
		arn, a.listening.extraCerts, a.keys[fieldExtraCertificates] = all[0], read(at, all, certificates).value, at.name
	}
	certificate(at, arn)
	if a.listening.cert != "" && a.listening.cert != arn {
		at.errorf(disagrees, a.keys[fieldCertificate])
	}
	a.listening.cert = arn
}

// readCertARN reads [protocol=]ARN. An IAM certificate's name may hold "=".
func (a *annotated) readCertARN(at origin, value string) {
	name, arn, found := strings.Cut(value, "=")
	if !found || strings.HasPrefix(value, "arn:") {
		name, arn = "http", value
	}
	backend, arn := protocolNamed(name), strings.TrimSpace(arn)
	if backend == lbaasv1.Protocol_PROTOCOL_UNSPECIFIED || arn == "" {
		at.errorf("%q is not [protocol=]ARN; write the certificate's ARN, alone or after http=, https=, ssl= or tcp=", clip(value))
		return
	}
	a.listening.certBackend = backend
	a.readCertificate(at, arn)
}

func (a *annotated) readProxy(at origin, value string) {
	if value != "*" {
		at.errorf(`%q is not "*", the only value; remove the annotation to turn PROXY off, or choose ports in settings.listeners`, clip(value))
		return
	}
	a.listening.proxy = new(true)
}

// annotatedListeners returns what the annotations ask of each port.
func (c *compiler) annotatedListeners() []*lbaasv1.Listener {
	asked := c.annotated.listening
	getsCert := c.certificatePorts()
	backend := protocolNamed(asked.backend)
	var anySecure, cleartext bool
	listeners := model.Map(c.annotated.ports, func(p port) *lbaasv1.Listener {
		l := &lbaasv1.Listener{Port: p.number, BackendProtocol: backend, ProxyProtocol: asked.proxy, PreserveClientIp: asked.preserveClient}
		if getsCert(p) && p.protocol != model.UDP {
			l.CertificateArn, l.ExtraCertificateArns, l.BackendProtocol = asked.cert, asked.extraCerts, cmp.Or(backend, asked.certBackend)
			if c.nlb && asked.certBackend == lbaasv1.Protocol_PROTOCOL_HTTPS {
				l.BackendProtocol = lbaasv1.Protocol_PROTOCOL_SSL // no NLB ever read this key as cleartext
			}
		}
		typed, _ := c.typedListener(p.number)
		secure := l.CertificateArn != "" || strings.TrimSpace(typed.GetCertificateArn()) != ""
		// With no certificate the ELB passes the client's own TLS through.
		if !secure && model.ProtocolOf(backend).Secure() {
			l.BackendProtocol = lbaasv1.Protocol_PROTOCOL_TCP
		}
		// An NLB reads no HTTP, and a UDP port is UDP on both sides.
		if back := model.ProtocolOf(l.BackendProtocol); c.nlb && (back.Web() || p.protocol.Datagrams()) {
			l.BackendProtocol, cleartext = lbaasv1.Protocol_PROTOCOL_UNSPECIFIED, cleartext || back == model.HTTPS
		}
		anySecure = anySecure || secure
		return l
	})

	switch at := c.at(keyBackendProtocol); {
	case asked.backend == "":
		c.annotated.keys[fieldBackendProtocol] = keyCertARN
	case backend == lbaasv1.Protocol_PROTOCOL_UNSPECIFIED && anySecure:
		at.errorf(notAProtocol, clip(asked.backend))
	case backend == lbaasv1.Protocol_PROTOCOL_UNSPECIFIED:
		at.warnf("has no effect, as "+notAProtocol, clip(asked.backend))
	case cmp.Or(asked.certBackend, backend) != backend:
		at.errorf(disagrees, keyCertARN+", which asks for "+string(model.ProtocolOf(asked.certBackend)))
	}
	if cleartext {
		c.annotation(fieldBackendProtocol).warnf("an NLB takes https for tcp, and sends the nodes cleartext; write ssl to have it encrypt again")
	}
	return listeners
}

// certificatePorts returns the test for ports that get the annotated certificate.
func (c *compiler) certificatePorts() func(port) bool {
	asked, ports, at := c.annotated.listening, c.annotated.ports, c.at(keySSLPorts)
	if asked.cert == "" && asked.certPorts != nil {
		at.warnf("has no effect without a certificate; set %s", keySSLCert)
	}
	if asked.cert == "" || asked.certPorts == nil || ports == nil {
		return func(port) bool { return asked.cert != "" }
	}
	// Each port can be named twice: by its name and by its number.
	chosen := set(2*maxPorts+1, func(at origin, item string) string {
		if item != "*" && !slices.ContainsFunc(ports, func(p port) bool { return p.is(item) && p.protocol != model.UDP }) {
			at.errorf("%q matches no TCP port, which could leave one in plaintext; use the names or numbers of %s", clip(item), describe(ports))
			return ""
		}
		return item
	})(at, asked.certPorts)
	return func(p port) bool { return slices.Contains(chosen, "*") || slices.ContainsFunc(chosen, p.is) }
}

func describe(ports []port) string {
	return clip(strings.Join(model.Map(ports, func(p port) string {
		if p.names[0] == "" {
			return fmt.Sprint(p.number)
		}
		return fmt.Sprintf("%d %q", p.number, clip(p.names[0]))
	}), ", "))
}
