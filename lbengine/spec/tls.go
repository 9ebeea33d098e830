package spec

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const maxARNLen = 2048

// tlsPolicies are the policies that AWS predefines for Classic ELBs.
var tlsPolicies = []string{
	model.DefaultTLSPolicy,
	"ELBSecurityPolicy-TLS-1-1-2017-01",
	"ELBSecurityPolicy-2016-08",
	"ELBSecurityPolicy-2015-05",
	"ELBSecurityPolicy-2015-03",
	"ELBSecurityPolicy-2015-02",
	"ELBSecurityPolicy-2014-10",
	"ELBSecurityPolicy-2014-01",
	"ELBSecurityPolicy-2011-08",
}

// nlbTLSPolicies are those for NLBs, but for the many with TLS 1.3.
var nlbTLSPolicies = []string{
	model.DefaultNLBTLSPolicy,
	"ELBSecurityPolicy-TLS13-1-3-2021-06",
	"ELBSecurityPolicy-FS-1-2-Res-2020-10",
	"ELBSecurityPolicy-FS-1-2-Res-2019-08",
	"ELBSecurityPolicy-FS-1-2-2019-08",
	"ELBSecurityPolicy-FS-1-1-2019-08",
	"ELBSecurityPolicy-FS-2018-06",
	"ELBSecurityPolicy-TLS-1-2-Ext-2018-06",
	"ELBSecurityPolicy-TLS-1-2-2017-01",
	"ELBSecurityPolicy-TLS-1-1-2017-01",
	"ELBSecurityPolicy-TLS-1-0-2015-04",
	"ELBSecurityPolicy-2016-08",
	"ELBSecurityPolicy-2015-05",
}

// certificates allows AWS's quota for an NLB, and the default one.
var certificates = set(26, certificate)

var (
	tls13Policy    = regexp.MustCompile(`^ELBSecurityPolicy-TLS13-1-[0-3](-[A-Z][A-Za-z0-9]*)*-20\d\d-\d\d$`)
	certificateARN = regexp.MustCompile(`^arn:aws[a-z-]*:(?:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+|iam::\d{12}:server-certificate/[!-9;-~]+)$`)
	placeholder    = regexp.MustCompile(`(?i)xxxx|[<>{}$]`)
)

func (c *compiler) tlsPolicy(listeners []model.Listener) string {
	policy := merge(c, fieldTLSPolicy, c.typed.GetTlsPolicy(), c.annotated.TlsPolicy, c.predefinedPolicy)
	if !model.HasTLS(listeners) {
		policy.warnUnused("no port has a certificate")
		return ""
	}
	return cmp.Or(policy.value, c.tlsPolicies()[0])
}

// tlsPolicies returns the default first.
func (c *compiler) tlsPolicies() []string {
	if c.nlb {
		return nlbTLSPolicies
	}
	return tlsPolicies
}

func (c *compiler) predefinedPolicy(at origin, name string) string {
	if name = strings.TrimSpace(name); name == "" || c.nlb && tls13Policy.MatchString(name) {
		return name
	}
	for _, policy := range c.tlsPolicies() {
		if strings.EqualFold(name, policy) {
			return policy
		}
	}
	at.errorf("%q is not a predefined policy for %s; use one of %s", clip(name), model.KindName(c.nlb), strings.Join(c.tlsPolicies(), ", "))
	return ""
}

func certificate(at origin, arn string) string {
	const form = "arn:aws:acm:REGION:ACCOUNT:certificate/ID or arn:aws:iam::ACCOUNT:server-certificate/NAME"
	arn = strings.TrimSpace(arn)
	blankID := strings.Contains(arn, ":certificate/xxxx") || strings.Contains(arn, ":certificate/XXXX")
	switch {
	case arn == "" || len(arn) <= maxARNLen && !blankID && certificateARN.MatchString(arn):
		return arn
	case strings.Count(arn, "arn:") > 1:
		at.errorf("%q lists several certificates, and a port of a Classic ELB has one; use one that covers all the names, or an NLB", clip(arn))
	case placeholder.MatchString(clip(arn)):
		at.errorf("%q looks like a placeholder; put your certificate's ARN in its place: %s", clip(arn), form)
	default:
		at.errorf("%q is not a certificate's ARN; write %s", clip(arn), form)
	}
	return ""
}
