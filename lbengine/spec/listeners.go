package spec

import (
	"cmp"
	"slices"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// listeners returns a listener for each port that has a node port.
func (c *compiler) listeners(ports []port) []model.Listener {
	c.checkTypedListeners(ports)
	var listeners []model.Listener
	for i, p := range ports {
		if p.nodePort == 0 {
			continue
		}
		l := c.listener(p, c.annotated.Listeners[i])
		if j := slices.IndexFunc(listeners, func(other model.Listener) bool { return clash(l, other) }); j >= 0 && !c.nlb {
			c.item("ports[].nodePort", p.index).errorf(
				"ports %d and %d share node port %d but differ in PROXY or in TLS to the nodes, which AWS sets per node port; give each its own",
				listeners[j].Port, l.Port, l.NodePort)
		}
		listeners = append(listeners, l)
	}
	model.SortListeners(listeners)
	return listeners
}

func clash(a, b model.Listener) bool {
	return a.Clashes(b) || a.NodePort == b.NodePort && a.Proxy != b.Proxy
}

// checkTypedListeners makes sure that each of the request's own listeners
// belongs to one of its ports.
func (c *compiler) checkTypedListeners(ports []port) {
	typed := c.typed.GetListeners()
	if len(typed) > maxPorts {
		c.at("settings.listeners").errorf("has %d listeners, and at most %d are allowed; remove some", len(typed), maxPorts)
		return
	}
	for i, l := range typed {
		j := slices.IndexFunc(ports, func(p port) bool { return p.number == l.GetPort() })
		switch _, first := c.typedListener(l.GetPort()); {
		case j < 0:
			c.item("settings.listeners[].port", i).errorf("%d is not one of the request's ports; add it there, or remove the listener", l.GetPort())
		case first != i:
			c.item("settings.listeners[].port", i).errorf("port %d is listed twice; remove one", l.GetPort())
		case l.GetNodePort() != 0 && l.GetNodePort() != ports[j].nodePort:
			c.item("settings.listeners[].nodePort", i).errorf("disagrees with ports[%d].nodePort; give it only there", ports[j].index)
		}
	}
}

// typedListener returns the request's own listener for a port and its index,
// or nil and -1.
func (c *compiler) typedListener(port int32) (*lbaasv1.Listener, int) {
	for i, l := range c.typed.GetListeners() {
		if l.GetPort() == port {
			return l, i
		}
	}
	return nil, -1
}

func (c *compiler) listener(p port, annotated *lbaasv1.Listener) model.Listener {
	typed, i := c.typedListener(p.number)
	before := c.errors
	front := read(c.item("settings.listeners[].protocol", i), typed.GetProtocol(), protocol)
	back := agree(
		read(c.item(string(fieldBackendProtocol), i), typed.GetBackendProtocol(), protocol),
		read(c.annotation(fieldBackendProtocol), annotated.BackendProtocol, protocol))
	cert := agree(
		read(c.item(string(fieldCertificate), i), typed.GetCertificateArn(), certificate),
		read(c.annotation(fieldCertificate), annotated.CertificateArn, asIs)) // checked once for all ports
	proxy := agree(
		read(c.item(string(fieldProxyProtocol), i), optional(typed).ProxyProtocol, asIs),
		read(c.annotation(fieldProxyProtocol), annotated.ProxyProtocol, asIs))
	besideDefault := func(s setting[[]string]) setting[[]string] {
		s.value = model.Without(s.value, []string{cert.value})
		return s
	}
	extras := nlbOnly(c, agree(
		besideDefault(read(c.item(string(fieldExtraCertificates), i), typed.GetExtraCertificateArns(), certificates)),
		besideDefault(read(c.annotation(fieldExtraCertificates), annotated.ExtraCertificateArns, asIs))))
	preserve := nlbOnly(c, agree(
		read(c.item(string(fieldPreserveClient), i), optional(typed).PreserveClientIp, asIs),
		read(c.annotation(fieldPreserveClient), annotated.PreserveClientIp, asIs)))

	l := model.Listener{
		Port:              p.number,
		NodePort:          p.nodePort,
		Protocol:          cmp.Or(front.value, protocolFor(back.value.Web(), cert.given())),
		BackendProtocol:   cmp.Or(back.value, protocolFor(front.value.Web(), false)),
		Certificate:       cert.value,
		Proxy:             valueOr(proxy, false),
		ExtraCertificates: model.ARNsOf(extras.value),
		HideClient:        !valueOr(preserve, true),
	}
	if p.protocol.Datagrams() {
		l.Protocol, l.BackendProtocol = cmp.Or(front.value, p.protocol), cmp.Or(back.value, p.protocol)
	}
	misfit := func(speaks model.Protocol) bool {
		return speaks != p.protocol && (speaks.Datagrams() || p.protocol.Datagrams())
	}
	switch {
	case c.errors > before, p.protocol == model.UDP && !c.nlb: // the checks below would only repeat that error
	case misfit(l.Protocol) || misfit(l.BackendProtocol):
		c.item("settings.listeners[].protocol", i).errorf("port %d is %s in the request's ports, so it cannot pass %s on as %s; leave the protocols out",
			l.Port, p.protocol, l.Protocol, l.BackendProtocol)
	case c.nlb && (l.Protocol.Web() || l.BackendProtocol.Web() || l.BackendProtocol.Secure() && !l.Protocol.Secure()):
		c.item("settings.listeners[].protocol", i).errorf("an NLB cannot pass %s on as %s; use TCP to TCP, or SSL to TCP or SSL", l.Protocol, l.BackendProtocol)
	case p.protocol.Datagrams() && cert.given():
		cert.errorf("an NLB cannot terminate TLS on port %d, which carries UDP; name only the other ports in %s", l.Port, keySSLPorts)
	case p.protocol.Datagrams() && l.HideClient:
		preserve.errorf("an NLB always preserves the client's address on port %d, which carries UDP; remove this, or choose ports in settings.listeners", l.Port)
	case extras.given() && !cert.given():
		extras.errorf("needs a default certificate; set the listener's certificateArn")
	case l.Protocol.Web() != l.BackendProtocol.Web():
		front.errorf("an ELB cannot pass %s on as %s, which %s asks for; pair HTTP or HTTPS with each other, and TCP or SSL with each other",
			l.Protocol, l.BackendProtocol, back.origin)
	case l.Protocol.Secure() && !cert.given():
		front.errorf("%s needs a certificate; set the listener's certificateArn, or use TCP to pass TLS through to the nodes", l.Protocol)
	case !l.Protocol.Secure() && cert.given():
		front.errorf("%s would leave port %d in plaintext, though %s gives it a certificate; use %s, or keep the certificate off this port",
			l.Protocol, l.Port, cert.origin, protocolFor(l.Protocol.Web(), true))
	case l.Protocol.Web() && l.Proxy:
		proxy.warnf("PROXY is meant for TCP and SSL listeners, and port %d speaks %s, which passes the client's address in X-Forwarded-For",
			l.Port, l.Protocol)
	}
	return l
}

func protocol(at origin, p lbaasv1.Protocol) model.Protocol {
	if _, known := lbaasv1.Protocol_name[int32(p)]; !known {
		at.errorf("%d is not a protocol; use PROTOCOL_TCP, PROTOCOL_SSL, PROTOCOL_HTTP or PROTOCOL_HTTPS", p)
		return ""
	}
	return model.ProtocolOf(p)
}

func protocolFor(web, secure bool) model.Protocol {
	switch {
	case web && secure:
		return model.HTTPS
	case web:
		return model.HTTP
	case secure:
		return model.SSL
	}
	return model.TCP
}
