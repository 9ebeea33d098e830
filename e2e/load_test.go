package e2e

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
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

// visitor is a client of one listener of a sandbox ELB.
type visitor struct {
	url    string
	client *http.Client
}

// reply is a sample node's answer, and the certificate that the ELB showed.
type reply struct {
	sandbox.Answer

	Certificate string
}

// visitor returns a client at the address from. It speaks TLS on port 443.
func (s *scenario) visitor(lb *lbaasv1.LB, port int32, from string) visitor {
	s.t.Helper()
	address, ok := s.sandbox.LocalAddress(lb.GetAwsName(), port)
	if !ok {
		s.t.Fatalf("%s has no listener on port %d", lb.GetAwsName(), port)
	}
	return s.visitorAt(address, port == 443, from)
}

func (s *scenario) visitorAt(address string, secure bool, from string) visitor {
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	return visitor{scheme + address, &http.Client{Transport: &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return sandbox.DialFrom(ctx, from, address) },
		TLSClientConfig: &tls.Config{RootCAs: s.sandbox.CertPool()},
		// On a reused connection, net/http would hide a failure by trying again.
		DisableKeepAlives: true,
	}}}
}

func (v visitor) get(ctx context.Context) (r reply, err error) {
	err = v.request(ctx, "/", func(got reply) { r = got })
	return r, err
}

// request passes on the reply as soon as it comes, and returns when the response ends.
func (v visitor) request(ctx context.Context, path string, answered func(reply)) error {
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
	var r reply
	if r.Answer, err = sandbox.ParseAnswer(line); err != nil {
		return fmt.Errorf("%s: %w", response.Status, err)
	}
	if response.TLS != nil {
		r.Certificate = response.TLS.PeerCertificates[0].Subject.CommonName
	}
	answered(r)
	return errOf(io.Copy(io.Discard, response.Body))
}

// round is enough requests to reach every node of both clusters.
const round = 12

// load is a visitor's steady stream of requests.
type load struct {
	mu       sync.Mutex
	progress sync.Cond
	replies  []reply // zero for a failed request
	failures []error
	ended    bool
}

func (l *load) run(ctx context.Context, v visitor) {
	pace := time.Tick(2 * time.Millisecond)
	for range pace {
		r, err := v.get(ctx)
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

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.replies)
}

// next returns the replies to a round of requests that all began after the call.
func (l *load) next() []reply {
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

// underLoad makes a change while a visitor sends requests and holds one more
// connection open. No request may fail, and the connection must last. The reply
// to each AWS write waits for a round of requests, so that even a state which
// would last a millisecond meets traffic.
func (s *scenario) underLoad(v visitor, change func(*load)) (before, after []reply) {
	s.t.Helper()
	ctx, stop := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	holding, cut := make(chan struct{}), make(chan error, 1)
	running.Go(func() { cut <- v.request(ctx, sandbox.HoldPath, func(reply) { close(holding) }) })
	select {
	case <-holding:
	case err := <-cut:
		s.t.Fatalf("no connection to hold: %v", err)
	}

	l := new(load)
	l.progress.L = &l.mu
	running.Go(func() { l.run(ctx, v) })
	s.sandbox.OnCall(func(call sandbox.Call) {
		if call.Write {
			l.next()
		}
	})

	before = l.next()
	began := l.count()
	change(l)
	ended := l.count()
	after = l.next()

	select {
	case err := <-cut:
		s.t.Errorf("the open connection ended: %v", err)
	default:
	}
	stop()
	running.Wait()
	s.t.Logf("requests: %d before, %d during and %d after the change; %d failed", began, ended-began, l.count()-ended, len(l.failures))
	if len(l.failures) > 0 {
		s.t.Errorf("the first failure: %v", l.failures[0])
	}
	if min(len(before), ended-began, len(after)) < round {
		s.t.Errorf("each part needs at least %d requests", round)
	}
	return before, after
}

// distinct returns the values that one field of the replies takes.
func distinct(replies []reply, field func(reply) string) (values []string) {
	for _, r := range replies {
		values = append(values, field(r))
	}
	return slices.Compact(sorted(values))
}

func byInstance(r reply) string    { return r.Instance }
func byCertificate(r reply) string { return r.Certificate }
