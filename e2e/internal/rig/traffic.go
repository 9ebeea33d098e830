package rig

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/sandbox"
)

// Visitor is a client of one listener of a sandbox ELB.
type Visitor struct {
	sandbox *sandbox.Sandbox
	url     string
	client  *http.Client
}

// Reply is a sample node's answer, and the certificate that the load balancer showed.
type Reply struct {
	sandbox.Answer

	Certificate  string
	ProxyVersion string // of the PROXY header that the node got
}

// Visit returns a client, at the address from, of an ELB's listener. It speaks TLS on port 443.
func Visit(t testing.TB, sb *sandbox.Sandbox, elbName string, port int32, from string) Visitor {
	t.Helper()
	address, ok := sb.LocalAddress(elbName, port)
	if !ok {
		t.Fatalf("%s has no listener on port %d", elbName, port)
	}
	return visit(sb, address, port == 443, func(ctx context.Context, _, _ string) (net.Conn, error) { return sandbox.DialFrom(ctx, from, address) })
}

func visit(sb *sandbox.Sandbox, host string, secure bool, dial func(context.Context, string, string) (net.Conn, error)) Visitor {
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	return Visitor{sb, scheme + host, &http.Client{Transport: &http.Transport{
		DialContext:     dial,
		TLSClientConfig: &tls.Config{RootCAs: sb.CertPool()},
		// On a reused connection, net/http would hide a failure by trying again.
		DisableKeepAlives: true,
	}}}
}

// Get makes one request.
func (v Visitor) Get(ctx context.Context) (r Reply, err error) {
	err = v.request(ctx, "/", func(got Reply) { r = got })
	return r, err
}

// request passes on the reply as soon as it comes, and returns when the response ends.
func (v Visitor) request(ctx context.Context, path string, answered func(Reply)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.url+path, nil)
	if err != nil {
		return err
	}
	response, err := v.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	if err != nil {
		return err
	}
	r := Reply{ProxyVersion: response.Header.Get(sandbox.ProxyVersionHeader)}
	if r.Answer, err = sandbox.ParseAnswer(line); err != nil {
		return fmt.Errorf("%s: %w", response.Status, err)
	}
	if response.TLS != nil {
		r.Certificate = response.TLS.PeerCertificates[0].Subject.CommonName
	}
	answered(r)
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// round is enough requests to reach every node of both clusters.
const round = 12

// Load is a visitor's steady stream of requests.
type Load struct {
	mu       sync.Mutex
	progress sync.Cond
	replies  []Reply // zero for a failed request
	failures []error
	ended    bool
}

func (l *Load) run(ctx context.Context, v Visitor) {
	pace := time.Tick(2 * time.Millisecond)
	for range pace {
		r, err := v.Get(ctx)
		l.mu.Lock()
		if l.ended = ctx.Err() != nil; !l.ended {
			l.replies = append(l.replies, r)
			if err != nil {
				l.failures = append(l.failures, err)
			}
		}
		l.mu.Unlock()
		l.progress.Broadcast()
		if ctx.Err() != nil {
			return
		}
	}
}

func (l *Load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.replies)
}

// Next returns the replies to a round of requests that all began after the call.
func (l *Load) Next() []Reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := len(l.replies) + 1 // one may be under way
	for len(l.replies) < first+round {
		if l.ended {
			return nil
		}
		l.progress.Wait()
	}
	return slices.Clone(l.replies[first : first+round])
}

// UnderLoad makes a change while a visitor sends requests and holds one more
// connection open. No request may fail, and the connection must last. The reply
// to each AWS write waits for a round of requests, so that even a state which
// would last a millisecond meets traffic.
func (v Visitor) UnderLoad(ctx context.Context, t testing.TB, change func(*Load)) (before, after []Reply) {
	t.Helper()
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	holding, cut := make(chan struct{}), make(chan error, 1)
	running.Go(func() { cut <- v.request(ctx, sandbox.HoldPath, func(Reply) { close(holding) }) })
	select {
	case <-holding:
	case err := <-cut:
		t.Fatalf("no connection to hold: %v", err)
	}

	l := new(Load)
	l.progress.L = &l.mu
	running.Go(func() { l.run(ctx, v) })
	v.sandbox.OnCall(func(call sandbox.Call) {
		if call.Write {
			l.Next()
		}
	})

	before = l.Next()
	began := l.count()
	change(l)
	ended := l.count()
	after = l.Next()

	select {
	case err := <-cut:
		t.Errorf("the open connection ended: %v", err)
	default:
	}
	stop()
	running.Wait()
	t.Logf("requests: %d before, %d during and %d after the change; %d failed", began, ended-began, l.count()-ended, len(l.failures))
	if len(l.failures) > 0 {
		t.Errorf("the first failure: %v", l.failures[0])
	}
	if min(len(before), ended-began, len(after)) < round {
		t.Errorf("each part needs at least %d requests", round)
	}
	return before, after
}

// Distinct returns the values that one field of the replies takes.
func Distinct(replies []Reply, field func(Reply) string) (values []string) {
	for _, r := range replies {
		values = append(values, field(r))
	}
	return slices.Compact(Sorted(values))
}

// ByInstance is a field for Distinct.
func ByInstance(r Reply) string { return r.Instance }

// ByCertificate is a field for Distinct.
func ByCertificate(r Reply) string { return r.Certificate }
