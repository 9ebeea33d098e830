package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// The agent reads these, and passes them on with the rest. It answers the first
// two by putting the secret in the request.
var (
	secretReferences = []string{"lbaas/secret-name", "lbaas/secret-key"}
	agentKeys        = slices.Concat(secretReferences, []string{"lbaas/adopt"})
)

// agentNote is written by the agent, never by a person.
const agentNote = "lbaas/moving-health-check-port"

var knownKeys = slices.Concat(agentKeys, model.Map(annotations, func(a annotation) string { return a.key }))

// inOwnDomain also holds for lbaas.io/retain, and for lbaas/retain behind the usual prefix.
func inOwnDomain(key string) bool {
	written := path.Base(path.Dir(strings.ToLower(strings.TrimSpace(key))))
	return written == "lbaas" || written == "lbaas.io"
}

// reportOwn reports a key in lbaas's own domain that the server does not honour.
func (c *compiler) reportOwn(key string) {
	switch at := c.at(displayKey(key)); {
	case slices.Contains(secretReferences, key) && !c.hasSecret():
		at.errorf("only the agent can read a Kubernetes Secret, and without it the load balancer would not be shared; "+
			"give the secret itself in %sload-balancer-secret, or remove this", prefix)
	case !slices.Contains(agentKeys, key) && key != agentNote:
		name := strings.ToLower(path.Base(clip(key)))
		edits := func(known string) int { return levenshtein.ComputeDistance(name, path.Base(known)) }
		at.warnf(unknownKey, slices.MinFunc(knownKeys, func(a, b string) int { return cmp.Compare(edits(a), edits(b)) }))
	}
}
