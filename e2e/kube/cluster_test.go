package kube

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/sandbox"
)

const agentNamespace = "lbaas-system"

// cluster is an API server with its own etcd, and the agent's chart installed.
type cluster struct {
	*site

	name                     string
	kube                     client.Client
	adminConfig, agentConfig string // kubeconfig files
	tokenFile                string // the agent's, for the lbaas server
}

// cluster starts one that has the sandbox's nodes of that name, and no agent yet.
func (s *site) cluster(name string) *cluster {
	s.t.Helper()
	env := &envtest.Environment{
		BinaryAssetsDirectory:    kubeBin(s.t),
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	config, err := env.Start()
	s.t.Cleanup(func() { rig.Check(s.t, env.Stop()) })
	rig.Check(s.t, err)

	dir := s.t.TempDir()
	c := &cluster{
		site: s, name: name, kube: rig.Must(client.New(config, client.Options{}))(s.t),
		adminConfig: filepath.Join(dir, "admin"), agentConfig: filepath.Join(dir, "agent"), tokenFile: filepath.Join(dir, "token"),
	}
	rig.Check(s.t, os.WriteFile(c.adminConfig, env.KubeConfig, 0o600))
	c.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: agentNamespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}})
	c.install("lbaas-agent", agentValues, "cluster="+name, "server="+s.server.Endpoints.GRPC)
	c.writeAgentConfig()
	c.register()
	for _, instance := range sandbox.Nodes(name) {
		c.create(node(instance))
	}
	return c
}

// writeAgentConfig gives the agent what its pod would have: the service account's token and namespace.
func (c *cluster) writeAgentConfig() {
	config := rig.Must(clientcmd.LoadFromFile(c.adminConfig))(c.t)
	current := config.Contexts[config.CurrentContext]
	current.Namespace = agentNamespace
	config.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: c.accountToken()}
	rig.Check(c.t, clientcmd.WriteToFile(*config, c.agentConfig))
}

// accountToken returns a token of the agent's service account, made by the call that a kubelet makes.
func (c *cluster) accountToken(audiences ...string) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: "lbaas-agent"}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	rig.Check(c.t, c.kube.SubResource("token").Create(c.ctx, account, token))
	return token.Status.Token
}

// register gives the agent its cluster's token, which a second cluster of that name shares.
func (c *cluster) register() {
	if c.tokens[c.name] == "" {
		request := &lbaasv1.RegisterClusterRequest{Cluster: c.name, DnsSuffixes: []string{sandbox.Zone}}
		c.tokens[c.name] = rig.Must(c.server.RegisterCluster(c.ctx, request))(c.t).GetToken()
	}
	c.setToken(c.tokens[c.name])
}

func (c *cluster) setToken(token string) {
	rig.Check(c.t, renameio.WriteFile(c.tokenFile, []byte(token), 0o600))
}

func (c *cluster) kubectl(stdin string, args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.ctx, filepath.Join(kubeBin(c.t), "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.adminConfig, "HOME=" + filepath.Dir(c.adminConfig)}
	return output(c.t, cmd, stdin)
}

// install installs a chart of deploy/, or changes some of its values.
func (c *cluster) install(chart string, values ...string) {
	c.t.Helper()
	output(c.t, helm(c.t, c.adminConfig, values, "upgrade", "--install", "--reuse-values", "--namespace", agentNamespace, chart, chart), "")
}

func (c *cluster) create(object client.Object) {
	c.t.Helper()
	rig.Check(c.t, c.kube.Create(c.ctx, object))
}

// node returns an instance's Node, which is named after it.
func node(instance string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instance},
		Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///%sa/%s", sandbox.Region, instance)},
	}
}
