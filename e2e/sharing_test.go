package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func TestSharingJoinAndLeave(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, hostedZone)
		blue := s.shared("blue").with(annotations{"hostname": s.hostname("blue") + "," + s.hostname("both")})
		green := s.shared("green").with(annotations{"hostname": s.hostname("green") + "," + s.hostname("both")})
		s.ensure(blue)
		lb := s.ensure(green)
		rig.Check(t, rig.Same("owners", lb.GetOwnerCount(), 2))
		s.already(s.holds("ELB", lb.GetAwsName()))
		want := s.plain(s.bothClusters())
		want.Hostnames = []string{s.hostname("blue"), s.hostname("green"), s.hostname("both")}
		s.expect(lb, want)
		tags := fmt.Sprint(rig.Must(s.lbs.tags(s.ctx, lb.GetAwsName()))(t))

		s.restart()
		s.delete(blue)
		want.Instances, want.Hostnames = s.green, want.Hostnames[1:]
		s.expect(lb, want)

		s.delete(green)
		s.already(s.holds("ELB"))
		s.already(s.holds("record"))

		s.stop()
		if bytes.Contains(fmt.Append(s.log.Bytes(), tags, lb), []byte(s.secret)) {
			t.Error("the secret is in the log, a tag or a reply")
		}
	})
}

func TestSharingRefusesAJoinerThatDiffers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		lb := s.ensure(s.shared("blue"))
		s.refuse(s.shared("green").with(annotations{"aws-load-balancer-connection-draining-timeout": "90"}), codes.FailedPrecondition, "connectionDraining")
		s.expect(lb, s.plain(s.blue))
		rig.Check(t, rig.Same("owners", s.describe(web("blue")).GetOwnerCount(), 1))
	})
}

func TestSharingHoldsAChangeUntilAllAgree(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k, twoCertificates, editedTLS)
		old, renewed := s.certificates[0], s.certificates[1]
		lb := s.ensure(s.shared("blue").https(old))
		s.ensure(s.shared("green").https(old))

		s.withoutWrites(func() {
			s.ensureAs(lbaasv1.State_STATE_HELD, s.shared("blue").https(renewed))
			s.restart()
		})
		s.expect(lb, s.plain(s.bothClusters()).https(old))

		s.ensure(s.shared("green").https(renewed))
		s.expect(lb, s.plain(s.bothClusters()).https(renewed))
		rig.Check(t, rig.Same("blue's state", s.describe(web("blue")).GetState(), lbaasv1.State_STATE_READY))
	})
}

func TestSharingAppliesAHeldChangeWhenTheOthersLeave(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		lb := s.ensure(s.shared("blue"))
		s.ensure(s.shared("green"))
		s.ensureAs(lbaasv1.State_STATE_HELD, s.shared("green").from(officeRange))
		s.expect(lb, s.plain(s.bothClusters()))

		s.delete(web("blue"))
		want := s.plain(s.green)
		want.Ingress = ingress(officeRange, 80)
		s.expect(lb, want)
	})
}

func TestSharingRotatesTheSecretInPlace(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		rotated := s.secret + "-next"
		next := annotations{"load-balancer-secret": rotated}
		lb := s.ensure(s.shared("blue"))
		s.ensure(s.shared("green"))
		s.ensureAs(lbaasv1.State_STATE_HELD, web("blue").with(next))
		s.ensure(web("green").with(next))

		s.expect(lb, s.plain(s.bothClusters()))
		tag := rig.Must(s.server.DeriveShareTag(s.ctx, &lbaasv1.DeriveShareTagRequest{Secret: rotated}))(t)
		s.already(func() error {
			tags, err := s.lbs.tags(s.ctx, lb.GetAwsName())
			return errors.Join(err, rig.Same("share tag", tags[tag.GetKey()], tag.GetValue()))
		})

		latecomer := s.ensure(s.shared("blue").named("late"))
		s.already(s.holds("ELB", lb.GetAwsName(), latecomer.GetAwsName()))
	})
}
