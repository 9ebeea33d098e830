// Package auth finds out who a bearer token stands for.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lbaas-project/lbaas/audit"
	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/store"
)

// Identity is who is calling.
type Identity struct {
	Role    lbaasv1.Role
	Cluster string
	// Name tells callers apart in the audit log, and is no secret.
	Name string
	// Valid ends when the token does.
	Valid context.Context
	// Expires, unless zero, ends it too.
	Expires time.Time
}

// Keyring is the tokens that lbaas has made. It keeps only their hashes, which
// need not be slow ones: a token is far too long to guess.
type Keyring struct {
	store store.Store

	editing sync.Mutex // held across a commit, so that calls never wait for one
	mu      sync.RWMutex
	keys    map[string]*key // by id
}

type key struct {
	*storev1.Token

	identity Identity
	end      context.CancelFunc
}

// Open loads the tokens, and adds the one from the server's admin.token file. A
// new one there ends the one before. One that was revoked stays so.
func Open(ctx context.Context, s store.Store, fileToken string) (*Keyring, error) {
	records, err := s.Load(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keyring{store: s, keys: map[string]*key{}}
	for _, record := range records {
		if token := record.GetToken(); token != nil {
			k.put(token)
		}
	}
	current := newToken(fileToken, &lbaasv1.Token{Role: lbaasv1.Role_ROLE_ADMIN, Description: "admin.token"})
	if known := k.keys[current.Info.Id]; known != nil {
		current = proto.CloneOf(known.Token)
	}
	if current.FromFile {
		return k, nil
	}
	current.FromFile = true
	former := model.Filter(k.valid(), (*storev1.Token).GetFromFile)
	return k, k.commit(ctx, append(model.Map(former, expiring(0)), current)...)
}

// Identify returns who a token stands for.
func (k *Keyring) Identify(text string) (Identity, bool) {
	hash := sha256.Sum256([]byte(text))
	k.mu.RLock()
	defer k.mu.RUnlock()
	found := k.keys[idOf(hash)]
	if found == nil || subtle.ConstantTimeCompare(hash[:], found.Hash) != 1 || expired(found.Token) {
		return Identity{}, false
	}
	return found.identity, true
}

// List returns the valid tokens, oldest first.
func (k *Keyring) List() []*lbaasv1.Token { return model.Map(k.valid(), (*storev1.Token).GetInfo) }

// Create makes a token with the role, cluster and description of info.
func (k *Keyring) Create(ctx context.Context, info *lbaasv1.Token) (text string, _ *lbaasv1.Token, err error) {
	k.editing.Lock()
	defer k.editing.Unlock()
	return k.create(ctx, info)
}

// CreateFirst makes a token for a cluster, unless it has one.
func (k *Keyring) CreateFirst(ctx context.Context, cluster string) (text string, err error) {
	k.editing.Lock()
	defer k.editing.Unlock()
	if k.ofCluster(cluster) == nil {
		text, _, err = k.create(ctx, &lbaasv1.Token{Role: lbaasv1.Role_ROLE_CLUSTER, Cluster: cluster})
	}
	return text, err
}

// Rotate makes a token's successor, and ends the token after the overlap.
func (k *Keyring) Rotate(ctx context.Context, id string, overlap time.Duration) (text string, _ *lbaasv1.Token, err error) {
	k.editing.Lock()
	defer k.editing.Unlock()
	old, err := k.find(id)
	if err != nil {
		return "", nil, err
	}
	return k.create(ctx, old.Info, expiring(overlap)(old))
}

// Revoke ends a token now.
func (k *Keyring) Revoke(ctx context.Context, id string) error {
	k.editing.Lock()
	defer k.editing.Unlock()
	old, err := k.find(id)
	if err != nil {
		return err
	}
	otherAdmin := func(t *lbaasv1.Token) bool {
		return t.Role == lbaasv1.Role_ROLE_ADMIN && t.Id != id && t.ExpireTime == nil
	}
	if old.Info.Role == lbaasv1.Role_ROLE_ADMIN && !slices.ContainsFunc(k.List(), otherAdmin) {
		return model.Problemf(model.Conflict, "id", "it is the last admin token; rotate it instead, with no overlap if it has leaked")
	}
	return k.commit(ctx, expiring(0)(old))
}

// RevokeCluster ends all of a cluster's tokens now.
func (k *Keyring) RevokeCluster(ctx context.Context, cluster string) error {
	k.editing.Lock()
	defer k.editing.Unlock()
	return k.commit(ctx, model.Map(k.ofCluster(cluster), expiring(0))...)
}

func (k *Keyring) create(ctx context.Context, like *lbaasv1.Token, with ...*storev1.Token) (string, *lbaasv1.Token, error) {
	text := "lbaas_" + rand.Text() + rand.Text()
	token := newToken(text, like)
	if err := k.commit(ctx, append(with, token)...); err != nil {
		return "", nil, err
	}
	audit.CallOf(ctx).Made = strings.TrimSpace(fmt.Sprintln(token.Info.Id, token.Info.Role, token.Info.Cluster))
	return text, token.Info, nil
}

// commit stores tokens, and deletes the expired ones. A file's token is kept, or
// the next start would take it for a new one.
func (k *Keyring) commit(ctx context.Context, tokens ...*storev1.Token) error {
	if tokens == nil {
		return nil
	}
	writes := model.Map(append(model.Filter(k.all(), expired), tokens...), func(t *storev1.Token) store.Write {
		return store.Write{Record: &storev1.Record{Kind: &storev1.Record_Token{Token: t}}, Delete: expired(t) && !t.FromFile}
	})
	// A caller that gives up must not leave the store ahead of memory.
	if err := k.store.Commit(context.WithoutCancel(ctx), writes); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range writes {
		if k.put(w.Record.GetToken()); w.Delete {
			delete(k.keys, w.Record.GetToken().Info.Id)
		}
	}
	return nil
}

func (k *Keyring) put(token *storev1.Token) {
	info := token.GetInfo()
	held := k.keys[info.GetId()]
	if held == nil {
		held = &key{identity: Identity{Role: info.GetRole(), Cluster: info.GetCluster(), Name: "token " + info.GetId()}}
		held.identity.Valid, held.end = context.WithCancel(context.Background())
		k.keys[info.GetId()] = held
	}
	if held.Token = token; info.GetExpireTime() != nil {
		time.AfterFunc(time.Until(info.ExpireTime.AsTime()), held.end)
	}
}

func (k *Keyring) all() []*storev1.Token {
	k.mu.RLock()
	defer k.mu.RUnlock()
	var tokens []*storev1.Token
	for _, held := range k.keys {
		tokens = append(tokens, held.Token)
	}
	slices.SortFunc(tokens, func(a, b *storev1.Token) int {
		return cmp.Or(a.Info.CreateTime.AsTime().Compare(b.Info.CreateTime.AsTime()), cmp.Compare(a.Info.Id, b.Info.Id))
	})
	return tokens
}

func (k *Keyring) valid() []*storev1.Token {
	return slices.DeleteFunc(k.all(), expired)
}

func (k *Keyring) ofCluster(cluster string) []*storev1.Token {
	return model.Filter(k.valid(), func(t *storev1.Token) bool { return t.Info.Cluster == cluster })
}

func (k *Keyring) find(id string) (*storev1.Token, error) {
	for _, token := range k.valid() {
		if token.Info.Id == id {
			return token, nil
		}
	}
	// The id is not repeated: it may be a token, given by mistake.
	return nil, model.Problemf(model.NotFound, "id", "no valid token has it; `lbaas token list` shows the ids")
}

func newToken(text string, like *lbaasv1.Token) *storev1.Token {
	hash := sha256.Sum256([]byte(text))
	return &storev1.Token{Hash: hash[:], Info: &lbaasv1.Token{
		Id: idOf(hash), Role: like.Role, Cluster: like.Cluster, Description: like.Description, CreateTime: timestamppb.Now(),
	}}
}

func idOf(hash [sha256.Size]byte) string { return hex.EncodeToString(hash[:8]) }

func expired(t *storev1.Token) bool {
	return t.Info.ExpireTime != nil && !time.Now().Before(t.Info.ExpireTime.AsTime())
}

// expiring returns a copy of a token that ends after a time, or sooner if it was to.
func expiring(after time.Duration) func(*storev1.Token) *storev1.Token {
	return func(t *storev1.Token) *storev1.Token {
		t = proto.CloneOf(t)
		if at := time.Now().Add(after); t.Info.ExpireTime == nil || at.Before(t.Info.ExpireTime.AsTime()) {
			t.Info.ExpireTime = timestamppb.New(at)
		}
		return t
	}
}
