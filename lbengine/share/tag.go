// Package share holds the rules by which several claims use one load balancer:
// how a secret becomes a tag, who may join, what the owners have agreed on, and
// whose instances get traffic. Its functions are pure.
package share

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"golang.org/x/crypto/argon2"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Tag derives the value of the share tag from a secret. Anyone in the account
// can read tags, so the hash is a slow one. Its parameters are a stored format.
func Tag(scope model.Scope, secret model.Secret) string { return derive(secret, scope.String()) }

// DNSTag derives what stands for a secret in Route 53, where LBs of all scopes meet.
func DNSTag(secret model.Secret) string { return derive(secret, "lbaas/dns") }

func derive(secret model.Secret, salt string) string {
	const passes, memoryKiB, lanes, length = 3, 32 << 10, 2, 20
	return hex.EncodeToString(argon2.IDKey([]byte(secret), []byte(salt), passes, memoryKiB, lanes, length))
}

// Digest is a quick stand-in for a secret, useless without the server's key.
type Digest [sha256.Size]byte

// DigestOf returns the digest under which a secret's tag is remembered.
func DigestOf(key []byte, scope model.Scope, secret model.Secret) Digest {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(scope.String() + "\x00" + string(secret)))
	return Digest(mac.Sum(nil))
}
