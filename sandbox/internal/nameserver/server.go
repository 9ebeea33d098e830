// Package nameserver answers DNS queries for the sandbox's zones and load
// balancers.
package nameserver

import (
	"errors"
	"fmt"
	"time"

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

// Start serves the current Worlds to a client in the VPC of home, on the
// preferred port if that is free.
func Start(preferred int, home world.Scope, worlds func() []*world.World) (*Server, error) {
	tcp, udp, err := conns.ListenBoth(preferred)
	if err != nil {
		return nil, fmt.Errorf("open a local port for DNS: %w", err)
	}
	s := &Server{Port: conns.Port(tcp), Address: tcp.Addr().String(), servers: []*dns.Server{{Listener: tcp}, {PacketConn: udp}}}
	turns := &rota{credit: map[string][]int64{}}
	for _, server := range s.servers {
		server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := resolver{home: home, worlds: worlds(), now: time.Now(), rota: turns}.answer(query)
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

// Close stops the server.
func (s *Server) Close() (err error) {
	for _, server := range s.servers {
		err = errors.Join(err, server.Shutdown())
	}
	return err
}
