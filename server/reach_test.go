package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// tenant is a cluster that calls with its own token.
type tenant struct {
	*clients.Client

	name string
}

func (f *fixture) tenant(name string, adjust ...func(*lbaasv1.RegisterClusterRequest)) tenant {
	t := tenant{f.dial(f.register(name, adjust...)), name}
	_, err := t.SetNodes(f.Context(), t.nodes(sandbox.Nodes(name)...))
	f.check(err)
	return t
}

func (t tenant) nodes(ids ...string) *lbaasv1.SetNodesRequest {
	return &lbaasv1.SetNodesRequest{Cluster: t.name, Nodes: model.Map(ids, func(id string) *lbaasv1.Node { return &lbaasv1.Node{InstanceId: id} })}
}

func (t tenant) claim(name string, settings *lbaasv1.Settings) *lbaasv1.EnsureLBRequest {
	req := web(name)
	req.Cluster, req.Settings = t.name, settings
	return req
}

func TestAClusterGetsOnlyWhatIsItsOwn(t *testing.T) {
	f := start(t)
	blue := f.tenant("blue", func(r *lbaasv1.RegisterClusterRequest) {
		r.Allowance = &lbaasv1.Allowance{CertificateArns: []string{sandbox.Certificate}, SecurityGroups: []string{sandbox.OfficeGroup}}
	})
	tls := func(arn string) []*lbaasv1.Listener { return []*lbaasv1.Listener{{Port: 80, CertificateArn: arn}} }
	f.aws.ResetCalls()
	for _, dryRun := range []bool{false, true} {
		for name, settings := range map[string]*lbaasv1.Settings{
			"another's name":       {Hostnames: []string{"www.green.example.com"}},
			"half a label":         {Hostnames: []string{"notblue.example.com"}},
			"the parent":           {Hostnames: []string{"example.com"}},
			"a wildcard above":     {Hostnames: []string{"*.example.com"}},
			"a certificate":        {Listeners: tls(sandbox.SecondCertificate)},
			"an extra group":       {ExtraSecurityGroups: []string{sandbox.NodeGroup("green")}},
			"a group of its front": {SecurityGroups: []string{sandbox.NodeGroup("green")}},
		} {
			req := blue.claim("web", settings)
			req.DryRun = dryRun
			_, err := blue.EnsureLB(t.Context(), req)
			f.wantCode(name, err, codes.PermissionDenied, "have an admin")
		}
	}

	// Another's instance is refused in the same words as one that does not exist.
	var refusals []string
	for _, id := range []string{sandbox.Nodes("green")[0], "i-00000000000000000"} {
		req := blue.claim("web", nil)
		req.InstanceIds = []string{id}
		_, err := blue.EnsureLB(t.Context(), req)
		f.wantCode(id, err, codes.PermissionDenied, "kubernetes.io/cluster/blue")
		refusals = append(refusals, strings.ReplaceAll(fmt.Sprint(err), id, ""))
	}
	if refusals[0] != refusals[1] {
		t.Errorf("the refusals differ: %q", refusals)
	}
	for _, key := range []string{"lbaas/share", "LBAAS/owner/x", "kubernetes.io/cluster/green", "KubernetesCluster"} {
		_, err := blue.EnsureLB(t.Context(), blue.claim("web", &lbaasv1.Settings{Tags: map[string]string{key: "x"}}))
		f.wantCode(key, err, codes.InvalidArgument)
	}
	if i := slices.IndexFunc(f.aws.Calls(), func(c sandbox.Call) bool { return c.Write }); i >= 0 {
		t.Errorf("a refused request wrote: %v", f.aws.Calls()[i])
	}

	allowed, err := blue.EnsureLB(t.Context(), blue.claim("web", &lbaasv1.Settings{
		Hostnames: []string{"blue.example.com", "*.BLUE.example.com."}, Listeners: tls(sandbox.Certificate), ExtraSecurityGroups: []string{sandbox.OfficeGroup},
	}))
	f.check(err)
	reply, err := blue.SetNodes(t.Context(), blue.nodes(sandbox.Nodes("blue")[0], sandbox.Nodes("green")[0]))
	f.check(err)
	f.want(replyOf(reply), 0, "skipped some")
	_, err = f.client.RebindCluster(t.Context(), &lbaasv1.RebindClusterRequest{Cluster: "blue"})
	f.check(err)
	if got := f.aws.State().ELBs[allowed.Lb.AwsName].Instances; !slices.Equal(got, sandbox.Nodes("blue")[:1]) {
		t.Errorf("the ELB has %v, want only blue's own node", got)
	}
}

func replyOf(m proto.Message) reply { return reply{body: protojson.Format(m)} }

func TestAQuotaCountsClaimsAndRetainedLBs(t *testing.T) {
	f := start(t)
	blue := f.tenant("blue", func(r *lbaasv1.RegisterClusterRequest) { r.Allowance = &lbaasv1.Allowance{MaxLbs: 1} })
	retained := blue.claim("web", &lbaasv1.Settings{Secret: "correct-horse-battery", Retain: new(true)})
	for range 2 {
		_, err := blue.EnsureLB(t.Context(), retained)
		f.check(err)
		_, err = blue.EnsureLB(t.Context(), blue.claim("api", nil))
		f.wantCode("a second claim", err, codes.ResourceExhausted, "quota of 1")
		_, err = blue.DeleteLB(t.Context(), &lbaasv1.DeleteLBRequest{Cluster: "blue", Namespace: "shop", Name: "web"})
		f.check(err)
		_, err = blue.EnsureLB(t.Context(), blue.claim("api", nil))
		f.wantCode("beside a retained one", err, codes.ResourceExhausted)
	}
}

func TestNothingThatAClusterIsToldNamesWhatIsAnothers(t *testing.T) {
	f := start(t)
	const secret = "correct-horse-battery"
	oneDomain := func(r *lbaasv1.RegisterClusterRequest) { r.DnsSuffixes = []string{"example.com"} }
	blue, green := f.tenant("blue", oneDomain), f.tenant("green", oneDomain)
	ctx := t.Context()
	var told []string
	hear := func(m proto.Message, err error) {
		told = append(told, protojson.Format(m), protojson.Format(status.Convert(err).Proto()))
	}
	greens := func(name, secret string) *lbaasv1.EnsureLBRequest {
		req := green.claim(name, &lbaasv1.Settings{Secret: secret, Hostnames: []string{name + ".green.example.com"}})
		req.Namespace = "payroll"
		return req
	}
	alone, err := green.EnsureLB(ctx, greens("ledger", ""))
	f.check(err)
	shared, err := green.EnsureLB(ctx, greens("salaries", secret))
	f.check(err)
	watch, err := blue.WatchLBs(ctx, &lbaasv1.WatchLBsRequest{})
	f.check(err)

	own := blue.claim("web", &lbaasv1.Settings{Secret: secret, Hostnames: []string{"www.blue.example.com"}})
	look := func() {
		hear(blue.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: "blue", Namespace: "shop", Name: "web", Live: true}))
		hear(blue.ListLBs(ctx, &lbaasv1.ListLBsRequest{}))
		hear(blue.ListClusters(ctx, &lbaasv1.ListClustersRequest{}))
		hear(blue.DeleteLB(ctx, &lbaasv1.DeleteLBRequest{Cluster: "blue", Namespace: "shop", Name: "web", DryRun: true}))
	}
	preview, differing := proto.CloneOf(own), proto.CloneOf(own)
	preview.DryRun, differing.Ports[0].NodePort = true, 31080
	hear(blue.EnsureLB(ctx, preview))
	hear(blue.EnsureLB(ctx, differing))
	hear(blue.EnsureLB(ctx, own))
	look()

	// While green's change fails, the error is blue's to see too.
	newcomer := f.aws.AddInstances("green", 1)
	repair := f.aws.Inject(sandbox.Fault{Action: "RegisterInstancesWithLoadBalancer", Code: "AccessDenied", Message: "not for " + newcomer[0]})
	_, err = green.SetNodes(ctx, green.nodes(newcomer...))
	f.wantCode("green's new node", err, codes.FailedPrecondition)
	hear(blue.EnsureLB(ctx, own))
	hear(blue.SetNodes(ctx, blue.nodes(sandbox.Nodes("blue")...)))
	look()
	repair()
	_, err = green.DeleteLB(ctx, &lbaasv1.DeleteLBRequest{Cluster: "green", Namespace: "payroll", Name: "salaries"})
	f.check(err)
	look()
	hear(blue.DeleteLB(ctx, &lbaasv1.DeleteLBRequest{Cluster: "blue", Namespace: "shop", Name: "web"}))
	for event := new(lbaasv1.WatchLBsResponse); event.GetType() != lbaasv1.WatchLBsResponse_TYPE_DELETED; hear(event, nil) {
		event, err = watch.Recv()
		f.check(err)
	}

	// The ELB's own name, which is in its public address, is after the claim that made it.
	all := strings.ReplaceAll(strings.Join(told, "\n"), shared.Lb.AwsName, "")
	f.want(reply{body: all}, 0, `"claim":"green"`, sandbox.Nodes("blue")[0], "www.blue.example.com", "not for (another instance)", "TYPE_REQUEST")
	for _, hidden := range slices.Concat(sandbox.Nodes("green"), newcomer,
		[]string{"payroll", "salaries", "ledger", "green.example.com", alone.Lb.AwsName, sandbox.NodeGroup("green"), secret}) {
		if i := strings.Index(all, hidden); i >= 0 {
			t.Errorf("blue was told of %s: %s", hidden, all[max(0, i-300):i+50])
		}
	}
}

func TestAClusterIsNotShownWhatAnAdminWasTold(t *testing.T) {
	f := start(t)
	ctx, shared := t.Context(), &lbaasv1.Settings{Secret: "correct-horse-battery"}
	blue, green := f.tenant("blue"), f.tenant("green")
	_, err := blue.EnsureLB(ctx, blue.claim("web", shared))
	f.check(err)
	greens := sandbox.NodeGroup("green")
	f.aws.Inject(sandbox.Fault{Action: "AuthorizeSecurityGroupIngress", Code: "UnauthorizedOperation", Message: "not on " + greens})
	_, err = green.EnsureLB(ctx, green.claim("web", shared))
	f.wantCode("green's claim", err, codes.FailedPrecondition)
	_, err = f.client.EnsureLB(ctx, blue.claim("web", shared))
	f.wantCode("blue's claim, by an admin", err, codes.FailedPrecondition, greens)

	seen, err := blue.DescribeLB(ctx, &lbaasv1.DescribeLBRequest{Cluster: "blue", Namespace: "shop", Name: "web"})
	f.check(err)
	if f.want(replyOf(seen), 0, `"actor":"admin`); strings.Contains(replyOf(seen).body, greens) {
		t.Errorf("blue was told of %s: %v", greens, seen.Events)
	}
}

func TestOddNamesNeverCollideAndStayText(t *testing.T) {
	f := start(t)
	for _, odd := range []string{"a/b", "a:b", `a"b`, "a'b", "a\nb", "a\x1b[2Jb", "a*", "a?", "a b", "..", "a%2Fb"} {
		for field := range 3 {
			req := web("web")
			*[]*string{&req.Cluster, &req.Namespace, &req.Name}[field] = odd
			_, err := f.client.EnsureLB(t.Context(), req)
			f.wantCode(odd, err, codes.InvalidArgument, fmt.Sprintf("%q", odd))
		}
	}
	for _, line := range f.audit.take() {
		if strings.ContainsAny(strings.TrimSuffix(line, "\n"), "\n\x1b") {
			t.Errorf("the audit log has a control character: %q", line)
		}
	}
	req := web("web")
	req.Settings = &lbaasv1.Settings{Subnets: []string{"*"}}
	_, err := f.client.EnsureLB(t.Context(), req)
	f.wantCode("a wildcard for a subnet", err, codes.FailedPrecondition, "0 subnets")

	for _, key := range [][3]string{{"blue", "a-b", "c"}, {"blue", "a", "b-c"}, {"Blue", "a-b", "c"}, {"blue.a", "b", "c"}} {
		req := web(key[2])
		req.Cluster, req.Namespace = key[0], key[1]
		_, err := f.client.EnsureLB(t.Context(), req)
		f.check(err)
	}
	var ownerTags []string
	for _, elb := range f.aws.State().ELBs {
		ownerTags = model.Union(ownerTags, model.Tags(elb.Tags).Owners())
	}
	if len(ownerTags) != 4 {
		t.Errorf("four claims have the owner tags %v", ownerTags)
	}
}
