package lbengine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// petition is a request on its way to being stored.
type petition struct {
	model.Request // with its Spec's ShareTag

	secret secret
	lead   lead
}

// placement is what accepting a petition would do.
type placement struct {
	b        *balancer // not in the ledger yet, if the claim is its first
	next     share.Party
	cluster  model.Cluster
	changed  bool // false if the claim is stored just so already
	warnings model.Problems
}

// errRetrace means that a secret's LB went away while a claim was being checked.
var errRetrace = errors.New("the secret must be looked for again")

// place works out which LB a claim belongs to and whether it may have it. It
// changes nothing, and needs e.mu.
func (s *site) place(req petition) (placement, error) {
	cluster, err := s.clusterOf(req.Caller)
	old, b := s.ledger.claim(req.Key)
	if err = cmp.Or(err, checkEtag(req.Etag, old)); err != nil {
		return placement{}, err
	}
	if req.Spec.ShareTag != "" && s.ledger.holder(req.Spec.Config) == nil && !req.lead.searched {
		return placement{}, errRetrace
	}
	own := true
	if b == nil {
		if b = s.ownLB(req); b == nil {
			b, own = s.otherLB(req), false
		}
	}
	if req.Spec, err = spec.Restrict(req.Spec, s.policyOn(b.ELB, cluster)); err != nil {
		return placement{}, err
	}
	claim, inherited, warnings := req.claimOn(b.Party, old)
	p := placement{b: b, next: b.Party, cluster: cluster, warnings: warnings}
	if p.changed = !reflect.DeepEqual(claim, old) || !slices.Equal(inherited, b.Inherited); !p.changed {
		return p, nil
	}
	if err := s.checkHome(req, b, own); err != nil {
		return placement{}, err
	}

	if old.LB == "" {
		// Taking back a retained LB adds nothing to the count.
		if quota := spec.MaxLBs(cluster); req.Confined && (b.Claims != nil || b.LastCluster != cluster.Name) && s.ledger.countLBs(cluster.Name) >= quota {
			return placement{}, model.Problemf(model.Exhausted, "cluster",
				"%s has reached its quota of %d load balancers, retained ones included; delete one, or have an admin raise maxLbs", cluster.Name, quota)
		}
		claim.Drained = cluster.Drained && (b.Claims != nil || b.Guest())
	}
	claim.Revision = s.ledger.nextRevision()
	p.next.Inherited = inherited
	p.next, err = p.next.With(claim)
	return p, err
}

// policyOn returns a cluster with its group for all ELBs, if the ELB can have one.
func (s *site) policyOn(elb model.ELB, cluster model.Cluster) model.Cluster {
	if elb.Groupless() {
		cluster.ELBSecurityGroup = ""
	} else if s == s.home { // the server's group is of no use in another VPC
		cluster.ELBSecurityGroup = cmp.Or(cluster.ELBSecurityGroup, s.opts.ELBSecurityGroup)
	}
	return cluster
}

// claimOn returns the stored claim as the request would have it on an LB.
func (req petition) claimOn(party share.Party, claim model.Claim) (_ model.Claim, inherited []model.Inheritance, warnings model.Problems) {
	claim.Caller = model.Caller{Key: req.Key, UID: cmp.Or(req.UID, claim.UID), ClusterUID: cmp.Or(req.ClusterUID, claim.ClusterUID)}
	if claim.Unbound && !share.Serves(claim.Spec.Config, req.Spec.Config) {
		claim.Evicted = claim.Spec.InstanceIDs
	}
	claim.HealthCheckNodePort, claim.Unbound, claim.Restored = req.HealthCheckNodePort, false, false
	claim.Confined = req.Confined && req.Spec.InstanceIDs != nil
	claim.Spec, inherited, warnings = party.Fit(req.Request)
	return claim, inherited, warnings
}

// checkHome sees to it that claims never move between LBs, and that no two LBs
// have one secret.
func (s *site) checkHome(req petition, b *balancer, own bool) error {
	tag, tagged := req.Spec.ShareTag, req.lead.tagged
	rivals := model.Without(tagged, []string{b.Name})
	if rival := s.ledger.holder(req.Spec.Config); rival != nil && rival != b && !rival.Ownerless() {
		rivals = []string{rival.Name}
	}
	switch name := model.AdoptableName(req.UID); {
	case !own && b.Name != name && req.Adoption == lbaasv1.Adoption_ADOPTION_REQUIRED:
		return model.Problemf(model.Conflict, "adoption", "the VPC has no ELB %s whose tags name cluster %s and Service %s/%s; "+
			"use the cluster's id in AWS as its name, or re-create the Service to get a new address", name, req.Key.Cluster, req.Key.Namespace, req.Key.Name)
	case s.lbs[b.Name] != nil && s.lbs[b.Name] != b && s.lbs[b.Name].Ownerless():
		return model.Problemf(model.Unavailable, "name", "the last load balancer named %s is still being deleted; try again", b.Name)
	case s.lbs[b.Name] != nil && s.lbs[b.Name] != b:
		return nameTaken(b.Name)
	case own && rivals != nil && b.Claims == nil && b.Agreed.ShareTag != tag:
		return model.Problemf(model.Conflict, "secret",
			"it belongs to load balancer %s, and the Service already has %s; leave it out, or to move, with a new address, re-create the Service", rivals[0], b.Name)
	case own && rivals != nil && b.Agreed.ShareTag != tag:
		return model.Problemf(model.Conflict, "secret",
			"it belongs to load balancer %s, and this claim is on %s; to move, with a new address, delete the claim and ensure it again", rivals[0], b.Name)
	case !own && len(tagged) > 1:
		return model.Problemf(model.Conflict, "secret", "several ELBs have its tag (%s); remove %s from all but one", model.List(tagged), model.ShareTag)
	}
	return nil
}

// ownLB returns the LB that AWS says was made for a claim that the store lacks.
func (s *site) ownLB(req petition) *balancer {
	b := s.find(req, req.lead.own)
	if b != nil && (b.Owns(req.Key) || adopting(b.Party) && b.Claims == nil) {
		return b
	}
	return nil
}

// otherLB returns the LB of a new claim's secret, or else a new one.
func (s *site) otherLB(req petition) *balancer {
	// An LB on its way out is saved by a claim that can use it.
	usable := func(b *balancer) bool {
		return b.site == s && !b.Doomed && (!b.Ownerless() || b.Fixed(req.Spec.Config) == nil)
	}
	tag := req.Spec.ShareTag
	if tag == "" {
		unshared := func(b *balancer) bool { return b.Ownerless() && b.Agreed.ShareTag == "" && usable(b) }
		if b := s.ledger.tombstone(req.Key, unshared); b != nil {
			return b
		}
	} else if b := s.ledger.holder(req.Spec.Config); b != nil && usable(b) {
		return b
	}
	for _, name := range req.lead.tagged {
		if b := s.find(req, name); b != nil && b.ELB.Tags[model.ShareTag] == tag {
			return b
		}
	}
	party := share.Party{Scope: s.scope, Deployment: s.cloud.Deployment, LB: model.LB{Name: cmp.Or(req.Spec.Name, newName(req.Key)), Agreed: req.Spec.Config}}
	b := s.newBalancer(party, reading{began: time.Now()})
	if req.Spec.Name != "" {
		// The front group of the last LB with that name may still be there, with its rules.
		b.memory.trusted, b.memory.blindAt = false, s.deleted[b.Name]
	}
	return b
}

// find returns the LB of that name from the store, or else as it was read.
func (s *site) find(req petition, name string) *balancer {
	if b := s.lbs[name]; b != nil && !b.Doomed {
		return b
	}
	if r := req.lead.readings[name]; r.ELB.Exists() && s.isStranger(name) {
		return s.newBalancer(share.Found(s.scope, s.cloud.Deployment, r.ELB, req.Request), r)
	}
	return nil
}

// newName returns an ELB name that a person can recognise and nobody else has.
func newName(key model.ClaimKey) string {
	const longest, random = 32, 8
	stem := key.Namespace + "-" + key.Name
	if strings.HasPrefix(stem, "internal-") { // reserved by AWS
		stem = "lb-" + stem
	}
	stem = strings.TrimRight(stem[:min(len(stem), longest-random-1)], "-")
	return stem + "-" + strings.ToLower(rand.Text()[:random])
}

func etagOf(claim model.Claim) string {
	if claim.Revision == 0 {
		return ""
	}
	return strconv.FormatInt(claim.Revision, 36)
}

func checkEtag(etag string, stored model.Claim) error {
	if etag != "" && etag != etagOf(stored) {
		return model.Problemf(model.Outdated, "etag", "the claim has changed or gone since it was read; describe it and try again")
	}
	return nil
}
