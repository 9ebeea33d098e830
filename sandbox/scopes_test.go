package sandbox_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/lbaas-project/lbaas/sandbox"
)

const otherAccount = "210987654321"

func (a *account) configIn(region string) aws.Config {
	cfg := config(nowhere)
	cfg.Region, cfg.HTTPClient = region, a.Client()
	return cfg
}

// sibling adds a scope, and reaches it through a role if it is in another account.
func (a *account) sibling(id, region string) *account {
	sb, cfg := a.AddScope(id, region), a.configIn(region)
	if id != sandbox.Account {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), sb.AddRole("lbaas", "")))
	}
	return connectTo(a.t, sb, cfg)
}

func TestRequestsReachTheScopeOfTheirCredential(t *testing.T) {
	a := newAccount(t)
	ids := map[string]bool{}
	scopes := []*account{a, a.sibling(sandbox.Account, "eu-west-1"), a.sibling(otherAccount, sandbox.Region), a.sibling(otherAccount, "us-west-2")}
	for _, s := range scopes {
		arn := s.nlb("web")
		s.listener(arn, "TLS", 443, s.targetGroup("web", "TCP"))
		equal(t, "region and account of the ARN", strings.Split(*arn, ":")[3:5], []string{s.Region(), s.Account()})
		equal(t, "and of a new certificate", strings.Split(s.AddCertificate(), ":")[3:5], []string{s.Region(), s.Account()})
		out, err := s.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{})
		succeed(t, err)
		equal(t, "VPC and owner", []string{*out.Vpcs[0].VpcId, *out.Vpcs[0].OwnerId}, []string{s.VPC(), s.Account()})
		equal(t, "a node's zone", s.State().Instances[s.Nodes("blue")[1]].Zone, s.Region()+"b")
		for _, id := range []string{s.VPC(), s.Nodes("blue")[0], s.NodeGroup("blue"), s.PrivateSubnets()[0], s.SecondCertificate(), s.AddElasticIP()} {
			ids[id] = true
		}
	}
	equal(t, "distinct ids", len(ids), 6*len(scopes))

	europe := scopes[1]
	a.ResetCalls()
	europe.ResetCalls()
	europe.Inject(sandbox.Fault{})
	equal(t, "the faulty scope", codeOf(errOf(europe.describeNLBs())), "InternalFailure")
	succeed(t, errOf(a.describeNLBs()))
	equal(t, "calls in each log", []int{len(a.Calls()), len(europe.Calls())}, []int{1, 1})

	err := errOf(connectTo(t, a.Sandbox, a.configIn("us-west-2")).describeNLBs())
	equal(t, "a region that only another account has", codeOf(err), "InvalidClientTokenId")
	equal(t, "the error names it", strings.Contains(err.Error(), `no region "us-west-2" in account `+sandbox.Account), true)
}

func TestAssumeRole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		role, cfg := a.AddScope(otherAccount, "eu-west-1").AddRole("lbaas", "shared"), a.configIn("eu-west-1")
		client := sts.NewFromConfig(cfg)
		assume := func(role string, externalID *string) (*sts.AssumeRoleOutput, error) {
			return client.AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: &role, RoleSessionName: new("test"), ExternalId: externalID})
		}
		equal(t, "unknown role", codeOf(errOf(assume(role+"2", new("shared")))), "AccessDenied")
		equal(t, "wrong external id", codeOf(errOf(assume(role, new("other")))), "AccessDenied")
		equal(t, "no external id", codeOf(errOf(assume(role, nil))), "AccessDenied")
		out, err := assume(role, new("shared"))
		succeed(t, err)

		keys := out.Credentials
		cfg.Credentials = credentials.NewStaticCredentialsProvider(*keys.AccessKeyId, *keys.SecretAccessKey, *keys.SessionToken)
		who, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
		succeed(t, err)
		equal(t, "caller", []string{*who.Account, *who.Arn}, []string{otherAccount, "arn:aws:sts::210987654321:assumed-role/lbaas/test"})
		equal(t, "life", time.Until(*keys.Expiration), time.Hour)
		time.Sleep(time.Hour)
		equal(t, "expired", codeOf(errOf(sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil))), "ExpiredToken")
		equal(t, "expired at EC2", codeOf(errOf(ec2.NewFromConfig(cfg).DescribeVpcs(ctx, nil))), "RequestExpired")
	})
}

func TestRoute53IsPerAccount(t *testing.T) {
	a := newAccount(t)
	europe, other := a.sibling(sandbox.Account, "eu-west-1"), a.sibling(otherAccount, "us-west-2")
	zones := func(s *account) int {
		out, err := s.r53.ListHostedZones(ctx, nil)
		succeed(t, err)
		return len(out.HostedZones)
	}
	equal(t, "zones at first", []int{zones(a), zones(europe), zones(other)}, []int{1, 1, 0})
	private := europe.AddZone("corp.example", true)
	a.AttachZone(private, other.VPC())
	other.AddZone("example.org", false)
	equal(t, "zones", []int{zones(a), zones(europe), zones(other)}, []int{2, 2, 1})
	out, err := a.r53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &private})
	succeed(t, err)
	regions := map[string]r53types.VPCRegion{}
	for _, vpc := range out.VPCs {
		regions[*vpc.VPCId] = vpc.VPCRegion
	}
	equal(t, "VPCs", regions, map[string]r53types.VPCRegion{europe.VPC(): "eu-west-1", other.VPC(): "us-west-2"})

	other.nlb("web")
	set := other.aliasToNLB()
	equal(t, "another account's zone", codeOf(other.change(change("CREATE", set))), "NoSuchHostedZone")
	equal(t, "the NLB's zone", *set.AliasTarget.HostedZoneId, "Z18D5FSROUN65G")
	succeed(t, europe.change(change("CREATE", set)))
	for _, wrong := range []string{other.ELBZoneID(), a.NLBZoneID()} {
		set.AliasTarget.HostedZoneId = &wrong
		equal(t, "zone "+wrong, codeOf(a.change(change("UPSERT", set))), "InvalidChangeBatch")
	}
}

// aliasToNLB returns shop.example.com as an alias, with target health, to the NLB named web.
func (a *account) aliasToNLB() *r53types.ResourceRecordSet {
	set := alias("shop.example.com.", a.State().NLBs["web"].DNSName+".")
	set.AliasTarget.HostedZoneId, set.AliasTarget.EvaluateTargetHealth = new(a.NLBZoneID()), true
	return set
}

func weighted(set *r53types.ResourceRecordSet, id string, weight int64) *r53types.ResourceRecordSet {
	c := *set
	c.SetIdentifier, c.Weight = &id, &weight
	return &c
}

func nearTo(set *r53types.ResourceRecordSet, id, region string) *r53types.ResourceRecordSet {
	c := *set
	c.SetIdentifier, c.Region = &id, r53types.ResourceRecordSetRegion(region)
	return &c
}

func TestRoutingPolicies(t *testing.T) {
	const refused = "InvalidChangeBatch"
	a := newAccount(t)
	a.nlb("web")
	simple := a.aliasToNLB()
	one, two := weighted(simple, "one", 1), weighted(simple, "two", 0)
	east, west := nearTo(simple, "east", "us-east-1"), nearTo(simple, "west", "us-west-2")
	listed := func() (sets []r53types.ResourceRecordSet) {
		in := &route53.ListResourceRecordSetsInput{HostedZoneId: new(sandbox.ZoneID), StartRecordName: simple.Name, MaxItems: aws.Int32(1)}
		for pages := route53.NewListResourceRecordSetsPaginator(a.r53, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			succeed(t, err)
			sets = append(sets, page.ResourceRecordSets...)
		}
		return sets
	}
	succeed(t, a.change(change("CREATE", simple)), a.change(change("DELETE", simple), change("CREATE", one), change("CREATE", two)))
	equal(t, "weighted sets", listed(), []r53types.ResourceRecordSet{*one, *two})
	succeed(t, a.change(change("DELETE", one), change("DELETE", two), change("CREATE", east), change("CREATE", west)))
	equal(t, "latency sets", listed(), []r53types.ResourceRecordSet{*east, *west})

	try := func(action r53types.ChangeAction, set *r53types.ResourceRecordSet) func() error {
		return func() error { return a.change(change(action, set)) }
	}
	a.refuses(t, []refusal{
		{"simple beside latency", refused, try("UPSERT", simple)},
		{"weighted beside latency", refused, try("CREATE", one)},
		{"a second set for a region", refused, try("CREATE", nearTo(simple, "again", "us-east-1"))},
		{"delete with another region", refused, try("DELETE", nearTo(simple, "east", "eu-west-1"))},
		{"weight and region", "InvalidInput", try("UPSERT", weighted(east, "east", 1))},
		{"no such region", "InvalidInput", try("CREATE", nearTo(simple, "moon", "moon-1"))},
	})
}
