// Package node is the sample application behind every port of every instance.
// It takes a connection with or without a PROXY header and TLS, and tells each
// HTTP request and each datagram what it saw.
package node

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
)

// How a node can learn its client's address.
const (
	ViaConnection   = "connection"
	ViaProxy        = "PROXY"
	ViaForwardedFor = "X-Forwarded-For"
)

// HoldPath is the path whose response stays open until its connection is cut.
const HoldPath = "/hold"

// ProxyVersionHeader is the response header with the version of the PROXY
// header that the node got, if any.
const ProxyVersionHeader = "Proxy-Protocol-Version"

const answerFormat = "cluster=%s instance=%s port=%d client=%s via=%s tls=%t"

// Answer is what a node replies.
type Answer struct {
	Cluster  string
	Instance string
	Port     int32  // the node port
	Client   string // the client's IP address, as far as the node can tell
	Via      string // connection, PROXY or X-Forwarded-For
	TLS      bool   // whether the node itself was spoken to in TLS
}

func (a Answer) String() string {
	return fmt.Sprintf(answerFormat, a.Cluster, a.Instance, a.Port, a.Client, a.Via, a.TLS)
}

// Parse reads a node's reply.
func Parse(line string) (a Answer, err error) {
	if _, err := fmt.Sscanf(line, answerFormat, &a.Cluster, &a.Instance, &a.Port, &a.Client, &a.Via, &a.TLS); err != nil {
		return Answer{}, fmt.Errorf("%q is not a sample node's answer: %w", line, err)
	}
	return a, nil
}

// Serve answers on a connection. In a, Client is the connection's own source.
func Serve(conn net.Conn, a Answer, config *tls.Config) {
	a.Via = ViaConnection
	conn, source, version := conns.AcceptProxy(conn)
	if source.IsValid() {
		a.Client, a.Via = source.Addr().String(), ViaProxy
	}
	if conn, a.TLS = startsTLS(conn); a.TLS {
		conn = tls.Server(conn, config)
	}
	conns.ServeHTTP(conn, func(w http.ResponseWriter, r *http.Request) {
		if version != 0 {
			w.Header().Set(ProxyVersionHeader, fmt.Sprint(version))
		}
		a.reply(w, r)
	})
}

// Receive is Serve for one datagram.
func Receive(datagram []byte, a Answer) Answer {
	a.Via = ViaConnection
	if source := conns.StatedSource(datagram); source.IsValid() {
		a.Client, a.Via = source.Addr().String(), ViaProxy
	}
	return a
}

func (a Answer) reply(w http.ResponseWriter, r *http.Request) {
	// The pipe has no buffer, so hanging up on an unread body would fail its sender.
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return
	}
	// Only the last hop was written by the ELB; a client can forge the others.
	hops := strings.Fields(strings.ReplaceAll(r.Header.Get(ViaForwardedFor), ",", " "))
	if len(hops) > 0 && a.Via != ViaProxy {
		a.Client, a.Via = hops[len(hops)-1], ViaForwardedFor
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, a)
	if r.URL.Path == HoldPath && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func startsTLS(conn net.Conn) (net.Conn, bool) {
	const handshakeRecord = 22
	ahead := bufio.NewReader(conn)
	first, err := ahead.Peek(1)
	return peeked{conn, ahead}, err == nil && first[0] == handshakeRecord
}

type peeked struct {
	net.Conn
	ahead *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.ahead.Read(b) }
