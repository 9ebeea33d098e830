// Package ca issues the certificates that stand behind the sandbox's ARNs.
package ca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var loopback = net.IPv4(127, 0, 0, 1).To4()

// Authority is a certificate authority that can vouch only for the seeded
// zone and for this machine, so that trusting it exposes nothing else.
type Authority struct {
	File string // of its certificate; "" if it is not kept

	root   tls.Certificate
	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

// Open returns the authority kept in dir, or creates it. With no dir it lives
// in memory.
func Open(dir string) (*Authority, error) {
	a := &Authority{issued: map[string]*tls.Certificate{}}
	bundle, err := loadOrCreate(dir)
	if err == nil {
		a.root, err = tls.X509KeyPair(bundle, bundle)
	}
	if err == nil && dir != "" {
		a.File = filepath.Join(dir, "ca.pem")
		err = renameio.WriteFile(a.File, encode("CERTIFICATE", a.root.Leaf.Raw), 0o644)
	}
	if err != nil {
		return nil, fmt.Errorf("certificate authority in %q: %w", dir, err)
	}
	return a, nil
}

// loadOrCreate keeps key and certificate in one file, so that a kill cannot part them.
func loadOrCreate(dir string) (bundle []byte, err error) {
	if dir == "" {
		return create()
	}
	path := filepath.Join(dir, "ca-key.pem")
	if bundle, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return bundle, err
	}
	if bundle, err = create(); err != nil {
		return nil, err
	}
	return bundle, renameio.WriteFile(path, bundle, 0o600)
}

func create() (bundle []byte, err error) {
	root, err := sign(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "lbaas sandbox CA"},
		NotAfter:              time.Now().AddDate(10, 0, 0),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
		PermittedDNSDomains:   []string{world.Zone, "localhost"},
		PermittedIPRanges:     []*net.IPNet{{IP: loopback, Mask: net.CIDRMask(32, 32)}},
	})
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(root.PrivateKey)
	return append(encode("CERTIFICATE", root.Certificate[0]), encode("PRIVATE KEY", key)...), err
}

// Pool returns a pool that trusts the authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.root.Leaf)
	return pool
}

// Issue returns the server certificate whose common name is name. The first
// call for a name fixes its hosts.
func (a *Authority) Issue(name string, hosts []string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var err error
	if a.issued[name] == nil {
		a.issued[name], err = sign(&a.root, &x509.Certificate{
			Subject:     pkix.Name{CommonName: name},
			NotAfter:    time.Now().AddDate(1, 0, 0),
			KeyUsage:    x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames:    hosts,
			IPAddresses: []net.IP{loopback},
		})
	}
	return a.issued[name], err
}

// sign certifies a new key. With no issuer, the key signs for itself.
func sign(issuer *tls.Certificate, template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
