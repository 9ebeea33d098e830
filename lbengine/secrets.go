package lbengine

import (
	"context"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/share"
)

// maxDerivations bounds the memory that Argon2 takes, at 32 MiB each.
const maxDerivations = 2

// secret is all that the engine keeps of a load-balancer-secret. It is zero for
// a claim with none.
type secret struct {
	digest share.Digest
	tag    string
}

// ShareTag returns the value of the tag that stands for a secret.
func (e *Engine) ShareTag(ctx context.Context, s model.Secret) (string, error) {
	resolved, err := e.resolve(ctx, s)
	return resolved.tag, err
}

func (e *Engine) resolve(ctx context.Context, s model.Secret) (secret, error) {
	if s == "" {
		return secret{}, nil
	}
	digest := share.DigestOf(e.opts.Key, e.cloud.Scope, s)
	e.mu.Lock()
	tag, known := e.ledger.tags[digest]
	e.mu.Unlock()
	if known {
		return secret{digest, tag}, nil
	}
	return once(ctx, e, &e.derivations, string(digest[:]), func() (secret, error) {
		if err := e.deriving.Acquire(e.work, 1); err != nil {
			return secret{}, context.Cause(e.work)
		}
		defer e.deriving.Release(1)
		return secret{digest, share.Tag(e.cloud.Scope, s)}, nil
	})
}
