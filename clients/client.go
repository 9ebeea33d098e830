// Package clients is the Go client of the lbaas API.
//
// A [Client] has every method of the gRPC service, and iterators for the two
// that return more than one reply. [Violations] and [Outcome] read the details
// of its errors.
package clients

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/credentials/local"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// maxReply has room for the lists that have no pages, such as that of all ELBs
// after a lost store, where gRPC's default stops at 4 MiB.
const maxReply = 128 << 20

// Client calls one lbaas server. It is safe for concurrent use.
type Client struct {
	lbaasv1.LBServiceClient
	conn *grpc.ClientConn
}

// An Option changes how [Dial] connects.
type Option func(*options)

type options struct {
	transport credentials.TransportCredentials
	dial      []grpc.DialOption
	token     bearer
	err       error
}

// WithPlaintext turns TLS off for any address. Whoever can read the network
// between client and server can then read the token and the secrets.
func WithPlaintext() Option {
	return func(o *options) { o.transport = insecure.NewCredentials() }
}

// WithTLS uses TLS for any address, loopback included. A nil config trusts the
// system's roots.
func WithTLS(config *tls.Config) Option {
	return func(o *options) { o.transport = credentials.NewTLS(config) }
}

// WithCAFile uses TLS for any address, and trusts only the authorities in a PEM file.
func WithCAFile(path string) Option {
	return func(o *options) {
		if o.transport, o.err = credentials.NewClientTLSFromFile(path, ""); o.err != nil {
			o.err = fmt.Errorf("reading the certificates in %s: %w", path, o.err)
		}
	}
}

// WithTokenSource has each call send the token that source then returns, in place
// of the one given to Dial. It is for tokens that rotate.
func WithTokenSource(source func() (string, error)) Option {
	return func(o *options) { o.token = source }
}

// WithDialOptions passes options, such as interceptors, on to gRPC.
func WithDialOptions(opts ...grpc.DialOption) Option {
	return func(o *options) { o.dial = append(o.dial, opts...) }
}

// Dial returns a client of the server at addr, a HOST:PORT, that sends token
// with every call. It speaks plaintext to loopback and TLS, with the system's
// roots, to anything else. The connection is made by the first call.
func Dial(addr, token string, opts ...Option) (*Client, error) {
	_, port, _ := net.SplitHostPort(addr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("server address %q is not HOST:PORT, such as 127.0.0.1:7070", addr)
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token must be one word of printable ASCII")
	}

	o := options{transport: credentials.NewTLS(nil)}
	if IsLoopback(addr) {
		// These check the connected peer, so a "localhost" that resolves to
		// another machine gets no token either.
		o = options{transport: local.NewCredentials(), dial: []grpc.DialOption{grpc.WithNoProxy()}}
	}
	o.token = func() (string, error) { return token, nil }
	for _, opt := range opts {
		if opt(&o); o.err != nil {
			return nil, o.err
		}
	}
	// passthrough leaves the name to net.Dial, so no host is taken for a scheme.
	conn, err := grpc.NewClient("passthrough:///"+addr, append([]grpc.DialOption{
		grpc.WithTransportCredentials(o.transport),
		grpc.WithPerRPCCredentials(o.token),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)),
	}, o.dial...)...)
	if err != nil {
		return nil, fmt.Errorf("server address %q: %w", addr, err)
	}
	return &Client{LBServiceClient: lbaasv1.NewLBServiceClient(conn), conn: conn}, nil
}

// Close ends the connection and the calls that are using it.
func (c *Client) Close() error { return c.conn.Close() }

// IsLoopback reports whether addr, a HOST:PORT, names this machine's loopback
// interface.
func IsLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

type bearer func() (string, error)

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := b()
	return map[string]string{"authorization": "Bearer " + token}, err
}

// RequireTransportSecurity is false because Dial has already chosen a
// transport that may carry the token.
func (bearer) RequireTransportSecurity() bool { return false }
