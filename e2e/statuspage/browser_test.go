package statuspage

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

func TestVisit(t *testing.T) {
	b, s := newBrowser(t), onSandbox(t)
	api, held := claim("green", "payments", "api"), sharedWeb("green")
	api.Settings.Hostnames, held.Settings.IdleTimeoutSeconds = []string{"pay.example.com"}, new(int32(120))
	s.ensure(sharedWeb("blue"), sharedWeb("green"), held, api, claim("blue", "search", "query"))
	token := s.token(lbaasv1.Role_ROLE_READ_ONLY, "").GetToken()

	b.open(401, s.url)
	b.want(".sandbox", "Sandbox AWS is simulated")
	b.submit(401, "token", "not-the-token")
	b.wantPhrase("[role=alert]", "the token is not valid")
	b.look("sign-in")
	b.submit(200, "token", token)
	if readable := eval[string](b, "JSON.stringify([document.cookie, localStorage.length, sessionStorage.length, location.href])"); readable != `["",0,0,"`+s.url+`/status/"]` {
		t.Errorf("a script can read %s", readable)
	}

	b.want("#lbs td:first-child", "search/query", "shop/web", "payments/api", "shop/web")
	b.want(".filters a", "all 4", "ready 3", "held 1")
	b.look("list")
	b.submit(200, "q", " SHOP.example ")
	b.want("#lbs td:nth-child(2)", "blue", "green")
	b.click(200, ".filters .held")
	b.want("#lbs td:nth-child(2)", "green")

	b.click(200, "#lbs a")
	b.want("h1", "shop/web held")
	b.want("#hostnames b", "shop.example.com", "blue.shop.example.com", "green.shop.example.com")
	b.want("#listeners b", "HTTP 80", "HTTPS 443")
	b.want("#clusters li", "blue shop/web · serving", "green shop/web · serving has a held change")
	b.want("#nodes code", append(sandbox.Nodes("blue"), sandbox.Nodes("green")...)...)
	b.want("#held tbody tr", "green/shop/web idleTimeoutSeconds 120 60")
	b.wantPhrase(".notice", "the change is held")
	b.wantPhrase("#events", "EnsureLB")
	rig.Check(t, rig.Poll(t.Context(), 2*time.Minute, func() error {
		b.follow(200, chromedp.Reload())
		return rig.Same("heading", b.texts("#nodes h2"), []string{"Nodes · 6 of 6 healthy"})
	}))
	b.want("#nodes b", "blue", "green")
	b.want("#nodes li:last-child code", sandbox.Nodes("green")...)
	b.wantPhrase("#place", "Classic · 123456789012 · us-east-1 · "+sandbox.VPC)
	b.look("lb")

	// A link that is followed while signed out still leads where it should.
	b.click(401, "header button")
	b.open(401, s.url+"/status/lbs/blue/search/query")
	b.submit(200, "token", token)
	b.want("h1", "search/query ready")
}

func TestNLB(t *testing.T) {
	b, s := newBrowser(t), onSandbox(t)
	edge := claim("blue", "shop", "edge")
	edge.Ports = []*lbaasv1.Port{{Port: 53, NodePort: 30053}, {Port: 53, NodePort: 30053, Protocol: "UDP"}, {Port: 443, NodePort: 30443}, {Port: 514, NodePort: 30514, Protocol: "UDP"}}
	edge.Settings = &lbaasv1.Settings{
		Type: lbaasv1.LBType_LB_TYPE_NLB, Listeners: []*lbaasv1.Listener{{Port: 443, CertificateArn: sandbox.Certificate}},
		Secret: "the-secret-of-this-test", Hostnames: []string{"edge.example.com"}, DnsRouting: &lbaasv1.DNSRouting{Weight: new(int32(20))},
	}
	s.ensure(edge, claim("blue", "shop", "web"))

	b.open(401, s.url)
	b.submit(200, "token", s.Token)
	b.want("#lbs td:nth-child(4)", "NLB us-east-1", "Classic us-east-1")
	b.want("#lbs td:nth-child(6)", "53/TCP+UDP, 443, 514/UDP", "80")
	b.look("kinds")
	b.click(200, "#lbs tr:first-child a")
	b.wantPhrase("#place", "internet-facing NLB")
	b.want("#hostnames small", "Route 53 alias, weight 20")
	b.want("#listeners b", "TCP+UDP 53", "TLS 443", "UDP 514")
	b.look("nlb")
}

func TestTroubleInAWS(t *testing.T) {
	b := newBrowser(t)
	s, aws := onStandIn(t)
	web := claim("blue", "shop", "web")
	web.InstanceIds = rig.Sorted(aws.AddInstances("blue", 30))
	s.ensure(web)
	sick := web.InstanceIds[29]
	aws.SetInstanceHealthy(sick, false)
	aws.SettleHealth()

	b.open(401, s.url+"/status/lbs/blue/shop/web")
	b.submit(200, "token", s.Token)
	b.want(".sandbox")
	b.want("#nodes h2", "Nodes · 29 of 30 healthy")
	b.want("#nodes b + .node", sick+" OutOfService")
	b.want("#nodes summary", "22 more")
	b.look("unhealthy")

	aws.Inject(sandbox.Fault{Action: "DescribeInstanceHealth", Code: "AccessDenied"})
	b.follow(200, chromedp.Reload())
	b.wantPhrase(".notice", "AWS could not be read")
	b.want("#nodes h2", "Nodes")
	b.want("#nodes .healthy")
	b.want("#listeners b", "TCP 80")
}

func TestMarkupFromCallersStaysText(t *testing.T) {
	b, s := newBrowser(t), onSandbox(t)
	held, refused := sharedWeb("green"), sharedWeb("green")
	held.Settings.HealthCheck = &lbaasv1.HealthCheck{Protocol: lbaasv1.Protocol_PROTOCOL_HTTP, Path: "/<i/id=planted>"}
	refused.Settings.Hostnames = []string{"<i id=planted>"}
	s.ensure(sharedWeb("blue"), sharedWeb("green"), held)
	if _, err := s.EnsureLB(t.Context(), refused); err == nil {
		t.Fatal("the hostname was accepted")
	}

	b.open(401, s.url+"/status/lbs/green/shop/web")
	b.submit(200, "token", s.Token)
	b.wantPhrase("#held", "/<i/id=planted>")
	b.wantPhrase("#events", "<i id=planted>")
	b.want("#planted")

	b.open(400, s.url+"/status/lbs/green/shop/%3Ci%20id=planted%3E%ff")
	b.wantPhrase("[role=alert]", "<i id=planted>")
	b.want("#planted")

	b.open(200, s.url+"/status/")
	b.submit(200, "q", hostile)
	b.wantPhrase(".empty", strings.TrimSpace(hostile))
	b.want("#planted")
	rig.Check(t, rig.Same("the search box", eval[string](b, "document.querySelector('[name=q]').value"), hostile))
}
