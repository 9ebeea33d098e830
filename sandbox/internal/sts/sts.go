// Package sts stands in for the STS calls that tell and change who is calling.
package sts

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Name is the service's name in the call log.
const Name = "sts"

// Keyring holds the roles of all accounts, and the keys that were given out for them.
type Keyring struct {
	mu       sync.Mutex
	roles    map[string]role    // by ARN
	sessions map[string]session // by access key
}

type role struct{ account, name, externalID string }

type session struct {
	Identity
	expires time.Time
}

// Identity is who holds a key.
type Identity struct {
	Account string
	Arn     string
	UserID  string `xml:"UserId"`
}

// NewKeyring returns a Keyring with no roles.
func NewKeyring() *Keyring { return &Keyring{roles: map[string]role{}, sessions: map[string]session{}} }

// AddRole adds or replaces a role, and returns its ARN.
func (k *Keyring) AddRole(account, name, externalID string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	arn := "arn:aws:iam::" + account + ":role/" + name
	k.roles[arn] = role{account, name, externalID}
	return arn
}

// Caller returns who holds an access key. An unknown one is a user's in the first account.
func (k *Keyring) Caller(accessKey string, now time.Time) (caller Identity, expired bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s, ok := k.sessions[accessKey]; ok {
		return s.Identity, !now.Before(s.expires)
	}
	return Identity{world.Account, "arn:aws:iam::" + world.Account + ":user/sandbox", "sandbox"}, false
}

// Service returns the STS API.
func (k *Keyring) Service() *wire.Service {
	return &wire.Service{
		Name:      Name,
		Version:   "2011-06-15",
		Namespace: "https://sts.amazonaws.com/doc/2011-06-15/",
		Protocol:  wire.Query,
		Actions: map[string]wire.Action{
			"AssumeRole": wire.Handle(k.assumeRole),
			"GetCallerIdentity": func(tx *world.Tx, r *wire.Request) (any, error) {
				caller, _ := k.Caller(r.AccessKey, tx.Now) // an expired key does not get this far
				return wire.Handle(func(*world.Tx, wire.None) (Identity, error) { return caller, nil })(tx, r)
			},
		},
	}
}

var sessionPattern = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)

type assumeInput struct {
	RoleARN, RoleSessionName string
	ExternalID               *string
	DurationSeconds          int32
}

type assumeOutput struct {
	AccessKey  string    `xml:"Credentials>AccessKeyId"`
	Secret     string    `xml:"Credentials>SecretAccessKey"`
	Token      string    `xml:"Credentials>SessionToken"`
	Expiration time.Time `xml:"Credentials>Expiration"`
	ARN        string    `xml:"AssumedRoleUser>Arn"`
	UserID     string    `xml:"AssumedRoleUser>AssumedRoleId"`
}

func (k *Keyring) assumeRole(tx *world.Tx, in assumeInput) (out assumeOutput, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r, known := k.roles[in.RoleARN]
	life := world.Seconds(cmp.Or(in.DurationSeconds, 3600))
	switch {
	case !sessionPattern.MatchString(in.RoleSessionName):
		return out, wire.Errorf("ValidationError", "RoleSessionName must be 2 to 64 letters, digits and _+=,.@-")
	case life < 15*time.Minute || life > time.Hour:
		return out, wire.Errorf("ValidationError", "DurationSeconds must be from 900 to the role's maximum, 3600")
	case in.ExternalID != nil && len(*in.ExternalID) < 2:
		return out, wire.Errorf("ValidationError", "ExternalId must have at least 2 characters")
	case !known, r.externalID != "" && (in.ExternalID == nil || *in.ExternalID != r.externalID):
		return out, wire.Errorf("AccessDenied", "The caller is not authorized to perform: sts:AssumeRole on resource: %s", in.RoleARN)
	}
	key := "ASIA" + rand.Text()[:16]
	s := session{
		Identity{r.account, fmt.Sprintf("arn:aws:sts::%s:assumed-role/%s/%s", r.account, r.name, in.RoleSessionName), "sandbox:" + in.RoleSessionName},
		tx.Now.Add(life).UTC().Truncate(time.Second),
	}
	k.sessions[key] = s
	return assumeOutput{key, rand.Text(), rand.Text(), s.expires, s.Arn, s.UserID}, nil
}
