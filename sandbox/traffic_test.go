package sandbox_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	office = "203.0.113.7"
	// patience only keeps a failing test from hanging.
	patience = 30 * time.Second
)

// serving returns an account whose ELB web takes the office to one blue node.
func serving(t *testing.T, dir string, l types.Listener) *account {
	a := openAccount(t, dir)
	succeed(t, a.StartTraffic(), a.create(func(in *elb.CreateLoadBalancerInput) { in.Listeners = []types.Listener{l} }),
		a.authorize(sandbox.NodeGroup("blue"), fromGroup(sandbox.OfficeGroup)), a.register(blue[0]))
	return a
}

func (a *account) address(port int32) string {
	a.t.Helper()
	address, ok := a.LocalAddress("web", port)
	if !ok {
		a.t.Fatalf("port %d has no local address", port)
	}
	return address
}

// get makes one request to web, in TLS on port 443. With no from, it is a plain client.
func (a *account) get(from string, port int32, header ...string) (sandbox.Answer, error) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: a.CertPool()}, DisableKeepAlives: true}
	if from != "" {
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			return sandbox.DialFrom(ctx, from, address)
		}
	}
	scheme := cmp.Or(map[int32]string{443: "https"}[port], "http")
	request, err := http.NewRequest(http.MethodPost, scheme+"://"+a.address(port), strings.NewReader("hello"))
	succeed(a.t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := (&http.Client{Transport: transport, Timeout: patience}).Do(request)
	if err != nil {
		return sandbox.Answer{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return sandbox.Answer{}, errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	succeed(a.t, err)
	return sandbox.ParseAnswer(string(body))
}

// outcome is the cluster that answered on port 80, an HTTP status, or "refused".
func (a *account) outcome(from string) string {
	answer, err := a.get(from, 80)
	if netErr, ok := errors.AsType[net.Error](err); ok && !netErr.Timeout() {
		return "refused"
	}
	return cmp.Or(answer.Cluster, codeOf(err))
}

// session is a connection from the office to port 80 that stays open.
type session struct {
	net.Conn
	replies *bufio.Reader
}

func (a *account) connect() session {
	conn, err := sandbox.DialFrom(ctx, office, a.address(80))
	succeed(a.t, err)
	a.t.Cleanup(func() { conn.Close() })
	succeed(a.t, conn.SetDeadline(time.Now().Add(patience)))
	return session{conn, bufio.NewReader(conn)}
}

func (s session) ask(path string) error {
	_, err := fmt.Fprintf(s, "GET %s HTTP/1.1\r\nHost: web\r\n\r\n", path)
	return errors.Join(err, s.awaitAnswer())
}

func (s session) awaitAnswer() error {
	for {
		line, err := s.replies.ReadString('\n')
		if err != nil || strings.HasPrefix(line, "cluster=") {
			return err
		}
	}
}

// awaitEnd returns once the other side has ended the connection.
func (s session) awaitEnd() error {
	if _, err := io.Copy(io.Discard, s.replies); errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the connection stayed open")
	}
	return nil
}

func TestListenersForwardAsWritten(t *testing.T) {
	const elbItself = "10.0.0.4"
	for _, test := range []struct {
		front, back string
		port        int32
		proxy       bool
		client, via string
	}{
		{"TCP", "TCP", 80, false, elbItself, sandbox.ViaConnection},
		{"TCP", "TCP", 80, true, office, sandbox.ViaProxy},
		{"TCP", "SSL", 80, false, elbItself, sandbox.ViaConnection},
		{"SSL", "TCP", 443, true, office, sandbox.ViaProxy},
		{"SSL", "SSL", 443, true, office, sandbox.ViaProxy},
		{"HTTP", "HTTP", 80, false, office, sandbox.ViaForwardedFor},
		{"HTTPS", "HTTP", 443, true, office, sandbox.ViaForwardedFor},
		{"HTTPS", "HTTPS", 443, false, office, sandbox.ViaForwardedFor},
	} {
		t.Run(fmt.Sprintf("%s to %s, PROXY %t", test.front, test.back, test.proxy), func(t *testing.T) {
			a := serving(t, "", listener(test.front, test.port, test.back, 30000))
			if test.proxy {
				succeed(t, a.createProxyPolicy(), a.setBackendPolicies(30000, "proxy"))
			}
			got, err := a.get(office, test.port)
			succeed(t, err)
			equal(t, "answer", got, sandbox.Answer{
				Cluster: "blue", Instance: blue[0], Port: 30000, Client: test.client, Via: test.via, TLS: test.back == "SSL" || test.back == "HTTPS",
			})
		})
	}
}

func TestAForgedForwardedForIsNotBelieved(t *testing.T) {
	got, err := serving(t, "", listener("HTTP", 80, "HTTP", 30080)).get(office, 80, "X-Forwarded-For", "198.51.100.1")
	succeed(t, err)
	equal(t, "client", got.Client, office)
}

func TestATCPListenerPassesTLSThrough(t *testing.T) {
	got, err := serving(t, "", listener("TCP", 443, "TCP", 30443)).get(office, 443)
	succeed(t, err)
	equal(t, "TLS at the node", got.TLS, true)
}

func TestAClientThatHasFinishedSendingGetsItsAnswer(t *testing.T) {
	s := serving(t, "", listener("TCP", 80, "TCP", 30080)).connect()
	_, err := io.WriteString(s, "GET / HTTP/1.1\r\nHost: web\r\n\r\n")
	succeed(t, err, s.Conn.(*net.TCPConn).CloseWrite(), s.awaitAnswer(), s.awaitEnd())
}

func TestTLSFollowsCertificateAndPolicy(t *testing.T) {
	a := serving(t, "", listener("SSL", 443, "TCP", 30443))
	shake := func(name string, newest uint16) string {
		raw, err := sandbox.DialFrom(ctx, office, a.address(443))
		succeed(t, err)
		conn := tls.Client(raw, &tls.Config{RootCAs: a.CertPool(), ServerName: name, MinVersion: tls.VersionTLS10, MaxVersion: newest})
		defer conn.Close()
		if conn.Handshake() != nil {
			return "failed"
		}
		state := conn.ConnectionState()
		return tls.VersionName(state.Version) + " " + state.PeerCertificates[0].Subject.CommonName
	}
	equal(t, "an old client at first", shake("shop.example.com", tls.VersionTLS10), "TLS 1.0 "+sandbox.Certificate)
	succeed(t, a.setCertificate(443, sandbox.SecondCertificate), a.createTLSPolicy("modern", tls12), a.setListenerPolicies(443, "modern"))
	equal(t, "an old client later", shake("shop.example.com", tls.VersionTLS11), "failed")
	equal(t, "a new client", shake("example.com", tls.VersionTLS13), "TLS 1.2 "+sandbox.SecondCertificate)
	equal(t, "another name", shake("example.org", tls.VersionTLS13), "failed")
}

func TestGroupsAreEnforcedOnClients(t *testing.T) {
	a := serving(t, "", listener("HTTP", 80, "HTTP", 30080))
	outcomes := func() []string {
		return []string{a.outcome(office), a.outcome("198.51.100.1"), a.outcome("2001:db8::1"), a.outcome("")}
	}
	front := a.AddGroup(sandbox.Group{Rules: []sandbox.Rule{
		{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "127.0.0.1/32"},
		{Protocol: "tcp", FromPort: 81, ToPort: 90, CIDR: "0.0.0.0/0"},
		{Protocol: "udp", FromPort: 80, ToPort: 80, CIDR: "0.0.0.0/0"},
	}})
	succeed(t, a.applyGroups(front, sandbox.OfficeGroup))
	equal(t, "only the office's group admits", outcomes(), []string{"blue", "refused", "refused", "refused"})

	a.Edit(func(s *sandbox.State) {
		s.PrefixLists["pl-00000001"] = []string{"2001:db8::/32", sandbox.InternetClient + "/32"}
		s.Groups[front].Rules = []sandbox.Rule{{Protocol: "-1", PrefixList: "pl-00000001"}}
	})
	equal(t, "with a prefix list", outcomes(), []string{"blue", "refused", "blue", "blue"})

	succeed(t, a.authorize(front, fromRanges(80, "0.0.0.0/0")))
	a.Edit(func(s *sandbox.State) { s.ELBs["web"].Subnets = sandbox.PrivateSubnets() })
	equal(t, "in private subnets", outcomes(), []string{"refused", "refused", "refused", "refused"})
	a.Edit(func(s *sandbox.State) { s.ELBs["web"].Scheme = "internal" })
	equal(t, "internal", outcomes(), []string{"refused", "refused", "refused", "blue"})
}

func TestOnlyReachableHealthyNodesServe(t *testing.T) {
	nodes := sandbox.NodeGroup("blue")
	for name, test := range map[string]struct {
		spoil func(*account)
		http  string
	}{
		"no rule on the nodes": {func(a *account) { succeed(a.t, a.revoke(nodes, fromGroup(sandbox.OfficeGroup))) }, "503 Service Unavailable"},
		"a rule for the health port alone": {func(a *account) {
			succeed(a.t, a.revoke(nodes, fromGroup(sandbox.OfficeGroup)), a.authorize(nodes, fromRanges(80, "10.0.0.0/16")))
		}, "502 Bad Gateway"},
		"node port closed":      {func(a *account) { a.SetPortOpen(blue[0], 30080, false) }, "502 Bad Gateway"},
		"health port closed":    {func(a *account) { a.SetPortOpen(blue[0], 80, false) }, "503 Service Unavailable"},
		"unhealthy":             {func(a *account) { a.SetInstanceHealthy(blue[0], false) }, "503 Service Unavailable"},
		"stopped":               {func(a *account) { a.SetInstanceState(blue[0], "stopped") }, "503 Service Unavailable"},
		"no subnet in its zone": {func(a *account) { succeed(a.t, a.detach(sandbox.PublicSubnets()[0])) }, "503 Service Unavailable"},
		"HTTP check on a PROXY port": {func(a *account) {
			succeed(a.t, a.createProxyPolicy(), a.setBackendPolicies(30080, "proxy"), a.checkHealth("HTTP:30080/", 10))
		}, "503 Service Unavailable"},
	} {
		for protocol, want := range map[string]string{"HTTP": test.http, "TCP": "refused"} {
			t.Run(name+" over "+protocol, func(t *testing.T) {
				a := serving(t, "", listener(protocol, 80, protocol, 30080))
				equal(t, "before", a.outcome(office), "blue")
				test.spoil(a)
				a.SettleHealth()
				equal(t, "after", a.outcome(office), want)
			})
		}
	}
}

func TestTrafficIsSpreadByZoneUnlessCrossZoneIsOn(t *testing.T) {
	a := serving(t, "", listener("TCP", 80, "TCP", 30080))
	succeed(t, a.authorize(sandbox.NodeGroup("green"), fromGroup(sandbox.OfficeGroup)), a.register(blue[1], green[1]))
	shares := func() map[string]int {
		counts := map[string]int{}
		for range 12 {
			answer, err := a.get(office, 80)
			succeed(t, err)
			counts[answer.Instance]++
		}
		return counts
	}
	equal(t, "by zone", shares(), map[string]int{blue[0]: 6, blue[1]: 3, green[1]: 3})
	succeed(t, a.modify(types.LoadBalancerAttributes{CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{Enabled: true}}))
	equal(t, "across zones", shares(), map[string]int{blue[0]: 4, blue[1]: 4, green[1]: 4})
}

func (a *account) drainFor(seconds int32) error {
	return a.modify(types.LoadBalancerAttributes{ConnectionDraining: &types.ConnectionDraining{Enabled: true, Timeout: &seconds}})
}

func TestWhatEndsAConnection(t *testing.T) {
	for name, end := range map[string]func(*account){
		"deregistering":          func(a *account) { succeed(a.t, a.deregister(blue[0])) },
		"the end of draining":    func(a *account) { succeed(a.t, a.drainFor(1), a.deregister(blue[0])) },
		"re-creating a listener": func(a *account) { succeed(a.t, a.unlisten(80), a.listen(listener("TCP", 80, "TCP", 30080))) },
		"deleting the ELB":       func(a *account) { succeed(a.t, a.delete()) },
		"closing the sandbox":    func(a *account) { succeed(a.t, a.Close()) },
		"stopping the node":      func(a *account) { a.SetInstanceState(blue[0], "stopped") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sessions []session
			for _, protocol := range []string{"TCP", "HTTP"} {
				a := serving(t, "", listener(protocol, 80, protocol, 30080))
				s := a.connect()
				succeed(t, s.ask(sandbox.HoldPath))
				end(a)
				sessions = append(sessions, s)
			}
			succeed(t, sessions[0].awaitEnd(), sessions[1].awaitEnd())
		})
	}
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	t.Parallel()
	a := serving(t, "", listener("TCP", 80, "TCP", 30080))
	older := a.connect()
	succeed(t, older.ask("/"), a.modify(types.LoadBalancerAttributes{ConnectionSettings: &types.ConnectionSettings{IdleTimeout: aws.Int32(1)}}))
	succeed(t, a.connect().awaitEnd(), older.ask("/"))
}

func TestADrainingNodeKeepsItsConnectionsAndGetsNoMore(t *testing.T) {
	a := serving(t, "", listener("TCP", 80, "TCP", 30080))
	s := a.connect()
	succeed(t, s.ask("/"), a.drainFor(300), a.deregister(blue[0]), s.ask("/"))
	equal(t, "a new connection", a.outcome(office), "refused")
}

func TestNoRequestFailsThroughSafeChanges(t *testing.T) {
	a := serving(t, "", listener("HTTPS", 443, "HTTP", 30080))
	succeed(t, a.drainFor(300), a.authorize(sandbox.NodeGroup("green"), fromGroup(sandbox.OfficeGroup)))
	var clients sync.WaitGroup
	answered := make(chan error)
	for range 4 {
		clients.Go(func() {
			for range 20 {
				answered <- errOf(a.get(office, 443))
			}
		})
	}
	go func() { clients.Wait(); close(answered) }()

	serves, waits := blue[0], green[0]
	for err := range answered {
		equal(t, "errors", codeOf(errors.Join(err, a.register(waits), a.deregister(serves), a.setCertificate(443, a.AddCertificate()))), "")
		serves, waits = waits, serves
	}
}

func TestLocalAddressesLast(t *testing.T) {
	dir := t.TempDir()
	secure := listener("SSL", 443, "TCP", 30443)
	a := serving(t, dir, secure)
	address, nameServer := a.address(443), a.DNSAddress()
	authority, err := os.ReadFile(a.CAFile())
	succeed(t, err, a.unlisten(443))
	if _, ok := a.LocalAddress("web", 443); ok {
		t.Error("a deleted listener has an address")
	}
	succeed(t, a.listen(secure), a.Close())

	b := openAccount(t, dir)
	if _, ok := b.LocalAddress("web", 443); ok {
		t.Error("a listener has an address with traffic off")
	}
	succeed(t, b.StartTraffic(), errOf(b.get(office, 443)))
	again, err := os.ReadFile(b.CAFile())
	equal(t, "after a restart", []string{b.address(443), b.DNSAddress(), string(again)}, []string{address, nameServer, string(authority)})
	succeed(t, err, b.Close())

	squatter, err := net.Listen("tcp", address)
	succeed(t, err)
	defer squatter.Close()
	c := openAccount(t, dir)
	succeed(t, c.StartTraffic(), errOf(c.get(office, 443)))
}
