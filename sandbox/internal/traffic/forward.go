package traffic

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
)

// splice copies both ways until the node has finished or the client has gone.
func splice(client net.Conn, node backend) {
	defer node.Close()
	go func() {
		if _, err := io.Copy(node, struct{ io.Reader }{client}); err != nil {
			node.Close()
		}
		_ = node.closeWrite() // a client that has finished sending may still be reading
	}()
	_, _ = io.Copy(client, node) // either side may hang up
}

// forwardRequest sends one request to the instance whose turn it is.
func (v visit) forwardRequest(w http.ResponseWriter, r *http.Request) {
	proxy := httputil.ReverseProxy{
		Rewrite: v.addForwardedHeaders,
		Transport: &http.Transport{
			DialContext:        func(context.Context, string, string) (net.Conn, error) { return v.dialNode() },
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
		ErrorLog: conns.Quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			status := http.StatusBadGateway
			if errors.Is(err, errNoInstance) {
				status = http.StatusServiceUnavailable
			}
			http.Error(w, "sandbox ELB: "+err.Error(), status)
		},
	}
	proxy.ServeHTTP(w, r)
}

func (v visit) addForwardedHeaders(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", "node" // dialNode adds TLS where the listener asks for it
	hops := append(r.In.Header.Values("X-Forwarded-For"), v.client.Addr().String())
	r.Out.Header.Set("X-Forwarded-For", strings.Join(hops, ", "))
	r.Out.Header.Set("X-Forwarded-Port", strconv.Itoa(int(v.door.port)))
	r.Out.Header.Set("X-Forwarded-Proto", "http")
	if r.In.TLS != nil {
		r.Out.Header.Set("X-Forwarded-Proto", "https")
	}
}
