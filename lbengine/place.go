package lbengine

import (
	"cmp"
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// placement is what accepting a claim would do.
type placement struct {
	b    *balancer // not in the ledger yet, if the claim is its first
	next share.Party
	// changed is false if the claim is stored just so already.
	changed bool
}

// place works out which LB a claim belongs to and whether it may have it. It
// changes nothing, and needs e.mu.
func (e *Engine) place(claim model.Claim, etag string, l lead) (placement, error) {
	old, home := e.ledger.claim(claim.Key)
	if err := checkEtag(etag, old); err != nil {
		return placement{}, err
	}
	if home != nil && same(claim, old) {
		return placement{b: home, next: home.Party}, nil
	}
	b := cmp.Or(home, e.homeFor(claim, l))

	// Claims never move between LBs, and no two LBs have one secret.
	rivals := model.Without(l.tagged, []string{b.Name})
	if rival := e.ledger.byTag[claim.Spec.ShareTag]; rival != nil && rival != b && !rival.Ownerless() {
		rivals = []string{rival.Name}
	}
	switch {
	case rivals == nil || b.Agreed.ShareTag == claim.Spec.ShareTag && b.Owns(claim.Key):
	case b.Owns(claim.Key):
		return placement{}, model.Problemf(model.Conflict, "secret",
			"it belongs to load balancer %s, and this claim is on %s; to move, with a new address, delete the claim and ensure it again", rivals[0], b.Name)
	case len(l.tagged) > 1:
		return placement{}, model.Problemf(model.Conflict, "secret",
			"several ELBs have its tag (%s); remove %s from all but one", model.List(l.tagged), model.ShareTag)
	}

	claim.UID, claim.Revision = cmp.Or(claim.UID, old.UID), e.ledger.nextRevision()
	next, err := b.With(claim)
	return placement{b, next, true}, err
}

// homeFor returns the LB for a claim that the store does not have.
func (e *Engine) homeFor(claim model.Claim, l lead) *balancer {
	if b := e.find(l.own, claim, l); b != nil && b.Owns(claim.Key) {
		return b
	}
	// An LB on its way out is saved by a claim that can use it.
	usable := func(b *balancer) bool {
		return !b.Doomed && (!b.Ownerless() || b.Agreed.Internal == claim.Spec.Internal)
	}
	tag := claim.Spec.ShareTag
	if tag == "" {
		unshared := func(b *balancer) bool { return b.Ownerless() && b.Agreed.ShareTag == "" && usable(b) }
		if b := e.ledger.tombstone(claim.Key, unshared); b != nil {
			return b
		}
	} else if b := e.ledger.byTag[tag]; b != nil && usable(b) {
		return b
	}
	for _, name := range l.tagged {
		if b := e.find(name, claim, l); b != nil && b.ELB.Tags[model.ShareTag] == tag {
			return b
		}
	}
	return e.newBalancer(model.LB{Name: newName(claim.Key), Agreed: claim.Spec.Config}, reading{began: time.Now()})
}

// find returns the LB of that name from the store, or else as it was read.
func (e *Engine) find(name string, claim model.Claim, l lead) *balancer {
	if b := e.ledger.lbs[name]; b != nil && !b.Doomed {
		return b
	}
	r := l.readings[name]
	if !r.ELB.Exists() || !e.ledger.isStranger(name) {
		return nil
	}
	lb := model.LB{
		Name:      name,
		Agreed:    claim.Spec.Config,
		External:  !e.cloud.Deployment.Made(r.ELB.Tags),
		Footprint: model.Footprint{Subnets: r.ELB.Subnets},
	}
	lb.Agreed.ShareTag, lb.Agreed.Internal, lb.Agreed.Listeners = r.ELB.Tags[model.ShareTag], r.ELB.Internal, r.ELB.Listeners
	return e.newBalancer(lb, r)
}

func (e *Engine) newBalancer(lb model.LB, r reading) *balancer {
	b := &balancer{snapshot: snapshot{Party: share.Party{LB: lb, Deployment: e.cloud.Deployment, ELB: r.ELB}, front: r.Front}}
	b.memory.see(r)
	return b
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

// same reports whether a request asks for nothing that is not stored already.
func same(claim, stored model.Claim) bool {
	return (claim.UID == "" || claim.UID == stored.UID) && claim.Spec.Equal(stored.Spec)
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
