package spec

import (
	"regexp"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

var (
	vpcID     = ec2ID("vpc-", "a VPC id")
	accountID = matching(`\d{12}`, "an account id; write its 12 digits")
	// A region becomes part of the hostnames that the server calls.
	region  = matching(`[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}`, "a region; write one such as eu-west-1")
	roleARN = matching(`arn:aws[a-z-]*:iam::\d{12}:role/[!-~]{1,576}`, "a role's ARN; write arn:aws:iam::ACCOUNT:role/NAME")

	externalID = regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`)
)

// VPC trims and checks a VPC's id, which may be left out.
func VPC(id string) (string, error) {
	var r report
	id = read(r.at("vpc"), keyword(id), vpcID).value
	return id, r.problems.Err()
}

func (r *report) scope(s *lbaasv1.Scope, a *lbaasv1.Access) (model.Scope, *model.Access) {
	scope := model.Scope{
		Account: read(r.at("scope.account"), keyword(s.GetAccount()), accountID).value,
		Region:  read(r.at("scope.region"), keyword(s.GetRegion()), region).value,
		VPC:     read(r.at("scope.vpc"), keyword(s.GetVpc()), vpcID).value,
	}
	if a == nil {
		return scope, nil
	}
	access := &model.Access{
		Role:    role(r.at("access.roleArn"), a.GetRoleArn(), r.at("access.externalId"), a.GetExternalId()),
		DNSRole: role(r.at("access.dnsRoleArn"), a.GetDnsRoleArn(), r.at("access.dnsExternalId"), a.GetDnsExternalId()),
	}
	if account := access.Role.Account(); scope.Account == "" {
		scope.Account = account
	} else if account != "" && account != scope.Account {
		r.at("scope.account").errorf(disagrees, "access.roleArn, which is in "+account)
	}
	return scope, access
}

func role(at origin, arn string, idAt origin, id string) model.Role {
	const longestID = 1224
	arn, id = strings.TrimSpace(arn), strings.TrimSpace(id)
	switch {
	case id == "":
	case arn == "":
		idAt.errorf("has no role to go with; set %s", at)
	case len(id) > longestID || !externalID.MatchString(id):
		idAt.errorf("is not an external id; use 2 to %d letters, digits and + = , . @ : / - _", longestID)
	}
	return model.Role{ARN: read(at, arn, roleARN).value, ExternalID: model.Secret(id)}
}

func matching(pattern, what string) parser[string, string] {
	form := regexp.MustCompile("^(?:" + pattern + ")$")
	return func(at origin, written string) string {
		if !form.MatchString(written) {
			at.errorf("%q is not %s", clip(written), what)
			return ""
		}
		return written
	}
}
