package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const ownDomain = "lbaas"

// The agent reads these, and passes them on with the rest. It answers the first
// two by putting the secret in the request.
var (
	secretReferences = []string{"lbaas/secret-name", "lbaas/secret-key"}
	agentKeys        = slices.Concat(secretReferences, []string{"lbaas/adopt", "lbaas/moving-health-check-port"})
)

var ownKeys = slices.Concat(agentKeys, model.Filter(model.Map(annotations, func(a annotation) string { return a.key }), inOwnDomain))

// inOwnDomain also holds for lbaas.io/retain, and for lbaas/retain behind the usual prefix.
func inOwnDomain(key string) bool {
	written := path.Dir(strings.ToLower(strings.TrimSpace(key)))
	return strings.HasPrefix(written, ownDomain) || strings.HasSuffix(written, "/"+ownDomain)
}

// reportOwn reports a key in lbaas's own domain that the server does not honour.
func (c *compiler) reportOwn(key string) {
	switch at := c.at(displayKey(key)); {
	case slices.Contains(secretReferences, key) && !c.hasSecret():
		at.errorf("only the agent can read a Kubernetes Secret, and without it the load balancer would not be shared; "+
			"give the secret itself in %sload-balancer-secret, or remove this", prefix)
	case !slices.Contains(agentKeys, key):
		name := strings.ToLower(path.Base(clip(key)))
		edits := func(known string) int { return levenshtein.ComputeDistance(name, path.Base(known)) }
		at.warnf(unknownKey, slices.MinFunc(ownKeys, func(a, b string) int { return cmp.Compare(edits(a), edits(b)) }))
	}
}
