package lbengine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Clusters returns all clusters, by name.
func (e *Engine) Clusters() []*lbaasv1.Cluster {
	e.mu.Lock()
	defer e.mu.Unlock()
	return model.Map(slices.Sorted(maps.Keys(e.ledger.clusters)), func(name string) *lbaasv1.Cluster {
		return e.clusterView(e.ledger.clusters[name], len(e.ledger.byCluster[name]))
	})
}

// Cluster returns a cluster's settings, and whether it is registered.
func (e *Engine) Cluster(name string) (model.Cluster, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	cluster, ok := e.ledger.clusters[name]
	return cluster, ok
}

// RebindCluster frees a cluster's name for a rebuilt cluster: the one with the
// UID or, without one, the next to call.
func (e *Engine) RebindCluster(ctx context.Context, name, uid string) (*lbaasv1.Cluster, error) {
	old, err := e.lockCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	cluster, claims := old, e.claimsOf(name)
	if uid != "" && uid == old.UID {
		return e.clusterView(cluster, len(claims)), e.unlock().Wait(ctx)
	}
	cluster.UID, cluster.FormerUID, cluster.Nodes = uid, cmp.Or(old.UID, old.FormerUID), nil
	e.ledger.saveCluster(cluster)
	view := e.clusterView(cluster, len(claims))
	_, err = e.forEachLB(ctx, claims, e.editClaim(func(c *model.Claim) {
		c.Confined = c.Confined || c.FollowsNodes() && old.Confined
		c.Spec.InstanceIDs, c.Unbound, c.Revision = c.Instances(old), true, e.ledger.nextRevision()
	}))
	return view, err
}

// ReleaseCluster forgets a cluster and, with force, deletes its claims.
func (e *Engine) ReleaseCluster(ctx context.Context, name string, force bool) (*lbaasv1.ReleaseClusterResponse, error) {
	unread := e.siteOf(name).ready(ctx)
	e.mu.Lock()
	claims := e.claimsOf(name)
	if claims != nil && unread != nil { // without claims, even a scope that is out of reach can be left
		e.mu.Unlock()
		return nil, unread
	}
	if claims != nil && !force {
		e.mu.Unlock()
		return nil, model.Problemf(model.Conflict, "cluster", "%s still has claims (%s); delete them, or release it with force", name, model.List(namesOf(claims)))
	}
	_, found := e.ledger.clusters[name]
	if found {
		e.ledger.dropCluster(name)
	}
	outcomes, err := e.forEachLB(ctx, claims, func(b *balancer, claim model.Claim) { e.edit(b, b.Without(claim.Key)) })
	if err != nil {
		return nil, err
	}
	var problems model.Problems
	for _, result := range outcomes {
		for _, key := range model.Filter(result.Leaving, func(k model.ClaimKey) bool { return k.Cluster == name }) {
			problems = append(problems, about(key.String(), result.stillLeaving(key)))
		}
	}
	return &lbaasv1.ReleaseClusterResponse{Found: found, DeletedClaims: int32(len(claims))}, problems.Err()
}

// lockCluster returns a registered cluster with e.mu held, or else an error.
func (e *Engine) lockCluster(ctx context.Context, name string) (model.Cluster, error) {
	if err := e.siteOf(name).ready(ctx); err != nil {
		return model.Cluster{}, err
	}
	e.mu.Lock()
	cluster, ok := e.ledger.clusters[name]
	if !ok {
		e.mu.Unlock()
		return cluster, model.Problemf(model.NotFound, "cluster", "there is no cluster %s; `lbaas cluster list` shows them all", name)
	}
	return cluster, nil
}

// forEachLB is submitEach, and waits for the outcome of each LB.
func (e *Engine) forEachLB(ctx context.Context, claims []model.Claim, edit func(*balancer, model.Claim)) ([]outcome, error) {
	waits, err := e.submitEach(ctx, claims, edit)
	if err != nil {
		return nil, err
	}
	return e.awaitAll(ctx, waits)
}

// submitEach runs edit for each claim, and commits all as one transaction. It is
// called with e.mu held, and releases it.
func (e *Engine) submitEach(ctx context.Context, claims []model.Claim, edit func(*balancer, model.Claim)) (waits []<-chan outcome, _ error) {
	submitted := map[*balancer]bool{}
	for _, claim := range claims {
		b := e.ledger.homes[claim.Key]
		if edit(b, claim); !submitted[b] {
			submitted[b], waits = true, append(waits, e.submit(ctx, b, claim.Key.Cluster))
		}
	}
	return waits, e.unlock().Wait(ctx)
}

func (e *Engine) awaitAll(ctx context.Context, waits []<-chan outcome) (outcomes []outcome, err error) {
	outcomes = make([]outcome, len(waits))
	for i := 0; i < len(waits) && err == nil; i++ {
		outcomes[i], err = await(ctx, e, waits[i])
	}
	return outcomes, err
}

// editClaim returns an edit of one claim that needs no consent from the others.
func (e *Engine) editClaim(edit func(*model.Claim)) func(*balancer, model.Claim) {
	return func(b *balancer, claim model.Claim) {
		edit(&claim)
		e.edit(b, b.Replacing(claim))
	}
}

// instancesLeft returns why instances could not all be put in or taken out.
func instancesLeft(outcomes []outcome) error {
	var problems model.Problems
	for _, result := range model.Filter(outcomes, func(o outcome) bool { return o.instancesLeft }) {
		for _, p := range model.Filter(result.problems, func(p model.Problem) bool { return !strings.HasPrefix(p.Subject, model.HostnameSubject("")) }) {
			problems = append(problems, about(result.Name+", "+p.Subject, p))
		}
	}
	return problems.Err()
}

// claimsOf needs e.mu.
func (e *Engine) claimsOf(cluster string) []model.Claim {
	return model.Map(slices.SortedFunc(maps.Keys(e.ledger.byCluster[cluster]), model.ClaimKey.Compare), func(key model.ClaimKey) model.Claim {
		claim, _ := e.ledger.claim(key)
		return claim
	})
}

func namesOf(claims []model.Claim) []string {
	return model.Map(claims, func(c model.Claim) string { return c.Key.String() })
}

// clusterView needs e.mu.
func (e *Engine) clusterView(c model.Cluster, claims int) *lbaasv1.Cluster {
	s := e.ledger.site(c.Scope)
	return &lbaasv1.Cluster{
		Name:             c.Name,
		Scope:            scopeProto(s.scope),
		Access:           &lbaasv1.Access{RoleArn: s.access.Role.ARN, DnsRoleArn: s.access.DNSRole.ARN},
		DnsSuffixes:      c.DNSSuffixes,
		ElbSecurityGroup: c.ELBSecurityGroup,
		NodeCount:        int32(len(c.Nodes)),
		ClaimCount:       int32(claims),
		Uid:              c.UID,
		Drained:          c.Drained,
		Allowance:        allowanceProto(c.Allowance),
		ServiceAccount:   serviceAccountProto(c.ServiceAccount),
	}
}
