package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// TLSFromFiles returns a configuration that serves whatever certificate the files
// hold at each handshake. While they hold no valid pair, as in the middle of a
// renewal, it serves the last one.
func TLSFromFiles(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	pair := &keyPair{certFile: certFile, keyFile: keyFile}
	if _, err := pair.load(); err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := pair.load()
			if err != nil {
				log.Warn("still serving the last certificate", "cause", err)
			}
			return certificate, nil
		},
	}, nil
}

type keyPair struct {
	certFile, keyFile string

	mu          sync.Mutex
	text        []byte // of both files, when last read
	certificate *tls.Certificate
}

// load returns the latest valid certificate, and an error once for each bad pair.
func (p *keyPair) load() (*tls.Certificate, error) {
	cert, certErr := os.ReadFile(p.certFile)
	key, keyErr := os.ReadFile(p.keyFile)
	text := bytes.Join([][]byte{cert, key}, []byte{0})
	p.mu.Lock()
	defer p.mu.Unlock()
	if bytes.Equal(text, p.text) {
		return p.certificate, nil
	}
	p.text = text
	certificate, err := tls.X509KeyPair(cert, key)
	if err = cmp.Or(certErr, keyErr, err); err != nil {
		return p.certificate, fmt.Errorf("loading the certificate from %s and %s: %w", p.certFile, p.keyFile, err)
	}
	p.certificate = &certificate
	return p.certificate, nil
}
