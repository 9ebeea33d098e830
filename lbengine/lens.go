package lbengine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Lens takes out of replies what one cluster need not know of the others on its
// LB. It learns their names and where they disagree with it, but not their
// claims, instances, node groups or hostnames. A nil Lens hides nothing.
type Lens struct {
	cluster   model.Cluster
	instances []string // that its claims name, beside its nodes
	hostnames []string // its own
}

// Lens returns the view that a caller has of an LB: the one in its reply, which
// for a dry run need not be its own yet, or else its claim's. With neither, it is
// the view of any LB that its cluster shares.
func (e *Engine) Lens(caller model.Caller, reply *lbaasv1.LB) *Lens {
	if !caller.Confined {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l := &Lens{cluster: e.ledger.cluster(caller.Key.Cluster), hostnames: reply.GetSettings().GetHostnames()}
	b := e.ledger.homes[caller.Key]
	if reply != nil {
		b = cmp.Or(e.ledger.site(scopeOf(reply.Scope)), e.home).lbs[reply.AwsName]
	}
	if b == nil {
		if reply != nil && reply.OwnerCount <= 1 && reply.ShareTag == "" {
			return nil // it is yet to be made or adopted
		}
		return l
	}
	if _, own := b.Claim(caller.Key); own && len(b.Claims) == 1 && b.Leaving == nil && !b.wasShared && !b.roster.guest {
		return nil
	}
	for _, claim := range b.Claims {
		if claim.Key.Cluster == l.cluster.Name {
			l.instances, l.hostnames = model.Union(l.instances, claim.Spec.InstanceIDs), model.Union(l.hostnames, claim.Spec.Hostnames)
		}
	}
	return l
}

// LB edits an LB in place.
func (l *Lens) LB(lb *lbaasv1.LB) {
	if l == nil {
		return
	}
	lb.InstanceIds = model.Filter(lb.InstanceIds, l.owns)
	lb.InstanceHealth = model.Filter(lb.InstanceHealth, func(h *lbaasv1.InstanceHealth) bool { return l.owns(h.InstanceId) })
	lb.Hostnames = model.Common(lb.Hostnames, l.hostnames)
	lb.Owners = model.Map(lb.Owners, func(o *lbaasv1.Owner) *lbaasv1.Owner {
		if cluster, _, _ := strings.Cut(o.Claim, "/"); cluster != l.cluster.Name {
			return &lbaasv1.Owner{Claim: cluster, TagOnly: o.TagOnly, Serving: o.Serving, Drained: o.Drained, Differences: o.Differences}
		}
		return o
	})
	for _, p := range lb.Problems {
		p.Subject, p.Message = l.Entry(p.Subject, p.Message)
	}
}

// Changes edits changes in place.
func (l *Lens) Changes(changes []*lbaasv1.Change) {
	for _, c := range changes {
		c.Subject, c.Detail = l.Entry(c.Subject, c.Detail)
	}
}

// Error returns an error about an LB as the cluster may see it.
func (l *Lens) Error(err error) error {
	if l == nil || err == nil {
		return err
	}
	return model.Problems(model.Map(model.ProblemsOf(err), func(p model.Problem) model.Problem {
		p.Subject, p.Message = l.Entry(p.Subject, p.Message)
		return p
	}))
}

var instanceID = regexp.MustCompile(`\bi-[0-9a-f]{8,17}\b`)

// Entry returns a change, an event or a problem as the cluster may see it.
func (l *Lens) Entry(subject, text string) (string, string) {
	const hidden = "(not shown, as the load balancer is shared)"
	if l == nil {
		return subject, text
	}
	if name, ok := strings.CutPrefix(subject, model.HostnameSubject("")); ok && !slices.Contains(l.hostnames, name) {
		return "hostname", hidden
	}
	switch {
	case strings.Contains(subject, model.NodeRuleSubject):
		return model.NodeRuleSubject, hidden
	case subject == model.TagsSubject:
		return subject, hidden
	}
	return subject, instanceID.ReplaceAllStringFunc(text, func(id string) string {
		if l.owns(id) {
			return id
		}
		return "(another instance)"
	})
}

func (l *Lens) owns(instance string) bool {
	_, isNode := slices.BinarySearchFunc(l.cluster.Nodes, instance, func(n model.Node, id string) int { return strings.Compare(n.InstanceID, id) })
	_, isNamed := slices.BinarySearch(l.instances, instance)
	return isNode || isNamed
}
