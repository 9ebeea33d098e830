package rig

import (
	"context"
	"fmt"
	"net"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox"
)

// Resolve asks a sandbox's name server which load balancer is behind a hostname,
// and for the local address of its port 80. They all have one IP address, so it
// takes an SRV query to tell.
func Resolve(ctx context.Context, sb *sandbox.Sandbox, hostname string) (dnsName, address string, _ error) {
	reply, err := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion("_80._tcp."+dns.Fqdn(hostname), dns.TypeSRV), sb.DNSAddress())
	if err != nil {
		return "", "", err
	}
	if len(reply.Answer) != 1 {
		return "", "", fmt.Errorf("%s gives %s and %v", hostname, dns.RcodeToString[reply.Rcode], reply.Answer)
	}
	service := reply.Answer[0].(*dns.SRV)
	return service.Target, fmt.Sprint("127.0.0.1:", service.Port), nil
}

// VisitName returns a client of a hostname's port 80, which resolves it for each request.
func VisitName(sb *sandbox.Sandbox, hostname, from string) Visitor {
	return visit(sb, hostname, false, func(ctx context.Context, _, _ string) (net.Conn, error) {
		_, address, err := Resolve(ctx, sb, hostname)
		if err != nil {
			return nil, err
		}
		return sandbox.DialFrom(ctx, from, address)
	})
}
