package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lbaas-project/lbaas/replica"
	"github.com/lbaas-project/lbaas/telemetry"
)

// forwardedHeader has the address of a follower's client.
const forwardedHeader = "lbaas-forwarded-for"

var (
	errNoLeader    = errors.New("no replica leads at the moment, or this one cannot reach etcd; try again")
	errLeaderEnded = errors.New("the leader has changed or gone, or this replica is stopping; try again")
)

// forwarder passes calls to the leader as bytes, without reading ahead. So the
// leader checks the caller's own token, and its limits hold here too.
type forwarder struct {
	replica   *replica.Replica
	address   func(replica.Address) string
	scheme    string
	transport *http.Transport
	refuse    func(http.ResponseWriter, *http.Request, error)
	amend     func(*http.Response) error
	log       *slog.Logger
	closing   context.Context // ends watches, which would otherwise hold up a shutdown
}

func (r *Relay) forwarder(closing context.Context, transport *http.Transport) *forwarder {
	transport.DisableCompression, transport.MaxIdleConnsPerHost, transport.IdleConnTimeout = true, 64, time.Minute
	f := &forwarder{replica: r.replica, scheme: "http", log: r.opts.Log, closing: closing, transport: transport}
	if r.opts.TLS != nil {
		f.scheme, f.transport.TLSClientConfig = "https", &tls.Config{RootCAs: r.roots, MinVersion: tls.VersionTLS12}
	}
	context.AfterFunc(closing, f.transport.CloseIdleConnections)
	return f
}

func (r *Relay) forwardREST(closing context.Context) http.Handler {
	f, gateway := r.forwarder(closing, &http.Transport{}), runtime.NewServeMux()
	f.address = func(a replica.Address) string { return a.HTTP }
	f.refuse = func(w http.ResponseWriter, req *http.Request, cause error) {
		runtime.HTTPError(req.Context(), gateway, newJSON(), w, req, status.Error(codes.Unavailable, cause.Error()))
	}
	return f
}

func (r *Relay) forwardGRPC(closing context.Context) http.Handler {
	f := r.forwarder(closing, &http.Transport{Protocols: onlyHTTP2(), HTTP2: http2Config()})
	f.address = func(a replica.Address) string { return a.GRPC }
	f.amend = moveStatusToTrailer
	f.refuse = func(w http.ResponseWriter, _ *http.Request, cause error) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(codes.Unavailable)))
		w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape(cause.Error()))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// The proxy aborts a reply that breaks off, which a gRPC client would take
		// for a bug, and not try again.
		defer func() {
			if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
				f.refuse(w, req, errLeaderEnded)
			} else if cause != nil {
				panic(cause)
			}
		}()
		f.ServeHTTP(w, req)
	})
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	leader, current := f.replica.Leader()
	// Two replicas can each take the other for the leader, for a moment.
	if leader == (replica.Address{}) || req.Header.Get(forwardedHeader) != "" {
		telemetry.Forwarded.WithLabelValues("no_leader").Inc()
		f.refuse(w, req, errNoLeader)
		return
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(current, cancel)() // a frozen leader would never answer
	defer context.AfterFunc(f.closing, cancel)()

	outcome := "ok"
	defer func() { telemetry.Forwarded.WithLabelValues(outcome).Inc() }()
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = f.scheme, f.address(leader)
			p.Out.URL.RawQuery = req.URL.RawQuery // the proxy drops what the leader would refuse
			p.Out.Header.Set(forwardedHeader, req.RemoteAddr)
		},
		Transport:      f.transport,
		FlushInterval:  -1,
		ModifyResponse: f.amend,
		ErrorLog:       slog.NewLogLogger(f.log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if outcome = "failed"; ctx.Err() != nil {
				f.refuse(w, req, errLeaderEnded)
			} else {
				f.refuse(w, req, fmt.Errorf("forwarding to the leader at %s: %w; try again", f.address(leader), err))
			}
		},
	}
	proxy.ServeHTTP(patientWriter{w}, req.WithContext(ctx))
}

// moveStatusToTrailer mends a gRPC reply that is all headers. The proxy sends
// those on without ending the stream, so a client then waits for a trailer.
func moveStatusToTrailer(reply *http.Response) error {
	if reply.Header.Get("Grpc-Status") == "" {
		return nil
	}
	reply.Trailer = http.Header{}
	for key, values := range reply.Header {
		if strings.HasPrefix(key, "Grpc-") || strings.EqualFold(key, idHeader) {
			reply.Trailer[key] = values
			delete(reply.Header, key)
		}
	}
	return nil
}

// forwardedPeer adds to a peer's address the client that it says it forwards for.
func forwardedPeer(peer, claimed string) string {
	if client, err := netip.ParseAddrPort(claimed); err == nil {
		return peer + " for " + netip.AddrPortFrom(client.Addr().WithZone(""), client.Port()).String()
	}
	return peer
}

func onlyHTTP2() *http.Protocols {
	var p http.Protocols
	p.SetHTTP2(true)
	p.SetUnencryptedHTTP2(true)
	return &p
}

func http2Config() *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams:      4096,
		MaxReceiveBufferPerStream: streamWindow,
		SendPingTimeout:           time.Minute,
		PingTimeout:               patience,
	}
}
