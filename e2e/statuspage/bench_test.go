package statuspage

import (
	"fmt"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// BenchmarkList times a search of 10,000 claims, each with its own ELB and three instances.
func BenchmarkList(b *testing.B) {
	s, aws := onStandIn(b)
	aws.SetQuotas(sandbox.Quotas{ELBs: 10_000})
	group := aws.AddGroup(sandbox.Group{Name: "front"})
	var g errgroup.Group
	g.SetLimit(32)
	for i := range 10_000 {
		req := claim(fmt.Sprint("cluster-", i%100), "shop", fmt.Sprint("web-", i))
		req.InstanceIds, req.Settings.SecurityGroups = sandbox.Nodes("blue"), []string{group}
		g.Go(func() error { _, err := s.EnsureLB(b.Context(), req); return err })
	}
	rig.Check(b, g.Wait())
	client := s.signIn(s.Token)
	for b.Loop() {
		s.get(client, "/status/?q=web-9&page=3", http.StatusOK)
	}
}
