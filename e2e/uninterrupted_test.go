package e2e

import (
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

const customer = "198.51.100.7"

func TestTrafficSurvivesACertificateRotation(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		lb := s.ensure(web("blue").https(s.certificates[0]))
		before, after := s.visitor(lb, 443, customer).UnderLoad(s.ctx, t, func(*rig.Load) { s.ensure(web("blue").https(s.certificates[1])) })
		rig.Check(t, rig.Same("certificates before", rig.Distinct(before, rig.ByCertificate), s.certificates[:1]))
		rig.Check(t, rig.Same("certificates after", rig.Distinct(after, rig.ByCertificate), s.certificates[1:]))
	})
}

func TestTrafficSurvivesANewPort(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		lb := s.ensure(web("blue"))
		s.visitor(lb, 80, customer).UnderLoad(s.ctx, t, func(*rig.Load) {
			// In front of the old port, so that the health check moves as well.
			s.ensure(web("blue").on(443, 80).with(annotations{"aws-load-balancer-ssl-cert": s.certificates[0], "aws-load-balancer-ssl-ports": "443"}))
		})
		rig.Check(t, rig.Same("the new port's node port", rig.Must(s.visitor(lb, 443, customer).Get(s.ctx))(t).Port, 30443))
	})
}

func TestTrafficSurvivesReplacingEveryNode(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		// They have a group of their own, which must first come to admit the ELB.
		fresh := s.sandbox.AddInstances("replacements", 3)
		lb := s.ensure(web("blue"))
		before, after := s.visitor(lb, 80, customer).UnderLoad(s.ctx, t, func(*rig.Load) { s.setNodes("blue", fresh) })
		rig.Check(t, rig.Same("nodes before", rig.Distinct(before, rig.ByInstance), s.blue))
		rig.Check(t, rig.Same("nodes after", rig.Distinct(after, rig.ByInstance), fresh))
	})
}

func TestTrafficSurvivesNewSourceRanges(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		lb := s.ensure(web("blue").from("198.51.100.0/24"))
		neighbour := s.visitor(lb, 80, "198.51.100.200")
		rig.Must(neighbour.Get(s.ctx))(t)
		// No rule is in both sets, so the order of granting and revoking matters.
		s.visitor(lb, 80, customer).UnderLoad(s.ctx, t, func(*rig.Load) { s.ensure(web("blue").from("198.51.100.0/25", officeRange)) })
		s.expectRefused(neighbour)
	})
}

func TestTrafficSurvivesAClusterReplacement(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		greenPort := pick[int32](k, 30080, 31000) // only a Classic ELB needs the owners to agree
		v := s.visitor(s.ensure(s.shared("blue")), 80, customer)
		before, after := v.UnderLoad(s.ctx, t, func(*rig.Load) { s.ensure(s.shared("green").at(greenPort)) })
		rig.Check(t, rig.Same("nodes before green joins", rig.Distinct(before, rig.ByInstance), s.blue))
		rig.Check(t, rig.Same("nodes after green joins", rig.Distinct(after, rig.ByInstance), s.bothClusters()))
		for _, r := range after {
			rig.Check(t, rig.Same(r.Cluster+"'s node port", r.Port, map[string]int32{"blue": 30080, "green": greenPort}[r.Cluster]))
		}

		_, after = v.UnderLoad(s.ctx, t, func(*rig.Load) { s.delete(web("blue")) })
		rig.Check(t, rig.Same("nodes after blue leaves", rig.Distinct(after, rig.ByInstance), s.green))
	})
}

func TestTrafficSurvivesARestart(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, traffic)
		v := s.visitor(s.ensure(web("blue")), 80, customer)
		for _, end := range []func(){s.stop, s.kill} {
			_, after := v.UnderLoad(s.ctx, t, func(l *rig.Load) {
				end()
				rig.Check(t, rig.Same("nodes with no server", rig.Distinct(l.Next(), rig.ByInstance), s.blue))
				s.start(s.sweepOften())
				s.awaitSweeps()
			})
			rig.Check(t, rig.Same("nodes after", rig.Distinct(after, rig.ByInstance), s.blue))
		}
	})
}
