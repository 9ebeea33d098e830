package lbengine

import (
	"context"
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
}

// guesser is one cluster's share of the work on secrets.
type guesser struct {
	tries *rate.Limiter
	turn  *semaphore.Weighted // so that it leaves a derivation free for the others
}

// ShareTag returns the value of the tag that stands for a secret.
func (e *Engine) ShareTag(ctx context.Context, s model.Secret) (string, error) {
	resolved, err := e.resolve(ctx, model.Caller{}, s)
	return resolved.tag, err
}

func (e *Engine) resolve(ctx context.Context, caller model.Caller, s model.Secret) (secret, error) {
	if s == "" {
		return secret{}, nil
	}
	digest := share.DigestOf(e.opts.Key, e.cloud.Scope, s)
	e.mu.Lock()
	tag, known := e.ledger.tags[digest]
	stored, _ := e.ledger.claim(caller.Key)
	g, ok := e.guessers[caller.Key.Cluster]
	if !ok {
		g = guesser{rate.NewLimiter(rate.Every(time.Minute/triesPerMinute), triesAtOnce), semaphore.NewWeighted(1)}
		e.guessers[caller.Key.Cluster] = g
	}
	e.mu.Unlock()

	// A right guess counts too, or being refused would tell it from a wrong one.
	if caller.Confined && (!known || tag != stored.Spec.ShareTag) && !g.tries.Allow() {
		return secret{}, model.Problemf(model.Exhausted, "secret",
			"cluster %s has tried more than %d secrets a minute that its claims did not have; wait, and try again", caller.Key.Cluster, triesPerMinute)
	}
	if known {
		return secret{digest, tag}, nil
	}
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return secret{}, err
	}
	defer g.turn.Release(1)
	// The turn lasts as long as the derivation, even if the caller gives up.
	return once(e.work, e, &e.derivations, string(digest[:]), func() (secret, error) {
		e.mu.Lock()
		tag, known := e.ledger.tags[digest]
		e.mu.Unlock()
		if !known {
			if err := e.deriving.Acquire(e.work, 1); err != nil {
				return secret{}, context.Cause(e.work)
			}
			defer e.deriving.Release(1)
			tag = share.Tag(e.cloud.Scope, s)
		}
		return secret{digest, tag}, nil
	})
}
