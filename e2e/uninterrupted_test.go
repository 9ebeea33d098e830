package e2e

import (
	"testing"
)

const customer = "198.51.100.7"

func TestTrafficSurvivesACertificateRotation(t *testing.T) {
	s := newScenario(t, traffic)
	lb := s.ensure(web("blue").https(s.certificates[0]))
	before, after := s.underLoad(s.visitor(lb, 443, customer), func(*load) { s.ensure(web("blue").https(s.certificates[1])) })
	check(t, same("certificates before", distinct(before, byCertificate), s.certificates[:1]))
	check(t, same("certificates after", distinct(after, byCertificate), s.certificates[1:]))
}

func TestTrafficSurvivesANewPort(t *testing.T) {
	s := newScenario(t, traffic)
	lb := s.ensure(web("blue"))
	s.underLoad(s.visitor(lb, 80, customer), func(*load) {
		// In front of the old port, so that the health check moves as well.
		s.ensure(web("blue").on(443, 80).with(annotations{"aws-load-balancer-ssl-cert": s.certificates[0], "aws-load-balancer-ssl-ports": "443"}))
	})
	check(t, same("the new port's node port", must(s.visitor(lb, 443, customer).get(s.ctx))(t).Port, 30443))
}

func TestTrafficSurvivesReplacingEveryNode(t *testing.T) {
	s := newScenario(t, traffic)
	// They have a group of their own, which must first come to admit the ELB.
	fresh := s.sandbox.AddInstances("replacements", 3)
	lb := s.ensure(web("blue"))
	before, after := s.underLoad(s.visitor(lb, 80, customer), func(*load) { s.setNodes("blue", fresh) })
	check(t, same("nodes before", distinct(before, byInstance), s.blue))
	check(t, same("nodes after", distinct(after, byInstance), fresh))
}

func TestTrafficSurvivesNewSourceRanges(t *testing.T) {
	s := newScenario(t, traffic)
	lb := s.ensure(web("blue").from("198.51.100.0/24"))
	neighbour := s.visitor(lb, 80, "198.51.100.200")
	must(neighbour.get(s.ctx))(t)
	// No rule is in both sets, so the order of granting and revoking matters.
	s.underLoad(s.visitor(lb, 80, customer), func(*load) { s.ensure(web("blue").from("198.51.100.0/25", officeRange)) })
	s.expectRefused(neighbour)
}

func TestTrafficSurvivesAClusterReplacement(t *testing.T) {
	s := newScenario(t, traffic)
	v := s.visitor(s.ensure(s.shared("blue")), 80, customer)
	before, after := s.underLoad(v, func(*load) { s.ensure(s.shared("green")) })
	check(t, same("nodes before green joins", distinct(before, byInstance), s.blue))
	check(t, same("nodes after green joins", distinct(after, byInstance), s.bothClusters()))

	_, after = s.underLoad(v, func(*load) { s.delete(web("blue")) })
	check(t, same("nodes after blue leaves", distinct(after, byInstance), s.green))
}

func TestTrafficSurvivesARestart(t *testing.T) {
	s := newScenario(t, traffic)
	v := s.visitor(s.ensure(web("blue")), 80, customer)
	for _, end := range []func(){s.stop, s.kill} {
		_, after := s.underLoad(v, func(l *load) {
			end()
			check(t, same("nodes with no server", distinct(l.next(), byInstance), s.blue))
			s.start(s.sweepOften())
			s.awaitSweeps()
		})
		check(t, same("nodes after", distinct(after, byInstance), s.blue))
	}
}
