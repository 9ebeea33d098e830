// Package nameserver answers DNS queries for the sandbox's zones and ELBs.
package nameserver

import (
	"errors"
	"fmt"
	"net"

	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Server serves UDP and TCP on one port of 127.0.0.1.
type Server struct {
	Port    int
	Address string
	servers []*dns.Server
}

// Start serves the current World, on the preferred port if that is free.
func Start(preferred int, current func() *world.World) (*Server, error) {
	tcp, udp, err := listen(preferred)
	if err != nil {
		return nil, fmt.Errorf("open a local port for DNS: %w", err)
	}
	s := &Server{Port: conns.Port(tcp), Address: tcp.Addr().String(), servers: []*dns.Server{{Listener: tcp}, {PacketConn: udp}}}
	for _, server := range s.servers {
		server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := answer(current(), query)
			if server.PacketConn != nil {
				reply.Truncate(dns.MinMsgSize)
			}
			_ = w.WriteMsg(reply) // a client that has left needs no reply
		})
		// Shutdown works only on a server that has started.
		outcome := make(chan error, 2)
		server.NotifyStartedFunc = func() { outcome <- nil }
		go func() { outcome <- server.ActivateAndServe() }()
		err = errors.Join(err, <-outcome)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// listen tries several ports, since one that is free for TCP may be taken for UDP.
func listen(port int) (tcp *net.TCPListener, udp net.PacketConn, err error) {
	for range 10 {
		if tcp, err = conns.Listen(port); err != nil {
			break
		}
		if udp, err = net.ListenPacket("udp4", tcp.Addr().String()); err == nil {
			break
		}
		tcp.Close()
		port = 0
	}
	return tcp, udp, err
}

// Close stops the server.
func (s *Server) Close() (err error) {
	for _, server := range s.servers {
		err = errors.Join(err, server.Shutdown())
	}
	return err
}
