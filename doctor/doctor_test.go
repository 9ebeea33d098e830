package doctor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lbaas-project/lbaas/doctor"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

const externalID = "an-external-id"

// patient is an account, and the way in which it is to be examined.
type patient struct {
	*sandbox.Sandbox
	doctor.Options
}

func (p *patient) refuse(action, code string) { p.Inject(sandbox.Fault{Action: action, Code: code}) }

// subnets edits the seeded public ones from the nth on.
func (p *patient) subnets(from int, edit func(*sandbox.Subnet)) {
	ids := p.PublicSubnets()[from:]
	p.Edit(func(s *sandbox.State) {
		for _, id := range ids {
			edit(s.Subnets[id])
		}
	})
}

// addLBs adds n of each kind, and as many target groups.
func (p *patient) addLBs(n int, vpc string) {
	p.Edit(func(s *sandbox.State) {
		for i := range n {
			name := fmt.Sprint("lb-", i)
			s.ELBs[name] = &sandbox.ELB{Name: name, VPC: vpc, DNSName: name + ".example.net"}
			s.NLBs[name] = &sandbox.NLB{Name: name, VPC: vpc}
			s.TargetGroups[name] = &sandbox.TargetGroup{Name: name, VPC: vpc}
		}
	})
}

func (p *patient) inAnotherAccount(givenID model.Secret) {
	other := p.AddScope("210987654321", "eu-west-1")
	p.Options.VPC, p.Options.Region = other.VPC(), other.Region()
	p.Access.Role = model.Role{ARN: other.AddRole("lbaas-scope", externalID), ExternalID: givenID}
	p.Access.DNSRole = model.Role{ARN: p.AddRole("lbaas-dns", "")}
}

func TestEachFaultIsFoundAndNothingIsWritten(t *testing.T) {
	const ok, warned, failed, unchecked = doctor.Passed, doctor.Warned, doctor.Failed, doctor.Unchecked
	for _, c := range []struct {
		name    string
		arrange func(*patient)
		verdict doctor.Verdict
		phrase  string // of the finding or its fix
	}{
		{"a sound account", func(*patient) {}, ok, "cluster blue has 3"},
		{"writes that cannot be tried", func(*patient) {}, unchecked, "all writes to Elastic Load Balancing and Route 53"},
		{"roles", func(p *patient) { p.inAnotherAccount(externalID) }, ok, "210987654321/eu-west-1"},
		{"a wrong external id", func(p *patient) { p.inAnotherAccount(externalID + "x") }, failed, "trust policy"},
		{"an unknown DNS role", func(p *patient) { p.Access.DNSRole.ARN = "arn:aws:iam::123456789012:role/none" }, failed, "could not be assumed"},
		{"bad credentials", func(p *patient) { p.refuse("GetCallerIdentity", "InvalidClientTokenId") }, failed, "AWS_PROFILE"},
		{"an unknown VPC", func(p *patient) { p.Options.VPC = "vpc-00000000" }, failed, "InvalidVpcID.NotFound"},

		{"no subnets", func(p *patient) { p.Options.VPC = p.AddVPC() }, failed, "the VPC has none for an internal"},
		{"no public subnets", func(p *patient) {
			p.subnets(0, func(s *sandbox.Subnet) { s.Public, s.Tags = false, nil })
		}, warned, "the VPC has none for an internet-facing"},
		{"untagged subnets", func(p *patient) { p.subnets(0, func(s *sandbox.Subnet) { s.Tags = nil }) }, warned, "each zone kubernetes.io/role/elb"},
		{"subnets that are all one cluster's", func(p *patient) {
			p.subnets(0, func(s *sandbox.Subnet) { s.Tags = map[string]string{"kubernetes.io/cluster/blue": "owned"} })
		}, warned, "cluster green: the VPC has none for an internet-facing"},
		{"no route", func(p *patient) { p.subnets(0, func(s *sandbox.Subnet) { s.Public = false }) }, warned, "no route to an internet gateway"},
		{"a full subnet", func(p *patient) { p.subnets(2, func(s *sandbox.Subnet) { s.FreeAddresses = 7 }) }, warned, "too few free addresses"},
		{"only full subnets", func(p *patient) { p.subnets(0, func(s *sandbox.Subnet) { s.FreeAddresses = 7 }) }, failed, "8 free addresses"},
		{"nodes in a zone with no subnet", func(p *patient) { p.subnets(2, func(s *sandbox.Subnet) { s.Tags = nil }) }, warned, sandbox.Nodes("green")[2]},
		{"one zone", func(p *patient) {
			p.Options.VPC = p.AddVPC()
			p.AddSubnet(sandbox.Subnet{VPC: p.Options.VPC})
		}, warned, "their only zone"},

		{"no nodes", func(p *patient) { p.Edit(func(s *sandbox.State) { clear(s.Instances) }) }, warned, "tag the nodes"},
		{"a node with no clear group", func(p *patient) {
			groups := []string{p.OfficeGroup(), p.AddGroup(sandbox.Group{Name: "other"})}
			p.AddInstance(sandbox.Instance{Groups: groups, Tags: map[string]string{"KubernetesCluster": "red\x1b[2J"}})
		}, failed, "kubernetes.io/cluster/red"},
		{"a full node group", func(p *patient) {
			id := p.NodeGroup("blue")
			p.Edit(func(s *sandbox.State) {
				for port := int32(1); len(s.Groups[id].Rules) < 60; port++ {
					s.Groups[id].Rules = append(s.Groups[id].Rules, sandbox.Rule{Protocol: "tcp", FromPort: port, ToPort: port, CIDR: "10.0.0.0/8"})
				}
			})
		}, warned, "has 60 rules"},

		{"a suffix", func(p *patient) { p.DNSSuffixes = []string{"shop." + sandbox.Zone} }, ok, sandbox.ZoneID},
		{"a suffix with no zone", func(p *patient) { p.DNSSuffixes = []string{"example.org"} }, failed, "no hosted zone"},
		{"a private suffix", func(p *patient) { p.DNSSuffixes = []string{"corp.test"}; p.AddZone("corp.test", true) }, warned, "only a private"},
		{"twin zones", func(p *patient) { p.DNSSuffixes = []string{sandbox.Zone}; p.AddZone(sandbox.Zone, false) }, failed, "both named"},
		{"no zones", func(p *patient) { p.Edit(func(s *sandbox.State) { clear(s.Zones) }) }, warned, "--dns-role"},
		{"records that are not needed", func(p *patient) { p.refuse("ListResourceRecordSets", "AccessDenied") }, warned, "iam-policy.json"},
		{"zones that are needed", func(p *patient) {
			p.DNSSuffixes = []string{sandbox.Zone}
			p.refuse("ListHostedZones", "AccessDenied")
		}, failed, "iam-policy.json"},

		{"few ELBs left", func(p *patient) { p.addLBs(16, sandbox.VPC) }, warned, "Classic Load Balancers per Region: 16 of 20"},
		{"another VPC has all ELBs", func(p *patient) { p.SetPageSize(7); p.addLBs(20, p.AddVPC()) }, failed, "20 of 20"},
		{"no NLB left", func(p *patient) { p.addLBs(2, sandbox.VPC); p.SetQuotas(sandbox.Quotas{NLBs: 2}) }, failed, "Network Load Balancers per Region: 2 of 2"},
		{"no target group left", func(p *patient) { p.addLBs(2, sandbox.VPC); p.SetQuotas(sandbox.Quotas{TargetGroups: 2}) }, failed, "Target Groups per Region: 2 of 2"},

		{"limits denied", func(p *patient) { p.refuse("DescribeAccountLimits", "AccessDenied") }, failed, "DescribeAccountLimits"},
		{"routes denied", func(p *patient) { p.refuse("DescribeRouteTables", "UnauthorizedOperation") }, failed, "DescribeRouteTables"},
		{"instances denied", func(p *patient) { p.refuse("DescribeInstances", "UnauthorizedOperation") }, failed, "DescribeInstances"},
		{"health denied", func(p *patient) { p.addLBs(1, sandbox.VPC); p.refuse("DescribeInstanceHealth", "AccessDenied") }, failed, "DescribeInstanceHealth"},
		{"listeners denied", func(p *patient) { p.addLBs(1, sandbox.VPC); p.refuse("DescribeListeners", "AccessDenied") }, failed, "DescribeListeners"},
		{"create denied", func(p *patient) { p.refuse("CreateSecurityGroup", "UnauthorizedOperation") }, failed, "refuses CreateSecurityGroup"},
		{"grant denied", func(p *patient) { p.refuse("AuthorizeSecurityGroupIngress", "UnauthorizedOperation") }, failed, sandbox.NodeGroup("blue")},
		{"revoke denied", func(p *patient) { p.refuse("RevokeSecurityGroupIngress", "UnauthorizedOperation") }, failed, sandbox.NodeGroup("green")},
		{"a dry run with no answer", func(p *patient) { p.refuse("CreateSecurityGroup", "InvalidParameterValue") }, unchecked, "InvalidParameterValue"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			aws, err := sandbox.New(sandbox.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer aws.Close()
			p := &patient{aws, doctor.Options{Options: cloud.Options{
				VPC: sandbox.VPC, Deployment: "lbaas", RateScale: 1e6, StandIn: &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: aws.Client()},
			}}}
			c.arrange(p)
			before := aws.State()
			report := doctor.Examine(t.Context(), p.Options)

			if !slices.ContainsFunc(report, func(f doctor.Finding) bool { return f.Verdict == c.verdict && strings.Contains(f.Text+f.Fix, c.phrase) }) {
				t.Errorf("no finding that is %s says %q", c.verdict, c.phrase)
			}
			if c.verdict != failed && report.Count(failed) > 0 || c.verdict == ok && report.Count(warned) > 0 {
				t.Errorf("a finding is worse than %s", c.verdict)
			}
			if slices.ContainsFunc(report, func(f doctor.Finding) bool { return (f.Fix == "") != (f.Verdict == ok) }) {
				t.Error("a finding lacks its fix")
			}
			if text := report.String(); strings.Contains(text, externalID) || strings.Contains(text, "\x1b") {
				t.Error("the report has the external id, or an escape")
			}
			for _, call := range aws.Calls() {
				if call.Write && call.Params.Get("DryRun") != "true" {
					t.Errorf("it called %s", call.Action)
				}
			}
			if diff := cmp.Diff(before, aws.State()); diff != "" {
				t.Errorf("the account has changed:\n%s", diff)
			}
			if t.Failed() {
				t.Log("\n", report)
			}
		})
	}
}
