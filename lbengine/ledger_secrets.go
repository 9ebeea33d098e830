package lbengine

import (
	"cmp"

	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/store"
)

// kindTag leads to an LB. A share tag is one scope's, so it needs none.
type kindTag struct {
	tag string
	nlb bool
}

// holder returns the LB that a claim's secret leads to. A secret has one LB in a
// scope, but a claim that shares its hostnames may have one of the other kind.
func (l *ledger) holder(c model.Config) *balancer {
	b := l.byTag[kindTag{c.ShareTag, c.NLB}]
	if b == nil && !c.Routing.Shared() {
		return l.byTag[kindTag{c.ShareTag, !c.NLB}]
	}
	return b
}

func (l *ledger) unindexTags(b *balancer, tags []string) {
	for _, tag := range tags {
		if key := (kindTag{tag, b.Agreed.NLB}); l.byTag[key] == b {
			delete(l.byTag, key)
		}
		if s, stored := l.secrets[tag]; stored && l.holder(model.Config{ShareTag: tag}) == nil {
			l.staged = append(l.staged, store.Write{Record: secretRecord(s), Delete: true})
			delete(l.tags, s.digest)
			delete(l.secrets, tag)
		}
	}
}

// knows reports whether all that has been derived from a secret is stored.
func (l *ledger) knows(s secret) bool {
	stored := l.secrets[s.tag]
	return stored.digest == s.digest && (s.dnsTag == "" || s.dnsTag == stored.dnsTag)
}

// saveSecret remembers a secret's tags for as long as an LB uses it.
func (l *ledger) saveSecret(s secret) {
	if !l.knows(s) {
		s.dnsTag = cmp.Or(s.dnsTag, l.secrets[s.tag].dnsTag)
		l.indexSecret(s)
		l.staged = append(l.staged, store.Write{Record: secretRecord(s)})
	}
}

func (l *ledger) indexSecret(s secret) {
	delete(l.tags, l.secrets[s.tag].digest)
	l.tags[s.digest], l.secrets[s.tag] = s.tag, s
}
