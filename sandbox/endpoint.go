package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"time"
)

// Client returns a client that reaches the sandbox in process, whatever the URL.
func (sb *Sandbox) Client() *http.Client { return &http.Client{Transport: inProcess{sb}} }

type inProcess struct{ sb *Sandbox }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	if lost := t.sb.serve(w, r); lost {
		return nil, fmt.Errorf("sandbox: the reply was lost: %w", io.ErrUnexpectedEOF)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	response := w.Result()
	response.Request = r
	return response, nil
}

// Listen serves the AWS APIs until Close, and returns their endpoint URL. Since
// the sandbox checks no credentials, addr must be a loopback address, such as
// 127.0.0.1:4566. If it is empty, a free port is chosen.
func (sb *Sandbox) Listen(addr string) (url string, err error) {
	host, port, err := net.SplitHostPort(cmp.Or(addr, "127.0.0.1:0"))
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, _ := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", fmt.Errorf("sandbox: cannot listen on %q: it checks no credentials, so give a loopback address and port, such as 127.0.0.1:0", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", fmt.Errorf("sandbox: %w", err)
	}
	server := &http.Server{Handler: sb, ReadHeaderTimeout: 10 * time.Second}
	sb.locked(func() { sb.closers = append(sb.closers, server) })
	go server.Serve(listener) //nolint:errcheck // it ends when Close closes the server
	return "http://" + listener.Addr().String(), nil
}
