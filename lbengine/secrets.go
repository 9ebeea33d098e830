package lbengine

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

const (
	// maxDerivations bounds the memory that Argon2 takes, at 32 MiB each.
	maxDerivations = 2
	// A cluster may try new secrets faster than AWS can make ELBs for them.
	triesAtOnce, triesPerMinute = 60, 30
)

// secret is all that the engine keeps of a load-balancer-secret. It is zero for
// a claim with none.
type secret struct {
	digest share.Digest
	tag    string
	dnsTag string // derived only for a claim that shares its hostnames
}

// guesser is one cluster's share of the work on secrets.
type guesser struct {
	tries *rate.Limiter
	turn  *semaphore.Weighted // so that it leaves a derivation free for the others
}

// ShareTag returns the value of the tag that stands for a secret in the scope of
// a VPC, by default the server's own.
func (e *Engine) ShareTag(ctx context.Context, vpc string, text model.Secret) (string, error) {
	s, err := e.siteFor(ELBRef{VPC: vpc})
	if err != nil {
		return "", err
	}
	resolved, err := s.resolve(ctx, model.Request{Secret: text})
	return resolved.tag, err
}

func (s *site) resolve(ctx context.Context, req model.Request) (secret, error) {
	if req.Secret == "" {
		return secret{}, nil
	}
	digest, routed := share.DigestOf(s.opts.Key, s.scope, req.Secret), req.Spec.Routing.Shared()
	recall := func() (_ secret, complete bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		known := s.ledger.secrets[s.ledger.tags[digest]]
		known.digest = digest
		return known, known.tag != "" && (known.dnsTag != "" || !routed)
	}
	known, complete := recall()
	g, had := s.guesser(req.Key)

	// A right guess counts too, or being refused would tell it from a wrong one.
	if req.Confined && (known.tag == "" || known.tag != had) && !g.tries.Allow() {
		return secret{}, model.Problemf(model.Exhausted, "secret",
			"cluster %s has tried more than %d secrets a minute that its claims did not have; wait, and try again", req.Key.Cluster, triesPerMinute)
	}
	if complete {
		return known, nil
	}
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return secret{}, err
	}
	defer g.turn.Release(1)
	// The turn lasts as long as the derivation, even if the caller gives up.
	return once(s.work, s.Engine, &s.derivations, fmt.Sprint(digest, routed), func() (secret, error) {
		known, complete := recall()
		if complete {
			return known, nil
		}
		if err := s.deriving.Acquire(s.work, 1); err != nil {
			return secret{}, context.Cause(s.work)
		}
		defer s.deriving.Release(1)
		if known.tag == "" {
			known.tag = share.Tag(s.scope, req.Secret)
		}
		if routed {
			known.dnsTag = share.DNSTag(req.Secret)
		}
		return known, nil
	})
}

// guesser returns that of a claim's cluster, and the share tag that the claim has.
func (e *Engine) guesser(key model.ClaimKey) (_ guesser, tag string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	g, ok := e.guessers[key.Cluster]
	if !ok {
		g = guesser{rate.NewLimiter(rate.Every(time.Minute/triesPerMinute), triesAtOnce), semaphore.NewWeighted(1)}
		e.guessers[key.Cluster] = g
	}
	stored, _ := e.ledger.claim(key)
	return g, stored.Spec.ShareTag
}
