package elbv2

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// kind is a kind of resource, which requests name by ARN.
type kind[R any] struct {
	noun     string
	notFound string         // the error code
	pattern  *regexp.Regexp // of an ARN; it captures the name of the NLB or target group
	// get returns the resource, if it is there.
	get func(w *world.World, name, arn string) (R, bool)
	// unshare lets the resource be changed.
	unshare func(w *world.World, name string)
}

func arnPattern(resource string) *regexp.Regexp {
	return regexp.MustCompile(`^arn:aws:elasticloadbalancing:[a-z0-9-]+:\d{12}:` + resource + `/([^/]+)/[^:]+$`)
}

// listener is a listener and its place. Its maps are the NLB's own, but a change
// to another field needs save.
type listener struct {
	world.NLBListener
	nlb  *world.NLB
	port int32
}

func (l listener) save() { l.nlb.Listeners[l.port] = l.NLBListener }

func listenersOf(n *world.NLB) []listener {
	return wire.Map(world.Keys(n.Listeners), func(port int32) listener { return listener{n.Listeners[port], n, port} })
}

var (
	nlbs = kind[*world.NLB]{
		noun: "load balancer", notFound: "LoadBalancerNotFound", pattern: arnPattern("loadbalancer/net"),
		get: func(w *world.World, name, arn string) (*world.NLB, bool) {
			n := w.NLBs[name]
			return n, n != nil && n.ARN == arn
		},
		unshare: func(w *world.World, name string) { world.Edit(w.NLBs, name) },
	}
	groups = kind[*world.TargetGroup]{
		noun: "target group", notFound: "TargetGroupNotFound", pattern: arnPattern("targetgroup"),
		get: func(w *world.World, name, arn string) (*world.TargetGroup, bool) {
			g := w.TargetGroups[name]
			return g, g != nil && g.ARN == arn
		},
		unshare: func(w *world.World, name string) { world.Edit(w.TargetGroups, name) },
	}
	listeners = kind[listener]{
		noun: "listener", notFound: "ListenerNotFound", pattern: arnPattern("listener/net"),
		get: func(w *world.World, name, arn string) (listener, bool) {
			if n := w.NLBs[name]; n != nil {
				for port, l := range n.Listeners {
					if l.ARN == arn {
						return listener{l, n, port}, true
					}
				}
			}
			return listener{}, false
		},
		unshare: nlbs.unshare,
	}
)

// lookUp fails only for a malformed ARN, or one of another account or region.
func (k kind[R]) lookUp(w *world.World, arn string) (r R, ok bool, err error) {
	match := k.pattern.FindStringSubmatch(arn)
	if match == nil || !strings.HasPrefix(arn, w.ARN("elasticloadbalancing", "")) {
		return r, false, lbapi.Invalid("'%s' is not a valid %s ARN in this account and region", arn, k.noun)
	}
	r, ok = k.get(w, match[1], arn)
	return r, ok, nil
}

func (k kind[R]) find(w *world.World, arn string) (R, error) {
	r, ok, err := k.lookUp(w, arn)
	if err == nil && !ok {
		err = k.missing(arn)
	}
	return r, err
}

func (k kind[R]) missing(id string) error {
	return wire.Errorf(k.notFound, "The %s '%s' was not found", k.noun, id)
}

// use finds a resource for a write: too young for reads is too young for that.
func (k kind[R]) use(tx *world.Tx, arn string) (R, error) {
	_, unseen := k.find(tx.Seen, arn)
	r, err := k.find(tx.World, arn)
	return r, cmp.Or(unseen, err)
}

// edit is use for a resource that the write changes.
func (k kind[R]) edit(tx *world.Tx, arn string) (R, error) {
	if r, err := k.use(tx, arn); err != nil {
		return r, err
	}
	k.unshare(tx.World, k.pattern.FindStringSubmatch(arn)[1])
	return k.find(tx.World, arn)
}

// findAll fails a whole batch for one unknown ARN.
func (k kind[R]) findAll(w *world.World, arns []string) ([]R, error) {
	return batch(arns, func(arn string) (R, error) { return k.find(w, arn) })
}

// choose returns the resources that a Describe names or, if it names none, all.
func choose[R any](k kind[*R], w *world.World, all map[string]*R, names, arns []string) ([]*R, error) {
	switch {
	case len(names) > 0 && len(arns) > 0:
		return nil, lbapi.Invalid("Names and ARNs cannot be specified at the same time")
	case len(arns) > 0:
		return k.findAll(w, arns)
	case len(names) > 0:
		return batch(names, func(name string) (*R, error) {
			if all[name] == nil {
				return nil, cmp.Or(lbapi.CheckName(name), k.missing(name))
			}
			return all[name], nil
		})
	}
	return world.Sorted(all), nil
}

func batch[R any](ids []string, find func(string) (R, error)) ([]R, error) {
	if err := lbapi.Within("the number of names or ARNs", len(ids), 1, maxBatch); err != nil {
		return nil, err
	}
	var found []R
	for _, id := range world.Set(ids) {
		r, err := find(id)
		if err != nil {
			return nil, err
		}
		found = append(found, r)
	}
	return found, nil
}

// page returns a page of resources in the order of their keys, each described.
func page[R, D any](tx *world.Tx, in lbapi.Paging, list []R, key func(R) string, describe func(R) D) ([]D, string, error) {
	slices.SortFunc(list, func(a, b R) int { return cmp.Compare(key(a), key(b)) })
	list, next, err := lbapi.Page(tx, in, list, key)
	return wire.Map(list, describe), next, err
}
