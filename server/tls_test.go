package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lbaas-project/lbaas/clients"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/server"
)

// selfSigned returns a certificate for loopback and its key, as PEM.
func selfSigned(f *fixture) (cert, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	f.check(errors.Join(certErr, keyErr))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestBothPortsServeTheCertificateThatIsOnDisk(t *testing.T) {
	f := &fixture{TB: t}
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		f.check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	oldCert, oldKey := selfSigned(f)
	newCert, newKey := selfSigned(f)
	config, err := server.TLSFromFiles(write("cert", oldCert), write("key", oldKey), slog.New(slog.DiscardHandler))
	f.check(err)
	f = startWith(t, func(s *setup) { s.TLS = config })

	wantServed := func(cert []byte, want bool) {
		t.Helper()
		client, err := clients.Dial(f.grpc, adminToken, clients.WithCAFile(write("ca", cert)))
		f.check(err)
		defer client.Close()
		_, grpcErr := client.ListLBs(t.Context(), &lbaasv1.ListLBsRequest{})

		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(cert)
		rest := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		resp, restErr := rest.Get(strings.Replace(f.http, "http", "https", 1) + "/healthz")
		if restErr == nil {
			resp.Body.Close()
		}
		if (grpcErr == nil) != want || (restErr == nil) != want {
			t.Errorf("gRPC: %v; REST: %v; want success: %v", grpcErr, restErr, want)
		}
	}
	wantServed(oldCert, true)
	write("cert", newCert) // half a renewal
	wantServed(oldCert, true)
	write("key", newKey)
	wantServed(newCert, true)
	wantServed(oldCert, false)
	if f.list(adminToken) == nil {
		t.Error("plaintext was served")
	}
}
