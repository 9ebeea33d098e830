package kube

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// registrationByAccount has a server trust the agent's service account.
func (c *cluster) registrationByAccount() *lbaasv1.RegisterClusterRequest {
	var discovery struct{ Issuer string }
	rig.Check(c.t, json.Unmarshal([]byte(c.kubectl("", "get", "--raw", "/.well-known/openid-configuration")), &discovery))
	return &lbaasv1.RegisterClusterRequest{Cluster: c.name, ServiceAccount: &lbaasv1.ServiceAccount{
		Issuer:  discovery.Issuer,
		Subject: "system:serviceaccount:" + agentNamespace + ":lbaas-agent",
		Jwks:    c.kubectl("", "get", "--raw", "/openid/v1/jwks"),
	}}
}

func TestAgentCallsWithItsServiceAccountToken(t *testing.T) {
	c := newSite(t).cluster("blue")
	rig.Must(c.server.RegisterCluster(c.ctx, c.registrationByAccount()))(t)

	// This one is meant for the API server.
	c.setToken(c.accountToken())
	c.startAgent()
	c.create(service("web"))
	c.awaitEvent("web", "Postponed", "token")
	rig.Check(t, rig.Same("ELBs", c.elbNames(), nil))

	var deployment appsv1.Deployment
	rig.Check(t, c.kube.Get(c.ctx, client.ObjectKey{Namespace: agentNamespace, Name: "lbaas-agent"}, &deployment))
	c.setToken(c.accountToken(deployment.Spec.Template.Spec.Volumes[0].Projected.Sources[0].ServiceAccountToken.Audience))
	c.awaitReady("web")
}
