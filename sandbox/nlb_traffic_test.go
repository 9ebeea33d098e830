package sandbox_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/miekg/dns"

	"github.com/lbaas-project/lbaas/sandbox"
)

const (
	preserveKey = "preserve_client_ip.enabled"
	proxyV2Key  = "proxy_protocol_v2.enabled"
)

// stack is an NLB named web that takes the office to one blue node.
type stack struct {
	*account
	arn, group, front *string
}

func (a *account) stack(front v2types.ProtocolEnum, port int32, back v2types.ProtocolEnum, edits ...func(*nlbInput)) stack {
	s := stack{account: a, arn: a.nlb("web", edits...), group: a.targetGroup("web", back)}
	s.front = a.listener(s.arn, front, port, s.group)
	succeed(a.t, a.StartTraffic(), a.authorize(a.NodeGroup("blue"), fromGroup(a.OfficeGroup())), a.registerTargets(s.group, 31000, a.Nodes("blue")[0]))
	return s
}

func TestNLBsForwardAsWritten(t *testing.T) {
	const nlbItself = "10.0.0.4"
	for _, test := range []struct {
		front, back     v2types.ProtocolEnum
		port            int32
		preserve, proxy bool
		client, via     string
	}{
		{"TCP", "TCP", 80, true, false, office, sandbox.ViaConnection},
		{"TCP", "TCP_UDP", 80, true, false, office, sandbox.ViaConnection},
		{"TCP", "TCP", 80, false, false, nlbItself, sandbox.ViaConnection},
		{"TCP", "TCP", 80, false, true, office, sandbox.ViaProxy},
		{"TLS", "TCP", 443, true, false, office, sandbox.ViaConnection},
		{"TLS", "TLS", 443, true, true, office, sandbox.ViaProxy},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			s := newAccount(t).stack(test.front, test.port, test.back)
			succeed(t, s.setGroupAttribute(s.group, preserveKey, fmt.Sprint(test.preserve)), s.setGroupAttribute(s.group, proxyV2Key, fmt.Sprint(test.proxy)))
			got, err := s.get(office, test.port)
			succeed(t, err)
			equal(t, "answer", got, sandbox.Answer{Cluster: "blue", Instance: blue[0], Port: 31000, Client: test.client, Via: test.via, TLS: test.back == "TLS"})
		})
	}
}

func TestAnNLBSendsPROXYVersion2(t *testing.T) {
	s := newAccount(t).stack("TCP", 80, "TCP")
	succeed(t, s.setGroupAttribute(s.group, proxyV2Key, "true"))
	conn := s.connect()
	succeed(t, errOf(fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")))
	response, err := http.ReadResponse(conn.replies, nil)
	succeed(t, err)
	defer response.Body.Close()
	equal(t, "version", response.Header.Get(sandbox.ProxyVersionHeader), "2")
}

func TestUDP(t *testing.T) {
	s := newAccount(t).stack("TCP_UDP", 80, "TCP_UDP")
	const stranger = "198.51.100.1"
	udp := fromRanges(80, stranger+"/32", sandbox.InternetClient+"/32")
	udp.IpProtocol = new("udp")
	succeed(t, s.authorize(sandbox.OfficeGroup, udp))
	must := func(conn net.Conn, err error) net.Conn {
		succeed(t, err, conn.SetDeadline(time.Now().Add(patience)))
		t.Cleanup(func() { conn.Close() })
		succeed(t, errOf(conn.Write([]byte("hello"))))
		return conn
	}
	answer := func(conn net.Conn) sandbox.Answer {
		reply := make([]byte, 512)
		n, err := conn.Read(reply)
		succeed(t, err)
		got, err := sandbox.ParseAnswer(string(reply[:n]))
		succeed(t, err)
		return got
	}
	want := sandbox.Answer{Cluster: "blue", Instance: blue[0], Port: 31000, Client: sandbox.InternetClient, Via: sandbox.ViaConnection}
	dropped := must(sandbox.DialUDPFrom(ctx, office, s.address(80)))
	equal(t, "a plain client", answer(must(net.Dial("udp", s.address(80)))), want)
	equal(t, "TCP on the same port, by its own rules", []string{s.outcome(office), s.outcome(stranger)}, []string{"blue", "refused"})

	succeed(t, s.setGroupAttribute(s.group, proxyV2Key, "true"))
	want.Client, want.Via = stranger, sandbox.ViaProxy
	equal(t, "with PROXY", answer(must(sandbox.DialUDPFrom(ctx, stranger, s.address(80)))), want)

	// Datagrams are handled in order, so an answer to the office's first would be ahead of this one's.
	udp.IpRanges[0].CidrIp, udp.IpRanges = new(office+"/32"), udp.IpRanges[:1]
	succeed(t, s.authorize(sandbox.OfficeGroup, udp), errOf(dropped.Write(nil)))
	equal(t, "the office's first answer", answer(dropped).Via, sandbox.ViaProxy)

	succeed(t, s.modifyListener(elbv2.ModifyListenerInput{ListenerArn: s.front, Protocol: "UDP"}))
	equal(t, "TCP to a UDP listener", s.outcome(office), "refused")
}

func TestNLBTLSFollowsSNIAndPolicy(t *testing.T) {
	s := newAccount(t).stack("TLS", 443, "TCP")
	shop, apps := s.AddCertificateFor("Shop.apps.example.com"), s.AddCertificateFor("*.apps.example.com")
	succeed(t, s.addCertificate(s.front, apps), s.addCertificate(s.front, shop))
	shake := func(name string, newest uint16) string {
		conn, err := sandbox.DialFrom(ctx, office, s.address(443))
		succeed(t, err)
		secured := tls.Client(conn, &tls.Config{RootCAs: s.CertPool(), ServerName: name, MinVersion: tls.VersionTLS10, MaxVersion: newest})
		defer secured.Close()
		if secured.Handshake() != nil {
			return "refused"
		}
		state := secured.ConnectionState()
		return tls.VersionName(state.Version) + " " + state.PeerCertificates[0].Subject.CommonName
	}
	equal(t, "no name fits", shake("www.example.com", tls.VersionTLS13), "TLS 1.2 "+sandbox.Certificate)
	equal(t, "a wildcard fits", shake("blog.apps.example.com", tls.VersionTLS11), "TLS 1.1 "+apps)
	succeed(t, s.modifyListener(elbv2.ModifyListenerInput{ListenerArn: s.front, SslPolicy: new(tls13Policy)}))
	equal(t, "a name fits", shake("shop.apps.example.com", tls.VersionTLS13), "TLS 1.3 "+shop)
	equal(t, "an old client", shake("shop.apps.example.com", tls.VersionTLS11), "refused")
}

func TestNodesBehindAnNLBWithoutGroups(t *testing.T) {
	s := newAccount(t).stack("TCP", 80, "TCP", withoutGroups)
	const stranger = "198.51.100.1"
	is := func(what string, want ...string) {
		t.Helper()
		s.SettleHealth()
		equal(t, what, []string{s.targetHealth(s.group)[blue[0]+":31000"], s.outcome(office), s.outcome(stranger)}, want)
	}
	is("no rule", "unhealthy", "refused", "refused")
	succeed(t, s.authorize(sandbox.NodeGroup("blue"), fromRanges(31000, office+"/32")))
	is("a rule for the client, failing open", "unhealthy", "blue", "refused")
	succeed(t, s.authorize(sandbox.NodeGroup("blue"), fromRanges(31000, "10.0.0.0/24")))
	is("and one for the subnet", "healthy", "blue", "refused")
	succeed(t, s.setGroupAttribute(s.group, preserveKey, "false"))
	is("the client's address hidden", "healthy", "blue", "blue")
}

func TestNLBsSpreadOverHealthyTargetsOnTheirOwnPorts(t *testing.T) {
	s := newAccount(t).stack("TCP", 80, "TCP")
	succeed(t, s.registerTargets(s.group, 32000, blue[0], blue[1]))
	shares := func() map[string]int {
		s.SettleHealth()
		counts := map[string]int{}
		for range 12 {
			got, err := s.get(office, 80)
			succeed(t, err)
			counts[fmt.Sprint(got.Instance, ":", got.Port)]++
		}
		return counts
	}
	a1, a2, b := blue[0]+":31000", blue[0]+":32000", blue[1]+":32000"
	equal(t, "by zone", shares(), map[string]int{a1: 3, a2: 3, b: 6})
	succeed(t, s.setNLBAttribute(s.arn, "load_balancing.cross_zone.enabled", "true"))
	equal(t, "across zones", shares(), map[string]int{a1: 4, a2: 4, b: 4})
	s.SetInstanceHealthy(blue[0], false)
	equal(t, "one healthy", shares(), map[string]int{b: 12})
	s.SetInstanceHealthy(blue[1], false)
	equal(t, "none healthy", shares(), map[string]int{a1: 4, a2: 4, b: 4})
	succeed(t, s.setGroupAttribute(s.group, "stickiness.enabled", "true"))
	equal(t, "targets of a sticky client", len(shares()), 1)
}

func TestNLBConnectionsSurvive(t *testing.T) {
	s := newAccount(t).stack("TCP", 80, "TCP")
	conn := s.connect()
	succeed(t, conn.ask("/"), s.deregisterTargets(s.group, 31000, blue[0]), conn.ask("/"))
	equal(t, "a new client while draining", s.outcome(office), "refused")

	next := s.targetGroup("next", "TCP")
	succeed(t, s.authorize(sandbox.NodeGroup("green"), fromGroup(sandbox.OfficeGroup)), s.registerTargets(next, 31000, green[0]),
		s.modifyListener(elbv2.ModifyListenerInput{ListenerArn: s.front, DefaultActions: forwardTo(next)}), s.deleteTargetGroup(s.group), conn.ask("/"))
	equal(t, "a new client after the switch", s.outcome(office), "green")
}

func TestWhatEndsAnNLBConnection(t *testing.T) {
	for name, end := range map[string]func(stack){
		"deleting the listener": func(s stack) { succeed(s.t, s.deleteListener(s.front)) },
		"deleting the NLB":      func(s stack) { succeed(s.t, s.deleteNLB(s.arn)) },
		"stopping the node":     func(s stack) { s.SetInstanceState(blue[0], "stopped") },
		"turning unhealthy":     func(s stack) { s.SetInstanceHealthy(blue[0], false); s.SettleHealth() },
		"the end of draining, if asked for": func(s stack) {
			succeed(s.t, s.setGroupAttribute(s.group, "deregistration_delay.connection_termination.enabled", "true"),
				s.setGroupAttribute(s.group, "deregistration_delay.timeout_seconds", "1"), s.deregisterTargets(s.group, 31000, blue[0]))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newAccount(t).stack("TCP", 80, "TCP")
			conn := s.connect()
			succeed(t, conn.ask(sandbox.HoldPath))
			end(s)
			succeed(t, conn.awaitEnd())
		})
	}
}

func TestAnNLBWarmsUpAndKeepsItsAddress(t *testing.T) {
	dir := t.TempDir()
	a := openAccount(t, dir)
	a.SetWarmUp(time.Hour)
	a.stack("TCP", 80, "TCP")
	name, address := a.State().NLBs["web"].DNSName, a.address(80)
	equal(t, "provisioning", []string{a.outcome(office), a.dig("udp", name, dns.TypeA)}, []string{"refused", "NXDOMAIN"})
	a.SettleHealth()
	equal(t, "active", []string{a.outcome(office), a.dig("udp", name, dns.TypeA)}, []string{"blue", "NOERROR 127.0.0.1"})
	equal(t, "a UDP service", a.dig("udp", "_80._udp."+name, dns.TypeSRV), "NXDOMAIN")

	succeed(t, a.create(), a.Close())
	a = openAccount(t, dir)
	succeed(t, a.StartTraffic())
	again, _ := a.LocalAddress("net/web", 80)
	equal(t, "after a restart", again, address)
	equal(t, "the Classic ELB has its own", a.address(80) != address, true)
}

// behindShop counts the local addresses that a number of look-ups of shop.example.com lead to.
func (a *account) behindShop(queries int) map[string]int {
	a.SettleHealth()
	counts := map[string]int{}
	for range queries {
		equal(a.t, "address", a.dig("udp", "shop.example.com", dns.TypeA), "NOERROR 127.0.0.1")
		counts["127.0.0.1:"+strings.Fields(a.dig("udp", "_80._tcp.shop.example.com", dns.TypeSRV))[3]]++
	}
	return counts
}

func TestWeightedAliasesReplaceAnELBWithAnNLB(t *testing.T) {
	s := newAccount(t).stack("TCP", 80, "TCP")
	network := s.address(80)
	succeed(t, s.create(), s.register(blue[1]))
	classic := s.address(80)
	old, next := alias("shop.example.com", s.State().ELBs["web"].DNSName), s.aliasToNLB()
	old.AliasTarget.EvaluateTargetHealth = true
	weigh := func(forOld, forNext int64) {
		succeed(t, s.change(change("UPSERT", weighted(old, "old", forOld)), change("UPSERT", weighted(next, "next", forNext))))
	}
	weigh(150, 50)
	equal(t, "three to one", s.behindShop(8), map[string]int{classic: 6, network: 2})
	weigh(0, 0)
	equal(t, "all zero", s.behindShop(8), map[string]int{classic: 4, network: 4})
	weigh(0, 1)
	equal(t, "one zero", s.behindShop(8), map[string]int{network: 8})
	s.listener(s.arn, "TCP", 81, s.targetGroup("empty", "TCP"))
	equal(t, "an empty target group", s.behindShop(8), map[string]int{classic: 8})
	s.SetInstanceHealthy(blue[1], false)
	equal(t, "none healthy", s.behindShop(8), map[string]int{network: 8})
}

func TestLatencyAliasesFailOverAcrossScopes(t *testing.T) {
	near := newAccount(t).stack("TCP", 80, "TCP")
	far := near.sibling(otherAccount, "eu-west-1")
	far.stack("TLS", 80, "TCP")
	succeed(t, near.change(change("CREATE", nearTo(near.aliasToNLB(), "us", near.Region())), change("CREATE", nearTo(far.aliasToNLB(), "eu", far.Region()))))
	equal(t, "from here", near.behindShop(2), map[string]int{near.address(80): 2})
	equal(t, "from there", far.behindShop(2), map[string]int{far.address(80): 2})
	near.SetInstanceHealthy(blue[0], false)
	equal(t, "after a failure", near.behindShop(2), map[string]int{far.address(80): 2})
	near.SetInstanceHealthy(blue[0], true)
	equal(t, "after recovery", near.behindShop(2), map[string]int{near.address(80): 2})
	succeed(t, near.deleteNLB(near.arn))
	equal(t, "after a delete", near.behindShop(2), map[string]int{far.address(80): 2})

	conn, err := sandbox.DialFrom(ctx, office, far.address(80))
	succeed(t, err)
	secured := tls.Client(conn, &tls.Config{RootCAs: near.CertPool(), ServerName: "shop.example.com"})
	succeed(t, secured.Handshake(), secured.Close())
}

func TestALaterSiblingCarriesTrafficUntilTheFirstIsClosed(t *testing.T) {
	a := newAccount(t)
	succeed(t, a.StartTraffic())
	later := a.sibling(sandbox.Account, "us-west-2")
	later.AddRecord(later.AddZone("corp.example", true), sandbox.Record{Name: "wiki.corp.example", Type: "A", Values: []string{"10.0.0.9"}})
	equal(t, "a private name in each VPC", []string{later.dig("udp", "wiki.corp.example", dns.TypeA), a.dig("udp", "wiki.corp.example", dns.TypeA)},
		[]string{"NOERROR 10.0.0.9", "REFUSED"})
	later.stack("TCP", 80, "TCP")
	conn := later.connect()
	succeed(t, conn.ask(sandbox.HoldPath), a.Close(), conn.awaitEnd())
}
