// Package etcdtest runs etcd inside a test. No command may import it.
package etcdtest

import (
	"net/url"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// Start runs one member on loopback, with etcd's default limits, until the test
// ends. It returns the URL for clients.
func Start(t *testing.T, adjust ...func(*embed.Config)) string {
	t.Helper()
	config := embed.NewConfig()
	config.Dir = t.TempDir()
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 10, 100
	config.ListenPeerUrls = nil
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	for _, f := range adjust {
		f(config)
	}
	member, err := embed.StartEtcd(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(member.Close)
	select {
	case <-member.Server.ReadyNotify():
	case err := <-member.Err():
		t.Fatal(err)
	}
	return config.ListenClientUrls[0].Scheme + "://" + member.Clients[0].Addr().String()
}
