package e2e

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// These scenarios cover what only an NLB does.

func TestNLBCarriesTCPAndUDP(t *testing.T) {
	s := newScenario(t, nlb, traffic)
	c := web("blue").on(80, 53, 53, 514)
	c.Ports[2].Protocol, c.Ports[3].Protocol = "UDP", "UDP"
	lb := s.ensure(c)
	for _, port := range []int32{80, 53} {
		rig.Check(t, rig.Same("TCP's node port", rig.Must(s.visitor(lb, port, customer).Get(s.ctx))(t).Port, 30000+port))
	}
	for _, port := range []int32{53, 514} {
		if answer := rig.Must(rig.SendDatagram(s.ctx, s.sandbox, lb.GetAwsName(), port, customer))(t); answer.Port != 30000+port || answer.Client != customer {
			t.Errorf("a datagram from %s to port %d got %v", customer, port, answer)
		}
	}
	s.delete(c)
	s.eventually(s.holdsNothing)
}

func TestNLBChoosesACertificateByNameAndRefusesOldTLS(t *testing.T) {
	s := newScenario(t, nlb, traffic)
	shop, api := s.sandbox.AddCertificateFor("shop.example.com"), s.sandbox.AddCertificateFor("api.example.com")
	c := web("blue").on(443).with(annotations{"aws-load-balancer-ssl-cert": shop + "," + api})
	address, _ := s.sandbox.LocalAddress(s.ensure(c).GetAwsName(), 443)
	greet := func(name string, version uint16) (certificate string, _ error) {
		dialer := tls.Dialer{Config: &tls.Config{ServerName: name, RootCAs: s.sandbox.CertPool(), MinVersion: version, MaxVersion: version}}
		conn, err := dialer.DialContext(s.ctx, "tcp", address)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName, nil
	}
	rig.Check(t, rig.Same("shop's certificate", rig.Must(greet("shop.example.com", tls.VersionTLS12))(t), shop))
	rig.Check(t, rig.Same("api's certificate", rig.Must(greet("api.example.com", tls.VersionTLS13))(t), api))
	if _, err := greet("shop.example.com", tls.VersionTLS11); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("want TLS 1.1 refused, got %v", err)
	}

	s.ensure(c.with(annotations{"aws-load-balancer-ssl-cert": shop}))
	if certificate, err := greet("api.example.com", tls.VersionTLS13); err == nil {
		t.Errorf("%s still serves", certificate)
	}
}

func TestNodesSeeTheClientsAddressBehindAnNLB(t *testing.T) {
	s := newScenario(t, nlb, traffic)
	hidden := web("blue").with(annotations{"aws-load-balancer-target-group-attributes": "preserve_client_ip.enabled=false"})
	seen := func(c claim) rig.Reply { return rig.Must(s.visitor(s.ensure(c), 80, customer).Get(s.ctx))(t) }
	if r := seen(web("blue")); r.Client != customer || r.Via != sandbox.ViaConnection {
		t.Errorf("by default, want the client's address on the connection, got %v", r)
	}
	if r := seen(hidden); r.Client == customer {
		t.Errorf("without preservation, want the NLB's address, got %v", r)
	}
	if r := seen(hidden.with(annotations{"aws-load-balancer-proxy-protocol": "*"})); r.Client != customer || r.ProxyVersion != "2" {
		t.Errorf("want the client's address in a PROXY v2 header, got %v and version %q", r, r.ProxyVersion)
	}
}

func TestTrafficSurvivesANewNodePortOnAnNLB(t *testing.T) {
	s := newScenario(t, nlb, traffic)
	_, after := s.visitor(s.ensure(web("blue")), 80, customer).UnderLoad(s.ctx, t, func(*rig.Load) { s.ensure(web("blue").at(31000)) })
	for _, r := range after {
		rig.Check(t, rig.Same("node port", r.Port, 31000))
	}
}

func TestOwnersOfAnNLBKeepTheirOwnNodePorts(t *testing.T) {
	s := newScenario(t, nlb)
	s.ensure(s.shared("blue"))
	lb := rig.Must(nlbs{s.aws}.describe(s.ctx, s.ensure(s.shared("green").at(31000)).GetAwsName()))(t)
	var want []string
	for port, instances := range map[int32][]string{30080: s.blue, 31000: s.green} {
		for _, instance := range instances {
			want = append(want, fmt.Sprint(instance, ":", port))
		}
	}
	s.already(func() error {
		reply, err := s.aws.elbv2.DescribeTargetHealth(s.ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: groupOf(lb.listeners[0])})
		if err != nil {
			return err
		}
		var got []string
		for _, described := range reply.TargetHealthDescriptions {
			got = append(got, fmt.Sprint(*described.Target.Id, ":", *described.Target.Port))
		}
		return rig.Same("targets", got, want)
	})
}
