package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"google.golang.org/grpc/codes"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

const officeRange = "203.0.113.0/24"

// newGroup makes another team's group, which admits officeRange on port 80.
func (s *scenario) newGroup(name string) string {
	s.t.Helper()
	id := *rig.Must(s.aws.ec2.CreateSecurityGroup(s.ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &s.vpc, GroupName: new(s.deployment + "-" + name), Description: new("made by the tests of lbaas"),
	}))(s.t).GroupId
	s.already(func() error { return s.admit(id, officeRange, 80) })
	s.already(s.untouched(id))
	return id
}

func (s *scenario) admit(group, source string, port int32) error {
	return errOf(s.aws.ec2.AuthorizeSecurityGroupIngress(s.ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: &group, IpPermissions: []ec2types.IpPermission{tcpRule(source, port)},
	}))
}

func tcpRule(source string, port int32) ec2types.IpPermission {
	return ec2types.IpPermission{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []ec2types.IpRange{{CidrIp: &source}}}
}

// untouched returns a check that a group is as newGroup made it.
func (s *scenario) untouched(group string) func() error {
	return func() error {
		groups, err := s.aws.groups(s.ctx)
		return errors.Join(err, rig.Same("rules", rulesOf(groups[group]), []string{"tcp 80-80 from " + officeRange}), rig.Same("tags", len(groups[group].Tags), 0))
	}
}

func TestManyLBsAddOneNodeRule(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		for i := range 3 {
			c := web("blue").named(fmt.Sprint("web-", i))
			c.InstanceIds = s.blue[:1]
			s.expect(s.ensure(c), s.plain(s.blue[:1]))
		}
		s.already(s.holds("node rule", s.aws.groupsOf[s.blue[0]]...))
	})
}

func TestFourExtraGroupsLeaveNodesReachable(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		extra := []string{s.newGroup("a"), s.newGroup("b"), s.newGroup("c"), s.newGroup("d")}
		lb := s.ensure(web("blue").with(annotations{"aws-load-balancer-extra-security-groups": strings.Join(extra, ",")}))
		want := s.plain(s.blue)
		want.Groups = append([]string{"front"}, extra...)
		s.expect(lb, want)

		s.ensure(web("blue"))
		s.expect(lb, s.plain(s.blue))
	})
}

func TestOneGroupForAllELBsOutlivesThem(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := newScenario(t, k)
		common, extra := s.newGroup("common"), s.newGroup("extra")
		s.restart("--elb-security-group", common)

		c := web("blue").with(annotations{"aws-load-balancer-extra-security-groups": extra})
		want := s.plain(s.blue)
		want.Groups, want.Ingress = []string{common, extra, "backend"}, nil
		s.expect(s.ensure(c), want)
		s.refuse(c.from("198.51.100.0/24"), codes.FailedPrecondition, common)

		s.delete(c)
		s.eventually(s.holds("group", common, extra))
		s.already(s.untouched(common))
		s.already(s.untouched(extra))
	})
}
