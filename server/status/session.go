package status

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/internal/credential"
)

const (
	cookieName  = "lbaas-status"
	sessionLife = 12 * time.Hour
	// maxSignInToken, sealed and encoded, fits the 4,096 bytes that browsers keep of a cookie.
	maxSignInToken = 3000
	maxForm        = 32 << 10
)

// cookies seals a visitor's token under a key that never leaves memory. So a
// cookie is good for these pages alone, and a session costs the server nothing.
type cookies struct{ aead cipher.AEAD }

func newCookies() cookies {
	key := make([]byte, 32)
	rand.Read(key)
	block, _ := aes.NewCipher(key) // neither fails with a key of this size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return cookies{aead}
}

func (c cookies) seal(token string) string {
	plain := binary.BigEndian.AppendUint64(nil, uint64(time.Now().Add(sessionLife).Unix()))
	return base64.RawURLEncoding.EncodeToString(c.aead.Seal(nil, nil, append(plain, token...), nil))
}

// open returns "" for a cookie that has expired, or was not sealed here.
func (c cookies) open(value string) (token string) {
	sealed, _ := base64.RawURLEncoding.DecodeString(value) // what does not decode does not open
	plain, err := c.aead.Open(nil, nil, sealed, nil)
	if err != nil || time.Now().Unix() >= int64(binary.BigEndian.Uint64(plain)) {
		return ""
	}
	return string(plain[8:])
}

// setCookie ends the session if the value is empty.
func setCookie(w http.ResponseWriter, r *http.Request, value string) {
	cookie := &http.Cookie{
		Name: cookieName, Value: value, Path: Path, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // so that a link from an alert works
		// Behind a proxy, only the browser knows that it speaks TLS.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// tokenOf takes the header too, for a proxy that signs people in itself.
func (s *site) tokenOf(r *http.Request) string {
	if cookie, err := r.Cookie(cookieName); err == nil {
		if token := s.cookies.open(cookie.Value); token != "" {
			return token
		}
	}
	return credential.Bearer(r.Header.Get("Authorization"))
}

// gRPC carries nothing else in a header.
var printable = regexp.MustCompile(`^[ -~]+$`)

func withToken(ctx context.Context, token string) (context.Context, error) {
	if !printable.MatchString(token) {
		return nil, status.Error(codes.Unauthenticated, "that is not a token, which is one line of ASCII; copy it again")
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token), nil
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	err := r.ParseForm()
	token := strings.Trim(r.PostForm.Get("token"), " \t\r\n\u00a0\ufeff")
	if err != nil || len(token) > maxSignInToken {
		s.fail(w, r, status.Errorf(codes.Unauthenticated, "the form is malformed, or its token is over %d bytes; use one from `lbaas token create`", maxSignInToken))
		return
	}
	ctx, err := withToken(r.Context(), token)
	if err == nil {
		_, err = s.api.ListLBs(ctx, &lbaasv1.ListLBsRequest{PageSize: 1})
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	setCookie(w, r, s.cookies.seal(token))
	http.Redirect(w, r, r.URL.RequestURI(), http.StatusSeeOther)
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "")
	http.Redirect(w, r, Path, http.StatusSeeOther)
}
