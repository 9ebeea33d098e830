package kube

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
)

const adminToken = "the-admin-token-of-this-test"

func (c *cluster) secret(name string, data map[string]string) {
	c.t.Helper()
	c.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: name}, StringData: data})
}

// tlsSecret makes a certificate for servers and clients on loopback, which is its own authority.
func (c *cluster) tlsSecret(name string) transport.TLSInfo {
	files := rig.Must(transport.SelfCert(zap.NewNop(), c.t.TempDir(), []string{"127.0.0.1:0"}, 1, x509.ExtKeyUsageClientAuth))(c.t)
	c.secret(name, map[string]string{"tls.crt": c.read(files.CertFile), "tls.key": c.read(files.KeyFile), "ca.crt": c.read(files.CertFile)})
	return files
}

func (c *cluster) read(file string) string { return string(rig.Must(os.ReadFile(file))(c.t)) }

// installServer takes a deployment name that the site's own server does not have.
func (c *cluster) installServer(values ...string) {
	c.t.Helper()
	c.secret("keys", map[string]string{"admin.token": adminToken + "\n", "server.key": "the-key-of-this-test\n"})
	c.install("lbaas", append(values, serverValues, "deployment=charted")...)
}

// runServer runs one of the StatefulSet's pods, with what its controller would add.
func (c *cluster) runServer(ordinal int, root string) *pod {
	c.t.Helper()
	set := installed[appsv1.StatefulSet](c, "lbaas").Spec
	set.Template.Spec.Subdomain = set.ServiceName
	for _, claim := range set.VolumeClaimTemplates {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		set.Template.Spec.Volumes = append(set.Template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	p := c.run(fmt.Sprint("lbaas-", ordinal), set.Template, root, rig.StandInEnv(c.t, c.awsURL, "")...)
	for _, name := range []string{"lbaas", set.ServiceName} {
		svc := installed[corev1.Service](c, name).Spec
		rig.Check(c.t, rig.Same(name+" selects the pod", labels.SelectorFromSet(svc.Selector).Matches(labels.Set(set.Template.Labels)), true))
		for _, port := range svc.Ports {
			p.address(port.TargetPort.StrVal)
		}
	}
	return p.awaitReady()
}

func (c *cluster) runAgent(values ...string) {
	c.t.Helper()
	c.install("lbaas-agent", values...)
	template := installed[appsv1.Deployment](c, "lbaas-agent").Spec.Template
	c.run("lbaas-agent-0", template, c.t.TempDir(), "KUBECONFIG="+c.agentConfig).awaitReady()
}

func (p *pod) dial(options ...clients.Option) *clients.Client {
	admin := rig.Must(clients.Dial(p.address("grpc"), adminToken, options...))(p.cluster.t)
	p.cluster.t.Cleanup(func() { admin.Close() })
	return admin
}

func (c *cluster) addressAt(admin *clients.Client) string {
	c.t.Helper()
	request := &lbaasv1.DescribeLBRequest{Cluster: c.name, Namespace: metav1.NamespaceDefault, Name: "web"}
	return rig.Must(admin.DescribeLB(c.ctx, request))(c.t).GetLb().GetDnsName()
}

func TestChartsRunOneServerOnAVolume(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/lbaas"
	c := newSite(t).cluster("blue")
	trust, volume := clients.WithCAFile(c.tlsSecret("tls").CertFile), t.TempDir()
	c.installServer("tls.secret=tls", `serviceAccount.annotations.eks\.amazonaws\.com/role-arn=`+role)
	set := installed[appsv1.StatefulSet](c, "lbaas").Spec
	rig.Check(t, rig.Same("role", installed[corev1.ServiceAccount](c, set.Template.Spec.ServiceAccountName).Annotations["eks.amazonaws.com/role-arn"], role))
	rig.Check(t, rig.Same("persistent volumes", len(set.VolumeClaimTemplates), 1))

	server := c.runServer(0, volume)
	rig.Must(server.dial(trust).RegisterCluster(c.ctx, c.registrationByAccount()))(t)
	c.runAgent("server="+server.address("grpc"), "tls.caSecret=tls")
	c.create(service("web"))
	address := c.awaitReady("web")

	c.stop(server)
	c.install("lbaas", "image=lbaas:next", "extraArgs={--sweep-interval=30s}")
	rig.Check(t, rig.Same("address after an upgrade", c.addressAt(c.runServer(0, volume).dial(trust)), address))
}

func TestChartsRunBehindAProxyWithATokenFromASecret(t *testing.T) {
	c := newSite(t).cluster("blue")
	c.installServer("tls.behindProxy=true", "service.type=LoadBalancer", "service.loadBalancerClass=other.test/lb", "service.loadBalancerSourceRanges={10.0.0.0/8}")
	server := c.runServer(0, t.TempDir())
	c.secret("token", map[string]string{"token": rig.Must(server.dial().RegisterCluster(c.ctx, &lbaasv1.RegisterClusterRequest{Cluster: "blue"}))(t).GetToken()})
	c.runAgent("server="+server.address("grpc"), "tls.plaintext=true", "token.secret=token", "defaultClass=true")
	c.create(service("web", classless))
	rig.Check(t, rig.Same("address", c.awaitReady("web"), c.addressAt(server.dial())))
}

func TestChartsRunReplicasOnEtcd(t *testing.T) {
	for name, start := range map[string]func(*testing.T, *cluster) (values []string){
		"with a password": func(t *testing.T, c *cluster) []string {
			config, caFile := etcdtest.StartSecure(t, "/lbaas/charted/")
			c.secret("etcd", map[string]string{"ca.crt": c.read(caFile), "password": config.Password})
			return []string{"etcd.urls[0]=" + config.Endpoints[0], "etcd.user=" + config.User, "etcd.passwordSecret=etcd"}
		},
		"with a client certificate": func(t *testing.T, c *cluster) []string {
			files := c.tlsSecret("etcd")
			files.TrustedCAFile, files.ClientCertAuth = files.CertFile, true
			member := etcdtest.Start(t, func(c *embed.Config) { c.ListenClientUrls[0].Scheme, c.ClientTLSInfo = "https", files })
			return []string{"etcd.urls[0]=" + member, "etcd.clientSecret=etcd", "volume.persistent=false"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t).cluster("blue")
			trust := clients.WithCAFile(c.tlsSecret("tls").CertFile)
			c.installServer(append(start(t, c), "replicas=2", "tls.secret=tls", "etcd.caSecret=etcd")...)
			installed[policyv1.PodDisruptionBudget](c, "lbaas")
			leader, follower := c.runServer(0, t.TempDir()), c.runServer(1, t.TempDir())

			rig.Must(follower.dial(trust).RegisterCluster(c.ctx, c.registrationByAccount()))(t)
			c.runAgent("server="+follower.address("grpc"), "tls.caSecret=tls")
			c.create(service("web"))
			address := c.awaitReady("web")
			rig.Check(t, follower.shows(address))

			c.stop(leader)
			c.eventually(func() error { return follower.shows(address) })
		})
	}
}

// shows signs in to a server's status page, and looks for a text there.
func (p *pod) shows(text string) error {
	browser := &http.Client{Transport: prober, Jar: rig.Must(cookiejar.New(nil))(p.cluster.t)}
	reply, err := browser.PostForm("https://"+p.address("http")+"/status/", url.Values{"token": {adminToken}})
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	if err == nil && !strings.Contains(string(page), text) {
		return fmt.Errorf("the status page does not show %s:\n%s", text, page)
	}
	return err
}

// Without this, admitting the charts' pods would prove nothing.
func TestNamespaceRefusesAPodThatIsNotRestricted(t *testing.T) {
	c := newSite(t).cluster("blue")
	spec := installed[appsv1.Deployment](c, "lbaas-agent").Spec.Template.Spec
	spec.SecurityContext.RunAsNonRoot = nil
	err := c.kube.Create(c.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: "root"}, Spec: spec}, client.DryRunAll)
	if err == nil || !strings.Contains(err.Error(), `PodSecurity "restricted`) {
		t.Fatalf("got %v, want a refusal by pod security", err)
	}
}
