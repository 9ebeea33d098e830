package share

import (
	"fmt"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// inherit keeps each part of a listener that is still asked for as it was.
func inherit(h model.Inheritance, l model.Listener, nlb bool) model.Listener {
	if l.Protocol == h.Asked.Protocol && l.BackendProtocol == h.Asked.BackendProtocol {
		if h.Kept.Protocol.Secure() != l.Protocol.Secure() {
			l.Certificate = h.Kept.Certificate
		}
		l.Protocol, l.BackendProtocol = h.Kept.Protocol, h.Kept.BackendProtocol
	}
	if nlb && l.Proxy == h.Asked.Proxy {
		l.Proxy = h.Kept.Proxy
	}
	if l.HideClient == h.Asked.HideClient && !l.Protocol.Datagrams() {
		l.HideClient = h.Kept.HideClient
	}
	if !l.Protocol.Secure() {
		l.ExtraCertificates = ""
	} else if l.ExtraCertificates == "" && h.Asked.ExtraCertificates == "" {
		l.ExtraCertificates = model.ARNsOf(model.Without(h.Kept.ExtraCertificates.List(), []string{l.Certificate}))
	}
	return l
}

// wire returns what clients and nodes rely on in a listener. On an NLB that
// includes what cloud-provider-aws leaves to be set by hand.
func wire(l model.Listener, nlb bool) model.Listener {
	w := model.Listener{Port: l.Port, Protocol: l.Protocol, BackendProtocol: l.BackendProtocol}
	if nlb {
		w.Proxy, w.HideClient, w.ExtraCertificates = l.Proxy, l.HideClient, l.ExtraCertificates
	}
	return w
}

func describe(l model.Listener) string {
	text := fmt.Sprintf("%s to %s", l.Protocol, l.BackendProtocol)
	if l.Proxy {
		text += " with PROXY protocol"
	}
	if l.HideClient {
		text += " without client IP preservation"
	}
	if l.ExtraCertificates != "" {
		text += " with the extra certificates " + model.List(l.ExtraCertificates.List())
	}
	return text
}
