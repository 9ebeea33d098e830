package clients_test

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestOnlyLoopbackGetsPlaintextUnasked(t *testing.T) {
	// The first byte of a TLS handshake, and of HTTP/2's preface.
	const tls, plaintext = 0x16, 'P'
	for name, tt := range map[string]struct {
		addr string
		opts []clients.Option
		want byte
	}{
		"IPv4 loopback":       {"127.0.0.1:7070", nil, plaintext},
		"IPv6 loopback":       {"[::1]:7070", nil, plaintext},
		"localhost":           {"localhost:7070", nil, plaintext},
		"another address":     {"192.0.2.1:7070", nil, tls},
		"another name":        {"lbaas.invalid:7070", nil, tls},
		"loopback look-alike": {"127.0.0.1.invalid:7070", nil, tls},
		"plaintext by name":   {"lbaas.invalid:7070", []clients.Option{clients.WithPlaintext()}, plaintext},
		"TLS by name":         {"127.0.0.1:7070", []clients.Option{clients.WithTLS(nil)}, tls},
	} {
		t.Run(name, func(t *testing.T) {
			// The address is never dialled: every connection comes here.
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			here := grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
				return net.Dial("tcp", listener.Addr().String())
			})
			client, err := clients.Dial(tt.addr, "token", append(tt.opts, clients.WithDialOptions(here))...)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()

			var first [1]byte
			done := make(chan error, 1)
			go func() {
				conn, err := listener.Accept()
				if err == nil {
					_, err = io.ReadFull(conn, first[:])
					conn.Close()
				}
				done <- err
			}()
			if _, err := client.ListClusters(t.Context(), &lbaasv1.ListClustersRequest{}); err == nil {
				t.Error("a call succeeded with no server")
			}
			if err := <-done; err != nil || first[0] != tt.want {
				t.Errorf("first byte = %#x, %v; want %#x", first[0], err, tt.want)
			}
		})
	}
}

func TestDialRefusesWhatCannotWork(t *testing.T) {
	for _, tt := range []struct{ addr, token, want string }{
		{"127.0.0.1", "token", "not HOST:PORT"},
		{"http://127.0.0.1:7070", "token", "not HOST:PORT"},
		{"http://localhost", "token", "not HOST:PORT"},
		{"127.0.0.1:7070", "", "the token must be"},
		{"127.0.0.1:7070", "token\n", "the token must be"},
	} {
		if _, err := clients.Dial(tt.addr, tt.token); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("Dial(%q, %q) = %v, want %q", tt.addr, tt.token, err, tt.want)
		}
	}
}
