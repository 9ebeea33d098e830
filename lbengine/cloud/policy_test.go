package cloud_test

import (
	"encoding/json"
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"
)

// onOurBehalf are the actions that AWS checks though lbaas never calls them. That
// ELB checks those of EC2 is as its own controller's policy and others' reports have it.
var onOurBehalf = map[string]string{
	"ec2:DescribeAccountAttributes": "CreateLoadBalancer looks at the account",
	"ec2:DescribeInternetGateways":  "CreateLoadBalancer looks for the gateway of an internet-facing one",
	"ec2:DescribeAddresses":         "CreateLoadBalancer and SetSubnets look up an NLB's Elastic IPs",
	"ec2:GetSecurityGroupsForVpc":   "CreateLoadBalancer and SetSecurityGroups look up an NLB's groups",
	"iam:CreateServiceLinkedRole":   "an account's first CreateLoadBalancer makes ELB's own role",
}

// unguarded is the one call that AWS allows to all.
const unguarded = "sts:GetCallerIdentity"

func TestPolicyHasExactlyTheActionsThatTheCodeNeeds(t *testing.T) {
	text, err := os.ReadFile("../../deploy/iam-policy.json")
	if err != nil {
		t.Fatal(err)
	}
	if size := len(strings.Join(strings.Fields(string(text)), "")); size > 10240 {
		t.Errorf("the policy has %d characters, more than IAM takes for a role", size)
	}
	var policy struct {
		Statement []struct{ Action json.RawMessage }
	}
	if err := json.Unmarshal(text, &policy); err != nil {
		t.Fatal(err)
	}
	allowed := []string{unguarded}
	for _, s := range policy.Statement {
		allowed = append(allowed, regexp.MustCompile(`[^\s",\[\]]+`).FindAllString(string(s.Action), -1)...)
	}
	needed := slices.AppendSeq(calledActions(t), maps.Keys(onOurBehalf))
	slices.Sort(needed)
	slices.Sort(allowed)
	if diff := cmp.Diff(slices.Compact(needed), slices.Compact(allowed)); diff != "" {
		t.Errorf("the policy lacks those with -, and need not have those with +:\n%s", diff)
	}
}

// calledActions type-checks the package, and finds each way in which it can reach
// an operation of the SDK.
func calledActions(t *testing.T) (actions []string) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax}, ".")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the package does not load: ", err)
	}
	const sdk = "github.com/aws/aws-sdk-go-v2/"
	paginator := regexp.MustCompile(`^New(\w+)Paginator$`)
	for _, used := range loaded[0].TypesInfo.Uses {
		f, ok := used.(*types.Func)
		if !ok || f.Pkg() == nil || !strings.HasPrefix(f.Pkg().Path(), sdk) {
			continue
		}
		prefix := strings.TrimSuffix(f.Pkg().Name(), "v2") + ":" // IAM has one name for both of ELB's APIs
		switch name := paginator.FindStringSubmatch(f.Name()); {
		case name != nil:
			actions = append(actions, prefix+name[1])
		case strings.HasSuffix(f.FullName(), ".Client)."+f.Name()):
			actions = append(actions, prefix+f.Name())
		case f.Name() == "NewAssumeRoleProvider":
			actions = append(actions, "sts:AssumeRole")
		case strings.HasSuffix(f.Name(), "Waiter") || f.Pkg().Name() == "stscreds":
			t.Errorf("%s makes calls that this test cannot name; teach it", f.FullName())
		}
	}
	return actions
}
